"""Left-right symmetry of the streaming learner's weights: a mirror image swaps the halves of every hidden layer.

The G1 cannot see its heading. A gait that differs from its own mirror image turns, and nothing tells it so.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.mirror import Mirror


def mirrors_of(env: Any) -> tuple[Mirror, Mirror]:
    """The mirror maps of an env's observation and action."""
    if not (mirrors := getattr(env.unwrapped, "mirrors", None)):
        raise InputError("This env or robot has no mirror maps: set stream.tie_weights to false.")
    return mirrors["observation"], mirrors["action"]


def tie(layers: Mapping[str, np.ndarray], first: Mirror, last: Mirror) -> None:
    """Average `0.weight`, `0.bias` and so on with their mirror images, in place, given the outer maps."""
    widths = [len(layers[f"{k}.bias"]) for k in range(len(layers) // 2 - 1)]
    maps = [first, *(Mirror(np.roll(np.arange(n), n // 2), np.ones(n, np.float32)) for n in widths), last]
    for k, (columns, rows) in enumerate(pairwise(maps)):
        weight, bias = layers[f"{k}.weight"], layers[f"{k}.bias"]
        weight[:] = (weight + weight[rows.source][:, columns.source] * np.outer(rows.sign, columns.sign)) / 2
        bias[:] = (bias + bias[rows.source] * rows.sign) / 2


def tied_statistics(mean: np.ndarray, var: np.ndarray, mirror: Mirror) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of some observations together with their mirror images."""
    image = mirror.sign * mean[mirror.source]
    return (mean + image) / 2, (var + var[mirror.source]) / 2 + ((mean - image) / 2) ** 2
