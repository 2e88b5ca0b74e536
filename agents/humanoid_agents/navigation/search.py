"""A* on a grid (Hart, Nilsson and Raphael, 1968)."""

import heapq
import math

import numpy as np

from humanoid_envs.kernels import kernel

_MOVES = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])


def astar(cost: np.ndarray, start: tuple[int, int], goal: np.ndarray) -> np.ndarray:
    """The cheapest path from `start` to any node of the mask `goal`, as (n, 2) rows and columns.

    `cost` is that of a unit of length at each node: 1 or more, and infinite where blocked. Steps go to
    the 8 neighbours and never cut a corner. The path is empty if there is none.
    """
    if not (0 <= start[0] < cost.shape[0] and 0 <= start[1] < cost.shape[1]) or goal.shape != cost.shape:
        raise ValueError(f"The start {start} and the goal mask {goal.shape} must fit the grid {cost.shape}.")
    rows, columns = np.flatnonzero(goal.any(axis=1)), np.flatnonzero(goal.any(axis=0))
    if not len(rows) or cost[start] == np.inf:
        return np.empty((0, 2), np.int64)
    box = rows[0], rows[-1], columns[0], columns[-1]
    return _search(np.asarray(cost, np.float32), start[0], start[1], goal, box)


@kernel
def _search(cost: np.ndarray, row: int, column: int, goal: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    rows, columns = cost.shape
    spent = np.full(cost.shape, np.inf)
    arrived_by = np.empty(cost.shape, np.int8)
    closed = np.zeros(cost.shape, np.bool_)
    spent[row, column] = 0.0
    frontier = [(0.0, row * columns + column)]
    while frontier:
        i, j = divmod(heapq.heappop(frontier)[1], columns)
        if goal[i, j]:
            return _trace(arrived_by, row, column, i, j)
        if closed[i, j]:
            continue
        closed[i, j] = True
        for move in range(8):
            a, b = i + _MOVES[move, 0], j + _MOVES[move, 1]
            if not (0 <= a < rows and 0 <= b < columns) or closed[a, b]:
                continue
            if move >= 4 and max(cost[a, j], cost[i, b]) == np.inf:
                continue
            total = spent[i, j] + (0.5 if move < 4 else math.sqrt(0.5)) * float(cost[i, j] + cost[a, b])
            if total < spent[a, b]:
                spent[a, b], arrived_by[a, b] = total, move
                # The straight line to the goal's bounding box is never too long.
                down, across = max(box[0] - a, a - box[1], 0), max(box[2] - b, b - box[3], 0)
                heapq.heappush(frontier, (total + math.sqrt(down * down + across * across), a * columns + b))
    return np.empty((0, 2), np.int64)


@kernel
def _trace(arrived_by: np.ndarray, row: int, column: int, i: int, j: int) -> np.ndarray:
    nodes = [(i, j)]
    while i != row or j != column:
        move = arrived_by[i, j]
        i, j = i - _MOVES[move, 0], j - _MOVES[move, 1]
        nodes.append((i, j))
    path = np.empty((len(nodes), 2), np.int64)
    for k, (i, j) in enumerate(nodes):
        path[-1 - k, 0], path[-1 - k, 1] = i, j
    return path
