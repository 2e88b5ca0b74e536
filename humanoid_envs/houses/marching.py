"""Any-angle distances on a grid, in time proportional to its size.

The eikonal equation is solved on the eight triangles round each node, with buckets in place of a heap
(Tsitsiklis, "Efficient algorithms for globally optimal trajectories", 1995). Arrays have the shape
(rows, columns), and nodes on the border are never walkable.
"""

import math

import numpy as np

from humanoid_envs.kernels import kernel

_DIAGONAL = math.sqrt(2)
_OUTSIDE = 1e-4  # The least distance of a node outside the goal, so that the sign always tells.


def distance_field(
    depth: np.ndarray, walkable: np.ndarray, open_nodes: np.ndarray, cell: float
) -> np.ndarray:
    """The path distance, in m, to the nodes whose `depth` is positive; minus that depth at those.

    Paths keep to `walkable`. The other nodes add their way to it: first the open ones, so that no value
    comes through a wall, then the solids, so that interpolation is finite everywhere.
    """
    distance = np.where(depth > 0, -depth, np.float32(np.inf))
    flat, columns = distance.ravel(), distance.shape[1]
    _march(flat, (walkable & (depth <= 0)).ravel(), columns, cell)
    inner = np.zeros(distance.shape, bool)
    inner[1:-1, 1:-1] = True
    for nodes in (inner & open_nodes, inner):
        _spread(flat, nodes.ravel() & np.isinf(flat), columns, cell)
    distance[0], distance[-1] = distance[1], distance[-2]
    distance[:, 0], distance[:, -1] = distance[:, 1], distance[:, -2]
    return distance


@kernel
def _march(distance: np.ndarray, pending: np.ndarray, columns: int, cell: float) -> None:
    # A node's value exceeds those it comes from by cell / sqrt(2) or more, so the nodes in a bucket of
    # that width are final and their order does not matter. No step spans four buckets.
    per_metre = _DIAGONAL / cell
    buckets, sizes = np.empty((4, len(distance)), np.int32), np.zeros(4, np.int64)
    queued = np.full(len(distance), -1, np.int32)
    for node in range(len(distance)):
        if -2 * cell < distance[node] < 0:
            buckets[0, sizes[0]] = node
            sizes[0] += 1
    steps = (1, -1, columns, -columns, columns + 1, columns - 1, 1 - columns, -1 - columns)
    level = 0
    while sizes.any():
        for slot in range(sizes[level & 3]):
            node = buckets[level & 3, slot]
            if level and not pending[node]:
                continue
            pending[node] = False
            here = distance[node]
            for k in range(8):
                near = node + steps[k]
                if not pending[near]:
                    continue
                value = here + _DIAGONAL * cell
                if k < 4:  # The field's gradient across the step gives the angle at which it arrives.
                    across = columns if k < 2 else 1
                    drop = here - min(distance[node + across], distance[node - across])
                    drop = min(max(drop, 0.0), cell / _DIAGONAL)
                    value = here + math.sqrt(cell * cell - drop * drop)
                if value < distance[near]:
                    distance[near] = max(value, _OUTSIDE)
                    due = max(int(value * per_metre) + 1, level + 1)
                    if due != queued[near]:
                        queued[near] = due
                        buckets[due & 3, sizes[due & 3]] = near
                        sizes[due & 3] += 1
        sizes[level & 3] = 0
        level += 1


@kernel
def _spread(distance: np.ndarray, pending: np.ndarray, columns: int, cell: float) -> None:
    # Ring by ring, so that a node continues the field beside it and opens no short cut along a wall.
    steps = (1, -1, columns, -columns, columns + 1, columns - 1, 1 - columns, -1 - columns)
    queue, values = np.empty(len(distance), np.int32), np.empty(len(distance), np.float32)
    begin = end = 0
    for node in range(len(distance)):
        if pending[node]:
            sides = min(
                distance[node + 1], distance[node - 1], distance[node + columns], distance[node - columns]
            )
            if sides < np.inf:
                queue[end], pending[node] = node, False
                end += 1
    while begin < end:
        ring_end = end
        for slot in range(begin, ring_end):
            node, value = queue[slot], np.inf
            for k in range(8):
                near = node + steps[k]
                value = min(value, distance[near] + (cell if k < 4 else _DIAGONAL * cell))
                if k < 4 and pending[near]:
                    queue[end], pending[near] = near, False
                    end += 1
            values[slot] = max(value, _OUTSIDE)
        for slot in range(begin, ring_end):
            distance[queue[slot]] = values[slot]
        begin = ring_end
