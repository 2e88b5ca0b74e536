"""From what a user names or passes to the agent that a scorer calls."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_envs.adapters.shared import TaskAdapter
from humanoid_envs.errors import InputError
from humanoid_envs.loading import load_object
from humanoid_envs.policies import OnnxPolicy, load_policy

Progress = Callable[[float, float], None]  # Called with the work done and the work in all.


def no_progress(done: float, total: float) -> None:
    """The default `Progress`."""


def do_nothing(observation_space: Any, action_space: Any, seed: int) -> Callable[[Any], np.ndarray]:
    """The factory of the agent whose action is always zero."""

    def policy(obs: Any) -> np.ndarray:
        rows = next(iter(obs.values())) if isinstance(obs, dict) else obs
        return np.zeros((*rows.shape[:-1], *action_space.shape), np.float32)

    return policy


def make_agent(agent: Any, env: TaskAdapter, seed: int) -> Any:
    """An agent for an env, from a shipped name, a path, `module:factory`, a factory or the agent itself."""
    if isinstance(agent, str) and agent == "do-nothing":
        agent = do_nothing
    elif isinstance(agent, str) and ":" in agent and agent.rpartition(":")[2].isidentifier():
        reference, agent = agent, load_object(agent)
        if not is_factory(agent):
            raise InputError(f"{reference} must be a factory: a function of (observation_space, action_space, seed).")
    elif isinstance(agent, str | Path):
        agent = load_policy(agent)
    if is_factory(agent):
        agent = agent(env.task.observation_space, env.task.action_space, seed)
    if isinstance(agent, OnnxPolicy):
        agent.check_fits(env.describe())
    return agent


def is_factory(agent: Any) -> bool:
    """Whether it takes `(observation_space, action_space, seed)`, and not just an observation."""

    def takes(count: int) -> bool:
        try:
            inspect.signature(agent).bind(*[None] * count)
        except (TypeError, ValueError):
            return False
        return True

    return takes(3) and not takes(1)
