"""Fields over the floor, held at the nodes of a square grid, and the geometry that fills them."""

import math
from dataclasses import dataclass

import numpy as np

from humanoid_envs.kernels import kernel


@dataclass(frozen=True, eq=False)
class Grid:
    """`values[row, column]` belongs to the point (x0 + column * cell, y0 + row * cell)."""

    values: np.ndarray
    x0: float
    y0: float
    cell: float

    def at(self, x: float, y: float) -> float:
        """The value at a point: bilinear between nodes, and that of the nearest edge beyond them."""
        return _sample(self.values, (x - self.x0) / self.cell, (y - self.y0) / self.cell)

    def along(self, points: np.ndarray) -> np.ndarray:
        """`at` for points of shape (n, 2)."""
        return _sample_all(self.values, (points - (self.x0, self.y0)) / self.cell)

    def node(self, x: float, y: float) -> tuple[int, int]:
        """Row and column of the nearest node."""
        rows, columns = self.values.shape
        row, column = round((y - self.y0) / self.cell), round((x - self.x0) / self.cell)
        return min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)

    def points(self, nodes: np.ndarray | tuple[int, int]) -> np.ndarray:
        """x and y of nodes given as (..., 2) rows and columns."""
        return np.asarray(nodes)[..., ::-1] * self.cell + (self.x0, self.y0)

    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes' x, shape (1, columns), and y, shape (rows, 1)."""
        rows, columns = self.values.shape
        return self.x0 + self.cell * np.arange(columns)[None], self.y0 + self.cell * np.arange(rows)[:, None]

    def holding(self, values: np.ndarray) -> Grid:
        """The same nodes with other values, which become read-only."""
        values.flags.writeable = False
        return Grid(values, self.x0, self.y0, self.cell)

    def descend(self, node: tuple[int, int]) -> tuple[float, float]:
        """Where steepest descent from a node first takes a field of distances below zero."""
        column, row = _descend(self.values, float(node[1]), float(node[0]), self.cell)
        return self.x0 + column * self.cell, self.y0 + row * self.cell


@kernel
def _sample(values: np.ndarray, column: float, row: float) -> float:
    rows, columns = values.shape
    # Written so that NaN, from a diverged robot, lands on the grid as well.
    row = min(row, rows - 1.0) if row > 0 else 0.0
    column = min(column, columns - 1.0) if column > 0 else 0.0
    i, j = min(int(row), rows - 2), min(int(column), columns - 2)
    v, u = row - i, column - j
    below = (1 - u) * float(values[i, j]) + u * float(values[i, j + 1])
    above = (1 - u) * float(values[i + 1, j]) + u * float(values[i + 1, j + 1])
    return (1 - v) * below + v * above


@kernel
def _sample_all(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    samples = np.empty(len(places))
    for k in range(len(places)):
        samples[k] = _sample(values, places[k, 0], places[k, 1])
    return samples


_HEADINGS = np.exp(2j * np.pi * np.arange(32) / 32)


@kernel
def _descend(values: np.ndarray, column: float, row: float, cell: float) -> tuple[float, float]:
    here, value = complex(column, row), _sample(values, column, row)
    stride = 1.0
    while value >= 0 and stride < 4:
        step = min(stride, max(value / cell, 0.1) * stride)  # Short at the end, to stop just inside.
        best = here
        for heading in _HEADINGS:
            there = here + step * heading
            sample = _sample(values, there.real, there.imag)
            if sample < value - 1e-6:
                best, value = there, sample
        here, stride = best, stride * 1.5 if best == here else 1.0
    return here.real, here.imag


@kernel
def _box_distance(dx: float, dy: float, cos: float, sin: float, half_x: float, half_y: float) -> float:
    along, across = max(abs(cos * dx + sin * dy) - half_x, 0.0), max(abs(cos * dy - sin * dx) - half_y, 0.0)
    return math.sqrt(along * along + across * across)


@kernel
def box_distances(boxes: np.ndarray, x: float, y: float) -> np.ndarray:
    """The distance from a point to each box, 0 inside it."""
    distances = np.empty(len(boxes))
    for k, box in enumerate(boxes):
        distances[k] = _box_distance(
            x - box[0], y - box[1], math.cos(box[2]), math.sin(box[2]), box[3], box[4]
        )
    return distances


@kernel
def boxes_near(points: np.ndarray, boxes: np.ndarray, spans: np.ndarray, radius: float) -> np.ndarray:
    """For point i, the rows of `boxes[spans[i, 0] : spans[i, 1]]` within `radius`, in rising order.

    The shape is (points, the most that any point has), filled up with -1.
    """
    near, most = np.full((len(points), (spans[:, 1] - spans[:, 0]).max()), -1), 0
    for i in range(len(points)):
        count = 0
        for k in range(spans[i, 0], spans[i, 1]):
            dx, dy = points[i, 0] - boxes[k, 0], points[i, 1] - boxes[k, 1]
            half_x, half_y = boxes[k, 3], boxes[k, 4]
            if dx * dx + dy * dy < (radius + half_x + half_y) ** 2:
                cos, sin = math.cos(boxes[k, 2]), math.sin(boxes[k, 2])
                if _box_distance(dx, dy, cos, sin, half_x, half_y) < radius:
                    near[i, count] = k
                    count += 1
        most = max(most, count)
    return near[:, :most]


@kernel
def _span(low: float, high: float, origin: float, cell: float, count: int) -> tuple[int, int]:
    return max(math.ceil((low - origin) / cell), 0), min(math.floor((high - origin) / cell) + 1, count)


@kernel
def lower_to_boxes(
    values: np.ndarray, x0: float, y0: float, cell: float, boxes: np.ndarray, cap: float
) -> None:
    """Lower each node to its exact distance from the nearest box, where that is under `cap`."""
    for box in boxes:
        x, y, cos, sin, half_x, half_y = box[0], box[1], math.cos(box[2]), math.sin(box[2]), box[3], box[4]
        reach_x = abs(cos) * half_x + abs(sin) * half_y + cap
        reach_y = abs(sin) * half_x + abs(cos) * half_y + cap
        bottom, top = _span(y - reach_y, y + reach_y, y0, cell, values.shape[0])
        left, right = _span(x - reach_x, x + reach_x, x0, cell, values.shape[1])
        for i in range(bottom, top):
            row, dy = values[i, left : max(left, right)], y0 + i * cell - y
            for j in range(len(row)):
                row[j] = min(row[j], _box_distance(x0 + (left + j) * cell - x, dy, cos, sin, half_x, half_y))


@kernel
def fill_polygon(
    values: np.ndarray, x0: float, y0: float, cell: float, corners: np.ndarray, value: int
) -> None:
    """Set the nodes inside a simple polygon to `value`."""
    crossings = np.empty(len(corners))
    bottom, top = _span(corners[:, 1].min(), corners[:, 1].max(), y0, cell, values.shape[0])
    for i in range(bottom, top):
        y, count = y0 + i * cell, 0
        for k in range(len(corners)):
            ax, ay, bx, by = corners[k - 1, 0], corners[k - 1, 1], corners[k, 0], corners[k, 1]
            if (ay > y) != (by > y):
                x, place = ax + (y - ay) * (bx - ax) / (by - ay), count
                while place and crossings[place - 1] > x:  # Insertion keeps the few crossings in order.
                    crossings[place] = crossings[place - 1]
                    place -= 1
                crossings[place] = x
                count += 1
        for k in range(0, count, 2):
            left, right = _span(crossings[k], crossings[k + 1], x0, cell, values.shape[1])
            for j in range(left, right):
                values[i, j] = value
