"""Goal regions, and the shortest way to them for the robot's disc."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from humanoid_envs.houses.floor import MAX_CLEARANCE, Floor, floor_of
from humanoid_envs.houses.grid import Grid, lower_to_boxes
from humanoid_envs.houses.house import ROBOT_RADIUS, House, Point
from humanoid_envs.houses.marching import distance_field
from humanoid_envs.houses.sharing import shared

GOAL_RADIUS = 0.3
"""How near to a goal given as a point the robot's centre must come, in m."""

Target = str | Point
"""A room's name, or a point."""


@dataclass(frozen=True, eq=False)
class Goal:
    """A goal region, seen from one start."""

    target: Target
    field: Grid
    """Path distance to the region, in m; negative inside it. Finite everywhere."""
    point: Point
    """The region's nearest point, by path, from the start."""

    @property
    def room(self) -> str | None:
        """The room's name, or None if the target is a point."""
        return self.target if isinstance(self.target, str) else None

    def distance(self, x: float, y: float) -> float:
        """The length of the shortest path from a point to the region, in m; 0 inside it."""
        return max(self.field.at(x, y), 0.0)

    def contains(self, x: float, y: float) -> bool:
        """Whether a robot centred here is in the goal."""
        return self.field.at(x, y) <= 0


def coordinates(house: House, item: str, value: Any, *names: str) -> tuple[float, ...]:
    """A user's point or pose, checked to be one finite number for each of `names`."""
    try:
        numbers = np.asarray(value, float)
        if numbers.shape == (len(names),) and np.isfinite(numbers).all():
            return tuple(numbers.tolist())
    except TypeError, ValueError:
        pass
    given = " ".join(repr(value).split())
    raise house.error(f"{item} must be {len(names)} finite numbers ({', '.join(names)}), got {given:.80}.")


def check_target(house: House, target: Any) -> Target:
    """A room's name as the house spells it, or a point that is clear of solids."""
    if isinstance(target, str | int):
        return house.room_name(target)
    x, y = coordinates(house, "a goal point", target, "x", "y")
    if cause := house.obstacle_near(x, y, 0.0):
        raise house.error(f"{describe((x, y))} is {cause}.")
    return x, y


def describe(target: Target) -> str:
    """A target in words, for errors."""
    return f"room {target!r}" if isinstance(target, str) else f"the goal ({target[0]:g}, {target[1]:g})"


@shared(latest=8)
def target_depth(floor: Floor, target: Target) -> np.ndarray:
    """How far inside a checked target's region each node lies, reachable or not. Negative outside."""
    grid = floor.clearance
    if isinstance(target, str):
        corners = floor.house.rooms[target].tolist()
        edges = np.array(
            [
                (
                    (ax + bx) / 2,
                    (ay + by) / 2,
                    math.atan2(by - ay, bx - ax),
                    math.hypot(bx - ax, by - ay) / 2,
                    0,
                )
                for (ax, ay), (bx, by) in zip(corners, corners[1:] + corners[:1], strict=True)
            ]
        )
        edges.flags.writeable = False  # As a house's boxes are, so that one compiled kernel serves both.
        depth = grid.values * (floor.rooms == list(floor.house.rooms).index(target))
        lower_to_boxes(depth, grid.x0, grid.y0, grid.cell, edges, MAX_CLEARANCE)
        depth -= ROBOT_RADIUS
    else:
        x, y = grid.axes()
        from_target = np.hypot(x - target[0], y - target[1], dtype=np.float32)
        depth = np.minimum(grid.values - ROBOT_RADIUS, GOAL_RADIUS - from_target)
    if not ((depth > 0) & (floor.areas > 0)).any():
        raise floor.house.error(
            f"{describe(target)} cannot be reached: the robot, a disc of radius {ROBOT_RADIUS} m, "
            "fits nowhere in it."
        )
    depth.flags.writeable = False
    return depth


def goal_depth(floor: Floor, target: Any, area: int) -> Grid:
    """How far inside the goal region each node lies, in m, for a robot in one of `floor.areas`."""
    return _goal_depth(floor, check_target(floor.house, target), area)


@shared(latest=0)
def _goal_depth(floor: Floor, target: Target, area: int) -> Grid:
    depth = target_depth(floor, target)
    depth = np.where(floor.areas == area, depth, np.minimum(depth, np.float32(-1e-3)))
    if depth.max() <= 0:
        raise floor.house.error(unreachable(target))
    return floor.clearance.holding(depth)


def unreachable(target: Target) -> str:
    """Why a target that has space for the robot cannot be reached."""
    return (
        f"{describe(target)} cannot be reached from the start: no way there is {2 * ROBOT_RADIUS:g} m wide. "
        "Look for a missing door, or for something that blocks one."
    )


@shared(latest=16)
def goal_field(floor: Floor, target: Target, area: int) -> Grid:
    """`Goal.field`, which is the same for every start in an area."""
    depth = goal_depth(floor, target, area)
    return depth.holding(distance_field(depth.values, floor.walkable(area), floor.open_nodes(), depth.cell))


def make_goal(house: House, target: Any, start: Point) -> Goal:
    """The goal of a robot at `start` that is sent to a room or to an (x, y) point."""
    floor, target = floor_of(house), check_target(house, target)
    node = floor.way_out(*start)
    field = goal_field(floor, target, int(floor.areas[node]))
    return Goal(target, field, start if field.at(*start) <= 0 else field.descend(node))
