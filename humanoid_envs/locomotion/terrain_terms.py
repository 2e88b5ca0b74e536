"""The reward and termination terms that look at the ground."""

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.terms import swing

_ALONG = np.linspace(1 / 3, 1, 3)  # Where the ground ahead of a foot is looked at, as fractions of the reach.


def gait_clearance(state: State, period: float, height: float, reach: float) -> np.ndarray:
    """1 if the swinging foot is as high as its stride has it, down to 0 if it stays on the ground.

    A stride of `period` s peaks `height` m over the highest ground within `reach` m of the sole, in the
    commanded direction. A foot that is higher loses nothing, since it may be about to step down.
    """
    soles, heading = state.ground.soles, state.yaw + np.arctan2(state.command[:, 1], state.command[:, 0])
    ahead = reach * np.column_stack([np.cos(heading), np.sin(heading)])[:, None] * _ALONG[:, None]
    ground = state.ground.heights(soles[..., None, :2] + ahead[:, None, None])
    clearance = (soles[..., 2:] - ground).reshape(len(state), 2, -1).min(axis=2)
    peak = height + np.maximum(state.foot_height - clearance, 0)
    return 1 - (_swings(state.padded, period) - state.foot_height.clip(0) / peak).clip(0).sum(axis=1)


def feet_stumble(state: State) -> np.ndarray:
    """The number of feet that the ground pushed more sideways than up, as a riser does."""
    return state.ground.stubbed.sum(axis=1)


def feet_overhang(state: State, height: float) -> np.ndarray:
    """For each foot that is down, the fraction of its spheres over a drop of `height` m or more."""
    under = state.ground.heights(state.ground.soles)
    over_a_drop = under <= under.max(axis=2, keepdims=True) - height
    hanging = over_a_drop & (state.ground.soles[..., 2] - under >= height)
    return (state.foot_down * hanging.mean(axis=2)).sum(axis=1)


def too_low(state: State, fraction: float) -> np.ndarray:
    """Whether the base is under `fraction` of its standing height over the ground below it."""
    return state.base_pos[:, 2] - state.ground.heights(state.base_pos) < fraction * state.robot.height


@kernel
def _swings(state: np.ndarray, period: float) -> np.ndarray:
    lifts = np.empty((len(state), 2))
    for i in range(len(state)):
        lifts[i, 0], lifts[i, 1] = swing(state[i], period)
    return lifts
