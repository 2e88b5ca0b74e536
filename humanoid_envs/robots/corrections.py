"""The TOML file that names an MJCF and corrects what is read from it. See `docs/guides/robots.md`."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from humanoid_envs.config import Config
from humanoid_envs.errors import InputError
from humanoid_envs.files import reading_toml
from humanoid_envs.robots.description import (
    MAX_SOLIDS,
    SHIPPED,
    Capsule,
    Description,
    Group,
    Name,
    Quat,
    Sole,
)

MAX_BYTES = 1 << 20
START_GAP = 0.005  # Of the leg's length: how far above the floor the soles start.


class JointCorrections(Config):
    default: float | None = None
    kp: PositiveFloat | None = None
    kd: NonNegativeFloat | None = None
    torque_limit: PositiveFloat | None = None
    armature: NonNegativeFloat | None = None
    damping: NonNegativeFloat | None = None
    group: Group | None = None


class Corrections(Config):
    """What is left out is read from the MJCF."""

    version: Literal[1]
    mjcf: str
    name: Name | None = None
    base_quat: Quat | None = None
    feet: tuple[Name, Name] | None = None
    mirror: bool = True
    start_height: PositiveFloat | None = None
    soles: tuple[Sole, ...] | None = Field(default=None, max_length=MAX_SOLIDS)
    capsules: tuple[Capsule, ...] | None = Field(default=None, max_length=MAX_SOLIDS)
    joints: dict[str, JointCorrections] = Field(default_factory=dict)


def read_corrections(path: Path) -> Corrections:
    """A TOML's corrections, with its MJCF's path taken from the TOML's own folder."""
    with reading_toml(path, MAX_BYTES) as values:
        given = Corrections.parse(values, str(path))
    if given.name in SHIPPED:
        raise InputError(f"{path}: name: {given.name!r} is a shipped robot's. Choose another.")
    return given.model_copy(update={"mjcf": str(path.parent / Path(given.mjcf).expanduser())})


def usual_start_height(height: float, leg_length: float) -> float:
    return round(height + START_GAP * leg_length, 6)


def as_toml(robot: Description, folder: Path) -> str:
    """The text of a file in `folder` that gives all that can be corrected, and reads back as `robot`."""
    mjcf = Path(os.path.relpath(robot.source.path, folder.resolve()))
    lines = [
        "# Edit what was misread. Whatever you delete is read from the MJCF again. SI units.",
        "version = 1",
        f"mjcf = {_value(mjcf.as_posix())}",
        f"name = {_value(own_name(robot.name))}",
        f"base_quat = {_value(robot.source.base_quat)}  # Turns the file's base to stand and face +x.",
        f"feet = {_value(robot.feet)}  # Left, right.",
        f"mirror = {_value(robot.mirror is not None)}  # Train on mirror images too, if it is symmetric.",
    ]
    if robot.start_height != usual_start_height(robot.height, robot.leg_length):
        lines.append(f"start_height = {_value(robot.start_height)}")
    for key, solids in (("soles", robot.soles), ("capsules", robot.capsules)):
        lines += ["", f"{key} = [", *(f"    {_value(solid.model_dump())}," for solid in solids), "]"]
    lines += ["", "[joints]"]
    for joint in robot.joints:
        fields = {key: getattr(joint, key) for key in JointCorrections.model_fields}
        lines.append(f"{_value(joint.name)} = {_value(fields)}")
    return "\n".join(lines) + "\n"


def own_name(name: str) -> str:
    """A name that no one can take for a shipped robot's."""
    return f"my_{name}" if name in SHIPPED else name


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
