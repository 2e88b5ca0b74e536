"""The four kinds of term, and how a user's settings change a task's table of them. See `docs/guides/terms.md`."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.loading import load_object, signature

MAX_TERMS = 1000  # In one table.
_POSITIVE = ("std", "unit", "period", "height")  # Parameters that our terms divide by.

Schedule = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Term:
    """A function with parameters. One that keeps history also has `reset(mask)`."""

    KIND: ClassVar[str]
    ARGUMENTS: ClassVar[tuple[str, ...]] = ("state",)

    function: Callable[..., Any]

    @property
    def is_ours(self) -> bool:
        return is_ours(self.function)

    def checked(self, label: str) -> Self:
        """The term, if its own settings make sense."""
        return self


@dataclass(frozen=True)
class RewardTerm(Term):
    """One part of a reward: `weight * function(state, **params)`, one number a robot.

    `schedule` is a list of (transitions, factor): the weight is multiplied by the factor, which is
    interpolated between the points and constant outside them.
    """

    KIND = "reward"

    weight: float = 1.0
    params: Mapping[str, Any] = field(default_factory=dict)
    schedule: Schedule = ()

    def checked(self, label: str) -> Self:
        finite(f"The weight of {label}", self.weight)
        check_schedule(f"The schedule of {label}", self.schedule)
        return self


@dataclass(frozen=True)
class ObservationTerm(Term):
    """Part of an observation: `function(state, **params)`, of shape (robots,) or (robots, n).

    `noise` is uniform, plus or minus so much. `mirror` makes its left-right image: a sign for all entries or
    for each, "feet" to swap two halves, "joints", or (source indices, signs); or a function of the params
    that returns one of these. A policy file records `frame` and `unit`.
    """

    KIND = "observation"

    noise: float = 0.0
    mirror: Any = None
    critic_only: bool = False
    params: Mapping[str, Any] = field(default_factory=dict)
    frame: str = ""
    unit: str = ""

    def checked(self, label: str) -> Self:
        if finite(f"The noise of {label}", self.noise) < 0:
            raise InputError(f"The noise of {label} must be 0 or more, got {self.noise}.")
        _check_flag(f"critic_only of {label}", self.critic_only)
        return self


@dataclass(frozen=True)
class TerminationTerm(Term):
    """Ends the episodes where `function(state, **params)` is true: as a fall, or if it `truncates`, as a time-out."""

    KIND = "termination"

    truncates: bool = False
    params: Mapping[str, Any] = field(default_factory=dict)

    def checked(self, label: str) -> Self:
        _check_flag(f"truncates of {label}", self.truncates)
        return self


@dataclass(frozen=True)
class EventTerm(Term):
    """Calls `function(physics, mask, **params)` at each "reset" or "step", or `every` (low, high) seconds.

    `schedule` is a list of (transitions, probability) that a robot gets the event when it is due.
    """

    KIND = "event"
    ARGUMENTS = ("physics", "mask")

    on: Literal["reset", "step"] | None = None
    every: Any = None
    params: Mapping[str, Any] = field(default_factory=dict)
    schedule: Schedule = ()

    def checked(self, label: str) -> Self:
        check_schedule(f"The schedule of {label}", self.schedule)
        if not all(0 <= probability <= 1 for _, probability in self.schedule):
            raise InputError(f"The schedule of {label} has probabilities, from 0 to 1; got {self.schedule}.")
        if self.every is None:
            if self.on not in (None, "reset", "step"):
                raise unknown(f"time for {label}, on =", self.on, ("reset", "step"))
            return dataclasses.replace(self, on=self.on or "reset")
        if self.on is not None:
            raise InputError(f"Give {label} either `on` or `every`, not both.")
        every = self.every if isinstance(self.every, list | tuple) else (self.every, self.every)
        seconds = tuple(finite(f"`every` of {label}", each) for each in every)
        if len(seconds) != 2 or not 0 < seconds[0] <= seconds[1]:
            raise InputError(f"`every` of {label} is a range of seconds above 0, low to high; got {every}.")
        return dataclasses.replace(self, every=seconds)


class Layers(tuple[Any, ...]):
    """Settings of one term, to be applied one after another."""


def overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that have the effect of `below`, and then of `above`."""
    return {
        **below,
        **{name: Layers((below[name], new)) if name in below else new for name, new in above.items()},
    }


def configure[T: (RewardTerm, ObservationTerm, TerminationTerm, EventTerm)](
    kind: type[T], table: Mapping[str, T], settings: Mapping[str, Any], spare: Mapping[str, T] | None = None
) -> dict[str, T]:
    """The table with a user's settings. `spare` terms are off until a setting names them."""
    if len(settings) > MAX_TERMS:
        raise InputError(f"A table has up to {MAX_TERMS:,} {kind.KIND} terms, got {len(settings):,}.")
    known, terms = {**(spare or {}), **table}, dict(table)

    def apply(name: str, setting: Any) -> None:
        label = f"{kind.KIND} term {name!r}"
        if isinstance(setting, Layers):
            for layer in setting:
                apply(name, layer)
        elif isinstance(setting, kind):
            terms[name] = known[name] = setting
        elif isinstance(setting, Term):
            raise InputError(f"The {label} must be of type {kind.__name__}, got {type(setting).__name__}.")
        elif isinstance(setting, Mapping) and "function" in setting:
            terms[name] = known[name] = _changed(label, kind(_function(label, setting["function"])), setting)
        elif callable(setting):
            if kind in (RewardTerm, EventTerm):
                needs = "weight" if kind is RewardTerm else "on"
                raise InputError(f"The {label} needs more: give {kind.__name__}(function, {needs}=...).")
            terms[name] = known[name] = kind(setting)
        elif name not in known:
            raise unknown(f"{kind.KIND} term", name, known)
        elif setting is None or setting is False or str(setting).lower() == "none":  # TOML has no None.
            terms.pop(name, None)
        elif isinstance(setting, Mapping) or kind is RewardTerm:
            changes = setting if isinstance(setting, Mapping) else {"weight": setting}
            terms[name] = known[name] = _changed(label, known[name], changes)
        elif setting is True:
            terms[name] = known[name]
        else:
            raise InputError(f"The {label} takes a mapping of changes, a term or None; got {setting!r:.80}.")

    for name, setting in settings.items():
        apply(name, setting)
    return {name: _checked(f"{kind.KIND} term {name!r}", term) for name, term in terms.items()}


def is_ours(function: Any) -> bool:
    """Whether a term's function is built in."""
    return str(getattr(function, "__module__", "")).startswith("humanoid_envs.")


def finite(what: str, value: Any) -> float:
    """A user's number as a float."""
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, got {value!r}.")
    return float(value)


def per_robot(given: Any, shape: tuple[int, int], rule: str) -> np.ndarray:
    """A user's vector, for all robots or for each, as floats of this shape. `rule` begins the error."""
    try:
        values = np.asarray(given, float)
    except TypeError, ValueError:
        values = np.empty(0)
    if values.shape not in (shape[1:], shape) or not np.isfinite(values).all():
        raise InputError(f"{rule}, for all robots or for each; got {given!r:.80}.")
    return np.broadcast_to(values, shape)


def check_schedule(what: str, schedule: Any) -> None:
    try:
        points = [(finite("", step), finite("", factor)) for step, factor in schedule]
        ordered = all(a[0] < b[0] for a, b in pairwise(points))
    except TypeError, ValueError:
        ordered = False
    if not ordered:
        raise InputError(
            f"{what} must be (transitions, factor) pairs of numbers, "
            f"in rising order of transitions; got {schedule!r:.80}."
        )


def as_curve(schedule: Schedule, at_end: bool) -> np.ndarray:
    """A schedule's transitions and its factors, as `np.interp` takes them; or its last point alone."""
    return np.array(schedule[-1:] if at_end else schedule, float).T.copy()


def _check_flag(what: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be true or false, got {value!r}.")


def _function(label: str, given: Any) -> Any:
    function = load_object(given) if isinstance(given, str) else given
    try:
        return function() if inspect.isclass(function) else function
    except TypeError as error:
        raise InputError(f"The class of {label} is called with no arguments: {error}.") from None


def _signature(label: str, term: Term) -> inspect.Signature:
    if not callable(term.function):
        raise InputError(f"The {label} needs a function, got {term.function!r:.80}.")
    return signature(term.function)


def _changed[T: (RewardTerm, ObservationTerm, TerminationTerm, EventTerm)](
    label: str, term: T, changes: Mapping[str, Any]
) -> T:
    own: list[str] = [
        each.name for each in dataclasses.fields(term) if each.name not in ("function", "params")
    ]
    parameters = list(_signature(label, term).parameters.values())[len(term.ARGUMENTS) :]
    names: list[str] = [each.name for each in parameters]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    fields, params = {}, dict(term.params)
    for key, value in changes.items():
        if key in own:
            fields[key] = value
        elif key in names or (takes_any and key != "function"):
            params[key] = finite(f"{key} of {label}", value) if isinstance(params.get(key), float) else value
        elif key != "function":
            raise unknown(f"setting of {label},", key, [*own, *names])
    if fields.keys() & {"on", "every"}:
        fields = {"on": None, "every": None} | fields
    return dataclasses.replace(term, params=params, **fields)


def _checked[T: (RewardTerm, ObservationTerm, TerminationTerm, EventTerm)](label: str, term: T) -> T:
    try:
        _signature(label, term).bind(*term.ARGUMENTS, **term.params)
    except TypeError as error:
        arguments = ", ".join(term.ARGUMENTS)
        raise InputError(
            f"The {label} cannot be called with ({arguments}) and its params: {error}."
        ) from None
    for key, value in term.params.items() if term.is_ours else ():
        if key in _POSITIVE and finite(f"{key} of {label}", value) <= 0:
            raise InputError(f"{key} of {label} must be above 0, got {value}.")
    return term.checked(label)
