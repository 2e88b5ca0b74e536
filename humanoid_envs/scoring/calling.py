"""Calling a user's policy in the way that it was written to be called."""

from collections.abc import Callable
from typing import Any

import numpy as np

from humanoid_envs.adapters.shared import TaskAdapter, as_action, map_obs
from humanoid_envs.errors import InputError
from humanoid_envs.policies.modules import NOT_ALONE, as_policy


def either_way(policy: Any, action_shape: tuple[int, ...]) -> Any:
    """A policy that takes one observation or a batch, from a callable that may take only one of the two.

    One that has `reset` keeps state for each robot, so it is called only as its track's protocol says.
    """
    policy = as_policy(policy)
    return policy if hasattr(policy, "reset") else _EitherWay(policy, action_shape)


def batch_policy(policy: Any, env: TaskAdapter) -> Callable[[Any], np.ndarray]:
    """A policy, reset for new episodes, as a function from the env's observations to its checked actions."""
    if not callable(policy):
        raise InputError(f"This track needs a policy, called as policy(obs); got {type(policy).__name__}.")
    num_envs, shape = env.task.robots.num_envs, env.task.action_space.shape
    policy = either_way(policy, shape)
    if hasattr(policy, "reset"):
        policy.reset(np.ones(num_envs, bool))
    return lambda obs: as_action(policy(obs), (num_envs, *shape))


def _alone(action: Any) -> Any:
    if isinstance(action, tuple) and len({np.shape(part) for part in action}) > 1:
        raise InputError(NOT_ALONE)
    return action


class _EitherWay:
    """The first call finds out which way works. If neither does, the error is that of the protocol's way."""

    def __init__(self, policy: Callable[[Any], Any], action_shape: tuple[int, ...]) -> None:
        self._policy, self._action_shape = policy, action_shape
        self._as_given: bool | None = None

    def __call__(self, obs: Any) -> np.ndarray:
        robots = (next(iter(obs.values())) if isinstance(obs, dict) else obs).shape[:-1]
        if self._as_given is False:
            return self._other_way(obs, robots)
        try:
            action = as_action(_alone(self._policy(obs)), (*robots, *self._action_shape))
        except Exception as error:
            if self._as_given:
                raise
            try:
                action, self._as_given = self._other_way(obs, robots), False
            except Exception:
                raise error from None
        else:
            self._as_given = True
        return action

    def _other_way(self, obs: Any, robots: tuple[int, ...]) -> np.ndarray:
        if not robots:
            return as_action(self._policy(map_obs(lambda part: part[None], obs)), (1, *self._action_shape))[0]
        rows = (map_obs(lambda batch, i=i: batch[i], obs) for i in range(robots[0]))
        return np.array([as_action(self._policy(row), self._action_shape) for row in rows])
