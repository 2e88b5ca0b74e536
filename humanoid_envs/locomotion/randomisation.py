"""The built-in events: pushes, and differences between episodes. A reset has undone the last episode's."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, NonNegativeFloat

from humanoid_envs.config import Config, NonNegativeRange, PositiveRange, Range
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.robots import MAX_DELAY
from humanoid_envs.locomotion.streams import repeated
from humanoid_envs.locomotion.tables import EventTerm
from humanoid_envs.physics.scene import TIMESTEP

Bounds = tuple[float, float]


def _within_reach(delay: Bounds) -> Bounds:
    if delay[1] > MAX_DELAY:
        raise ValueError(f"a delay is in seconds, up to {MAX_DELAY}; got {delay[1]}")
    return delay


def _plus_or_minus(given: Any) -> Any:
    return (-given, given) if isinstance(given, int | float) else given


class RandomisationConfig(Config):
    """All off by default. Ranges are uniform, and all but the pushes are drawn at each reset."""

    shoves: bool = False
    shove_speed: NonNegativeFloat = 0.5  # Up to this is added to the base's x and y velocity, m/s.
    shove_seconds: PositiveRange = (10.0, 15.0)  # Time between shoves.
    trunk_mass: Range | None = None  # kg added, such as (-5, 5).
    trunk_com: tuple[float, float, float] | None = None  # Largest shift, m, such as (0.05, 0.05, 0.01).
    friction: PositiveRange | None = None
    link_mass: PositiveRange | None = None  # A factor for each link.
    gains: PositiveRange | None = None  # A factor for each joint's kp, and another for its kd.
    motor_strength: NonNegativeRange | None = None  # A factor for each motor's torque.
    armature: NonNegativeRange | None = None  # A factor for each joint.
    joint_friction: NonNegativeRange | None = None  # N m added to each joint.
    encoder_bias: Annotated[Range, BeforeValidator(_plus_or_minus)] | None = None  # rad, for each joint.
    action_delay: Annotated[NonNegativeRange, AfterValidator(_within_reach)] | None = None  # s

    def randomisations(self, physics: Physics) -> dict[str, EventTerm]:
        """The events that these options turn on, by the option's name."""
        mass = physics.robots.simulator.model.body_mass[trunk_of(physics)]
        if self.trunk_mass and mass + self.trunk_mass[0] <= 0:
            raise InputError(f"trunk_mass cannot take {-self.trunk_mass[0]} kg from a trunk of {mass} kg.")
        table = {
            function.__name__: EventTerm(function, "reset", params={"bounds": bounds})
            for function in DRAWN
            if (bounds := getattr(self, function.__name__))
        }
        if self.shoves:
            table["push"] = EventTerm(push, every=self.shove_seconds, params={"speed": self.shove_speed})
        return table


def push(physics: Physics, mask: np.ndarray, speed: float) -> None:
    """Add up to `speed` m/s to the base's x and y velocity."""
    physics.robots.simulator.qvel[mask, :2] += physics.uniform(mask, -speed, speed, 2)


def trunk_mass(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Add kg to the trunk. Its inertia grows in proportion."""
    trunk, mass = trunk_of(physics), physics["body_mass"]
    before = mass[mask, trunk]
    mass[mask, trunk] += physics.uniform(mask, *bounds)
    physics["body_inertia"][mask, trunk] *= (mass[mask, trunk] / before)[:, None]


def trunk_com(physics: Physics, mask: np.ndarray, bounds: tuple[float, float, float]) -> None:
    """Move the trunk's centre of mass by up to so many m along each of its axes."""
    physics["body_ipos"][mask, trunk_of(physics)] += physics.uniform(mask, np.negative(bounds), bounds)


def friction(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Set the floor's friction."""
    physics["geom_friction"][mask, floor_of(physics), 0] = physics.uniform(mask, *bounds)


def link_mass(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Scale each link's mass, and its inertia with it."""
    factors = physics.uniform(mask, *bounds, physics["body_mass"].shape[1])
    physics["body_mass"][mask] *= factors
    physics["body_inertia"][mask] *= factors[..., None]


def gains(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Scale each joint's kp and kd."""
    _scale_gains(
        physics, mask, _for_each_joint(physics, mask, bounds), _for_each_joint(physics, mask, bounds)
    )


def motor_strength(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Scale the torque that each motor delivers, and so its limit too."""
    factors = _for_each_joint(physics, mask, bounds)
    _scale_gains(physics, mask, factors, factors)
    physics["actuator_forcerange"][mask] *= factors[..., None]


def armature(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Scale each joint's rotor inertia."""
    physics["dof_armature"][mask, 6:] *= _for_each_joint(physics, mask, bounds)


def joint_friction(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Add dry friction to each joint, in N m."""
    physics["dof_frictionloss"][mask, 6:] += _for_each_joint(physics, mask, bounds)


def encoder_bias(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Offset each joint's reading, in rad. The policy and the motor both go by the reading."""
    physics["encoder_bias"][mask] = _for_each_joint(physics, mask, bounds)


def action_delay(physics: Physics, mask: np.ndarray, bounds: Bounds) -> None:
    """Delay the joint targets by a whole number of substeps, each as likely."""
    low, high = round(bounds[0] / TIMESTEP), round(bounds[1] / TIMESTEP)
    physics["action_delay"][mask] = np.floor(physics.uniform(mask, low, high + 1)) * TIMESTEP


DRAWN = (
    *(trunk_mass, trunk_com, friction, link_mass, gains, motor_strength),
    *(armature, joint_friction, encoder_bias, action_delay),
)


def start_anywhere(physics: Physics, mask: np.ndarray, distance: float) -> None:
    """Start at rest within `distance` m of the origin in x and in y, facing any way."""
    ranges = repeated((-distance, distance, 2), (-math.pi, math.pi, 1))
    physics.robots.place(mask, physics.robots.streams.between(mask, ranges))


def start_unsteady(physics: Physics, mask: np.ndarray, velocity: float, angle: float) -> None:
    """Start at the origin, with base velocities within `velocity` and joints within `angle` of their defaults."""
    ranges = repeated((-velocity, velocity, 6), (-angle, angle, len(physics.robot.joint_names)))
    jitter = physics.robots.streams.between(mask, ranges)
    physics.robots.place(mask, np.zeros((len(jitter), 3)), jitter)


def trunk_of(physics: Physics) -> int:
    return physics.robots.simulator.model.body(physics.robot.trunk).id


def floor_of(physics: Physics) -> int:
    return physics.robots.simulator.model.geom("floor").id


def _for_each_joint(physics: Physics, mask: np.ndarray, bounds: Bounds) -> np.ndarray:
    return physics.uniform(mask, *bounds, len(physics.robot.joint_names))


def _scale_gains(physics: Physics, mask: np.ndarray, kp: np.ndarray, kd: np.ndarray) -> None:
    """A position actuator's force is gain x target + bias[1] x angle + bias[2] x speed."""
    physics["actuator_gainprm"][mask, :, 0] *= kp
    physics["actuator_biasprm"][mask, :, 1] *= kp
    physics["actuator_biasprm"][mask, :, 2] *= kd
