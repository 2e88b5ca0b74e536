"""The page, and the one loop that carries out clicks, steps the scene on show and draws it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import viser

from humanoid_baselines.live import charts
from humanoid_baselines.live.controls import Action, Choice, Controls
from humanoid_baselines.live.scene import REPORT_SECONDS, Scene
from humanoid_baselines.live.stage import Stage
from humanoid_envs.errors import InputError
from humanoid_envs.physics.scene import CONTROL_DT

HURRIED_FRAME_SECONDS = 0.1  # At maximum speed frames are far apart anyway, and each one costs steps.
MAX_LAG = 0.1  # s. Real time makes up for this much of a delay, and lets the rest go.


class Page:
    """All tabs show the same scene, and share its controls. It runs on whether or not any is open."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server, gui = server, server.gui
        gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(23, 80, 172))
        gui.main_panel.dock_left()
        gui.main_panel.set_width(310)
        self.stage, self.controls = Stage(server), Controls(gui)
        self._choice = Choice(self.controls, "Scene", self.show)
        self._status = gui.add_html(charts.note("Starting…"))
        self._notice = gui.add_html("", order=1e9)
        self._panel = gui.add_panel()
        with self._panel.add_tab("Live plots"):
            self._plots = gui.add_html("")
        self._panel.dock_right()
        self._panel.set_width(340)
        self._scenes: dict[str, Scene] = {}
        self._folders: dict[str, viser.GuiFolderHandle] = {}
        self._steps, self._stuck = 0, False
        self._counts: deque[tuple[float, int]] = deque(maxlen=6)  # Times and steps, for the rate.

    def add[AnyScene: Scene](self, name: str, make: Callable[..., AnyScene], *options: Any) -> AnyScene:
        """Make a scene, whose controls go into a folder of their own."""
        with self._server.gui.add_folder(None, visible=False) as self._folders[name]:
            scene = self._scenes[name] = make(self.stage, self.controls, *options)
        return scene

    def show(self, name: str) -> None:
        self.scene = self._scenes[name]
        self._choice.show(list(self._scenes), name)
        for key, folder in self._folders.items():
            folder.visible = key == name
        self.stage.show_also(None)
        self.scene.enter()
        self._counts.clear()

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set."""
        self._set_stage()
        frame_at = report_at = time.perf_counter()
        while not stop.is_set():
            with self._server.atomic():
                clicks = self.controls.take()
                for click in clicks:
                    self._carry_out(click)
                if clicks:
                    self._set_stage()
            hurries = self.scene.hurries and not self._stuck
            self._advance(until=time.perf_counter() + HURRIED_FRAME_SECONDS * hurries)
            with self._server.atomic():
                self.scene.draw()
                if (now := time.perf_counter()) >= report_at:
                    report_at = max(report_at + REPORT_SECONDS, now)
                    self._counts.append((now, self._steps))
                    self.scene.sample()
                    self._report()
            self._server.flush()
            now = time.perf_counter()
            frame_at = now if hurries else max(frame_at + CONTROL_DT, now - MAX_LAG)
            time.sleep(max(frame_at - now, 0))

    def _set_stage(self) -> None:
        """Show the model, posed, and its status at once: a first step may take seconds to compile."""
        self.stage.dress(self.scene.snapshot())
        self.scene.draw()
        self._report()

    def _advance(self, until: float) -> None:
        """One step, and more while there is time and no click waits."""
        try:
            while not self._stuck:
                self.scene.step()
                self._steps += 1
                if time.perf_counter() >= until or self.controls.waiting:
                    return
        except InputError as error:
            self._stuck = True
            self._notice.content = charts.note(f"Paused until the next click. {error}", charts.RED)

    def _carry_out(self, click: Action) -> None:
        self._stuck = False
        try:
            self._notice.content = charts.note(click() or "")
        except InputError as error:
            self._notice.content = charts.note(str(error), charts.RED)

    def _report(self) -> None:
        counts = self._counts
        rate = (counts[-1][1] - counts[0][1]) / (counts[-1][0] - counts[0][0]) if len(counts) > 1 else 0.0
        self._status.content, self._plots.content = self.scene.status(rate), self.scene.plots()
        self._panel.visible = bool(self._plots.content)
