"""The reward and termination terms that look at the ground.

They are compiled: in NumPy, they would cost one robot more than its physics.
"""

import math

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.terms import swing
from humanoid_envs.terrain import surface

_ALONG = np.linspace(1 / 3, 1, 3)  # Where the ground ahead of a foot is looked at, as fractions of the reach.


def gait_clearance(state: State, period: float, height: float, reach: float) -> np.ndarray:
    """1 if the swinging foot is as high as its stride has it, down to 0 if it stays on the ground.

    A stride of `period` s peaks `height` m over the highest ground within `reach` m of the sole, in the
    commanded direction. A foot that is higher loses nothing, since it may be about to step down.
    """
    ground, heading = state.ground, state.yaw + np.arctan2(state.command[:, 1], state.command[:, 0])
    ahead = reach * np.cos(heading), reach * np.sin(heading)
    return _gait_clearance(state.padded, *ground.surface, ground.soles, *ahead, float(period), float(height))


def feet_stumble(state: State) -> np.ndarray:
    """The number of feet that the ground pushed more sideways than up, as a riser does."""
    return state.ground.stubbed.sum(axis=1)


def feet_overhang(state: State, height: float) -> np.ndarray:
    """For each foot that is down, the fraction of its spheres over a drop of `height` m or more."""
    return _feet_overhang(state.padded, *state.ground.surface, state.ground.soles, float(height))


def too_low(state: State, fraction: float) -> np.ndarray:
    """Whether the base is under `fraction` of its standing height over the ground below it."""
    return _too_low(state.padded, *state.ground.surface, fraction * state.robot.height)


@kernel(error_model="numpy")  # A height of 0 gives NaN, which the table of rewards reports.
def _gait_clearance(
    state: np.ndarray,
    tiles: np.ndarray,
    heights: np.ndarray,
    soles: np.ndarray,
    ahead_x: np.ndarray,
    ahead_y: np.ndarray,
    period: float,
    height: float,
) -> np.ndarray:
    values = np.empty(len(state))
    for i in range(len(state)):
        lifts, shortfall = swing(state[i], period), 0.0
        for foot in range(2):
            clearance, foot_height = math.inf, state[i]["foot_height"][foot]
            for sphere in range(soles.shape[2]):
                x, y, z = soles[i, foot, sphere, 0], soles[i, foot, sphere, 1], soles[i, foot, sphere, 2]
                for along in _ALONG:
                    ground = surface.height(tiles[i], heights, x + ahead_x[i] * along, y + ahead_y[i] * along)
                    clearance = min(clearance, z - ground)
            peak = height + max(foot_height - clearance, 0.0)
            shortfall += np.maximum(lifts[foot] - max(foot_height, 0.0) / peak, 0.0)
        values[i] = 1 - shortfall
    return values


@kernel
def _feet_overhang(
    state: np.ndarray, tiles: np.ndarray, heights: np.ndarray, soles: np.ndarray, height: float
) -> np.ndarray:
    values, under = np.zeros(len(state)), np.empty(soles.shape[2])
    for i in range(len(state)):
        for foot in range(2):
            if not state[i]["foot_down"][foot]:
                continue
            highest, hanging = -math.inf, 0
            for k in range(len(under)):
                under[k] = surface.height(tiles[i], heights, soles[i, foot, k, 0], soles[i, foot, k, 1])
                highest = max(highest, under[k])
            for k in range(len(under)):
                hanging += under[k] <= highest - height and soles[i, foot, k, 2] - under[k] >= height
            values[i] += hanging / len(under)
    return values


@kernel
def _too_low(state: np.ndarray, tiles: np.ndarray, heights: np.ndarray, least: float) -> np.ndarray:
    low = np.empty(len(state), np.bool_)
    for i in range(len(state)):
        base = state[i]["base_pos"]
        low[i] = base[2] - surface.height(tiles[i], heights, base[0], base[1]) < least
    return low
