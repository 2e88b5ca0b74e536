"""From a floor to what it costs to walk on it."""

import numpy as np

from humanoid_envs.houses import ROBOT_RADIUS, Floor


def inflate(floor: Floor, comfort: float = 0.5, weight: float = 6.0) -> np.ndarray:
    """The cost of a metre at each node: infinite where the robot's disc does not fit, otherwise 1 or more.

    The cost rises from 1 at `comfort` metres of clearance to 1 + `weight` where the disc touches,
    which keeps paths in the middle of doors.
    """
    closeness = np.maximum(comfort - floor.clearance.values, 0) / (comfort - ROBOT_RADIUS)
    return np.where(floor.areas > 0, 1 + weight * closeness**2, np.float32(np.inf))
