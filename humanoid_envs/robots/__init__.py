"""Robots: the shipped H1 and G1, and any biped from its MJCF. See `docs/guides/robots.md`."""

import importlib.util
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import mujoco

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.robots.corrections import Corrections, read_corrections
from humanoid_envs.robots.description import SHIPPED, Description
from humanoid_envs.robots.mjcf import IDENTITY
from humanoid_envs.robots.reading import read_robot
from humanoid_envs.robots.robot import Robot

__all__ = ["SHIPPED", "Robot", "RobotSource", "load_robot"]

RobotSource = str | os.PathLike[str] | Mapping[str, Any] | Robot


def load_robot(source: RobotSource) -> Robot:
    """A robot from "h1", "g1", an MJCF, a TOML that corrects one, a Menagerie name, or `Robot.as_json()`.

    A file is read anew at each call, which takes a second or so with meshes: keep the result.
    """
    if isinstance(source, Robot):
        return source
    if isinstance(source, Mapping):
        return _stored(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f'A robot is "h1", "g1" or the path of an MJCF or TOML file, got {source!r:.80}.')
    if source in SHIPPED:
        return _shipped(source)
    path = Path(source).expanduser()
    if path.suffix.lower() == ".toml":
        return _checked(read_robot(read_corrections(path), path), str(path))
    if isinstance(source, str) and path.stem == source and not path.is_file():
        return _from_menagerie(source)
    return _checked(read_robot(Corrections(version=1, mjcf=str(path)), path), str(path))


@cache
def _shipped(name: str) -> Robot:
    """Our own files state what a user's TOML would: the pose, the gains and the solids."""
    path = Path(__file__).with_name(f"{name}.xml")
    spec = mujoco.MjSpec.from_file(str(path))
    soles, capsules, qpos = [], [], list(spec.keys[0].qpos)
    for geom in spec.geoms:
        solid = {"name": geom.name, "link": geom.parent.name, "radius": geom.size[0]}
        if geom.classname.name == "sole":
            soles.append(solid | {"pos": tuple(geom.pos)})
        elif geom.classname.name != "look":
            capsules.append(solid | {"fromto": tuple(geom.fromto)})
    given = {
        "version": 1,
        "mjcf": str(path),
        "name": name,
        "base_quat": IDENTITY,
        "feet": (soles[0]["link"], soles[-1]["link"]),
        "start_height": qpos[2],
        "soles": soles,
        "capsules": capsules,
        "joints": {
            motor.target: {"default": angle, "kp": motor.gainprm[0], "kd": -motor.biasprm[2]}
            for motor, angle in zip(spec.actuators, qpos[7:], strict=True)
        },
    }
    return Robot(read_robot(Corrections.parse(given), path))


def _from_menagerie(name: str) -> Robot:
    if importlib.util.find_spec("mujoco_menagerie") is None:
        error = unknown("robot", name, SHIPPED)
        raise InputError(
            f"{error} Or give an MJCF file, or install the 'meshes' extra for Menagerie's robots."
        )
    import mujoco_menagerie

    if name not in mujoco_menagerie.names():
        bipeds = [
            robot.name for robot in mujoco_menagerie.robots() if robot.category in ("humanoid", "biped")
        ]
        raise InputError(f"{unknown('robot', name, [*SHIPPED, *bipeds])} Or give an MJCF file.")
    try:
        entry = mujoco_menagerie.get(name)
        path = entry.xml(entry.default_model)
    except mujoco_menagerie.MenagerieError as error:
        raise InputError(
            f"Menagerie's {name} cannot be loaded: {' '.join(str(error).split())}. "
            "Set MENAGERIE_ROOT to a copy of MuJoCo Menagerie, or give the robot's MJCF file."
        ) from None
    return _checked(read_robot(Corrections(version=1, mjcf=str(path), name=name), path), name)


def _stored(values: Mapping[str, Any]) -> Robot:
    if values.get("version") != 1:
        raise InputError(
            f"The stored robot is of version {values.get('version')!r:.20}, and this release reads version 1. "
            "Upgrade humanoid-envs, or give the robot's MJCF."
        )
    description = Description.parse(values, "The stored robot")
    if description.name in SHIPPED:
        raise InputError(f"The stored robot cannot be named {description.name!r}: that is a shipped robot.")
    return _checked(description, "The stored robot")


def _checked(description: Description, shown_as: str) -> Robot:
    """The robot, once MuJoCo has accepted it."""
    robot = Robot(description)
    try:
        model = robot.spec().compile()
    except ValueError as error:
        raise InputError(f"{shown_as}: MuJoCo refuses it: {' '.join(str(error).split())}.") from None
    if tuple(model.joint(i).name for i in range(1, model.njnt)) != robot.joint_names:
        raise InputError(f"{shown_as}: its joints are not in the order of its links.")
    return robot
