"""Each episode's tile, start and commands on terrain: what makes a robot cross ground that it can just manage."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from humanoid_envs.config import Config, Range, Share
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.commands import CommandConfig, Commands, steer
from humanoid_envs.locomotion.ground import RoughRobots
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.streams import repeated
from humanoid_envs.locomotion.tables import finite
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.stateful import Stateful
from humanoid_envs.terrain.tiles import LEVELS, check_level

_EPISODE = np.dtype(
    [
        *[("terrain", "i8"), ("level", "f8")],
        *[("asked", "f8"), ("made", "f8")],  # m that its commands asked for, and that it went along them.
        *[("crossed", "?"), ("fell", "?"), ("counts", "?")],
    ],
    align=True,
)


class CurriculumConfig(Config):
    """Each robot has a level for each terrain. It may hold a fraction, which its tiles leave out."""

    first: int = Field(default=0, ge=0, lt=LEVELS)
    up: float = Field(default=1.0, ge=0, le=LEVELS)  # After an episode in which it crossed its tile.
    down: float = Field(default=1.0, ge=0, le=LEVELS)  # After one in which it fell first, or was stuck.
    stuck_below: Share = 0.5  # Of the distance that its commands asked for.
    replay_share: Share = 0.0  # Episodes on any level up to its own, which change no level.


class Curriculum(Stateful):
    """The event that lays a new tile at each reset, and follows how the robot does on it."""

    STATE = ("levels", "episodes")

    def __init__(self, config: CurriculumConfig, robots: RoughRobots, level: int | None) -> None:
        self.config, self.robots, self.terrain = config, robots, robots.ground.terrain
        self.adapts = level is None and not self.terrain.is_array
        self._first = config.first if self.adapts else level or 0
        self.levels = np.full((robots.num_envs, len(self.terrain.names)), float(self._first))
        self.episodes = np.zeros(robots.num_envs, _EPISODE)
        self.chosen: dict[str, np.ndarray] = {}  # What `check` returned, during a reset with options.

    def restart(self, mask: np.ndarray) -> None:
        """Forget all that these robots have done."""
        self.levels[mask], self.episodes["counts"][mask] = self._first, False

    def check(self, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The reset options "terrain" and "level", each for all robots or for each, as arrays of indices."""

        def index_of(name: Any) -> int:
            if name not in self.terrain.names:
                raise unknown("terrain of this env,", name, self.terrain.names)
            return self.terrain.names.index(name)

        chosen = {}
        for key, convert in (("terrain", index_of), ("level", check_level)):
            if key in options:
                values = np.array(options[key], object)
                if values.shape not in ((), (self.robots.num_envs,)):
                    raise InputError(f"Give one {key} for all robots or one for each, got {values.shape}.")
                chosen[key] = np.resize([convert(each) for each in values.flat], self.robots.num_envs)
        return chosen

    def reset(self, mask: np.ndarray) -> None:
        """Judge the episodes that have ended, lay new tiles, and stand the robots in their middles."""
        config, robots, rows = self.config, self.robots, np.flatnonzero(mask)
        ended = self.episodes[rows]
        # One that turned, stood or ran out of time did as it was told, and keeps its level.
        stuck = (ended["asked"] > robots.robot.scale**2) & (
            ended["made"] < config.stuck_below * ended["asked"]
        )
        change = ended["counts"] * np.where(
            ended["crossed"], config.up, -config.down * (ended["fell"] | stuck)
        )
        own = rows, ended["terrain"]
        self.levels[own] = (self.levels[own] + change).clip(0, LEVELS - 1)

        pick, replay, lower, seed = robots.streams.between(mask, repeated((0, 1, 4))).T
        drawn = np.searchsorted(self.terrain.shares.cumsum()[:-1], pick, side="right")
        terrains = self.chosen["terrain"][rows] if "terrain" in self.chosen else drawn
        levels, replays = (
            self.levels[rows, terrains].astype(int),
            self.adapts & (replay < config.replay_share),
        )
        levels = np.where(replays, (lower * (levels + 1)).astype(int), levels)
        levels = self.chosen["level"][rows] if "level" in self.chosen else levels
        begun, tiles = np.zeros(len(rows), _EPISODE), self.terrain.tiles[terrains, levels]
        begun["terrain"], begun["level"], tiles["seed"] = terrains, levels, seed * 2.0**53
        begun["counts"] = self.adapts & ~replays & ("level" not in self.chosen)
        self.episodes[rows], robots.ground.tiles[rows] = begun, tiles
        robots.place(mask, np.zeros((len(rows), 3)))

    def __call__(self, physics: Physics, active: np.ndarray) -> None:
        _tally(self.robots.records, active, self.episodes, left_tile(self.robots.view))


@kernel
def _tally(state: np.ndarray, active: np.ndarray, episodes: np.ndarray, outside: np.ndarray) -> None:
    for i in range(len(state)):
        if active[i]:
            episode, command, velocity = episodes[i], state[i]["command"], state[i]["lin_vel_level"]
            episode["fell"] |= state[i]["fell"]
            episode["crossed"] |= outside[i] and not episode["fell"]
            speed = math.hypot(command[0], command[1])
            if speed:
                episode["asked"] += speed * CONTROL_DT
                episode["made"] += (velocity[0] * command[0] + velocity[1] * command[1]) / speed * CONTROL_DT


def left_tile(state: State) -> np.ndarray:
    """Whether the base is past the edge of its tile. As a termination that truncates, it saves training time."""
    return _outside(state.padded, state.ground.tiles)


@kernel
def _outside(state: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    outside = np.empty(len(state), np.bool_)
    for i in range(len(state)):
        base, half = state[i]["base_pos"], tiles[i]["half"]
        outside[i] = abs(base[0]) > half[0] or abs(base[1]) > half[1]
    return outside


def start_outward(physics: Physics, mask: np.ndarray, inside: tuple[float, float], turn: float) -> None:
    """Start at rest, `inside` (least, most) m within the platform's edge, facing outward to within `turn` rad."""
    if not isinstance(inside, list | tuple) or len(inside) != 2:
        raise InputError(
            f"inside of event term 'start' is a range of m, such as (0.4, 0.8); got {inside!r:.80}."
        )
    least, most = (finite("inside of event term 'start'", each) for each in inside)
    ranges = repeated((-math.pi, math.pi, 1), (least, most, 1), (-turn, turn, 1))
    bearing, gap, offset = physics.robots.streams.between(mask, ranges).T
    direction = np.column_stack([np.cos(bearing), np.sin(bearing)])
    out = np.maximum(physics.state.ground.tiles["platform"][mask] - gap, 0) / np.abs(direction).max(axis=1)
    physics.robots.place(mask, np.column_stack([out[:, None] * direction, bearing + offset]))


class CrossingConfig(CommandConfig):
    """How commands are drawn on terrain."""

    crossing_share: Share = 0.8  # Commands that head away from the tile's middle; or back, from outside it.
    crossing_speed: Range = (0.4, 0.8)  # m/s


class CrossingCommands(Commands):
    """The other commands are drawn as on the flat."""

    config: CrossingConfig

    def reset(self, mask: np.ndarray) -> None:
        super().reset(mask)
        state, rows = self.robots.view, np.flatnonzero(mask)
        pick, speed = self.robots.streams.between(
            mask, repeated((0, 1, 1), (*self.config.crossing_speed, 1))
        ).T
        crosses = pick < self.config.crossing_share
        rows, speed = rows[crosses], speed[crosses]
        x, y, _ = state.base_pos[rows].T
        outward = np.where((x != 0) | (y != 0), np.arctan2(y, x), state.yaw[rows])
        self.plans["heading"][rows], self.plans["steering"][rows] = (
            outward + math.pi * left_tile(state)[rows],
            True,
        )
        self.robots.state["command"][rows] = (speed * self._factor("forward"))[:, None] * (1, 0, 0)
        steer(*self.arguments(mask, 0))
