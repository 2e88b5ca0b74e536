"""HumanoidWalk-v0: any biped follows a commanded velocity, under a reward whose high returns are walks."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, Self

import numpy as np

from humanoid_envs.config import Config
from humanoid_envs.locomotion import terms
from humanoid_envs.locomotion.observations import BODY, FEET, gait_clock
from humanoid_envs.locomotion.randomisation import start_anywhere
from humanoid_envs.locomotion.tables import EventTerm, ObservationTerm, RewardTerm, TerminationTerm
from humanoid_envs.robots import Robot, load_robot
from humanoid_envs.tasks.locomotion import LocomotionConfig, LocomotionTask
from humanoid_envs.tasks.task import Tables

PERIOD = 0.54  # s; of a stride of the H1.


class WalkConfig(LocomotionConfig):
    """The keywords of `gymnasium.make("HumanoidWalk-v0", ...)`."""

    action_joints: Any = "legs"
    scale_to_robot: bool = False  # Ranges with units are stated for the H1, and scaled to the robot.

    def for_robot(self, robot: Robot) -> Self:
        """The same options, all in SI units as they stand. The default commands are always scaled."""
        speeds, factors = {"forward", "sideways", "max_turn_rate", "heading_gain"}, unit_factors(robot)
        if not self.scale_to_robot:
            speeds, factors = speeds - self.commands.model_fields_set, {}
        commands = _scaled(self.commands, dict.fromkeys(speeds, robot.scale))
        return _scaled(self, factors, robot=robot, commands=commands, scale_to_robot=False)


def unit_factors(robot: Robot) -> dict[str, float]:
    """By option, what takes a speed, a mass, a length or a torque from the H1 to this robot."""
    k, weight = robot.scale, robot.mass / load_robot("h1").mass
    return {"shove_speed": k, "trunk_mass": weight, "trunk_com": k**2, "joint_friction": weight * k**2}


def _scaled[C: Config](config: C, factors: Mapping[str, float], **others: Any) -> C:
    given = {key: value for key in factors if (value := getattr(config, key)) is not None}
    scaled = {key: np.multiply(value, factors[key]).tolist() for key, value in given.items()}
    return config.model_copy(update=scaled | others)


def sole_width(robot: Robot) -> float:
    """In m: the shortest side of the outline of its spheres."""
    soles = [sole for sole in robot.description.soles if sole.link == robot.feet[0]]
    sides = (math.dist(one.pos, other.pos) for one, other in combinations(soles, 2))
    return min(sides, default=0.0) + 2 * soles[0].radius


def body(k: float) -> dict[str, ObservationTerm]:
    """The H1's observation terms. The noise on the velocities that are tracked goes with them."""
    return BODY | {name: replace(BODY[name], noise=k * BODY[name].noise) for name in ("lin_vel", "ang_vel")}


def rewards(robot: Robot, period: float) -> dict[str, RewardTerm]:
    """With k the robot's scale, speeds and times go with k, and lengths with k squared."""
    k = robot.scale
    apart = sole_width(robot) + 0.05 * k**2
    return {
        "track_lin_vel_xy_exp": RewardTerm(terms.track_lin_vel_xy_exp, 1.0, {"std": 0.5 * k}),
        "track_lin_vel_xy_fine": RewardTerm(terms.track_lin_vel_xy_exp, 1.0, {"std": 0.316 * k}),
        "track_ang_vel_z_exp": RewardTerm(terms.track_ang_vel_z_exp, 2.5, {"std": 0.6 * k}),
        "velocity_error": RewardTerm(terms.velocity_error, -3.5 / k),
        "turn_error": RewardTerm(terms.turn_error, -1.0 / k**4),  # A small robot's yaw wobbles far faster.
        "gait_contact": RewardTerm(terms.gait_contact, 4.0, {"period": period}),
        "gait_height": RewardTerm(terms.gait_height, 2.0, {"period": period, "height": 0.08 * k**2}),
        "feet_slide": RewardTerm(terms.feet_slide, -1.5 / k),
        "feet_too_close": RewardTerm(terms.feet_too_close, -12.0 / k**2, {"distance": apart}),
        "termination_penalty": RewardTerm(terms.is_terminated, -500.0),
        "flat_orientation_l2": RewardTerm(terms.flat_orientation_l2, -24.0),
        "joint_deviation_hip": RewardTerm(terms.joint_deviation_l1, -0.2, {"joints": "hip"}),
        "action_rate_l2": RewardTerm(terms.action_rate_l2, -0.005, {"unit": 0.5}),
        "ang_vel_xy_l2": RewardTerm(terms.ang_vel_xy_l2, -0.05),
    }


TERMINATIONS = {
    "too_low": TerminationTerm(terms.too_low, params={"fraction": 0.6}),
    "tilted": TerminationTerm(terms.tilted, params={"angle": math.radians(60)}),
}
EVENTS = {"start": EventTerm(start_anywhere, "reset", params={"distance": 0.5})}


class WalkTask(LocomotionTask):
    """See `docs/tasks/humanoid-walk.md`."""

    CONFIG = WalkConfig

    def __init__(self, config: WalkConfig, num_envs: int, threads: int) -> None:
        super().__init__(config.for_robot(load_robot(config.robot)), num_envs, threads)

    def tables(self, robot: Robot) -> Tables:
        period = PERIOD * robot.scale
        observations = body(robot.scale) | gait_clock(period) | FEET
        return Tables(observations, rewards(robot, period), TERMINATIONS, EVENTS)
