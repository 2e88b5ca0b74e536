"""The navigator: plan a route on the map, follow it, and stop inside the goal."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from humanoid_agents.navigation.inflation import inflate
from humanoid_agents.navigation.pursuit import PurePursuit, PursuitConfig
from humanoid_agents.navigation.search import astar
from humanoid_agents.navigation.shortcuts import shortcut
from humanoid_envs.errors import InputError
from humanoid_envs.houses import Floor, Grid, House, Target, floor_of, goal_depth
from humanoid_envs.houses.goals import check_target, unreachable
from humanoid_envs.houses.sharing import shared

_ACTION_SCALE = np.array([1.0, 2.0], np.float32)  # m/s and rad/s at an action of 1.


@shared(latest=0)
def _default_cost(floor: Floor) -> np.ndarray:
    """Read-only, since the navigators in one house share it."""
    return floor.clearance.holding(inflate(floor)).values


@dataclass(frozen=True, eq=False)
class Plan:
    """One way to the goal. Points are (x, y) in m."""

    path: np.ndarray
    """Every node that the search chose, shape (n, 2)."""
    route: np.ndarray
    """The corners of the shortened route, from where the robot stood. Shape (m, 2)."""
    depth: Grid
    """How far inside the goal each node lies, in m."""
    stop_depth: float


@dataclass(eq=False)
class Navigator:
    """Drives one robot. Each of the four parts can be replaced by another with the same signature."""

    inflate: Callable[[Floor], np.ndarray] = inflate
    search: Callable[[np.ndarray, tuple[int, int], np.ndarray], np.ndarray] = astar
    shorten: Callable[[np.ndarray, Grid], np.ndarray] = shortcut
    follower: Callable[[np.ndarray, Grid, PursuitConfig], PurePursuit] = PurePursuit
    pursuit: PursuitConfig = PursuitConfig()  # noqa: RUF009 (it is frozen)
    stop_depth: float = 0.09
    """How far inside the goal to stop, in m, where the goal is deep enough."""
    replan_distance: float = 0.35
    """How far off its route the robot may be pushed, in m, before it plans again."""

    def __post_init__(self) -> None:
        self.plan: Plan | None = None
        """The plan being followed: None from `begin` until the first observation."""
        self._target: Target | None = None

    def begin(self, house: House, goal_room: Any) -> None:
        """Start towards a room, or an (x, y) point. Call it again to change the goal on the way."""
        self._target = check_target(house, goal_room)
        self._floor = floor_of(house)
        self._cost = (_default_cost if self.inflate is inflate else self.inflate)(self._floor)
        self.plan, self._arrived = None, False

    def plan_from(self, x: float, y: float) -> Plan:
        """Plan from a point, which may lie in the inflated zone, and follow that plan from now on."""
        if self._target is None:
            raise InputError("The navigator has no goal: call begin(house, goal_room) first.")
        floor, grid = self._floor, self._floor.clearance
        start = floor.way_out(x, y)
        depth = goal_depth(floor, self._target, int(floor.areas[start]))
        # The route ends deeper than the robot stops, so that it never has to hit one exact point.
        end_depth = min(self.stop_depth * 1.5, 0.8 * float(depth.values.max()))
        nodes = self.search(self._cost, start, depth.values >= end_depth)
        if not len(nodes):
            raise floor.house.error(unreachable(self._target))
        path = grid.points(nodes)
        route = self.shorten(np.vstack([(x, y), path]), grid)
        self.plan = Plan(path, route, depth, end_depth / 1.5)
        self._follower = self.follower(route, grid, self.pursuit)
        return self.plan

    def __call__(self, obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The action for one observation of `H1House-v0`."""
        x, y, cos, sin = obs["pose"].tolist()
        speed, _, turn_rate = obs["velocity"].tolist()
        plan = self.plan
        if plan is None:
            plan = self.plan_from(x, y)
        elif self._follower.advance(x, y) > self.replan_distance:
            with suppress(InputError):  # No route begins above a table that the robot has toppled onto.
                plan = self.plan_from(x, y)
        # Judge where the robot would come to rest. Once it has stopped, sway must not start it again.
        coast = max(speed, 0.0) * self.pursuit.speed_lag
        depth = plan.depth.at(x + coast * cos, y + coast * sin)
        self._arrived = depth >= plan.stop_depth / (6 if self._arrived else 1)
        if self._arrived:
            return np.zeros(2, np.float32)
        command = self._follower.command(x, y, math.atan2(sin, cos), speed, turn_rate)
        return (np.array(command, np.float32) / _ACTION_SCALE).clip(-1, 1)


def make_navigator(observation_space: Any, action_space: Any, seed: int) -> Navigator:
    """The agent factory of `navigator`. It is deterministic, so it needs no seed."""
    if action_space is not None and action_space.shape != _ACTION_SCALE.shape:
        raise InputError("The navigator asks for a speed and a turn rate, so it runs in H1House-v0 only.")
    return Navigator()
