"""The built-in reward terms. Each takes a batch's state and returns one number a robot.

A term knows neither its weight nor the time step. Names follow Isaac Lab's where the meaning does.
"""

import math

import numpy as np

from humanoid_envs.kernels import kernel


@kernel
def track_lin_vel_xy_exp(state: np.ndarray, std: float) -> np.ndarray:
    """1 at the commanded planar velocity, 1/e at an error of `std` m/s."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = math.exp(-((robot["velocity_error"] / std) ** 2))
    return value


@kernel
def track_ang_vel_z_exp(state: np.ndarray, std: float) -> np.ndarray:
    """1 at the commanded turn rate, 1/e at an error of `std` rad/s."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = math.exp(-((robot["turn_error"] / std) ** 2))
    return value


@kernel
def track_forward_exp(state: np.ndarray, std: float, speed_share: float) -> np.ndarray:
    """`track_lin_vel_xy_exp`, scaled down to 0 below `speed_share` of the commanded forward speed.

    Without the scaling, marching on the spot would earn a good part of the reward.
    """
    value = track_lin_vel_xy_exp(state, std)
    for i, robot in enumerate(state):
        wanted = speed_share * robot["command"][0]
        if wanted != 0:
            value[i] *= min(max(robot["lin_vel_level"][0] / wanted, 0.0), 1.0)
    return value


@kernel
def feet_air_time(state: np.ndarray, threshold: float, min_speed: float) -> np.ndarray:
    """On one foot, the shorter of its contact time and the other's air time, up to `threshold` s.

    0 unless the commanded speed passes `min_speed`.
    """
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        down, air, contact = robot["foot_down"], robot["air_time"], robot["contact_time"]
        if down[0] != down[1] and math.hypot(robot["command"][0], robot["command"][1]) > min_speed:
            value[i] = min(air[0] + contact[0], air[1] + contact[1], threshold)
    return value


@kernel
def feet_slide(state: np.ndarray) -> np.ndarray:
    """Planar speed of the feet that are down, summed, in m/s."""
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        velocity = robot["foot_vel_world"]
        for foot in range(2):
            if robot["foot_down"][foot]:
                value[i] += math.sqrt(velocity[foot, 0] ** 2 + velocity[foot, 1] ** 2)
    return value


@kernel
def is_terminated(state: np.ndarray) -> np.ndarray:
    """1 on a fall, and never on a time-out."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["fell"]
    return value


@kernel
def is_alive(state: np.ndarray) -> np.ndarray:
    """1 at every step."""
    return np.ones(len(state))


@kernel
def flat_orientation_l2(state: np.ndarray) -> np.ndarray:
    """The squared sine of the pelvis's tilt."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["gravity"][0] ** 2 + robot["gravity"][1] ** 2
    return value


@kernel
def ang_vel_xy_l2(state: np.ndarray) -> np.ndarray:
    """Squared roll and pitch rate, in (rad/s)^2."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["ang_vel"][0] ** 2 + robot["ang_vel"][1] ** 2
    return value


@kernel
def lin_vel_z_l2(state: np.ndarray) -> np.ndarray:
    """Squared vertical speed, in (m/s)^2."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["lin_vel_world"][2] ** 2
    return value


@kernel
def joint_deviation_l1(state: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Distance of the joints from their default angles, summed, in rad."""
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        for joint in joints:
            value[i] += abs(robot["joint_offset"][joint])
    return value


@kernel
def joint_deviation_l2(state: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Squared distance of the joints from their default angles, summed, in rad^2."""
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        for joint in joints:
            value[i] += robot["joint_offset"][joint] ** 2
    return value


@kernel
def joint_pos_limits(
    state: np.ndarray, joints: np.ndarray, joint_range: np.ndarray, share: float
) -> np.ndarray:
    """How far the joints are outside the middle `share` of their range, summed, in rad."""
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        for joint in joints:
            low, high = joint_range[joint, 0], joint_range[joint, 1]
            value[i] += max(abs(robot["joint_pos"][joint] - (low + high) / 2) - share * (high - low) / 2, 0.0)
    return value


@kernel
def action_rate_l2(state: np.ndarray, unit: float) -> np.ndarray:
    """Squared change of the joint targets, in units of `unit` rad, summed."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        now, before, total = robot["action"], robot["last_action"], 0.0
        for joint in range(len(now)):
            total += (now[joint] - before[joint]) ** 2
        value[i] = total / unit**2
    return value


@kernel
def joint_acc_l2(state: np.ndarray) -> np.ndarray:
    """Squared joint accelerations over the last substep, summed, in (rad/s^2)^2."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = _squared_length(robot["joint_acc"])
    return value


@kernel
def joint_torques_l2(state: np.ndarray) -> np.ndarray:
    """Squared motor torques, summed, in (N m)^2."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = _squared_length(robot["joint_torque"])
    return value


@kernel
def undesired_contacts(state: np.ndarray) -> np.ndarray:
    """The number of links, other than the feet, on the floor."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["links_down"]
    return value


@kernel(inline="always")
def _squared_length(vector: np.ndarray) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += vector[j] ** 2
    return total
