"""When the world changes."""

import os
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.conditions import CONDITIONS, NORMAL_FRICTION, Condition, as_condition
from humanoid_envs.robots import Robot

FOR_EVER = 2**62
MAX_PHASES = 10_000
DEFAULT_SCHEDULE = tuple((name, 800_000) for name in ("ice", "normal", "injured_leg", "normal", "backpack"))


class Phase(NamedTuple):
    """A condition for `steps` transitions, over the first `ramp` of which it comes in gradually."""

    condition: Condition
    steps: int
    ramp: int = 0


class Schedule:
    """Phases that repeat when they end."""

    def __init__(self, given: Any, robot: Robot, friction: float = NORMAL_FRICTION) -> None:
        """`given` is one condition, a list of (condition, steps[, ramp]), or text like "ice:2000,normal:500"."""
        if isinstance(given, str):
            parts = [_split(part) for part in given.split(",")]
            given = [(given, FOR_EVER)] if len(parts) == len(parts[0]) == 1 else parts
        elif isinstance(given, Condition | Mapping | os.PathLike):
            given = [(given, FOR_EVER)]
        if not isinstance(given, Sequence) or not 0 < len(given) <= MAX_PHASES:
            raise InputError(
                f"A schedule is a condition or a list of 1 to {MAX_PHASES:,} phases, got {given!r:.80}."
            )
        self.phases = [_phase(number, phase) for number, phase in enumerate(given, start=1)]
        self.starts = [0, *accumulate(phase.steps for phase in self.phases)]
        self.steps, self._robot, self._friction = self.starts[-1], robot, friction
        for phase in self.phases:
            phase.condition.torque_fractions(robot)  # A wrong joint name shows now, and not hours into a run.

    def at(self, clock: int) -> tuple[Condition, int]:
        """The condition after `clock` transitions, and the clock at which it next changes."""
        lap, step = divmod(clock, self.steps)
        index = bisect_right(self.starts, step) - 1
        phase, age = self.phases[index], step - self.starts[index]
        if age + 1 >= phase.ramp:
            return phase.condition, clock - age + phase.steps
        before = self.phases[index - 1].condition if lap or index else CONDITIONS["normal"]
        return phase.condition.blend(before, (age + 1) / phase.ramp, self._robot, self._friction), clock + 1

    def as_json(self) -> list[list[Any]]:
        """Plain values that make the same schedule again."""
        return [[phase.condition.model_dump(mode="json"), phase.steps, phase.ramp] for phase in self.phases]


def _split(phase: str) -> list[str]:
    """A phase's condition, and then its numbers. A file's path or `file.py:name` has colons of its own."""
    condition: Any = re.match(r"(.*(\.py:|\.toml))?[^:]*", phase, re.IGNORECASE)
    return [condition[0], *phase[condition.end() :].split(":")[1:]]


def _phase(number: int, given: Any) -> Phase:
    if isinstance(given, str) or not isinstance(given, Sequence) or len(given) not in (2, 3):
        raise InputError(
            f"Phase {number} must be a condition and its steps, then a ramp if wanted; got {given!r:.80}."
        )
    condition = as_condition(given[0])
    where = f"Phase {number} ({condition.name})"
    phase = Phase(condition, *(_whole(where, value) for value in given[1:]))
    if phase.steps < 1:
        raise InputError(f"{where} must last at least 1 step, got {phase.steps}.")
    if not 0 <= phase.ramp <= phase.steps:
        raise InputError(f"{where} must have a ramp of 0 to {phase.steps} steps, got {phase.ramp}.")
    return phase


def _whole(where: str, value: Any) -> int:
    try:
        number = float(value) if isinstance(value, str | Real) else None
    except ValueError:
        number = None
    if number is None or not number.is_integer():
        raise InputError(f"{where}: steps must be a whole number, got {value!r}.")
    return int(number)
