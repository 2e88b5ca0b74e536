"""The shipped robots' real meshes, from MuJoCo Menagerie, in place of their simple shapes. See `docs/guides/views.md`."""

from typing import Literal

import mujoco
import numpy as np

from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.robots.looks import copy_looks
from humanoid_envs.robots.mjcf import IDENTITY, compile_file
from humanoid_envs.robots.robot import Robot

Skin = Literal["shapes", "meshes"]


def check_installed(skin: Skin) -> Skin:
    """Refuse a skin whose extra is missing. Downloads nothing."""
    if skin == "meshes":
        require_extra("meshes", "mujoco_menagerie")
    return skin


def wear_meshes(spec: mujoco.MjSpec, robot: Robot) -> None:
    """Replace a shipped robot's looks. Any other robot already has its own."""
    if not robot.shipped:
        return
    check_installed("meshes")
    import mujoco_menagerie

    for geom in [geom for geom in spec.geoms if geom.classname.name == "look"]:
        spec.delete(geom)
    try:
        model = compile_file(mujoco_menagerie.get(f"unitree_{robot.name}").xml(robot.name))
        copy_looks(spec, robot.description, model, (np.zeros(3), np.array(IDENTITY)))
    except (mujoco_menagerie.MenagerieError, InputError) as error:
        raise InputError(
            f"The {robot.name.upper()}'s meshes cannot be loaded: {' '.join(str(error).split()).rstrip('.')}. "
            'Set MENAGERIE_ROOT to a whole copy of MuJoCo Menagerie, or use skin="shapes".'
        ) from None
