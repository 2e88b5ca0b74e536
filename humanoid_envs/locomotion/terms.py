"""The reward and termination terms of our tasks. Names follow Isaac Lab's where the meaning does.

They run at every step of every env, and with one robot a NumPy call for each would cost a third of the
physics. So each is written for one robot's record, and a table runs all of its own in one compiled call.
From outside they are like any term: `feet_slide(state)` gives one number a robot.
"""

# ruff: noqa: E701
import functools
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.state import State
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.robots import Robot
from humanoid_envs.robots.description import MAX_JOINTS

MOVING = 0.1  # m/s or rad/s; a command above this asks for steps.
CALL = np.dtype(  # A term and its parameters. `kind` is -1 for one that is not compiled.
    [
        ("kind", "i8"),
        ("numbers", "f8", 2),
        ("standing_height", "f8"),
        ("num_joints", "i8"),
        ("joints", "i8", MAX_JOINTS),
        ("joint_range", "f8", (MAX_JOINTS, 2)),
    ],
    align=True,
)
_FROM_ROBOT = ("joint_range", "standing_height", "all_joints")  # Parameters that users do not give.


class Compiled:
    """A term of one robot's record. Terms are numbered as they come, and `value` must follow that order."""

    kinds = 0

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.kind, Compiled.kinds = Compiled.kinds, Compiled.kinds + 1
        self._one = kernel(function)
        self._numba_type_ = getattr(self._one, "_numba_type_", None)  # So that kernels can call it.
        given = [p for p in inspect.signature(function).parameters.values() if p.name not in _FROM_ROBOT]
        self.__signature__ = inspect.Signature(given)

    def __call__(self, state: Any, *args: Any, **params: Any) -> Any:
        if not isinstance(state, State):
            return self._one(state, *args, **params)
        given = self.__signature__.bind(state, *args, **params).arguments
        if "joints" in given:
            given["joints"] = state.joints(given["joints"])
        return _values(state.padded, np.array([self.pack(given, state.robot)]))

    def pack(self, params: Mapping[str, Any], robot: Robot) -> np.ndarray:
        """A `CALL` record."""
        call: Any = np.zeros((), CALL)
        names = [name for name in list(self.__signature__.parameters)[1:] if name != "joints"]
        joints = params.get("joints", np.arange(len(robot.joint_names)))
        call["kind"], call["standing_height"], call["num_joints"] = self.kind, robot.height, len(joints)
        call["numbers"][: len(names)] = [params[name] for name in names]
        call["joints"][: len(joints)] = joints
        call["joint_range"][: len(robot.joint_range)] = robot.joint_range
        return call

    def __reduce__(self) -> str:
        return self.__name__  # type: ignore[attr-defined]


@Compiled
def track_lin_vel_xy_exp(robot: np.void, std: float) -> float:
    """1 at the commanded planar velocity, 1/e at an error of `std` m/s."""
    return math.exp(-((robot["velocity_error"] / std) ** 2))


@Compiled
def track_ang_vel_z_exp(robot: np.void, std: float) -> float:
    """1 at the commanded turn rate, 1/e at an error of `std` rad/s."""
    return math.exp(-((robot["turn_error"] / std) ** 2))


@Compiled
def track_forward_exp(robot: np.void, std: float, speed_share: float) -> float:
    """`track_lin_vel_xy_exp`, scaled down to 0 below `speed_share` of the commanded forward speed.

    Without the scaling, marching on the spot would earn a good part of the reward.
    """
    wanted = speed_share * robot["command"][0]
    scaling = min(max(robot["lin_vel_level"][0] / wanted, 0.0), 1.0) if wanted != 0 else 1.0
    return track_lin_vel_xy_exp(robot, std) * scaling


@Compiled
def feet_air_time(robot: np.void, threshold: float, min_speed: float) -> float:
    """On one foot, the shorter of its contact time and the other's air time, up to `threshold` s.

    0 unless the commanded speed passes `min_speed`.
    """
    down, air, contact = robot["foot_down"], robot["air_time"], robot["contact_time"]
    if down[0] != down[1] and math.hypot(robot["command"][0], robot["command"][1]) > min_speed:
        return min(air[0] + contact[0], air[1] + contact[1], threshold)
    return 0.0


@Compiled
def feet_slide(robot: np.void) -> float:
    """Planar speed of the feet that are down, summed, in m/s."""
    total, velocity = 0.0, robot["foot_vel_world"]
    for foot in range(2):
        if robot["foot_down"][foot]:
            total += math.sqrt(velocity[foot, 0] ** 2 + velocity[foot, 1] ** 2)
    return total


@Compiled
def is_terminated(robot: np.void) -> float:
    """1 on a fall, and never on a time-out."""
    return 1.0 * robot["fell"]


@Compiled
def is_alive(robot: np.void) -> float:
    """1 at every step."""
    return 1.0


@Compiled
def flat_orientation_l2(robot: np.void) -> float:
    """The squared sine of the base's tilt."""
    return robot["gravity"][0] ** 2 + robot["gravity"][1] ** 2


@Compiled
def ang_vel_xy_l2(robot: np.void) -> float:
    """Squared roll and pitch rate, in (rad/s)^2."""
    return robot["ang_vel"][0] ** 2 + robot["ang_vel"][1] ** 2


@Compiled
def lin_vel_z_l2(robot: np.void) -> float:
    """Squared vertical speed, in (m/s)^2."""
    return robot["lin_vel_world"][2] ** 2


@Compiled
def joint_deviation_l1(robot: np.void, joints: np.ndarray) -> float:
    """Distance of the joints from their default angles, summed, in rad."""
    total = 0.0
    for joint in joints:
        total += abs(robot["joint_offset"][joint])
    return total


@Compiled
def joint_deviation_l2(robot: np.void, joints: np.ndarray) -> float:
    """Squared distance of the joints from their default angles, summed, in rad^2."""
    return _sum_of_squares(robot["joint_offset"], joints)


@Compiled
def joint_pos_limits(robot: np.void, joints: np.ndarray, share: float, joint_range: np.ndarray) -> float:
    """How far the joints are outside the middle `share` of their range, summed, in rad."""
    total = 0.0
    for joint in joints:
        low, high = joint_range[joint, 0], joint_range[joint, 1]
        total += max(abs(robot["joint_pos"][joint] - (low + high) / 2) - share * (high - low) / 2, 0.0)
    return total


@Compiled
def action_rate_l2(robot: np.void, unit: float, all_joints: np.ndarray) -> float:
    """Squared change of the joint targets, in units of `unit` rad, summed."""
    total = 0.0
    for joint in all_joints:
        total += (robot["action"][joint] - robot["last_action"][joint]) ** 2
    return total / unit**2


@Compiled
def joint_acc_l2(robot: np.void, all_joints: np.ndarray) -> float:
    """Squared joint accelerations over the last substep, summed, in (rad/s^2)^2."""
    return _sum_of_squares(robot["joint_acc"], all_joints)


@Compiled
def joint_torques_l2(robot: np.void, all_joints: np.ndarray) -> float:
    """Squared motor torques, summed, in (N m)^2."""
    return _sum_of_squares(robot["joint_torque"], all_joints)


@Compiled
def undesired_contacts(robot: np.void) -> float:
    """The number of links, other than the feet, on the floor."""
    return 1.0 * robot["links_down"]


@Compiled
def trunk_down(robot: np.void) -> float:
    """1 if the trunk touches the floor."""
    return 1.0 * robot["trunk_down"]


@Compiled
def too_low(robot: np.void, fraction: float, standing_height: float) -> float:
    """1 if the base is under `fraction` of its standing height."""
    return 1.0 * (robot["base_pos"][2] < fraction * standing_height)


@Compiled
def tilted(robot: np.void, angle: float) -> float:
    """1 if the base is tilted past `angle` rad."""
    return 1.0 * (-robot["gravity"][2] < math.cos(angle))


@Compiled
def velocity_error(robot: np.void) -> float:
    """Length of the planar velocity error, in m/s. Unlike an exponential, it still pulls on a runaway robot."""
    return robot["velocity_error"]


@Compiled
def turn_error(robot: np.void) -> float:
    """Size of the turn-rate error, in rad/s. It pulls toward rates that the robot cannot reach yet."""
    return robot["turn_error"]


@Compiled
def gait_contact(robot: np.void, period: float) -> float:
    """The fraction of the feet that are up or down as a stride of `period` s has them, less a half."""
    left, right = swing(robot, period)
    return 0.5 * ((left > 0) != robot["foot_down"][0]) + 0.5 * ((right > 0) != robot["foot_down"][1]) - 0.5


@Compiled
def gait_height(robot: np.void, period: float, height: float) -> float:
    """1 with the feet where a stride that lifts them `height` m has them, down to 0 if they are that far off."""
    left, right = swing(robot, period)
    off = abs(robot["foot_height"][0] / height - left) + abs(robot["foot_height"][1] / height - right)
    return 1 - min(off, 1.0)


@Compiled
def feet_too_close(robot: np.void, distance: float) -> float:
    """By how many m the left foot falls short of being `distance` to the left of the right one."""
    feet, yaw = robot["foot_pos_world"], robot["yaw"]
    gap = math.cos(yaw) * (feet[0, 1] - feet[1, 1]) - math.sin(yaw) * (feet[0, 0] - feet[1, 0])
    return max(distance - gap, 0.0)


@kernel
def value(robot: np.void, call: np.void) -> float:
    """The term of a `CALL` record, for one robot."""
    kind, a, b = call["kind"], call["numbers"][0], call["numbers"][1]
    joints = call["joints"][: call["num_joints"]]
    # fmt: off
    if kind == 0: return track_lin_vel_xy_exp(robot, a)
    if kind == 1: return track_ang_vel_z_exp(robot, a)
    if kind == 2: return track_forward_exp(robot, a, b)
    if kind == 3: return feet_air_time(robot, a, b)
    if kind == 4: return feet_slide(robot)
    if kind == 5: return is_terminated(robot)
    if kind == 6: return is_alive(robot)
    if kind == 7: return flat_orientation_l2(robot)
    if kind == 8: return ang_vel_xy_l2(robot)
    if kind == 9: return lin_vel_z_l2(robot)
    if kind == 10: return joint_deviation_l1(robot, joints)
    if kind == 11: return joint_deviation_l2(robot, joints)
    if kind == 12: return joint_pos_limits(robot, joints, a, call["joint_range"])
    if kind == 13: return action_rate_l2(robot, a, joints)
    if kind == 14: return joint_acc_l2(robot, joints)
    if kind == 15: return joint_torques_l2(robot, joints)
    if kind == 16: return undesired_contacts(robot)
    if kind == 17: return trunk_down(robot)
    if kind == 18: return too_low(robot, a, call["standing_height"])
    if kind == 19: return tilted(robot, a)
    if kind == 20: return velocity_error(robot)
    if kind == 21: return turn_error(robot)
    if kind == 22: return gait_contact(robot, a)
    if kind == 23: return gait_height(robot, a, b)
    if kind == 24: return feet_too_close(robot, a)
    # fmt: on
    return math.nan


@kernel
def _values(state: np.ndarray, calls: np.ndarray) -> np.ndarray:
    values = np.empty(len(state))
    for i in range(len(state)):
        values[i] = value(state[i], calls[0])
    return values


@kernel(inline="always")
def swing(robot: np.void, period: float) -> tuple[float, float]:
    """How far up a stride has each foot now, from 0 to 1. Both are down for a moment, and when told to stand."""
    command = robot["command"]
    moving = command[0] ** 2 + command[1] ** 2 + command[2] ** 2 > MOVING**2
    sine = moving * math.sin(2 * math.pi / period * CONTROL_DT * robot["episode_steps"])
    return max(sine - 0.2, 0.0) / 0.8, max(-sine - 0.2, 0.0) / 0.8


@kernel(inline="always")
def _sum_of_squares(values: np.ndarray, joints: np.ndarray) -> float:
    total = 0.0
    for joint in joints:
        total += values[joint] ** 2
    return total
