"""The reward terms of the house tasks. Each is an amount in the step just taken, shape (robots,)."""

import numpy as np

from humanoid_envs.locomotion.state import State


def progress(state: State) -> np.ndarray:
    """Metres of shortest path gained; negative if lost."""
    return state["progress"]


def success(state: State) -> np.ndarray:
    """1 on stopping in the goal."""
    return state["success"]


def collision(state: State) -> np.ndarray:
    """The collisions that began."""
    return state["new_collisions"]


def fall(state: State) -> np.ndarray:
    """1 on a fall."""
    return state["fell"]


def time(state: State) -> np.ndarray:
    """The seconds that passed."""
    return state["step_seconds"]
