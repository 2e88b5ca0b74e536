"""The frozen policy that turns a speed and a turn rate into joint targets."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.memory import Memory
from humanoid_envs.locomotion.observations import BODY, BUILT_IN, Observations, quiet
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.tables import ObservationTerm, configure
from humanoid_envs.policies import OnnxPolicy, command_range, load_policy
from humanoid_envs.policies.modules import as_policy
from humanoid_envs.stateful import Arrays, Stateful, prefixed, section


def load_walker(given: Any) -> tuple[Any, dict[str, Any]]:
    """The policy, and the options that say what it observes and drives."""
    if isinstance(given, str | os.PathLike):
        given = load_policy(given if isinstance(given, str) else Path(given))
    elif isinstance(given, OnnxPolicy):
        given, metadata = copy.copy(given), given.metadata  # Two envs must not write to one memory.
        given.metadata = metadata
    if not callable(given):
        raise InputError(f"walker must be a shipped name, a path or a callable, got {given!r:.80}.")
    if isinstance(given, OnnxPolicy):
        given.check_fits({"env_id": "a walker for H1House-v0", "robot": "h1"})
    return given, dict(getattr(given, "env_options", {}))


class Walker(Stateful):
    """A locomotion policy for the H1, run on the whole batch, without observation noise."""

    STATE = ("observations",)

    def __init__(self, policy: Any, options: Mapping[str, Any], robots: Robots) -> None:
        self.policy, self._call, self.robots = policy, as_policy(policy), robots
        self.bounds = command_range(policy).bounds
        # A torch module with no `reset` has no memory, and its owner may go on training it.
        remembers = not hasattr(policy, "get_state") and (self._call is policy or hasattr(policy, "reset"))
        self.memory = Memory("The walker", policy, {}) if remembers else None
        terms = quiet(configure(ObservationTerm, BODY, options.get("observations", {}), BUILT_IN))
        order = options.get("observation_order", ())
        self.observations = Observations(terms, robots, options.get("history", 1), order=order)
        self._shape = robots.num_envs, len(robots.driven)
        if isinstance(policy, OnnxPolicy):
            policy.check_fits({"env_id": "a walker for H1House-v0", **self.observations.describe()})
            policy.reset()
            # A file without metadata shows its sizes only when it is run.
            self._act(self.observations.frames)

    def reset(self, mask: np.ndarray) -> None:
        """Tell a policy that keeps state which robots begin a new episode."""
        self.observations.reset(mask)
        if hasattr(self._call, "reset"):
            self._call.reset(mask.copy())

    def __call__(self, going: np.ndarray) -> np.ndarray:
        """The joint actions for the commands that are in the state."""
        if self.observations.history == 1:
            return self._act(self.observations(going))
        first = going & (self.robots.view.episode_steps == 0)  # Only now has it a command to see.
        if first.any():
            self.observations(first, first=True)
        return self._act(self.observations(going & ~first))

    def _act(self, obs: np.ndarray) -> np.ndarray:
        action = np.ascontiguousarray(self._call(obs), np.float64)
        if action.shape != self._shape:
            raise InputError(f"The walker must return actions of shape {self._shape}, got {action.shape}.")
        if not np.isfinite(action).all():
            raise InputError("The walker returned an action that is not finite.")
        return action

    def get_state(self) -> Arrays:
        keeper = self.memory or self.policy
        return super().get_state() | prefixed("policy", getattr(keeper, "get_state", dict)())

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        if hasattr(keeper := self.memory or self.policy, "set_state"):
            keeper.set_state(section("policy", saved))
