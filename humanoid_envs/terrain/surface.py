"""The height of a tile at any point. The platform is at 0, and past the tile's edge the ground is level."""

import math

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.terrain.tiles import ARRAY, BLOCKS, FLAT, SLOPE, STAIRS

STEPS = 7  # Of a flight of stairs.


@kernel
def cell_at(tile: np.void, x: float, y: float) -> tuple[int, int]:
    corner = first_corner(tile)
    return math.floor((x - corner[0]) / tile["cell"]), math.floor((y - corner[1]) / tile["cell"])


@kernel
def first_corner(tile: np.void) -> tuple[float, float]:
    """Where cell (0, 0) begins."""
    return (-tile["half"][0], -tile["half"][1]) if tile["shape"] == ARRAY else (0.0, 0.0)


@kernel
def cell_height(tile: np.void, heights: np.ndarray, i: int, j: int) -> float:
    """All but slopes are made of square cells, with level tops and vertical sides."""
    shape = tile["shape"]
    if shape == ARRAY:
        return heights[min(max(i, 0), heights.shape[0] - 1), min(max(j, 0), heights.shape[1] - 1)]
    out = max(abs(i + 0.5), abs(j + 0.5)) * tile["cell"]
    if shape == FLAT or out < tile["platform"]:
        return 0.0
    if shape == STAIRS:
        return tile["rise"] * min(math.ceil((out - tile["platform"]) / tile["cell"]), STEPS)
    if out > tile["half"][0]:
        return 0.0
    fraction = _hashed(tile["seed"], i, j)
    return tile["rise"] * (2 * fraction - 1 if shape == BLOCKS else fraction)


@kernel
def height(tile: np.void, heights: np.ndarray, x: float, y: float) -> float:
    if tile["shape"] == SLOPE:
        return tile["rise"] * max(min(max(abs(x), abs(y)), tile["half"][0]) - tile["platform"], 0.0)
    i, j = cell_at(tile, x, y)
    return cell_height(tile, heights, i, j)


@kernel
def heights_around(
    tiles: np.ndarray, heights: np.ndarray, poses: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Each tile's heights at `points`, which are in the frame of its row of `poses`: x, y and yaw.

    `points` has shape (tiles, n, 2), or (1, n, 2) if they are the same for all.
    """
    found = np.empty((len(tiles), points.shape[1]))
    for row in range(len(tiles)):
        tile, own, cos, sin = tiles[row], row % len(points), math.cos(poses[row, 2]), math.sin(poses[row, 2])
        for k in range(points.shape[1]):
            x, y = points[own, k, 0], points[own, k, 1]
            found[row, k] = height(
                tile, heights, poses[row, 0] + cos * x - sin * y, poses[row, 1] + sin * x + cos * y
            )
    return found


@kernel
def _hashed(seed: np.uint64, i: int, j: int) -> float:
    """A number in [0, 1) for each cell, by MurmurHash3's finaliser."""
    z = seed + np.uint64(i * 1_000_003 + j) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    z = (z ^ (z >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return np.int64(z >> np.uint64(11)) * 2.0**-53
