"""H1Velocity-v0: a Unitree H1 follows a commanded speed and turn rate on flat ground."""

from humanoid_envs.locomotion import terms
from humanoid_envs.locomotion.gait import ACTION_UNIT
from humanoid_envs.locomotion.observations import BODY, FEET
from humanoid_envs.locomotion.randomisation import start_anywhere
from humanoid_envs.locomotion.tables import EventTerm, RewardTerm, TerminationTerm
from humanoid_envs.tasks.locomotion import LocomotionTask

REWARDS = {
    "track_lin_vel_xy_exp": RewardTerm(terms.track_lin_vel_xy_exp, 1.0, {"std": 0.5}),
    "track_ang_vel_z_exp": RewardTerm(terms.track_ang_vel_z_exp, 1.0, {"std": 0.5}),
    "feet_air_time": RewardTerm(terms.feet_air_time, 1.0, {"threshold": 0.6, "min_speed": 0.1}),
    "feet_slide": RewardTerm(terms.feet_slide, -0.25),
    "termination_penalty": RewardTerm(terms.is_terminated, -200.0),
    "flat_orientation_l2": RewardTerm(terms.flat_orientation_l2, -1.0),
    "joint_deviation_hip": RewardTerm(terms.joint_deviation_l1, -0.2, {"joints": "hip"}),
    "joint_deviation_arms": RewardTerm(terms.joint_deviation_l1, -0.2, {"joints": "arm"}),
    "joint_deviation_torso": RewardTerm(terms.joint_deviation_l1, -0.1, {"joints": "torso"}),
    "dof_pos_limits": RewardTerm(terms.joint_pos_limits, -1.0, {"joints": "ankle", "share": 0.9}),
    "action_rate_l2": RewardTerm(terms.action_rate_l2, -0.005, {"unit": ACTION_UNIT}),
    "dof_acc_l2": RewardTerm(terms.joint_acc_l2, -1.25e-7),
    "ang_vel_xy_l2": RewardTerm(terms.ang_vel_xy_l2, -0.05),
    "lin_vel_z_l2": RewardTerm(terms.lin_vel_z_l2, 0.0),
    "dof_torques_l2": RewardTerm(terms.joint_torques_l2, 0.0),
    "undesired_contacts": RewardTerm(terms.undesired_contacts, 0.0),
}
TERMINATIONS = {"trunk_down": TerminationTerm(terms.trunk_down)}
EVENTS = {"start": EventTerm(start_anywhere, "reset", params={"distance": 0.5})}


class VelocityTask(LocomotionTask):
    """See `docs/tasks/h1-velocity.md`."""

    OBSERVATIONS, REWARDS, TERMINATIONS, EVENTS = BODY | FEET, REWARDS, TERMINATIONS, EVENTS
