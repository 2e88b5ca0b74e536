"""The reward of a batch: scale x the sum of weight x term."""

import copy
import math
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba.extending import is_jitted

from humanoid_envs.errors import InputError, raised_in, unknown
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion import fusing
from humanoid_envs.locomotion.reward_term import RewardTerm, finite
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.terms import undesired_contacts
from humanoid_envs.stateful import Arrays, Stateful, prefixed, section

FEW_ROBOTS = 16  # With more, fusing the terms gains too little to be worth its compilation.

_owners: "weakref.WeakValueDictionary[int, Rewards]" = weakref.WeakValueDictionary()


class Rewards(Stateful):
    """Evaluates a table of terms. Compiled terms read the records; any other gets them as a `State`."""

    STATE = ("weights", "transitions")

    def __init__(self, terms: Mapping[str, RewardTerm], robots: Robots, scale: float) -> None:
        self.names, self.robots, self.scale = tuple(terms), robots, scale
        self.weights = np.array([term.weight for term in terms.values()], float)
        self.transitions = np.zeros(1, np.int64)  # Summed over the robots: the clock of the schedules.
        self.state = State(robots.state, robots.robot)
        self._calls = [self._bind(term) for term in terms.values()]
        self._schedules = {
            k: np.array(t.schedule, float).T for k, t in enumerate(terms.values()) if t.schedule
        }
        self._history = {
            name: call[0] for name, call in zip(terms, self._calls, strict=True) if hasattr(call[0], "reset")
        }
        self._weights_changed()

    def _bind(self, term: RewardTerm) -> tuple[Callable[..., Any], Any, dict[str, Any]]:
        function, params = term.function, dict(term.params)
        if hasattr(function, "reset") and _owners.setdefault(id(function), self) is not self:
            function = copy.deepcopy(function)  # Two envs must not write to one history.
        if isinstance(params.get("joints"), str):
            params["joints"] = self.robots.robot.joints(params["joints"])
        return function, self.robots.state if is_jitted(function) else self.state, params

    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Change some weights, all or none. A term's schedule still multiplies its weight."""
        changed = self.weights.copy()
        for name, weight in weights.items():
            if name not in self.names:
                raise unknown("reward term", name, self.names)
            changed[self.names.index(name)] = finite(f"The weight of reward term {name!r}", weight)
        self.weights[:] = changed
        self._weights_changed()

    def _weights_changed(self) -> None:
        # A term with history runs at weight 0 too, so that it is right once it is given a weight.
        runs = (self.weights != 0) | [name in self._history for name in self.names]
        self._running = [(k, *call) for k, call in enumerate(self._calls) if runs[k]]
        if any(function is undesired_contacts for _, function, _, _ in self._running):
            self.robots.let_limbs_touch_floor()
        fused = {
            k: (function, params)
            for k, (function, _, params) in enumerate(self._calls)
            if self.robots.count <= FEW_ROBOTS and fusing.can_fuse(function, params)
        }
        self._packed = fusing.pack(fused, runs) if fused else None
        self._unfused = [call for call in self._running if call[0] not in fused]

    def reset(self, mask: np.ndarray) -> None:
        """Tell the terms that keep history which robots begin a new episode."""
        for name, function in self._history.items():
            try:
                function.reset(mask.copy())
            except Exception as error:
                raise raised_in(f"Resetting reward term {name!r}", error) from error

    def __call__(self, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reward, shape (robots,), and its weighted terms, shape (terms, robots). 0 where not active."""
        terms = np.zeros((len(self.names), len(active)))
        one_by_one = self._unfused
        if self._packed is not None:
            try:
                fusing.evaluate(self._packed, self.robots.state, terms)
            except Exception:
                one_by_one = self._running  # To name the term that raised it.
        for k, function, state, params in one_by_one:
            try:
                value = function(state, **params)
            except Exception as error:
                raise raised_in(f"Reward term {self.names[k]!r}", error) from error
            if getattr(value, "shape", None) != active.shape and np.shape(value) != active.shape:
                raise InputError(
                    f"Reward term {self.names[k]!r} must return one number a robot, "
                    f"shape {active.shape}, but returned shape {np.shape(value)}."
                )
            terms[k] = value
        weights = self.weights.copy() if self._schedules else self.weights
        for k, (steps, factors) in self._schedules.items():
            weights[k] *= np.interp(self.transitions[0], steps, factors)
        reward = np.zeros(len(active))
        if not _weigh(terms, weights, self.scale, self.robots.state, active, reward, self.transitions):
            k, robot = np.argwhere(~np.isfinite(terms))[0]
            raise InputError(f"Reward term {self.names[k]!r} returned {terms[k, robot]} for robot {robot}.")
        return reward, terms

    def get_state(self) -> Arrays:
        saved = super().get_state()
        for name, function in self._history.items():
            kept = {
                key: value.copy() for key, value in vars(function).items() if isinstance(value, np.ndarray)
            }
            saved |= prefixed(f"history.{name}", kept)
        return saved

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        for name, function in self._history.items():
            vars(function).update(
                {key: kept.copy() for key, kept in section(f"history.{name}", saved).items()}
            )
        self._weights_changed()


@kernel
def _weigh(
    terms: np.ndarray,
    weights: np.ndarray,
    scale: float,
    state: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    transitions: np.ndarray,
) -> bool:
    """Weigh the terms in place, and add them up. False if one is not finite."""
    all_finite, counts = True, np.empty_like(active)
    for i in range(len(active)):
        transitions[0] += active[i]
        counts[i] = active[i] and not state[i]["diverged"]
    for k in range(len(weights)):
        for i in range(len(active)):
            terms[k, i] = terms[k, i] * weights[k] * scale if counts[i] else 0.0
            reward[i] += terms[k, i]
            all_finite &= math.isfinite(terms[k, i])
    return all_finite
