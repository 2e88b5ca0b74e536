"""A part of a tile as boxes, whose union is the ground there exactly."""

import math

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.terrain.quaternions import Quat, Vector, about, placed, product
from humanoid_envs.terrain.surface import cell_at, cell_height, first_corner
from humanoid_envs.terrain.tiles import SLOPE

POS, SIZE, QUAT = (
    slice(0, 3),
    slice(3, 6),
    slice(6, 10),
)  # A box is a row: its centre, half-sizes and rotation.
DEPTH = 0.25  # m; of the boxes, under the lowest ground near them.

Window = tuple[float, float, float, float]  # The least x and y, then the greatest.


@kernel
def boxes_in(tile: np.void, heights: np.ndarray, window: Window, overlap: bool) -> np.ndarray:
    """The boxes that make the ground in a window, shape (boxes, 10).

    With `overlap`, each runs on under its higher neighbours, so that a foot finds no seam to be pushed into.
    """
    if tile["shape"] == SLOPE:
        return _slopes(tile["rise"], tile["platform"], tile["half"][0], window)
    first_i, first_j = cell_at(tile, window[0], window[1])
    last_i, last_j = cell_at(tile, window[2], window[3])
    tops, lowest = np.empty((last_i - first_i + 1, last_j - first_j + 1)), math.inf
    for i in range(tops.shape[0]):
        for j in range(tops.shape[1]):
            tops[i, j] = cell_height(tile, heights, first_i + i, first_j + j)
            lowest = min(lowest, tops[i, j])
    cell, corner = tile["cell"], first_corner(tile)
    x, y = corner[0] + first_i * cell, corner[1] + first_j * cell
    boxes, count, done = np.empty((tops.size, 10)), 0, np.zeros(tops.shape, np.bool_)
    for i in range(tops.shape[0]):
        for j in range(tops.shape[1]):
            if not done[i, j]:
                a, b, c, d = _grown(tops, done, i, j, overlap)
                part = x + a * cell, y + c * cell, x + b * cell, y + d * cell
                _level_box(boxes, count, part, lowest, tops[i, j])
                count += 1
    return boxes[:count]


@kernel
def _grown(tops: np.ndarray, done: np.ndarray, i: int, j: int, overlap: bool) -> tuple[int, int, int, int]:
    """Grow a cell, side after side, into cells [a:b, c:d]. Those of its own height are then done."""
    top, a, b, c, d = tops[i, j], i, i + 1, j, j + 1

    def fits(a: int, b: int, c: int, d: int) -> bool:
        for m in range(a, b):
            for n in range(c, d):
                if tops[m, n] < top or (not overlap and (tops[m, n] > top or done[m, n])):
                    return False
        return True

    west = east = south = north = True
    while west or east or south or north:
        west = west and a > 0 and fits(a - 1, a, c, d)
        a -= west
        east = east and b < tops.shape[0] and fits(b, b + 1, c, d)
        b += east
        south = south and c > 0 and fits(a, b, c - 1, c)
        c -= south
        north = north and d < tops.shape[1] and fits(a, b, d, d + 1)
        d += north
    for m in range(a, b):
        for n in range(c, d):
            done[m, n] |= tops[m, n] == top
    return a, b, c, d


@kernel
def _slopes(rise: float, platform: float, half: float, window: Window) -> np.ndarray:
    """Four ramps between a platform and a rim."""
    run, angle = half - platform, math.atan(rise)
    length, rim, boxes = run / math.cos(angle), rise * run, np.empty((14, 10))
    _level_box(boxes, 0, window, min(rim, 0.0), min(rim, 0.0))
    count = 1
    if rise < 0:
        _level_box(boxes, count, (-platform, -platform, platform, platform), rim, 0.0)
        count += 1
    far = max(-window[0], -window[1], window[2], window[3], half + DEPTH)
    for side in range(4):
        outward = about((0.0, 0.0, 1.0), side * math.pi / 2)
        ramp, middle = product(outward, about((0.0, 1.0, 0.0), -angle)), (0.0, 0.0, 0.0)
        foot = placed(middle, outward, (platform, 0.0, 0.0))
        if rise > 0:  # The ramps cut through each other.
            _box(boxes, count, foot, ramp, (-DEPTH, -half, length, half), DEPTH)
            _box(boxes, count + 1, (0.0, 0.0, rim), outward, (half, -far, far, far), rim + DEPTH)
            count += 2
            continue
        # A ramp is a trapezoid: a strip as wide as the platform, and a box along each of its two ridges.
        _box(boxes, count, foot, ramp, (0.0, -platform, length + DEPTH, platform), DEPTH)
        slant = math.atan2(run, length)
        for sign in (-1.0, 1.0):
            corner = placed(middle, outward, (platform, sign * platform, 0.0))
            along, width = (
                product(ramp, about((0.0, 0.0, 1.0), sign * slant)),
                -sign * length * math.sin(slant),
            )
            count += 1
            top = 0.0, min(width, 0.0), math.hypot(run, length), max(width, 0.0)
            _box(boxes, count, corner, along, top, DEPTH)
        count += 1
    return boxes[:count]


@kernel
def _level_box(boxes: np.ndarray, row: int, part: Window, lowest: float, top: float) -> None:
    _box(boxes, row, (0.0, 0.0, top), (1.0, 0.0, 0.0, 0.0), part, top - lowest + DEPTH)


@kernel
def _box(boxes: np.ndarray, row: int, origin: Vector, quat: Quat, top: Window, depth: float) -> None:
    """The box under the rectangle `top` of a frame's xy plane."""
    centre = placed(origin, quat, ((top[0] + top[2]) / 2, (top[1] + top[3]) / 2, -depth / 2))
    size = (top[2] - top[0]) / 2, (top[3] - top[1]) / 2, depth / 2
    for k in range(3):
        boxes[row, k], boxes[row, 3 + k] = centre[k], size[k]
    for k in range(4):
        boxes[row, 6 + k] = quat[k]
