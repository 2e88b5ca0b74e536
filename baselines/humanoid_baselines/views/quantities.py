"""The physical quantity behind each built-in reward term."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from humanoid_envs.locomotion.gait import tilt_deg, wobble
from humanoid_envs.locomotion.state import State

Lines = dict[str, np.ndarray]


class Quantity(NamedTuple):
    """What to plot: one or two named lines. Of two, the first is the robot's own, or its left side's."""

    label: str
    lines: Callable[[State], Lines]


def _sides(values: np.ndarray) -> Lines:
    return {"left": values[:, 0], "right": values[:, 1]}


def _rms(values: np.ndarray) -> Lines:
    return {"": np.sqrt(np.square(values).mean(axis=1))}


def _deviation(group: str) -> Quantity:
    return Quantity(
        f"mean {group} deviation (rad)",
        lambda s: {"": np.abs(s.joint_offset[:, s.joints(group)]).mean(axis=1)},
    )


QUANTITIES = {
    "track_lin_vel_xy_exp": Quantity(
        "forward speed (m/s)", lambda s: {"actual": s.lin_vel_level[:, 0], "command": s.command[:, 0]}
    ),
    "track_ang_vel_z_exp": Quantity(
        "turn rate (rad/s)", lambda s: {"actual": s.ang_vel_world[:, 2], "command": s.command[:, 2]}
    ),
    "feet_air_time": Quantity("time in the air (s)", lambda s: _sides(s.air_time)),
    "feet_slide": Quantity(
        "sliding speed (m/s)",
        lambda s: _sides(np.linalg.norm(s.foot_vel_world[..., :2], axis=-1) * s.foot_down),
    ),
    "termination_penalty": Quantity("pelvis height (m)", lambda s: {"": s.base_pos[:, 2]}),
    "flat_orientation_l2": Quantity("tilt (degrees)", lambda s: {"": tilt_deg(s)}),
    "joint_deviation_hip": _deviation("hip"),
    "joint_deviation_arms": _deviation("arm"),
    "joint_deviation_torso": _deviation("torso"),
    "dof_pos_limits": Quantity("ankle angle (rad)", lambda s: _sides(s.joint_pos[:, s.joints("ankle")])),
    "action_rate_l2": Quantity("RMS target change (rad)", lambda s: _rms(s.action - s.last_action)),
    "dof_acc_l2": Quantity("RMS joint acceleration (rad/s²)", lambda s: _rms(s.joint_acc)),
    "ang_vel_xy_l2": Quantity("roll and pitch rate (rad/s)", lambda s: {"": wobble(s)}),
    "lin_vel_z_l2": Quantity("vertical speed (m/s)", lambda s: {"": s.lin_vel_world[:, 2]}),
    "dof_torques_l2": Quantity("RMS torque (N m)", lambda s: _rms(s.joint_torque)),
    "undesired_contacts": Quantity("links on the floor", lambda s: {"": s.links_down}),
}
