"""A house as the robot's disc meets it: clearance, where the disc fits, and what connects to what."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from humanoid_envs.houses.grid import Grid, fill_polygon, lower_to_boxes
from humanoid_envs.houses.house import ROBOT_RADIUS, House
from humanoid_envs.houses.sharing import shared

MAX_CLEARANCE = 0.8
"""Clearance is exact up to this, in m, and capped there."""
CELL = 0.05
"""The spacing of the grid, in m."""


@dataclass(frozen=True, eq=False)
class Floor:
    """Read-only arrays over one grid."""

    house: House
    clearance: Grid
    """Distance to the nearest solid, in m."""
    areas: np.ndarray
    """0 where the disc does not fit. Elsewhere, nodes share a number if it can go between them."""
    rooms: np.ndarray
    """The index in `house.rooms` of the room that a node is in, or -1."""

    def open_nodes(self) -> np.ndarray:
        """Nodes so far from any solid that a step between two neighbours crosses none."""
        return self.clearance.values > 0.55 * CELL

    def walkable(self, area: int) -> np.ndarray:
        """The nodes over which an area's shortest paths are measured.

        Nodes seldom lie on the edge of the inflated zone, so paths through the area's own would swing
        wide at every corner. A fringe just inside that zone cancels the bias, and opens no new gap.
        """
        inside, nodes = self.areas == area, np.zeros(self.areas.shape, bool)
        nodes[1:-1, 1:-1] = inside[2:, 1:-1] | inside[:-2, 1:-1] | inside[1:-1, 2:] | inside[1:-1, :-2]
        return inside | nodes & (self.clearance.values >= ROBOT_RADIUS - 0.7 * CELL)

    def room_at(self, x: float, y: float) -> str | None:
        """The room of the node nearest to a point."""
        index = self.rooms[self.clearance.node(x, y)]
        return list(self.house.rooms)[index] if index >= 0 else None

    def way_out(self, x: float, y: float) -> tuple[int, int]:
        """The nearest node at which the disc fits, reached without crossing a solid."""
        start = self.clearance.node(x, y)
        clearance, (rows, columns) = self.clearance.values, self.areas.shape
        queue, seen = deque([start]), {start}
        while queue and len(seen) < 20_000:
            i, j = node = queue.popleft()
            if self.areas[node]:
                return node
            for near in ((i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)):
                if (
                    near not in seen
                    and 0 <= near[0] < rows
                    and 0 <= near[1] < columns
                    and clearance[near] > 1e-6
                ):
                    seen.add(near)
                    queue.append(near)
        cause = self.house.obstacle_near(x, y, ROBOT_RADIUS) or "in a space too tight for the robot"
        raise self.house.error(f"no way leads out of ({x:.2f}, {y:.2f}): it is {cause}.")


@shared(latest=8)
def floor_of(house: House) -> Floor:
    """The floor of a house, which all its robots share."""
    from scipy import ndimage  # Slow to import, and the other tasks do without it.

    left, bottom, right, top = house.bounds
    x0, y0 = left - CELL, bottom - CELL
    shape = math.ceil((top - y0) / CELL) + 2, math.ceil((right - x0) / CELL) + 2
    clearance = np.full(shape, MAX_CLEARANCE, np.float32)
    grid = Grid(clearance, x0, y0, CELL)
    lower_to_boxes(clearance, x0, y0, CELL, house.boxes, MAX_CLEARANCE)
    if house.occupancy is not None:
        clearance *= house.occupancy.is_free(*grid.axes())

    fits = clearance >= ROBOT_RADIUS - 1e-4
    fits[0] = fits[-1] = fits[:, 0] = fits[:, -1] = False
    areas = ndimage.label(fits)[0]
    rooms = np.full(shape, -1, np.int16)
    for index, corners in enumerate(house.rooms.values()):
        fill_polygon(rooms, x0, y0, CELL, corners, index)
    areas.flags.writeable = rooms.flags.writeable = False
    return Floor(house, grid.holding(clearance), areas, rooms)
