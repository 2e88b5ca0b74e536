"""A trained actor as a policy file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from humanoid_agents.onnx_graph import Graph
from humanoid_agents.ppo.config import PPOConfig

NEARLY_SYMMETRIC = 0.3  # The mean distance of a normalised observation's entries from their mirror images.


def export_actor(
    config: PPOConfig,
    weights: Mapping[str, np.ndarray],
    envs: VectorEnv,
    path: Path,
    metadata: Mapping[str, Any],
) -> None:
    """Write the mean action, or the likeliest discrete one, as a function of raw observations."""
    observations, actions = envs.single_observation_space, envs.single_action_space
    parts = observations.spaces if isinstance(observations, gym.spaces.Dict) else {"obs": observations}
    graph = Graph({name: gym.spaces.flatdim(part) for name, part in parts.items()})

    def mlp(x: str, name: str, depth: int) -> str:
        for layer in range(depth):
            x = graph.linear(x, weights, f"{name}.{2 * layer}")
            silu = config.activation == "silu"
            x = (
                graph.op("Mul", x, graph.op("Sigmoid", x))
                if silu
                else graph.op(config.activation.capitalize(), x)
            )
        return graph.linear(x, weights, f"{name}.{2 * depth}")

    def actor(x: str) -> str:
        if config.estimator_layers:
            x = graph.op("Concat", x, mlp(x, "estimator", len(config.estimator_layers)), axis=1)
        return mlp(x, "actor", len(config.actor_layers))

    obs = graph.op("Concat", *sorted(parts), axis=1)
    obs = graph.op("Div", graph.op("Sub", obs, weights["obs_norm.mean"]), weights["obs_norm.std"])
    output = actor(obs)
    if "mirrors.action.matrix" in weights and not config.tie_weights:
        mirrored = actor(graph.op("MatMul", obs, weights["mirrors.observation.matrix"]))
        output = graph.op("Mean", output, graph.op("MatMul", mirrored, weights["mirrors.action.matrix"]))
    if "mirrors.action.matrix" in weights and config.asymmetry:
        # Only near a symmetric state: all through a stride, the same nudge would make the robot veer.
        gap = graph.op("Sub", obs, graph.op("MatMul", obs, weights["mirrors.observation.matrix"]))
        gap = graph.op("ReduceMean", graph.op("Abs", gap), axes=[1])
        nearness = graph.op("Relu", graph.op("Sub", 1.0, graph.op("Div", gap, NEARLY_SYMMETRIC)))
        negated = weights["mirrors.action.matrix"].sum(axis=0) < 0
        nudge = negated * (config.asymmetry / config.action_unit)
        output = graph.op("Add", output, graph.op("Mul", nearness, nudge))
    if isinstance(actions, gym.spaces.Box):
        action = graph.clip(graph.op("Mul", output, config.action_unit), actions.low, actions.high)
    else:
        assert isinstance(actions, gym.spaces.Discrete)
        action = graph.op("Add", graph.op("ArgMax", output, axis=1, keepdims=0), actions.start)
    graph.save(path, action, actions.shape or (), metadata)
