"""What can change in the G1's world. Each condition is derived from the nominal model, never from the last one."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from humanoid_envs.config import Config, Share
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.robots import Robot

NORMAL_FRICTION = 1.0
MAX_LOADS = 8


class Load(Config):
    """A box of even density that is fixed to the trunk, and collides with nothing."""

    mass: NonNegativeFloat = 15.0  # kg
    at: tuple[float, float, float] = (-0.06, 0.0, 0.25)  # Its centre in the trunk's frame, m.
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.12, 0.24, 0.30)  # Edge lengths, m.


class Condition(Config):
    """A state of the world. `a + b` has the changes of both."""

    name: str = "custom"
    friction: PositiveFloat = NORMAL_FRICTION
    torque_share: Mapping[str, Share] = {}  # Joint pattern -> the share of its torque limit that it keeps.
    loads: tuple[Load, ...] = Field(default=(), max_length=MAX_LOADS)

    def __add__(self, other: "Condition") -> "Condition":
        frictions = {self.friction, other.friction} - {NORMAL_FRICTION}
        shares = {**self.torque_share}
        for pattern, share in other.torque_share.items():
            shares[pattern] = shares.get(pattern, 1.0) * share
        return Condition(
            name=f"{self.name}+{other.name}",
            friction=min(frictions, default=NORMAL_FRICTION),
            torque_share=shares,
            loads=self.loads + other.loads,
        )

    @property
    def changed(self) -> bool:
        """Whether anything differs from the normal floor."""
        weakened = any(share < 1 for share in self.torque_share.values())
        return self.friction != NORMAL_FRICTION or weakened or any(load.mass for load in self.loads)

    def joint_shares(self, robot: Robot) -> np.ndarray:
        """The share of its torque limit that each joint keeps."""
        shares = np.ones(len(robot.joint_names))
        for pattern, share in self.torque_share.items():
            shares[robot.joints(pattern)] *= share
        return shares

    def blend(self, before: "Condition", progress: float, robot: Robot) -> "Condition":
        """The condition part of the way from `before` (progress 0) to this one (progress 1)."""
        shares = (1 - progress) * before.joint_shares(robot) + progress * self.joint_shares(robot)
        parts = ((before, 1 - progress), (self, progress))
        return Condition.model_construct(
            name=self.name,
            friction=sum(part.friction * weight for part, weight in parts),
            torque_share=dict(zip(robot.joint_names, shares.tolist(), strict=True)),
            loads=tuple(
                load.model_copy(update={"mass": load.mass * weight})
                for part, weight in parts
                for load in part.loads
            ),
        )

    def model_fields_for(self, nominal: mujoco.MjModel, robot: Robot) -> dict[str, np.ndarray]:
        """The values that MuJoCo's model fields take under this condition."""
        names = (
            "geom_friction",
            "actuator_forcerange",
            "body_mass",
            "body_ipos",
            "body_iquat",
            "body_inertia",
        )
        fields = {name: getattr(nominal, name).copy() for name in names}
        fields["geom_friction"][nominal.geom("floor").id, 0] = self.friction
        fields["actuator_forcerange"] *= self.joint_shares(robot)[:, None]
        if any(load.mass for load in self.loads):
            trunk = nominal.body(robot.trunk)
            for name, value in zip(names[2:], _loaded(trunk, self.loads), strict=True):
                fields[name][trunk.id] = value
        return fields


CONDITIONS = {
    condition.name: condition
    for condition in (
        Condition(name="normal"),
        Condition(name="ice", friction=0.15),
        Condition(name="injured_leg", torque_share={"right_.*": 0.2}),
        Condition(name="backpack", loads=(Load(),)),
    )
}


def as_condition(given: Any) -> Condition:
    """A `Condition`, its fields as a mapping, or shipped names such as "ice" and "ice+backpack"."""
    if isinstance(given, Condition | Mapping):
        return Condition.parse(given, "condition")
    if not isinstance(given, str):
        raise InputError(f"A condition is a name or a Condition, got {given!r:.80}.")
    parts = []
    for name in given.split("+"):
        key = name.strip().lower().replace(" ", "_").replace("-", "_")
        if key not in CONDITIONS:
            raise unknown("condition", name, CONDITIONS)
        parts.append(CONDITIONS[key])
    return sum(parts[1:], parts[0])


def _loaded(trunk: Any, loads: tuple[Load, ...]) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Mass, centre, principal axes and principal moments of the trunk and its loads as one rigid body."""
    axes = np.empty((3, 3))
    mujoco.mju_quat2Mat(axes.reshape(9), trunk.iquat)
    parts = [(trunk.mass[0], trunk.ipos, axes * trunk.inertia @ axes.T)]
    for load in loads:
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
