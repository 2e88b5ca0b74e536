"""Velocity commands: forward speed, sideways speed and turn rate, drawn at intervals or held."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, NonNegativeFloat

from humanoid_envs.config import Config, PositiveRange, Range, Share
from humanoid_envs.errors import unknown
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.tables import as_curve, check_schedule, per_robot
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.stateful import Stateful

_PLAN = np.dtype([("heading", "f8"), ("steps_left", "i8"), ("steering", "?"), ("held", "?")], align=True)
SCHEDULED = ("forward", "sideways", "max_turn_rate")


def _by_range(schedule: Any) -> dict[str, Any]:
    schedules = dict(schedule) if isinstance(schedule, Mapping) else dict.fromkeys(SCHEDULED, schedule)
    for name, points in schedules.items():
        if name not in SCHEDULED:
            raise unknown("range", name, SCHEDULED)
        check_schedule(f"The schedule of {name}", points)
    return schedules


class CommandConfig(Config):
    """How commands are drawn. Ranges are uniform."""

    seconds: PositiveRange = (10.0, 10.0)  # How long a command lasts.
    forward: Range = (0.0, 1.0)  # m/s
    sideways: Range = (0.0, 0.0)  # m/s
    heading: Range = (-math.pi, math.pi)  # rad
    heading_gain: NonNegativeFloat = 0.5  # Turn rate for each rad of heading error, 1/s.
    max_turn_rate: NonNegativeFloat = 1.0  # rad/s
    stand_share: Share = 0.02  # Commands that are all zero.
    steady_turn_share: Share = 0.0  # Commands with a constant turn rate instead of a heading.
    on_spot_share: Share = 0.0  # Commands that only turn.
    corner_share: Share = 0.0  # Commands whose every part is steady, at an end or the middle of its range.
    # (transitions, factor) pairs that multiply `forward`, `sideways` and `max_turn_rate`; or some for each, by name.
    schedule: Annotated[Any, AfterValidator(_by_range)] = {}  # noqa: RUF012


class Commands(Stateful):
    """The event, at every step, that keeps `state.command` up to date."""

    STATE = ("plans",)

    def __init__(self, config: CommandConfig, robots: Robots, skip_schedules: bool = False) -> None:
        self.config, self.robots = config, robots
        self.plans = np.zeros(robots.num_envs, _PLAN)
        turn = (-config.max_turn_rate, config.max_turn_rate)
        self._ranges = np.array(
            [config.forward, config.sideways, turn, config.heading, config.seconds, *[(0, 1)] * 3], float
        )
        self._curves = {
            name: as_curve(each, skip_schedules) for name, each in config.schedule.items() if each
        }

    def reset(self, mask: np.ndarray) -> None:
        """Draw new commands."""
        config, ranges = self.config, self._ranges
        if self._curves:
            ranges = ranges.copy()
            ranges[:3] *= [[self._factor(name)] for name in SCHEDULED]
        draws = self.robots.streams.between(mask, ranges)
        if config.corner_share:
            picks = self.robots.streams.between(mask, np.array([(0.0, 1.0), *[(0.0, 3.0)] * 3]))
            corner, (low, high) = picks[:, 0] < config.corner_share, ranges[:3].T
            draws[corner, :3] = low + (high - low) * np.floor(picks[corner, 1:]) / 2
            draws[corner, 6] = -1  # A steady turn.
        shares = config.stand_share, config.steady_turn_share, config.on_spot_share
        _plan(self.robots.records, self.plans, mask.nonzero()[0], draws, *shares, CONTROL_DT)
        steer(*self.arguments(mask, 0))

    def describe(self) -> dict[str, Any]:
        """What a policy file records: the ranges that are drawn from once the schedules have ended."""
        config = self.config
        ends = [self._curves[name][1, -1] if name in self._curves else 1.0 for name in SCHEDULED]
        ranges = np.sort(self._ranges[:3] * np.reshape(ends, (3, 1)))
        if not (config.steady_turn_share or config.corner_share):
            ranges[2] = ranges[2].clip(-math.pi * config.heading_gain, math.pi * config.heading_gain)
        named = dict(zip(("forward", "sideways", "turn"), (ranges + 0.0).tolist(), strict=True))
        return named | {"stand": config.stand_share > 0}

    def check(self, command: ArrayLike) -> np.ndarray:
        """A user's command, for all robots or for each, as an array of shape (robots, 3)."""
        rule = "A command is three finite numbers (forward, sideways, turn rate)"
        return per_robot(command, (self.robots.num_envs, 3), rule)

    def hold(self, command: np.ndarray, mask: np.ndarray | slice = slice(None)) -> None:
        """Keep robots on a command until their episode ends."""
        self.robots.state["command"][mask] = command[mask]
        self.plans["held"][mask] = True

    def __call__(self, physics: Any, active: np.ndarray) -> None:
        """Move on by one control step."""
        if steer(*self.arguments(active, 1)):
            self.renew(active)

    def renew(self, active: np.ndarray) -> None:
        """Draw new commands in place of those that have run out."""
        self.reset(active & (self.plans["steps_left"] <= 0) & ~self.plans["held"])

    def arguments(self, mask: np.ndarray, steps: int) -> tuple[Any, ...]:
        limit = self.config.max_turn_rate * self._factor("max_turn_rate")
        return self.robots.records, self.plans, mask, steps, self.config.heading_gain, limit

    def _factor(self, name: str) -> float:
        return (
            float(np.interp(self.robots.transitions[0], *self._curves[name])) if name in self._curves else 1.0
        )


@kernel
def _plan(
    state: np.ndarray,
    plans: np.ndarray,
    robots: np.ndarray,
    draws: np.ndarray,
    stand_share: float,
    steady_turn_share: float,
    on_spot_share: float,
    dt: float,
) -> None:
    """Turn each robot's row of draws into its command and its plan."""
    for row, i in enumerate(robots):
        forward, sideways, turn, heading, seconds, stand, steady, on_spot = draws[row]
        command, plan, stands = state[i]["command"], plans[i], stand < stand_share
        command[0], command[1] = (0.0, 0.0) if stands or on_spot < on_spot_share else (forward, sideways)
        command[2] = 0.0 if stands else turn
        plan["heading"], plan["steps_left"] = heading, np.rint(seconds / dt)
        plan["steering"], plan["held"] = not stands and steady >= steady_turn_share, False


@kernel
def steer(
    state: np.ndarray, plans: np.ndarray, mask: np.ndarray, steps: int, gain: float, limit: float
) -> bool:
    """Turn each robot toward its heading. True if some robot's command has run out."""
    due = False
    for i in range(len(state)):
        plan = plans[i]
        if mask[i] and not plan["held"]:
            plan["steps_left"] -= steps
            due |= plan["steps_left"] <= 0
            if plan["steering"]:
                error = (plan["heading"] - state[i]["yaw"] + math.pi) % (2 * math.pi) - math.pi
                state[i]["command"][2] = min(max(gain * error, -limit), limit)
    return due
