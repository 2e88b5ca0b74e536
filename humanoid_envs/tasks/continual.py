"""G1Continual-v0: a Unitree G1 walks forward while its world changes, and is never told."""

from typing import Any

from pydantic import NonNegativeFloat

from humanoid_envs.config import Range, Share
from humanoid_envs.locomotion import terms
from humanoid_envs.locomotion.commands import CommandConfig
from humanoid_envs.locomotion.conditions import NORMAL_FRICTION
from humanoid_envs.locomotion.observations import BODY, FEET, gait_clock
from humanoid_envs.locomotion.randomisation import start_unsteady
from humanoid_envs.locomotion.schedule import DEFAULT_SCHEDULE
from humanoid_envs.locomotion.tables import EventTerm, RewardTerm, TerminationTerm
from humanoid_envs.robots import load_robot
from humanoid_envs.tasks.locomotion import LocomotionConfig, LocomotionTask

G1 = load_robot("g1")


class StraightAhead(CommandConfig):
    """0.5 m/s forward, with no turning."""

    forward: Range = (0.5, 0.5)
    max_turn_rate: NonNegativeFloat = 0.0
    stand_share: Share = 0.0


class ContinualConfig(LocomotionConfig):
    """The keywords of `gymnasium.make("G1Continual-v0", ...)`."""

    robot: Any = "g1"
    schedule: Any = DEFAULT_SCHEDULE
    commands: StraightAhead = StraightAhead()


REWARDS = {
    "track_lin_vel_xy_exp": RewardTerm(terms.track_forward_exp, 1.5, {"std": 0.5, "speed_share": 0.8}),
    "track_ang_vel_z_exp": RewardTerm(terms.track_ang_vel_z_exp, 0.25, {"std": 0.5}),
    "alive": RewardTerm(terms.is_alive, 0.4),
    "flat_orientation_l2": RewardTerm(terms.flat_orientation_l2, -1.0),
    "action_rate_l2": RewardTerm(terms.action_rate_l2, -0.01, {"unit": 0.25}),
    "ang_vel_xy_l2": RewardTerm(terms.ang_vel_xy_l2, -0.02),
    "joint_deviation_hip": RewardTerm(terms.joint_deviation_l2, -0.5, {"joints": "hip"}),
    "termination_penalty": RewardTerm(terms.is_terminated, 0.0),
    "feet_slide": RewardTerm(terms.feet_slide, 0.0),
    "dof_torques_l2": RewardTerm(terms.joint_torques_l2, 0.0),
}
TERMINATIONS = {
    "too_low": TerminationTerm(terms.too_low, params={"fraction": 0.45 / G1.height}),
    "tilted": TerminationTerm(terms.tilted, params={"angle": 1.0}),
}
EVENTS = {"start": EventTerm(start_unsteady, "reset", params={"velocity": 0.1, "angle": 0.05})}


class ContinualTask(LocomotionTask):
    """See `docs/tasks/g1-continual.md`."""

    CONFIG, FRICTION, NOISY, INFO = ContinualConfig, NORMAL_FRICTION, False, ()
    OBSERVATIONS, REWARDS, TERMINATIONS, EVENTS = BODY | gait_clock(0.8) | FEET, REWARDS, TERMINATIONS, EVENTS
