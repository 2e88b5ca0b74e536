"""Drawing where an episode starts and where it should end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.houses import goals
from humanoid_envs.houses.floor import Floor, floor_of
from humanoid_envs.houses.goals import Goal, Target
from humanoid_envs.houses.house import ROBOT_RADIUS, House

MIN_PATH = 1.0
"""The least length of a drawn episode's shortest path, in m."""
START_CLEARANCE = 0.5
"""The space round a drawn start where the room has it, in m: the arms are clear at any heading."""

Pose = tuple[float, float, float]


@dataclass(frozen=True)
class Episode:
    """A start and a goal that can be reached from it."""

    start: Pose
    """x, y and yaw."""
    start_room: str | None
    goal: Goal
    shortest_path: float
    """In m. Under `MIN_PATH`, and even 0, only if both the start pose and the goal were given."""


def draw_episode(
    house: House,
    rng: np.random.Generator,
    *,
    start_room: str | None = None,
    start_pose: Any = None,
    goal_room: str | None = None,
    goal_xy: Any = None,
) -> Episode:
    """Draw what is not given: start and goal are in different rooms, connected, and 1 m or more apart.

    A house with fewer than two rooms gets a point as its goal.
    """
    if start_room is not None and start_pose is not None:
        raise house.error("give start_room or start_pose, not both.")
    if goal_room is not None and goal_xy is not None:
        raise house.error("give goal_room or goal_xy, not both.")
    floor = floor_of(house)
    pose = None if start_pose is None else _check_pose(house, start_pose)
    if pose is not None:
        start_room = floor.room_at(*pose[:2])
    elif start_room is not None:
        start_room = house.room_name(start_room)

    def towards(target: Target) -> Episode:
        start = pose or _draw_start(floor, rng, target, start_room)
        goal = goals.make_goal(house, target, start[:2])
        return Episode(start, floor.room_at(*start[:2]), goal, goal.distance(*start[:2]))

    if goal_room is not None:
        return towards(house.room_name(goal_room))
    if goal_xy is not None:
        return towards(goals.check_target(house, goals.coordinates(house, "goal_xy", goal_xy, "x", "y")))
    error = house.error(f"no goal is {MIN_PATH:g} m or more from the start. Give goal_room or goal_xy.")
    for target in _draw_targets(floor, rng, start_room, pose):
        try:
            episode = towards(target)
        except InputError as refusal:
            error = refusal if isinstance(target, str) else error
            continue
        if episode.shortest_path >= MIN_PATH:
            return episode
    raise error


def _check_pose(house: House, pose: Any) -> Pose:
    x, y, yaw = goals.coordinates(house, "start_pose", pose, "x", "y", "yaw")
    if cause := house.obstacle_near(x, y, ROBOT_RADIUS):
        raise house.error(f"the start ({x:g}, {y:g}) is {cause}.")
    return x, y, yaw


def _draw_targets(
    floor: Floor, rng: np.random.Generator, start_room: str | None, pose: Pose | None
) -> Iterator[Target]:
    """Goals to try, in random order."""
    if len(floor.house.rooms) > 1:
        rooms = [room for room in floor.house.rooms if room != start_room]
        yield from (rooms[index] for index in rng.permutation(len(rooms)))
        return
    nodes = _indoors(floor) & (floor.areas > 0)
    if not nodes.any():
        raise floor.house.error(f"the robot, a disc of radius {ROBOT_RADIUS} m, fits nowhere.")
    area = floor.areas[floor.way_out(*pose[:2])] if pose else np.bincount(floor.areas[nodes]).argmax()
    nodes &= floor.areas == area
    for _ in range(20 if nodes.any() else 0):
        yield _draw_point(floor, rng, nodes)


def _draw_start(floor: Floor, rng: np.random.Generator, target: Target, room: str | None) -> Pose:
    house, names = floor.house, list(floor.house.rooms)
    if room == target:
        raise house.error(f"the start and the goal are both room {room!r}. Choose two different rooms.")
    goal_room = target if isinstance(target, str) else floor.room_at(*target)
    rooms = [room] if room is not None else [name for name in names if name != goal_room]
    in_goal = np.bincount(floor.areas[goals.target_depth(floor, target) > 0])
    fits, connected, anywhere = floor.clearance.values >= ROBOT_RADIUS, False, False
    for index in rng.permutation(len(rooms)) if rooms else [None]:
        nodes = fits & (_indoors(floor) if index is None else floor.rooms == names.index(rooms[index]))
        sizes = np.bincount(floor.areas[nodes], minlength=len(in_goal))
        anywhere |= bool(sizes.any())
        shared = sizes[: len(in_goal)] * (in_goal > 0)
        shared[0] = 0
        if shared.any():
            connected, area = True, int(shared.argmax())
            nodes &= (floor.areas == area) & (goals.goal_field(floor, target, area).values > MIN_PATH + 1e-3)
            if nodes.any():
                return *_draw_point(floor, rng, nodes), rng.uniform(-math.pi, math.pi)
    where = "outside it" if room is None else f"in room {room!r}"
    if connected:
        raise house.error(f"{goals.describe(target)} is under {MIN_PATH:g} m from every start {where}.")
    if room is not None and not anywhere:
        raise house.error(f"the robot, a disc of radius {ROBOT_RADIUS} m, fits nowhere {where}.")
    raise house.error(goals.unreachable(target))


def _indoors(floor: Floor) -> np.ndarray:
    """Walls enclose rooms, while all the free space of a ROS map is indoors."""
    return floor.rooms >= 0 if floor.house.occupancy is None else floor.areas > 0


def _draw_point(floor: Floor, rng: np.random.Generator, nodes: np.ndarray) -> tuple[float, float]:
    """One of the nodes: any with `START_CLEARANCE`, or else one of the clearest."""
    indices = np.flatnonzero(nodes)
    clearance = floor.clearance.values.ravel()[indices]
    indices = indices[clearance >= min(START_CLEARANCE, clearance.max())]
    x, y = floor.clearance.points(divmod(indices[rng.integers(len(indices))], nodes.shape[1])).tolist()
    return x, y
