"""A reward term, and how a user's settings change a task's table of them."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Real
from typing import Any

from numba.extending import is_jitted

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.loading import load_object


@dataclass(frozen=True)
class RewardTerm:
    """One part of a reward: `weight * function(state, **params)`.

    `function` returns one number a robot. One that keeps history also has `reset(mask)`.
    `schedule` is a list of (transitions, factor): the weight is multiplied by the factor, which is
    interpolated between the points and constant outside them.
    """

    function: Callable[..., Any]
    weight: float = 1.0
    params: Mapping[str, Any] = field(default_factory=dict)
    schedule: Sequence[tuple[float, float]] = ()


def configure(table: Mapping[str, RewardTerm], settings: Mapping[str, Any]) -> dict[str, RewardTerm]:
    """The table with a user's settings: a weight, a mapping of changes, or a whole term, for each name."""
    terms = dict(table)
    for name, setting in settings.items():
        if isinstance(setting, RewardTerm):
            term = setting
        elif isinstance(setting, Mapping) and "function" in setting:
            term = _changed(name, RewardTerm(_function(setting["function"])), setting)
        elif callable(setting):
            raise InputError(f"Reward term {name!r} needs a weight: give RewardTerm(function, weight=...).")
        elif name not in table:
            raise unknown("reward term", name, table)
        else:
            term = _changed(
                name, table[name], setting if isinstance(setting, Mapping) else {"weight": setting}
            )
        _check(name, term)
        terms[name] = term
    return terms


def finite(what: str, value: Any) -> float:
    """A user's number as a float."""
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, got {value!r}.")
    return float(value)


def _function(given: Any) -> Any:
    function = load_object(given) if isinstance(given, str) else given
    return function() if inspect.isclass(function) else function


def _changed(name: str, term: RewardTerm, changes: Mapping[str, Any]) -> RewardTerm:
    if not callable(term.function):
        raise InputError(f"Reward term {name!r}: {term.function!r} is not a function.")
    parameters = list(inspect.signature(term.function).parameters)[1:]
    params = dict(term.params)
    for key, value in changes.items():
        if key in ("function", "weight", "schedule"):
            continue
        if key not in parameters:
            raise unknown(f"setting of reward term {name!r},", key, ["weight", "schedule", *parameters])
        if isinstance(params.get(key), float):
            value = finite(f"{key} of reward term {name!r}", value)
            if value <= 0 and key in ("std", "unit"):
                raise InputError(f"{key} of reward term {name!r} must be above 0, got {value}.")
        params[key] = value
    weight, schedule = changes.get("weight", term.weight), changes.get("schedule", term.schedule)
    return replace(term, weight=weight, params=params, schedule=schedule)


def _check(name: str, term: RewardTerm) -> None:
    finite(f"The weight of reward term {name!r}", term.weight)
    if is_jitted(term.function) and not isinstance(term.params.get("joints", ""), str):
        raise InputError(f'joints of reward term {name!r} must be a pattern, such as ".*_knee".')
    try:
        inspect.signature(term.function).bind(None, **term.params)
    except TypeError as error:
        raise InputError(
            f"Reward term {name!r} cannot be called with the state and its params: {error}."
        ) from None
    try:
        points = [(finite("", step), finite("", factor)) for step, factor in term.schedule]
        ordered = all(a[0] < b[0] for a, b in pairwise(points))
    except (TypeError, ValueError):
        ordered = False
    if not ordered:
        raise InputError(
            f"The schedule of reward term {name!r} must be (transitions, factor) pairs of numbers, "
            f"in rising order of transitions; got {term.schedule!r:.80}."
        )
