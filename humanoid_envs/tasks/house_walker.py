"""The frozen policy that turns a speed and a turn rate into joint targets."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.observations import BODY, Observations
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.policies import OnnxPolicy, load_policy


class Walker:
    """A policy for `H1Velocity-v0`, run on the whole batch, without observation noise."""

    def __init__(self, policy: Any, robots: Robots) -> None:
        if isinstance(policy, str | os.PathLike):
            policy = load_policy(policy if isinstance(policy, str) else Path(policy))
        if not callable(policy):
            raise InputError(f"walker must be a shipped name, a path or a callable, got {policy!r:.80}.")
        self.policy, self._observations = policy, Observations(BODY, robots, noisy=False)
        self._shape = robots.count, len(robots.robot.joint_names)
        self._all = np.ones(robots.count, bool)
        if isinstance(policy, OnnxPolicy):
            policy.check_fits(
                {
                    "env_id": "a walker for H1House-v0",
                    "robot": robots.robot.name,
                    "joint_names": list(robots.robot.joint_names),
                    "observation_layout": self._observations.layout,
                }
            )
            self()  # A file without metadata shows its sizes only when it is run.

    def reset(self, mask: np.ndarray) -> None:
        """Tell a policy that keeps state which robots begin a new episode."""
        if hasattr(self.policy, "reset"):
            self.policy.reset(mask.copy())

    def __call__(self) -> np.ndarray:
        """The joint actions for the commands that are in the state."""
        action = np.ascontiguousarray(self.policy(self._observations(self._all)), np.float64)
        if action.shape != self._shape:
            raise InputError(f"The walker must return actions of shape {self._shape}, got {action.shape}.")
        if not np.isfinite(action).all():
            raise InputError("The walker returned an action that is not finite.")
        return action
