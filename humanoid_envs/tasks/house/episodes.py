"""The house that each robot is in, and the goal that it has there."""

import os
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.houses import (
    MAX_GENERATED_BOXES,
    TIERS,
    Goal,
    House,
    draw_episode,
    generate_house,
    load_house,
    make_goal,
)
from humanoid_envs.houses.house import Point, name_key
from humanoid_envs.locomotion.streams import Streams, repeated
from humanoid_envs.stateful import Stateful

GENERATED = "generated"

# Enough to build a house and its goal again. `room` is an index, or -1 where the goal is the point `xy`.
_RECIPE = np.dtype([("seed", "i8"), ("tier", "i8"), ("room", "i8"), ("xy", "f8", 2), ("origin", "f8", 2)])


class Episodes(Stateful):
    """`houses` and `goals` are by robot, once it has been reset. Its solids are its `spans` of `boxes`."""

    STATE = ("recipes", "source")

    def __init__(self, house: Any, tier: int | None, split: str, num_envs: int) -> None:
        self.fixed, self._tiers, self._split = _fixed_house(house), [tier] if tier else list(TIERS), split
        self.houses: dict[int, House] = {}
        self.goals: dict[int, Goal] = {}
        self.recipes = np.zeros(num_envs, _RECIPE)
        self.points, self.rooms = np.zeros((num_envs, 2)), np.full(num_envs, None, object)
        self.spans = np.zeros((num_envs, 2), np.int64)
        if self.fixed is None:
            self.most_boxes, self.boxes = MAX_GENERATED_BOXES, np.zeros((num_envs * MAX_GENERATED_BOXES, 7))
        elif tier or split != "train":
            raise self.fixed.error(f'tier and split choose among generated houses: use house="{GENERATED}".')
        else:
            self.most_boxes, self.boxes = len(self.fixed.boxes), self.fixed.boxes.copy()
            self.spans[:, 1] = self.most_boxes
        self.source = np.array([zlib.crc32(self.boxes.tobytes() if self.fixed else split.encode())])

    def draw(self, mask: np.ndarray, streams: Streams, options: Mapping[str, Any]) -> np.ndarray:
        """New episodes for the robots in `mask`, or for none if one is refused. Returns x, y and yaw."""
        drawn = []
        for house_draw, tier_draw, episode_draw in streams.between(mask, repeated((0, 1, 3))).tolist():
            seed, tier = int(house_draw * 2**53), self._tiers[int(tier_draw * len(self._tiers))]
            house = self.fixed or generate_house(seed, tier, self._split)
            rng = np.random.default_rng(int(episode_draw * 2**53))
            drawn.append((seed, tier, house, draw_episode(house, rng, **options)))
        for robot, (seed, tier, house, episode) in zip(np.flatnonzero(mask).tolist(), drawn, strict=True):
            self.recipes["seed"][robot], self.recipes["tier"][robot] = seed, tier
            self._enter(robot, house)
            self._aim(robot, episode.goal, episode.start[:2])
        return np.array([episode.start for *_, episode in drawn]).reshape(-1, 3)

    def redirect(self, mask: np.ndarray, target: Any, positions: np.ndarray) -> None:
        """Send the robots in `mask` to a room or a point from where they are; none, if one cannot go."""
        origins = {robot: tuple(positions[robot, :2].tolist()) for robot in np.flatnonzero(mask).tolist()}
        goals = {robot: make_goal(self.houses[robot], target, origin) for robot, origin in origins.items()}
        for robot, goal in goals.items():
            self._aim(robot, goal, origins[robot])

    def distances(self, mask: np.ndarray, positions: np.ndarray) -> list[float]:
        """The length of the shortest path to its goal, in m, for each robot in `mask`."""
        robots, points = mask.nonzero()[0].tolist(), positions[mask].tolist()
        return [self.goals[robot].distance(x, y) for robot, (x, y, _) in zip(robots, points, strict=True)]

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        if not np.array_equal(saved.get("source", self.source), self.source):
            raise InputError("The saved state is of another house or split. Make the env with the same ones.")
        super().set_state(saved)
        columns = [self.recipes[name].tolist() for name in ("seed", "tier", "room", "xy", "origin")]

        @cache  # Robots may be copies of one another.
        def rebuild(seed: int, tier: int, room: int, xy: Point, origin: Point) -> tuple[House, Goal]:
            house = self.fixed or generate_house(seed, tier, self._split)
            return house, make_goal(house, list(house.rooms)[room] if room >= 0 else xy, origin)

        for robot, (seed, tier, room, xy, origin) in enumerate(zip(*columns, strict=True)):
            if tier:  # 0 before the first reset.
                house, goal = rebuild(seed, tier, room, tuple(xy), tuple(origin))
                self._enter(robot, house)
                self._aim(robot, goal, origin)

    def _enter(self, robot: int, house: House) -> None:
        self.houses[robot] = house
        if self.fixed is None:
            first = robot * self.most_boxes
            self.spans[robot] = first, first + len(house.boxes)
            self.boxes[first : first + len(house.boxes)] = house.boxes

    def _aim(self, robot: int, goal: Goal, origin: Point) -> None:
        self.goals[robot], self.points[robot], self.rooms[robot] = goal, goal.point, goal.room
        recipe = self.recipes[robot]
        recipe["origin"] = origin
        if goal.room is None:
            recipe["room"], recipe["xy"] = -1, goal.target
        else:
            recipe["room"], recipe["xy"] = list(self.houses[robot].rooms).index(goal.room), 0


def _fixed_house(house: Any) -> House | None:
    if isinstance(house, House):
        return house
    if not isinstance(house, str | os.PathLike):
        raise InputError(
            f'house must be a shipped name, a path, a House or "{GENERATED}", got {house!r:.80}.'
        )
    return None if isinstance(house, str) and name_key(house) == GENERATED else load_house(house)
