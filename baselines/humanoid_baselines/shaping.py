"""Reward terms that the shipped recipes add, written as a user would write them."""

import numpy as np
from numba import njit

MOVING = 0.1  # m/s or rad/s; a command above this asks for steps.


@njit(cache=True, inline="always")
def _told_to_move(robot: np.void) -> bool:
    command = robot["command"]
    return command[0] ** 2 + command[1] ** 2 + command[2] ** 2 > MOVING**2


@njit(cache=True)
def foot_lift(state: np.ndarray, height: float) -> np.ndarray:
    """When told to move, the feet's difference in height as a share of `height` m, up to 1.

    Shuffling is a local optimum, and this term is what leads out of it.
    """
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        if _told_to_move(robot):
            value[i] = min(abs(robot["foot_height"][0] - robot["foot_height"][1]) / height, 1.0)
    return value


@njit(cache=True)
def short_swing(state: np.ndarray, seconds: float) -> np.ndarray:
    """At each touchdown, the share by which the swing fell short of `seconds`."""
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        for swing in robot["swing_time"]:
            if swing > 0:
                value[i] += max(1 - swing / seconds, 0.0)
    return value


@njit(cache=True)
def unplanted_feet(state: np.ndarray) -> np.ndarray:
    """When told to stand, the number of feet in the air plus their planar speeds in m/s."""
    value = np.zeros(len(state))
    for i, robot in enumerate(state):
        if not _told_to_move(robot):
            velocity = robot["foot_vel_world"]
            for foot in range(2):
                value[i] += 1 - int(robot["foot_down"][foot]) + np.hypot(velocity[foot, 0], velocity[foot, 1])
    return value


@njit(cache=True)
def velocity_error(state: np.ndarray) -> np.ndarray:
    """Length of the planar velocity error, in m/s. Unlike an exponential, it still pulls on a runaway robot."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["velocity_error"]
    return value


@njit(cache=True)
def turn_error(state: np.ndarray) -> np.ndarray:
    """Size of the turn-rate error, in rad/s. It pulls toward rates that the robot cannot reach yet."""
    value = np.empty(len(state))
    for i, robot in enumerate(state):
        value[i] = robot["turn_error"]
    return value
