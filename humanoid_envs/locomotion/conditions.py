"""What can change in a robot's world. `world.py` puts a condition in force."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import mujoco
import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveFloat, field_serializer

from humanoid_envs.config import Config, Share
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import reading_toml
from humanoid_envs.loading import anchored, load_object
from humanoid_envs.locomotion.robots import MAX_DELAY
from humanoid_envs.locomotion.state import select_joints
from humanoid_envs.robots import Robot
from humanoid_envs.robots.mjcf import rotation

NORMAL_FRICTION = 1.0  # Of the continual task's floor.
MAX_LOADS = 8


class Load(Config):
    """A box of even density that is fixed to the trunk, and collides with nothing."""

    mass: NonNegativeFloat = 15.0  # kg
    at: tuple[float, float, float] = (-0.06, 0.0, 0.25)  # Its centre in the trunk's frame, m.
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.12, 0.24, 0.30)  # Edge lengths, m.


def _force(given: Any) -> Any:
    parts = list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
    return [*parts, *[0.0] * (3 - len(parts))]


def _code(given: Any) -> Any:
    if isinstance(given, list | tuple):  # Several, each with its strength, as a sum or a ramp has them.
        return tuple((_code(function), float(strength)) for function, strength in given)
    if not (given is None or isinstance(given, str) or callable(given)):
        raise ValueError(f"must be a function of (physics, mask), or file.py:name; got {given!r:.80}")
    return anchored(given) if isinstance(given, str) else given


class Condition(Config):
    """A state of the world. `a + b` has the changes of both."""

    name: str = "custom"
    friction: PositiveFloat | None = None  # Of the floor. None leaves it as it is.
    # Pattern or group -> the fraction of its torque limit that it keeps.
    torque_share: Mapping[str, Share] = {}
    loads: tuple[Load, ...] = Field(default=(), max_length=MAX_LOADS)
    slope: float = Field(default=0.0, ge=-1, le=1)  # The floor's rise for each metre along x.
    wind: Annotated[tuple[float, float, float], BeforeValidator(_force)] = (0.0, 0.0, 0.0)  # N, on the trunk.
    delay: float = Field(default=0.0, ge=0, le=MAX_DELAY)  # s, added to the action's.
    function: Annotated[Any, AfterValidator(_code)] = None  # Of (physics, mask), as an event's.

    def __add__(self, other: Condition) -> Condition:
        frictions = {self.friction, other.friction} - {None}
        fractions = {**self.torque_share}
        for pattern, fraction in other.torque_share.items():
            fractions[pattern] = fractions.get(pattern, 1.0) * fraction
        return Condition(
            name=f"{self.name}+{other.name}",
            friction=min(frictions - {NORMAL_FRICTION} or frictions, default=None),  # type: ignore[type-var]
            torque_share=fractions,
            loads=self.loads + other.loads,
            slope=self.slope + other.slope,
            wind=np.add(self.wind, other.wind).tolist(),
            delay=self.delay + other.delay,
            function=self.functions + other.functions or None,
        )

    @property
    def functions(self) -> tuple[tuple[Any, float], ...]:
        """Each of the user's functions, and how much of its effect is in force."""
        return (
            self.function
            if isinstance(self.function, tuple)
            else ((self.function, 1.0),) * bool(self.function)
        )

    @property
    def is_neutral(self) -> bool:
        """Whether it leaves every task as it is."""
        return self.friction is None and not self.changed

    @property
    def changed(self) -> bool:
        """Whether anything differs from the normal floor of the continual task."""
        weakened = any(fraction < 1 for fraction in self.torque_share.values())
        others = (self.slope, *self.wind, self.delay, self.function, *(load.mass for load in self.loads))
        return self.friction not in (None, NORMAL_FRICTION) or weakened or any(others)

    @field_serializer("function", when_used="json")
    def _name_functions(self, _: Any) -> Any:
        names = [
            [
                each if isinstance(each, str) else getattr(each, "__qualname__", type(each).__qualname__),
                strength,
            ]
            for each, strength in self.functions
        ]
        return names or None

    def torque_fractions(self, robot: Robot) -> np.ndarray:
        """The fraction of its torque limit that each joint keeps."""
        fractions = np.ones(len(robot.joint_names))
        for pattern, fraction in self.torque_share.items():
            joints = select_joints(robot, [pattern] if pattern in robot.joint_names else pattern)
            fractions[joints] *= fraction
        return fractions

    def blend(self, before: Condition, progress: float, robot: Robot, friction: float) -> Condition:
        """The condition part of the way from `before` (progress 0) to this one, on a floor of this `friction`."""
        fractions = (1 - progress) * before.torque_fractions(robot) + progress * self.torque_fractions(robot)
        parts = ((before, 1 - progress), (self, progress))
        mixed = sum((part.friction or friction) * weight for part, weight in parts)
        return Condition.model_construct(
            name=self.name,
            friction=mixed if self.friction or before.friction else None,
            torque_share=dict(zip(robot.joint_names, fractions.tolist(), strict=True)),
            loads=tuple(
                load.model_copy(update={"mass": load.mass * weight})
                for part, weight in parts
                for load in part.loads
            ),
            slope=sum(part.slope * weight for part, weight in parts),
            wind=tuple(sum(part.wind[k] * weight for part, weight in parts) for k in range(3)),
            delay=sum(part.delay * weight for part, weight in parts),
            function=tuple((f, full * weight) for part, weight in parts for f, full in part.functions)
            or None,
        )

    def loaded(
        self, mass: float, centre: np.ndarray, quat: np.ndarray, moments: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """Mass, centre, principal axes and principal moments of a trunk and the loads as one rigid body."""
        axes = rotation(quat)
        parts = [(mass, centre, axes * moments @ axes.T)]
        for load in self.loads:
            squares = np.square(load.size)
            parts.append((load.mass, np.array(load.at), np.diag(load.mass * (squares.sum() - squares) / 12)))
        total = sum(mass for mass, _, _ in parts)
        centre = np.sum([mass * at for mass, at, _ in parts], axis=0) / total
        inertia = np.zeros((3, 3))
        for mass, at, own in parts:
            arm = at - centre
            inertia += own + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        moments, quat = np.empty(3), np.empty(4)
        mujoco.mju_eig3(moments, np.empty(9), quat, inertia.ravel())
        return total, centre, quat, moments


CONDITIONS = {
    condition.name: condition
    for condition in (
        Condition(name="normal"),
        Condition(name="ice", friction=0.15),
        Condition(name="injured_leg", torque_share={"right_leg": 0.2}),
        Condition(name="backpack", loads=(Load(),)),
        Condition(name="slope", slope=0.1),
        Condition(name="wind", wind=(-30.0, 0.0, 0.0)),
        Condition(name="delay", delay=0.04),
    )
}


def as_condition(given: Any) -> Condition:
    """A `Condition`, its fields as a mapping, or text: "ice", "hill.toml", "mine.py:hill", or several with +."""
    if isinstance(given, Condition | Mapping):
        return Condition.parse(given, "condition")
    if isinstance(given, os.PathLike):
        return _named(os.fspath(given))
    if not isinstance(given, str):
        raise InputError(f"A condition is a name, a file or a Condition, got {given!r:.80}.")
    parts = [_named(name.strip()) for name in given.split("+")]
    return sum(parts[1:], parts[0])


def load_function(given: Any) -> Any:
    """A condition's function. Text may name it, or a `Condition` that has it."""
    found = load_object(given) if isinstance(given, str) else given
    return load_function(found.function) if isinstance(found, Condition) else found


def _named(name: str) -> Condition:
    if name.lower().endswith(".toml"):
        path = Path(name).expanduser()
        with reading_toml(path) as fields:
            if (version := fields.pop("version", 1)) != 1:
                raise InputError(f"{path}: condition format {version!r}, but this release reads 1.")
            if not fields:
                raise InputError(f"{path}: is empty. Give any of {', '.join(Condition.model_fields)}.")
            if isinstance(fields.get("function"), str):
                fields["function"] = anchored(fields["function"], path.parent)
            return Condition.parse({"name": path.stem} | fields, name)
    if ".py:" in name:
        found = load_object(name)
        if not isinstance(found, Condition):
            return Condition(name=name.rpartition(":")[2], function=name)
        if isinstance(found.function, tuple):
            return found
        return found.model_copy(update={"function": found.function and anchored(name)})
    key = name.lower().replace(" ", "_").replace("-", "_")
    if key not in CONDITIONS:
        raise unknown("condition", name, CONDITIONS)
    return CONDITIONS[key]
