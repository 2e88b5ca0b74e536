"""Reward terms that the shipped recipes add, written as a user would write them."""

import numpy as np

from humanoid_envs.kernels import kernel

MOVING = 0.1  # m/s or rad/s; a command above this asks for steps.


@kernel(inline="always")
def _told_to_move(robot: np.void) -> bool:
    command = robot["command"]
    return command[0] ** 2 + command[1] ** 2 + command[2] ** 2 > MOVING**2


@kernel
def foot_lift(state: np.ndarray, height: float) -> np.ndarray:
    """When told to move, the feet's difference in height as a share of `height` m, up to 1.

    Shuffling is a local optimum, and this term is what leads out of it.
    """
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        if _told_to_move(robot):
            value[i] = min(abs(robot["foot_height"][0] - robot["foot_height"][1]) / height, 1.0)
    return value


@kernel
def short_swing(state: np.ndarray, seconds: float) -> np.ndarray:
    """When told to move, at each touchdown, the share by which the swing fell short of `seconds`."""
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        for swing in robot["swing_time"]:
            if swing > 0 and _told_to_move(robot):
                value[i] += max(1 - swing / seconds, 0.0)
    return value


@kernel
def unplanted_feet(state: np.ndarray) -> np.ndarray:
    """When told to stand, for each foot: 1 if it is up, plus its speed in m/s, plus its height in units of 5 cm.

    The count alone gives no slope from marching on the spot toward standing.
    """
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        if not _told_to_move(robot):
            for foot, (x, y, z) in enumerate(robot["foot_vel_world"]):
                lifted = 0.0 if robot["foot_down"][foot] else 1 + robot["foot_height"][foot] / 0.05
                value[i] += lifted + np.sqrt(x * x + y * y + z * z)
    return value


@kernel
def velocity_error(state: np.ndarray) -> np.ndarray:
    """Length of the planar velocity error, in m/s. Unlike an exponential, it still pulls on a runaway robot."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["velocity_error"]
    return value


@kernel
def turn_error(state: np.ndarray) -> np.ndarray:
    """Size of the turn-rate error, in rad/s. It pulls toward rates that the robot cannot reach yet."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["turn_error"]
    return value


@kernel
def foot_creep(state: np.ndarray, speed: float) -> np.ndarray:
    """When told to stand, each foot's planar speed as a share of `speed` m/s, up to 1.

    Feet that push against each other creep by millimetres a second, which no other term notices.
    """
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        if not _told_to_move(robot):
            for x, y, _ in robot["foot_vel_world"]:
                value[i] += min(np.hypot(x, y) / speed, 1.0)
    return value


@kernel
def target_deviation(state: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Distance of the joints' targets from their default angles, summed, in rad.

    A joint that is pressed against its stop no longer answers its target, so a term on angles cannot free it.
    """
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        for joint in joints:
            value[i] += abs(robot["action"][joint])
    return value
