"""Judging a step: which episodes it ends, and its reward, which is scale x the sum of weight x term."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.calls import Table
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.tables import RewardTerm, TerminationTerm, as_curve, finite
from humanoid_envs.locomotion.terms import Compiled, undesired_contacts, value


class Terminations(Table):
    """Evaluates a table of termination terms, and sets `state.fell`."""

    def __init__(self, terms: Mapping[str, TerminationTerm], robots: Robots) -> None:
        super().__init__(terms, robots)
        for name in terms:
            _check_can_fire(self, name)
        self._packed = self.packed()
        self._truncates = np.array([term.truncates for term in terms.values()], bool)
        self._fired = np.zeros((len(terms), robots.num_envs), bool)
        self._in_python = [
            (k, call) for k, call in enumerate(self.calls.values()) if not isinstance(call.function, Compiled)
        ]

    def __call__(self, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the active robots are terminated, and which truncated. Divergence terminates too."""
        for k, call in self._in_python:
            fired = call.values(active.shape)
            if fired.dtype.kind == "f" and not ((fired == 0) | (fired == 1)).all():
                odd = fired[(fired != 0) & (fired != 1)][0]
                raise InputError(
                    f"{call.label} must return true or false for each robot, but returned {odd}."
                )
            self._fired[k] = fired
        terminated, truncated = np.empty(len(active), bool), np.empty(len(active), bool)
        end(*self.arguments(active, terminated, truncated))
        return terminated, truncated

    @property
    def is_compiled(self) -> bool:
        return not self._in_python

    def arguments(self, active: np.ndarray, terminated: np.ndarray, truncated: np.ndarray) -> tuple[Any, ...]:
        return self.robots.records, active, self._packed, self._truncates, self._fired, terminated, truncated


class Rewards(Table):
    """Evaluates a table of reward terms, and counts the transitions."""

    STATE = ("weights", "transitions")

    def __init__(
        self, terms: Mapping[str, RewardTerm], robots: Robots, scale: float, skip_schedules: bool = False
    ) -> None:
        super().__init__(terms, robots)
        self.scale, self.transitions, self._packed = scale, robots.transitions, self.packed()
        self.weights = np.zeros(len(terms))
        self._schedules = {
            k: as_curve(term.schedule, skip_schedules)
            for k, term in enumerate(terms.values())
            if term.schedule
        }
        self.set_weights({name: term.weight for name, term in terms.items()})

    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Change some weights, all or none. A term's schedule still multiplies its weight."""
        changed = dict(zip(self.names, self.weights.tolist(), strict=True))
        for name, weight in weights.items():
            if name not in changed:
                raise unknown("reward term", name, self.names)
            changed[name] = finite(f"The weight of reward term {name!r}", weight)
            if weight:
                _check_can_fire(self, name)
        self.weights[:] = list(changed.values())
        # A term with history runs at weight 0 too, so that it is right once it is given a weight.
        self._in_python = [
            (k, call)
            for k, call in enumerate(self.calls.values())
            if not isinstance(call.function, Compiled) and (self.weights[k] or call.has_history)
        ]

    def __call__(self, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reward, shape (robots,), and its weighted terms, shape (terms, robots). 0 where not active."""
        reward, terms, weights = np.empty(len(active)), np.empty((len(self.names), len(active))), self.weights
        for k, call in self._in_python:
            terms[k] = call.values(active.shape)
        if self._schedules:
            weights = weights.copy()
            for k, (steps, factors) in self._schedules.items():
                weights[k] *= np.interp(self.transitions[0], steps, factors)
        if not weigh(*self.arguments(active, weights, terms, reward)):
            raise self.not_finite(terms)
        return reward, terms

    @property
    def is_compiled(self) -> bool:
        return not self._schedules and bool((self._packed["kind"] >= 0).all())

    def arguments(
        self, active: np.ndarray, weights: np.ndarray, terms: np.ndarray, reward: np.ndarray
    ) -> tuple[Any, ...]:
        return self.robots.records, active, self._packed, weights, self.scale, terms, reward, self.transitions

    def not_finite(self, terms: np.ndarray) -> InputError:
        k, robot = np.argwhere(~np.isfinite(terms))[0]
        return InputError(f"Reward term {self.names[k]!r} returned {terms[k, robot]} for robot {robot}.")

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        self.set_weights(dict(zip(self.names, self.weights.tolist(), strict=True)))


def _check_can_fire(table: Table, name: str) -> None:
    call, scene = table.calls[name], table.robots.simulator.scene
    if call.function is undesired_contacts and scene.collisions == "feet" and not scene.terrain:
        raise InputError(
            f'{call.label} cannot fire, as only the feet and the trunk touch the floor: add collisions="floor".'
        )


@kernel
def end(
    state: np.ndarray,
    active: np.ndarray,
    calls: np.ndarray,
    truncates: np.ndarray,
    fired: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
) -> None:
    """Set `fell`, `terminated` and `truncated`."""
    for i in range(len(state)):
        fell = timed_out = False
        for k in range(len(calls) if active[i] else 0):
            if fired[k, i] if calls[k]["kind"] < 0 else value(state[i], calls[k]) != 0:
                fell |= not truncates[k]
                timed_out |= truncates[k]
        if active[i]:
            state[i]["fell"] = fell
        terminated[i] = active[i] and (fell or state[i]["diverged"])
        truncated[i] = timed_out and not terminated[i]


@kernel
def weigh(
    state: np.ndarray,
    active: np.ndarray,
    calls: np.ndarray,
    weights: np.ndarray,
    scale: float,
    terms: np.ndarray,
    reward: np.ndarray,
    transitions: np.ndarray,
) -> bool:
    """Fill in the compiled terms, weigh them all in place, and add them up. False if one is not finite."""
    all_finite = True
    for i in range(len(state)):
        transitions[0] += active[i]
        counts = active[i] and not state[i]["diverged"]
        reward[i] = 0.0
        for k in range(len(calls)):
            if counts and weights[k] != 0:
                term = terms[k, i] if calls[k]["kind"] < 0 else value(state[i], calls[k])
                terms[k, i] = term * weights[k] * scale
                reward[i] += terms[k, i]
                all_finite &= math.isfinite(terms[k, i])
            else:
                terms[k, i] = 0.0
    return all_finite
