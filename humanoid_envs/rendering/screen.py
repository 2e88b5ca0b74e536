"""Where an env's `render` goes: an array, or a window."""

import copy
import sys
import threading
import time
from typing import Any

import mujoco

from humanoid_envs.errors import InputError
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.rendering.camera import Camera, follow
from humanoid_envs.rendering.gl import has_display


class Window:
    """MuJoCo's interactive viewer, held to real time. Once the user has closed it, it shows nothing."""

    def __init__(self, dt: float) -> None:
        if not has_display():
            raise InputError(
                'There is no display for a window. Set DISPLAY, or record instead: render_mode="rgb_array" or --video.'
            )
        self._dt, self._due = dt, 0.0
        self._viewer: Any = None
        self._model: mujoco.MjModel | None = None
        self.dismissed = False

    def show(self, snapshot: Snapshot) -> None:
        self.dismissed |= self._viewer is not None and not self._viewer.is_running()
        if self.dismissed:
            return
        if snapshot.model is not self._model:
            self._open(snapshot)
        with self._viewer.lock():
            mujoco.mj_copyData(self._data, snapshot.model, snapshot.data)
            follow(self._viewer.cam, snapshot)
        self._viewer.sync()
        time.sleep(max(self._due - time.monotonic(), 0))
        self._due = max(self._due + self._dt, time.monotonic())

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
            for thread in self._threads:  # Leaving Python while the viewer still draws would crash.
                thread.join(timeout=5)
            self._viewer = self._model = None

    def _open(self, snapshot: Snapshot) -> None:
        from mujoco.viewer import launch_passive

        self.close()
        self._model, self._data, before = snapshot.model, copy.copy(snapshot.data), set(threading.enumerate())
        try:
            self._viewer = launch_passive(self._model, self._data, show_left_ui=False, show_right_ui=False)
        except RuntimeError as error:
            self._model = None
            if sys.platform != "darwin" or "mjpython" not in str(error):
                raise
            raise InputError(
                "On macOS a window needs MuJoCo's mjpython in place of python: run `mjpython -m humanoid_baselines "
                "play ...` or `mjpython your_script.py`. Recording, with --video or rgb_array, does not."
            ) from None
        self._threads = set(threading.enumerate()) - before
        self._viewer.cam.distance, self._viewer.cam.elevation = 0, -14


Screen = Camera | Window


def open_screen(render_mode: str, width: int, height: int, dt: float) -> Screen:
    """The screen of a Gymnasium render mode."""
    return Window(dt) if render_mode == "human" else Camera(width, height)
