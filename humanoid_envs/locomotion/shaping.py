"""Reward terms that recipes add, in plain NumPy as yours would be."""

import numpy as np

from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.terms import MOVING


def moving(state: State) -> np.ndarray:
    """Whether the command asks for steps."""
    return np.einsum("ij,ij->i", state.command, state.command) > MOVING**2


def foot_lift(state: State, height: float) -> np.ndarray:
    """When told to move, the feet's difference in height as a fraction of `height` m, up to 1.

    Shuffling is a local optimum, and this term is what leads out of it.
    """
    gap = np.abs(state.foot_height[:, 0] - state.foot_height[:, 1])
    return moving(state) * np.minimum(gap / height, 1.0)


def short_swing(state: State, seconds: float) -> np.ndarray:
    """When told to move, at each touchdown, the fraction by which the swing fell short of `seconds`."""
    shortfall = np.maximum(1 - state.swing_time / seconds, 0.0) * (state.swing_time > 0)
    return moving(state) * shortfall.sum(axis=1)


def unplanted_feet(state: State) -> np.ndarray:
    """When told to stand, for each foot: 1 if it is up, plus its speed in m/s, plus its height in units of 5 cm.

    The count alone gives no gradient from marching on the spot toward standing.
    """
    lifted = ~state.foot_down * (1 + state.foot_height / 0.05)
    return ~moving(state) * (lifted + np.linalg.norm(state.foot_vel_world, axis=2)).sum(axis=1)


def foot_creep(state: State, speed: float) -> np.ndarray:
    """When told to stand, each foot's planar speed as a fraction of `speed` m/s, up to 1.

    Feet that push against each other creep by millimetres a second, which no other term notices.
    """
    speeds = np.linalg.norm(state.foot_vel_world[:, :, :2], axis=2)
    return ~moving(state) * np.minimum(speeds / speed, 1.0).sum(axis=1)


def target_deviation(state: State, joints: np.ndarray) -> np.ndarray:
    """Distance of the joints' targets from their default angles, summed, in rad.

    A joint that is pressed against its stop no longer answers its target, so a term on angles cannot free it.
    """
    return np.abs(state.action[:, joints]).sum(axis=1)
