"""From what a user names or passes to the agent that a scorer calls."""

from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_envs.adapters.shared import TaskAdapter
from humanoid_envs.errors import InputError
from humanoid_envs.loading import load_object, signature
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


@cache
def named_factories() -> dict[str, str]:
    """Agents that are code, by name. Packages add theirs as entry points, so the benchmark imports none."""
    installed = {entry.name: entry.value for entry in metadata.entry_points(group="humanoid_envs.agents")}
    return {"do-nothing": f"{__name__}:do_nothing", **installed}


def make_agent(agent: Any, env: TaskAdapter, seed: int) -> Any:
    """An agent for an env, from a shipped name, a path, `module:factory`, a factory or the agent itself."""
    if isinstance(agent, str) and agent.lower() in named_factories():
        agent = load_object(named_factories()[agent.lower()])
    elif names_policy_file(agent):
        agent = loaded(agent)
    elif isinstance(agent, str):
        reference, agent = agent, load_object(agent)
        if not is_factory(agent):
            raise InputError(
                f"{reference} must be a factory: a function of (observation_space, action_space, seed)."
            )
    if is_factory(agent):
        agent = agent(env.task.observation_space, env.task.action_space, seed)
    if isinstance(agent, OnnxPolicy):
        agent.check_fits(env.describe())
    return agent


def loaded(agent: Any) -> Any:
    """The policy, if the agent names a file of one. Any other agent as it is."""
    return load_policy(agent, also_valid=named_factories()) if names_policy_file(agent) else agent


def names_policy_file(agent: Any) -> bool:
    """Whether it is a shipped policy's name or a path, and not code."""
    if not isinstance(agent, str):
        return isinstance(agent, Path)
    return agent.lower() not in named_factories() and not (
        ":" in agent and agent.rpartition(":")[2].isidentifier()
    )


def is_factory(agent: Any) -> bool:
    """Whether it takes `(observation_space, action_space, seed)`, and not just an observation."""

    def takes(arguments: int) -> bool:
        try:
            signature(agent).bind(*[None] * arguments)
        except TypeError, ValueError:
            return False
        return True

    return takes(3) and not takes(1)
