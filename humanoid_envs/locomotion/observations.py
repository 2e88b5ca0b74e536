"""What a policy sees: a table of terms, with their noise and history. Sizes and mirror maps derive from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.calls import Call, Table
from humanoid_envs.locomotion.mirrors import mirror_of
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.scan import HeightScan, Scan, height_scan
from humanoid_envs.locomotion.state import JOINT_FIELDS, State
from humanoid_envs.locomotion.streams import draw
from humanoid_envs.locomotion.tables import ObservationTerm
from humanoid_envs.mirror import Mirror, joined

LIMIT = 1e6  # Observations have no natural bounds, and the state stays well inside this one.
MAX_SIZE = 1_000_000  # Of one robot's observation, with its history.


@dataclass(frozen=True)
class Field:
    """The term that is a field of the state. Of one with an entry for each joint, it takes the driven ones."""

    name: str
    sensed: str = ""  # The field that the actor gets instead.

    def __call__(self, state: State) -> np.ndarray:
        return state[self.name]


@dataclass(frozen=True)
class GaitClock(Field):
    """The sine, then the cosine, of 2 pi t / `period`, from the episode's start."""

    def __call__(self, state: State, period: float = 0.0) -> np.ndarray:
        return state[self.name]


def _field(name: str, noise: float, mirror: Any, frame: str, unit: str, sensed: str = "") -> ObservationTerm:
    return ObservationTerm(Field(name, sensed), noise, mirror, frame=frame, unit=unit)


def gait_clock(period: float) -> dict[str, ObservationTerm]:
    """A table of that term alone. In a mirror, the other foot's turn comes half a period later."""
    term = ObservationTerm(
        GaitClock("gait_clock"), mirror=-1, params={"period": period}, frame="none", unit="1"
    )
    return {"gait_clock": term}


BODY = {
    "lin_vel": _field("lin_vel", 0.1, (1, -1, 1), "base", "m/s"),
    "ang_vel": _field("ang_vel", 0.2, (-1, 1, -1), "base", "rad/s"),
    "gravity": _field("gravity", 0.05, (1, -1, 1), "base", "1"),
    "command": _field("command", 0.0, (1, -1, -1), "level", "m/s, m/s, rad/s"),
    "joint_offset": _field("joint_offset", 0.01, "joints", "joint", "rad", sensed="encoder_offset"),
    "joint_vel": _field("joint_vel", 1.5, "joints", "joint", "rad/s"),
    "action": _field("action", 0.0, "joints", "joint", "rad"),
}
FEET = {
    name: replace(_field(name, 0.0, "feet", "world", unit), critic_only=True)
    for name, unit in (("foot_down", "1"), ("air_time", "s"), ("contact_time", "s"), ("foot_height", "m"))
}
BUILT_IN = BODY | gait_clock(0.8) | height_scan() | FEET

# Sources from 0 up are in the record, and ~k is column k of `extra`.
_COLUMN = np.dtype([("source", "i8"), ("noise", "f8")])


def quiet(terms: Mapping[str, ObservationTerm]) -> dict[str, ObservationTerm]:
    """The terms without their noise."""
    return {name: replace(term, noise=0.0) for name, term in terms.items()}


class Observations(Table):
    """Keeps each robot's latest `history` frames, oldest first, and the critic's view of the present.

    The critic gets the actor's terms without noise or bias, and then its own.
    """

    def __init__(
        self,
        terms: Mapping[str, ObservationTerm],
        robots: Robots,
        history: int = 1,
        critic: bool = False,
        order: Sequence[str] = (),
    ) -> None:
        for name in order:
            if name not in terms:
                raise unknown("term in observation_order,", name, terms)
        seen = [name for name in dict.fromkeys([*order, *terms]) if not terms[name].critic_only]
        if not seen:
            raise InputError("The observation has no terms left.")
        super().__init__({name: terms[name] for name in dict.fromkeys([*seen, *terms])}, robots)
        self.history, self.has_critic = history, critic
        self.scan: Scan | None = None  # The grid of the term "height_scan".
        self._in_python: list[tuple[Call, tuple[int, ...], slice]] = []
        sources = {name: self._sources(name, name in seen or critic) for name in self.names}
        self.sizes = {name: len(true) for name, (true, _) in sources.items()}
        self.layout = {name: self.sizes[name] for name in seen}  # Of one frame.
        self.size = history * sum(self.layout.values())
        if self.size > MAX_SIZE:
            raise InputError(f"An observation has up to {MAX_SIZE:,} numbers, got {self.size:,}.")
        self._actor = np.array([(k, terms[name].noise) for name in seen for k in sources[name][1]], _COLUMN)
        self._critic = np.array([(k, 0.0) for true, _ in sources.values() for k in true], _COLUMN)
        self._noisy = bool(self._actor["noise"].any())
        self._extra = np.zeros((robots.num_envs, self._in_python[-1][2].stop if self._in_python else 0))
        self.frames = np.zeros((robots.num_envs, self.size), np.float32)
        self.critic_view = np.zeros((robots.num_envs, len(self._critic) * critic), np.float32)
        self.STATE = ("frames",) if history > 1 else ()  # type: ignore[misc]

    def _sources(self, name: str, needed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Where a term's true values are, and where those that the actor gets."""
        call, robots = self.calls[name], self.robots
        field = call.function
        if isinstance(field, GaitClock):
            robots.run_gait_clock(float(call.params["period"]))
        if isinstance(field, HeightScan):
            scan = Scan.parse(call.params, call.label)
            call.params, self.scan = scan.model_dump(), scan if name == field.name else self.scan
        if isinstance(field, Field) and robots.state[field.name].dtype == np.float64:
            entries = (
                robots.driven if field.name in JOINT_FIELDS else np.arange(robots.state[field.name][0].size)
            )
            return robots.column(field.name) + entries, robots.column(field.sensed or field.name) + entries
        shape = self._probe(call)
        start = self._in_python[-1][2].stop if self._in_python else 0
        columns = slice(start, start + math.prod(shape[1:]))
        if needed:
            self._in_python.append((call, shape, columns))
        return (~np.arange(columns.start, columns.stop),) * 2

    def _probe(self, call: Call) -> tuple[int, ...]:
        """The shape that a term returns. It does not remember this call."""
        saved = call.memory.get_state() if call.memory else {}
        if call.has_history:
            call.reset(np.ones(self.robots.num_envs, bool))
        with np.errstate(all="ignore"):
            shape = call.values(None).shape
        if call.memory:
            call.memory.set_state(saved)
        if len(shape) not in (1, 2) or shape[0] != self.robots.num_envs or 0 in shape:
            raise InputError(
                f"{call.label} must return shape (robots,) or (robots, n), "
                f"but for {self.robots.num_envs} robots returned shape {shape}."
            )
        return shape

    def __call__(self, mask: np.ndarray, first: bool = False) -> np.ndarray:
        """A new array of shape (robots, size), with a new frame for the robots in `mask`.

        An episode's `first` frame fills its whole history.
        """
        robots, extra = self.robots, self._extra
        for call, shape, columns in self._in_python:
            values = _values_for(call, mask, shape) if call.has_history else call.values(shape)
            extra[:, columns] = values.reshape(len(mask), -1)
        sound = observe(*self.arguments(mask, first))
        if self.has_critic:
            counters = robots.streams.counters
            sound &= observe(
                robots.numbers, extra, self._critic, mask, True, False, counters, self.critic_view
            )
        if not sound:
            robot, column = np.argwhere(~(np.abs(extra) <= LIMIT) & mask[:, None])[0]
            call = next(call for call, _, columns in self._in_python if column < columns.stop)
            raise InputError(
                f"{call.label} returned {extra[robot, column]} for robot {robot}: it must be within {LIMIT:,.0f} of 0."
            )
        return self.frames.copy()

    @property
    def is_compiled(self) -> bool:
        return not self._in_python and not self.has_critic

    def arguments(self, mask: np.ndarray, first: bool) -> tuple[Any, ...]:
        numbers, counters = self.robots.numbers, self.robots.streams.counters
        return numbers, self._extra, self._actor, mask, first, self._noisy, counters, self.frames

    def mirrors(self) -> dict[str, Mirror]:
        """The mirror maps of the observation and the action; and of the critic's view, if all its terms have one."""
        maps = {"observation": joined([self.mirror(name) for name in self.layout] * self.history)}
        if all(term.mirror is not None for term in self.terms.values()):
            maps["critic"] = joined([self.mirror(name) for name in self.names])
        return maps | {"action": mirror_of("The action", "joints", len(self.robots.driven), self.robots)}

    def mirror(self, name: str) -> Mirror:
        call, rule = self.calls[name], self.terms[name].mirror
        return mirror_of(
            call.label, rule(**call.params) if callable(rule) else rule, self.sizes[name], self.robots
        )

    def describe(self) -> dict[str, Any]:
        """What a policy file records of what it observes and drives."""
        robot, terms = self.robots.robot.unlocked, {name: self.terms[name] for name in self.layout}
        scan = self.scan.model_dump(mode="json") if self.scan and "height_scan" in terms else None
        return {
            "robot": robot.name,
            "joint_names": list(robot.joint_names),
            "action_joints": [self.robots.robot.joint_names[joint] for joint in self.robots.driven],
            "observation_layout": self.layout,
            "observation_terms": {
                name: {"frame": term.frame, "unit": term.unit, "built_in": is_built_in(name, term)}
                for name, term in terms.items()
            },
            "history": self.history,
            "gait_period": self.robots.gait_period if "gait_clock" in terms else None,
            **({"height_scan": scan | {"noise": terms["height_scan"].noise}} if scan else {}),
            "default_pose": robot.default_pose.tolist(),
            "kp": robot.kp.tolist(),
            "kd": robot.kd.tolist(),
            "torque_limit": robot.torque_limit.tolist(),
            **({} if robot.shipped else {"robot_description": robot.as_json()}),
        }


def is_built_in(name: str, term: ObservationTerm) -> bool:
    """Whether a term is the one that its name alone gives."""
    return term.is_ours and getattr(term.function, "name", None) == name


def _values_for(call: Call, mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The values of a term with history. It does not move on for the robots outside `mask`, as they did not."""
    if mask.all() or call.memory is None:
        return call.values(shape)
    before = call.memory.get_state()
    values = call.values(shape).copy()
    after = call.memory.get_state()
    for name, array in after.items():
        if array.shape[:1] == mask.shape and name in before and before[name].shape == array.shape:
            array[~mask] = before[name][~mask]
    call.memory.set_state(after)
    return values


@kernel
def observe(
    numbers: np.ndarray,
    extra: np.ndarray,
    columns: np.ndarray,
    mask: np.ndarray,
    first: bool,
    noisy: bool,
    counters: np.ndarray,
    frames: np.ndarray,
) -> bool:
    """Add a frame for the robots in `mask`. False if a value in `extra` is not within the limit."""
    size, sound = len(columns), True
    newest = frames.shape[1] - size
    for i in range(len(mask)):
        if not mask[i]:
            continue
        row = frames[i]
        for j in range(0 if first else newest):
            row[j] = row[j + size]
        for j in range(size):
            source = columns[j]["source"]
            number = numbers[i, source] if source >= 0 else extra[i, ~source]
            sound &= source >= 0 or abs(number) <= LIMIT
            row[newest + j] = number + columns[j]["noise"] * (2 * draw(counters, i) - 1) if noisy else number
        for j in range(newest - 1 if first else -1, -1, -1):
            row[j] = row[j + size]
    return sound
