"""Clicks arrive on the server's thread. They wait here, for the one thread that touches envs and agents."""

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import viser

from humanoid_envs.errors import InputError, unknown

Action = Callable[[], str | None]  # It may return a sentence for the page.
TICK = "✓ "
_SLIDER = "div:has(> div > div > div > .mantine-Slider-root)"  # The row of one.
# Buttons wrap a long name, and a `Slider`'s text field takes the place of viser's number field.
_STYLE = f"""<style>
.mantine-Button-root[data-variant=outline] {{ height: auto; min-height: var(--button-height); }}
.mantine-Button-label {{ white-space: normal; overflow-wrap: anywhere; line-height: 1.2; }}
{_SLIDER} .mantine-NumberInput-root {{ visibility: hidden; }}
{_SLIDER} + div {{ position: relative; padding: 0; }}
{_SLIDER} + div > div {{ position: absolute; right: var(--mantine-spacing-xs); bottom: 0.9em; width: 3rem; }}
{_SLIDER} + div > div > div:first-child {{ display: none; }}
</style>"""


class Controls:
    """Of several clicks on one control, only the latest is carried out, so that they cannot pile up."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self.gui, self._lock = gui, threading.Lock()
        self.waiting: dict[Hashable, Action] = {}
        gui.add_html(_STYLE)

    def on_click(self, button: Any, action: Action, group: Hashable = None) -> None:
        """Buttons of one `group` count as one control."""

        async def clicked(_: Any) -> None:  # viser runs coroutines in order, and functions in a thread pool.
            self._put(group or id(button), action)

        button.on_click(clicked)

    def on_value(self, handle: Any, action: Callable[[Any], str | None]) -> None:
        """For an input or a group of buttons. What the server itself assigns does not count."""

        async def changed(event: viser.GuiEvent) -> None:
            if event.client is not None:
                self._put(id(handle), partial(action, handle.value))

        (handle.on_click if isinstance(handle, viser.GuiButtonGroupHandle) else handle.on_update)(changed)

    def take(self) -> list[Action]:
        """What has been asked for since the last call, in order."""
        with self._lock:
            actions, self.waiting = list(self.waiting.values()), {}
        return actions

    def _put(self, key: Hashable, action: Action) -> None:
        with self._lock:
            self.waiting.pop(key, None)
            self.waiting[key] = action


class Choice:
    """A row of buttons, of which the one in force has a tick, over a line. With no names, it is hidden."""

    def __init__(self, controls: Controls, label: str, choose: Callable[[str], str | None]) -> None:
        self._label, self._choose = label, choose
        self._names: dict[str, str] = {}
        self._group = controls.gui.add_button_group(label, [""])
        self._line = controls.gui.add_divider()
        controls.on_value(self._group, self._clicked)

    def show(self, names: Sequence[str], chosen: str | None) -> None:
        self._names = {spoken(name): name for name in names}
        if len(self._names) < len(names):  # Two differ only by an underscore.
            self._names = {name: name for name in names}
        self._group.options = tuple(TICK * (name == chosen) + text for text, name in self._names.items())
        self._group.visible = self._line.visible = bool(names)

    def _clicked(self, text: str) -> str | None:
        text = text.removeprefix(TICK)
        if text not in self._names:  # Another tab has just changed the buttons.
            raise unknown(self._label.lower(), text, self._names)
        return self._choose(self._names[text])


class Slider:
    """A number that is dragged or typed, and is always within its limits.

    viser's own field drops the sign of "-0.8" as it is typed, and passes on numbers beyond the slider's ends.
    """

    def __init__(
        self,
        controls: Controls,
        label: str,
        limits: Sequence[float],
        step: float,
        value: float,
        changed: Callable[[], None] = lambda: None,
    ) -> None:
        self._label, self._changed, self._whole = label, changed, isinstance(step, int)
        # mypy misses the setter of viser's `value`.
        self._bar: Any = controls.gui.add_slider(
            label, float(limits[0]), float(limits[1]), step, float(value)
        )
        self._field: Any = controls.gui.add_text(label, f"{value:g}")
        self.value = value
        controls.on_value(self._bar, self._dragged)
        controls.on_value(self._field, self._typed)

    def show(self, visible: bool) -> None:
        self._bar.visible = self._field.visible = visible

    def limit(self, low: float, high: float) -> None:
        """With no room between them, it is hidden."""
        self._bar.min, self._bar.max = float(low), float(high)
        self.show(bool(low < high))
        self._take(self.value)
        self._field.value = f"{self.value:zg}"

    def _take(self, value: float) -> None:
        value = min(max(value, self._bar.min), self._bar.max)
        self._bar.value = self.value = round(value) if self._whole else value

    def _dragged(self, value: float) -> None:
        if math.isfinite(value):
            self._take(value)
            self._field.value = f"{self.value:zg}"
            self._changed()

    def _typed(self, text: str) -> None:
        """It is called at each key, so it leaves the text alone."""
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if math.isfinite(value):
            self._take(value)
            self._changed()
        if value != self.value:
            limits = f"{'whole ' * self._whole}number from {self._bar.min:g} to {self._bar.max:g}"
            raise InputError(f"{self._label} takes a {limits}, so it is {self.value:zg}.")


def spoken(name: str) -> str:
    """A name as the page writes it."""
    return name.replace("_", " ")
