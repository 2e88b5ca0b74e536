"""An OpenGL context, with or without a display."""

import ctypes.util
import importlib
import os
import sys
from typing import Any

import mujoco

from humanoid_envs.errors import InputError
from humanoid_envs.mesa import load_triton_first


def has_display() -> bool:
    """Whether a window could open."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def open_context(model: mujoco.MjModel, width: int, height: int) -> tuple[Any, mujoco.MjrContext]:
    """A current GL context and MuJoCo's resources in it. The user's MUJOCO_GL always decides, if it is set."""
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower()
    if not chosen and not has_display():
        chosen = os.environ.get("PYOPENGL_PLATFORM") or (
            "osmesa" if ctypes.util.find_library("OSMesa") else "egl"
        )
    load_triton_first()
    try:
        # MuJoCo picked its own backend when it was imported, which may have been before the variable was set.
        backend: Any = importlib.import_module(f"mujoco.{chosen}") if chosen in ("osmesa", "egl") else mujoco
        context = backend.GLContext(width, height)
        context.make_current()
        return context, mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
    except Exception as error:  # Each backend fails in its own way.
        raise InputError(
            f"Cannot render with {chosen or 'the default OpenGL backend'} ({' '.join(str(error).split())[:120]}). "
            "With no display, run `apt-get install libosmesa6` (or libegl1), "
            "and leave MUJOCO_GL unset or set it to osmesa (or egl)."
        ) from None
