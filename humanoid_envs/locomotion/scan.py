"""The height scan: an observation of the ground round the robot."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from humanoid_envs.config import Config
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.tables import ObservationTerm
from humanoid_envs.terrain.surface import heights_around

_Points = Annotated[int, Field(ge=1, le=64)]


class Scan(Config):
    """A grid of points in the base's level frame."""

    size: tuple[_Points, _Points] = (17, 11)  # Points from back to front, and from right to left.
    spacing: float = Field(default=0.1, gt=0, le=10)  # m
    ahead: float = Field(default=0.0, ge=-10, le=10)  # m from the base to the grid's middle.


@lru_cache(64)
def grid(size: tuple[int, ...], spacing: float, ahead: float) -> np.ndarray:
    """The points' x and y, shape (n, 2): row after row from the back, each from right to left."""
    x, y = ((np.arange(points) - (points - 1) / 2) * spacing for points in size)
    return np.stack(np.meshgrid(x + ahead, y, indexing="ij"), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class HeightScan:
    """The base's height over the ground at each point, less its standing height; within 1 m, for the H1."""

    name: str = "height_scan"

    def __call__(self, state: State, size: Any, spacing: float, ahead: float) -> np.ndarray:
        points, limit = grid(tuple(size), spacing, ahead), state.robot.scale**2
        if state.ground is None:
            ground = np.zeros((len(state), len(points)))
        else:
            ground = _ground_at(state.padded, *state.ground.surface, points[None])
        _to_scan(state.padded, ground, state.robot.height, limit)
        return ground


@kernel
def _ground_at(state: np.ndarray, tiles: np.ndarray, heights: np.ndarray, points: np.ndarray) -> np.ndarray:
    poses = np.empty((len(state), 3))
    for i, robot in enumerate(state):
        poses[i, 0], poses[i, 1], poses[i, 2] = robot["base_pos"][0], robot["base_pos"][1], robot["yaw"]
    return heights_around(tiles, heights, poses, points)


@kernel
def _to_scan(state: np.ndarray, ground: np.ndarray, standing_height: float, limit: float) -> None:
    """Turn the ground's heights into the scan's values, in place."""
    for i in range(len(state)):
        level = state[i]["base_pos"][2] - standing_height
        for k in range(ground.shape[1]):
            ground[i, k] = min(max(level - ground[i, k], -limit), limit)


def _mirror(size: Any, **_: Any) -> tuple[np.ndarray, int]:
    return np.arange(size[0] * size[1]).reshape(size)[:, ::-1].ravel(), 1


def height_scan(size: float = 1.0) -> dict[str, ObservationTerm]:
    """A table of that term alone, for a robot `size` times the H1."""
    params = {"size": (17, 11), "spacing": 0.1 * size, "ahead": 0.0}
    term = ObservationTerm(HeightScan(), 0.1 * size, _mirror, params=params, frame="level", unit="m")
    return {"height_scan": term}
