"""The flat arrays that the kernels work on: their named parts, and their sparse start."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from humanoid_agents.streaming.kernels import WEIGHT


def empty_network(sizes: np.ndarray) -> np.ndarray:
    """All zeros, for layers of these widths."""
    return np.zeros((4, sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))), np.float32)


def named(row: np.ndarray, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """Views of one row of a network as `0.weight` (outputs x inputs), `0.bias`, `1.weight` and so on."""
    views, start = {}, 0
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        bias = start + inputs * outputs
        views[f"{layer}.weight"] = row[start:bias].reshape(outputs, inputs)
        views[f"{layer}.bias"] = row[bias : bias + outputs]
        start = bias + outputs
    return views


def start_sparse(
    networks: Sequence[tuple[np.ndarray, np.ndarray]], sparsity: float, rng: np.random.Generator
) -> None:
    """Draw the first weights, with one budget of nonzero ones over all the networks.

    A layer's density is proportional to (in + out) / (in x out), up to 1.
    """
    matrices = [
        view for net, sizes in networks for view in named(net[WEIGHT], sizes).values() if view.ndim == 2
    ]
    budget = (1 - sparsity) * sum(matrix.size for matrix in matrices)
    edges = sum(sum(matrix.shape) for matrix in matrices)
    # Layers that fill up come first, and pass what they cannot hold on to the others.
    for matrix in sorted(matrices, key=lambda matrix: matrix.size / sum(matrix.shape)):
        count = min(round(budget * sum(matrix.shape) / edges), matrix.size)
        budget, edges = budget - count, edges - sum(matrix.shape)
        bound = 1 / np.sqrt(matrix.shape[1])
        matrix.flat[rng.choice(matrix.size, count, replace=False)] = rng.uniform(-bound, bound, count)
