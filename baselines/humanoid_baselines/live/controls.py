"""Clicks arrive on the server's thread. They wait here, for the one thread that touches envs and agents."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import viser

from humanoid_envs.errors import unknown

Action = Callable[[], str | None]  # It may return a sentence for the page.
TICK = "✓ "


class Controls:
    """Of several clicks on one control, only the latest is carried out, so that they cannot pile up."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self.gui, self._lock = gui, threading.Lock()
        self.waiting: dict[Hashable, Action] = {}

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
    """A row of buttons, of which the one in force has a tick."""

    def __init__(self, controls: Controls, label: str, choose: Callable[[str], str | None]) -> None:
        self._label, self._choose = label, choose
        self._names: dict[str, str] = {}
        self._group = controls.gui.add_button_group(label, [""])
        controls.on_value(self._group, self._clicked)

    def show(self, names: Sequence[str], chosen: str | None) -> None:
        self._names = {spoken(name): name for name in names}
        self._group.options = tuple(TICK * (name == chosen) + spoken(name) for name in names)

    def _clicked(self, text: str) -> str | None:
        text = text.removeprefix(TICK)
        if text not in self._names:  # Another tab has just changed the buttons.
            raise unknown(self._label.lower(), text, self._names)
        return self._choose(self._names[text])


def spoken(name: str) -> str:
    """A name as the page writes it."""
    return name.replace("_", " ")
