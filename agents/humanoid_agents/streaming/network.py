"""The flat arrays that the kernels work on: their named parts, and their sparse start."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from humanoid_agents.streaming.kernels import WEIGHT, Network, weight_count

LINE = 16  # The float32 values in a cache line.


def empty_network(
    sizes: Sequence[int], step_factors: Sequence[float] = (), bias_factor: float = 1.0
) -> Network:
    """All zeros, for layers of these widths."""
    widths, factors = np.array(sizes), np.array([*(step_factors or [1.0] * (len(sizes) - 1)), bias_factor])
    activations, gradients = (aligned(len(sizes), max(sizes)) for _ in range(2))
    activations[0, 0] = np.nan  # No pass has been made.
    return Network(
        aligned(4, weight_count(widths)),
        widths,
        factors,
        activations,
        np.zeros(len(sizes), np.float32),
        gradients,
    )


def aligned(rows: int, columns: int) -> np.ndarray:
    """Zeros, in rows that are padded to begin at a cache line: a SIMD store across two takes twice as long."""
    size = rows * -(-columns // LINE) * LINE
    memory = np.zeros(size + LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LINE
    return memory[start : start + size].reshape(rows, -1)


def named(network: Network, row: int = WEIGHT) -> dict[str, np.ndarray]:
    """Views of one row of a network as `0.weight` (outputs x inputs), `0.bias`, `1.weight` and so on."""
    views, start, values = {}, 0, network.values[row]
    for layer, (inputs, outputs) in enumerate(pairwise(network.sizes)):
        bias = start + inputs * outputs
        views[f"{layer}.weight"] = values[start:bias].reshape(outputs, inputs, order="C" if layer else "F")
        views[f"{layer}.bias"] = values[bias : bias + outputs]
        start = bias + outputs
    return views


def stored_order(network: Network) -> np.ndarray:
    """Indices that put a row as files have it: without padding, and with every matrix outputs x inputs."""
    order, (inputs, outputs) = np.arange(weight_count(network.sizes)), network.sizes[:2]
    order[: inputs * outputs] = order[: inputs * outputs].reshape(inputs, outputs).T.ravel()
    return order


def start_sparse(networks: Sequence[Network], sparsity: float, rng: np.random.Generator) -> None:
    """Draw the first weights, with one budget of nonzero ones over all the networks.

    A layer's density is proportional to (in + out) / (in x out), up to 1.
    """
    matrices = [view for network in networks for view in named(network).values() if view.ndim == 2]
    budget = (1 - sparsity) * sum(matrix.size for matrix in matrices)
    edges = sum(sum(matrix.shape) for matrix in matrices)
    # Layers that fill up come first, and pass what they cannot hold on to the others.
    for matrix in sorted(matrices, key=lambda matrix: matrix.size / sum(matrix.shape)):
        count = min(round(budget * sum(matrix.shape) / edges), matrix.size)
        budget, edges = budget - count, edges - sum(matrix.shape)
        bound = 1 / np.sqrt(matrix.shape[1])
        matrix.flat[rng.choice(matrix.size, count, replace=False)] = rng.uniform(-bound, bound, count)
