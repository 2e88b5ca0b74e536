"""A streaming learner's actor as a policy file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_agents.onnx_graph import Graph
from humanoid_agents.streaming.kernels import EPS, LEAK, NORM_EPS
from humanoid_agents.streaming.learner import StreamAC


def export_actor(learner: StreamAC, path: Path, metadata: Mapping[str, Any]) -> None:
    """Write the mean action as a function of raw observations."""
    weights, (low, high) = learner.weights(), learner.bounds
    graph = Graph({"obs": len(weights["obs_norm.mean"])})
    x = graph.op(
        "Div", graph.op("Sub", "obs", weights["obs_norm.mean"]), np.sqrt(weights["obs_norm.var"] + EPS)
    )
    for layer, width in enumerate(learner.config.layers):
        x = graph.op(
            "LayerNormalization", graph.linear(x, weights, f"actor.{layer}"), np.ones(width), epsilon=NORM_EPS
        )
        x = graph.op("LeakyRelu", x, alpha=LEAK)
    mean = graph.op(
        "Slice", graph.linear(x, weights, f"actor.{len(learner.config.layers)}"), [0], [len(low)], [1]
    )
    graph.save(
        path, graph.clip(graph.op("Mul", mean, learner.config.action_unit), low, high), low.shape, metadata
    )
