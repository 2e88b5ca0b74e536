"""Networks that are left-right symmetric in their weights (van der Pol and others, 2020), and so need one pass.

A mirror image swaps the two halves of every hidden layer. A layer respects that if its weights equal their own
mirror image, and they stay so if every gradient does.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from humanoid_agents.ppo.networks import ActorCritic


def halves_swapped(size: int) -> tuple[Tensor, Tensor]:
    return torch.arange(size).roll(size // 2), torch.ones(size)


class Symmetry:
    """Of a network whose input and output have these mirror maps, each a pair of sources and signs."""

    def __init__(self, network: nn.Sequential, first: Any, last: Any) -> None:
        layers = [layer for layer in network if isinstance(layer, nn.Linear)]
        maps = [first, *(halves_swapped(layer.out_features) for layer in layers[:-1]), last]
        maps = [[torch.as_tensor(part, device=layers[0].weight.device) for part in each] for each in maps]
        self._images: list[tuple[Tensor, Tensor, Tensor]] = []
        for layer, (columns, column_signs), (rows, row_signs) in zip(layers, maps, maps[1:], strict=False):
            sources = (rows[:, None] * layer.in_features + columns).flatten()
            self._images += [(layer.weight, sources, row_signs.outer(column_signs).flatten())]
            self._images += [(layer.bias, rows, row_signs)]

    @torch.no_grad()
    def project(self, gradients: bool = False, scale: float = 0.5) -> None:
        """Average each weight, or its gradient, with its mirror image."""
        for parameter, sources, signs in self._images:
            values: Any = parameter.grad if gradients else parameter
            values.view(-1).addcmul_(values.view(-1).index_select(0, sources), signs).mul_(scale)


def symmetries(model: ActorCritic, mirrors: Mapping[str, Any], estimated: int) -> list[Symmetry]:
    """Of each network. The estimator's output mirrors as the last `estimated` entries of the critic's view do."""
    seen, others = mirrors["observation"], []
    if model.estimator:
        sources, signs = (each[-estimated:] for each in mirrors["critic"])
        sources = sources - sources.min()
        others = [Symmetry(model.estimator, seen, (sources, signs))]
        seen = np.append(seen[0], len(seen[0]) + sources), np.append(seen[1], signs)
    critic = Symmetry(model.critic, mirrors["critic"], ([0], [1.0]))
    return [Symmetry(model.actor, seen, mirrors["action"]), critic, *others]
