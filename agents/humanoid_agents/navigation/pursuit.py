"""Pure pursuit (Coulter, 1992), with its speed regulated after Macenski and others (2023)."""

import cmath
import math
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from humanoid_envs.config import Config
from humanoid_envs.houses import Grid

_SPACING = 0.025  # Between the points at which a route is held, in m.


class PursuitConfig(Config):
    """How a route is followed. SI units."""

    speed: PositiveFloat = 1.0
    turn_rate: PositiveFloat = 1.5
    lookahead: PositiveFloat = 0.5
    tight_lookahead: PositiveFloat = 0.4
    """The lookahead where the route is tight, since a long one cuts corners."""
    tight_clearance: PositiveFloat = 0.44
    tight_speed: PositiveFloat = 0.6
    spin_angle: PositiveFloat = 0.785
    """The heading error above which the robot turns on the spot."""
    spin_gain: PositiveFloat = 3.0
    turn_radius: PositiveFloat = 0.9
    """Turns tighter than this are taken more slowly, in proportion."""
    approach: PositiveFloat = 1.0
    """The length of route over which the robot slows to a stop. It brakes as hard for bends and doors."""
    min_speed: PositiveFloat = 0.25
    hand: tuple[float, float] = (0.25, 0.33)
    """How far ahead of the pelvis and to its side each hand is."""
    hand_margin: PositiveFloat = 0.2
    """A hand nearer than this to a solid turns the robot away, in proportion."""
    hand_turn: NonNegativeFloat = 1.0
    """The turn rate that a hand adds on touching."""
    speed_lag: NonNegativeFloat = 0.3
    """How long the walker takes to follow a change of speed."""
    turn_lag: NonNegativeFloat = 0.15
    """How far ahead, in time, steering looks. A little under the walker's own lag works best."""

    @classmethod
    def looking_ahead(cls, metres: float) -> Self:
        """The defaults with another lookahead, and the one for tight places in proportion."""
        usual = cls()
        return cls.parse(
            {"lookahead": metres, "tight_lookahead": metres * usual.tight_lookahead / usual.lookahead}
        )


def _bend_speed(curvature: Any, config: PursuitConfig) -> Any:
    """The most speed in a bend. Past the top turn rate the robot would run wide."""
    radius = max(config.turn_radius, config.speed / config.turn_rate)
    return config.speed / np.maximum(1.0, curvature * radius)


def _speed_limits(points: np.ndarray, tight: np.ndarray, config: PursuitConfig) -> np.ndarray:
    """The most speed at each point from which the robot can brake for the bends, the doors and the end."""
    index, reach = np.arange(len(points)), max(round(config.lookahead / 2 / _SPACING), 1)
    before, here, after = (points.take(index + k, axis=0, mode="clip") @ (1, 1j) for k in (-reach, 0, reach))
    curvature = abs(np.angle((after - here) * (here - before).conj() + 1e-12)) / config.lookahead
    limits = _bend_speed(curvature, config)
    limits[tight] = np.minimum(limits[tight], config.tight_speed)
    limits[-1] = 0.0
    # Speed squared falls evenly with distance.
    braking = config.speed**2 / config.approach * _SPACING * index
    return np.sqrt(np.minimum.accumulate((limits**2 + braking)[::-1])[::-1] - braking)


class PurePursuit:
    """Follows one route, and remembers how far along it the robot is."""

    def __init__(self, route: np.ndarray, clearance: Grid, config: PursuitConfig) -> None:
        self.config, self._clearance = config, clearance
        lengths = np.concatenate([[0], np.linalg.norm(np.diff(route, axis=0), axis=1).cumsum()])
        stations = np.append(np.arange(0, lengths[-1], _SPACING), lengths[-1])
        points = np.stack([np.interp(stations, lengths, axis) for axis in route.T], axis=1)
        self._points: list[list[float]] = points.tolist()
        tight = clearance.along(points) < config.tight_clearance
        self._tight: list[bool] = tight.tolist()
        self._limits: list[float] = _speed_limits(points, tight, config).tolist()
        self._index = 0

    def advance(self, x: float, y: float) -> float:
        """Move on to the route's nearest point ahead, and return the robot's distance from it."""
        points, here = self._points, (x, y)
        window = range(
            self._index, min(self._index + round(self.config.lookahead / _SPACING) + 1, len(points))
        )
        distance, self._index = min((math.dist(here, points[k]), k) for k in window)
        return distance

    def command(self, x: float, y: float, yaw: float, speed: float, turn_rate: float) -> tuple[float, float]:
        """Forward speed and turn rate for a robot that now has this pose and these rates."""
        config, index, last = self.config, self._index, len(self._points) - 1
        tight = any(self._tight[index : index + round(config.lookahead / _SPACING) + 1])
        lookahead = config.tight_lookahead if tight else config.lookahead
        # Steer from where the robot will be once this command takes hold.
        lead = max(speed, 0.0) * config.turn_lag
        x, y, yaw = x + lead * math.cos(yaw), y + lead * math.sin(yaw), yaw + turn_rate * config.turn_lag
        goal_x, goal_y = self._points[min(index + round((lookahead + lead) / _SPACING), last)]
        error = math.remainder(math.atan2(goal_y - y, goal_x - x) - yaw, math.tau)
        if abs(error) > config.spin_angle:
            return 0.0, math.copysign(min(config.spin_gain * abs(error), config.turn_rate), error)

        distance = math.hypot(goal_x - x, goal_y - y)
        curvature = 2 * math.sin(error) / max(distance, config.tight_lookahead)
        reached = index + round(max(speed, 0.0) * config.speed_lag / _SPACING)
        wanted = min(_bend_speed(abs(curvature), config), *self._limits[index : reached + 1])
        wanted = max(wanted, min(config.min_speed, config.speed))
        # The arc is traced at the speed that the robot has, which lags the one asked for.
        turn = curvature * max(speed, wanted)
        # Fade into turning on the spot: setting off while still facing aside swings the arms wide.
        wanted *= 1 - (error / config.spin_angle) ** 2
        # The forearms stick out past the disc that the route was planned for. Turn them away from solids.
        turn += config.hand_turn * (self._crowding(x, y, yaw, -1) - self._crowding(x, y, yaw, 1))
        return wanted, min(max(turn, -config.turn_rate), config.turn_rate)

    def _crowding(self, x: float, y: float, yaw: float, side: int) -> float:
        """From 0 where the left (1) or right (-1) hand has its margin, to 1 where it touches."""
        ahead, aside = self.config.hand
        hand = complex(x, y) + cmath.rect(1, yaw) * complex(ahead, side * aside)
        return max(1 - self._clearance.at(hand.real, hand.imag) / self.config.hand_margin, 0.0)
