"""Adam, with Muon (Jordan and others, 2024) as an option for the hidden layers."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from humanoid_agents.ppo.networks import ActorCritic

MUON_MOMENTUM = 0.9
NEWTON_SCHULZ_STEPS = 5


def orthogonalize(matrices: Tensor) -> Tensor:
    """Push the singular values of a stack of matrices toward 1, by Newton-Schulz iteration.

    torch's own Muon does this in bfloat16, which most laptop CPUs only emulate, and a matrix at a time.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def orthogonalize_tied(matrices: Tensor) -> Tensor:
    """The same for matrices [[A, B], [B, A]], at a quarter of the cost: A + B and A - B have their singular values."""
    a, b = matrices.chunk(2, 1)[0].chunk(2, 2)
    plus, minus = orthogonalize(torch.cat([a + b, a - b])).mul_(0.5).chunk(2)
    a, b = plus + minus, plus - minus
    return torch.cat([torch.cat([a, b], 2), torch.cat([b, a], 2)], 1)


class Optimizer:
    """One learning rate for all weights: Muon's steps are scaled to the size of Adam's."""

    def __init__(self, model: ActorCritic, muon: bool) -> None:
        self._tied = model.tied
        nets = [net for net in (model.actor, model.critic, model.estimator) if net]
        layers = [[layer for layer in net if isinstance(layer, nn.Linear)] for net in nets]
        hidden = {layer.weight for net in layers for layer in net[:-1]} if muon else set()
        self._inputs = {net[0].weight for net in layers}
        self._adam = [p for p in model.parameters() if p not in hidden and p.numel()]
        self._muon: dict[str, list[Tensor]] = defaultdict(list)
        for weight in model.parameters():
            if weight in hidden:
                self._muon["momentum_{}x{}".format(*weight.shape)].append(weight)
        self.state: dict[str, list[Tensor]] = {
            "first": [torch.zeros_like(p) for p in self._adam],
            "second": [torch.zeros_like(p) for p in self._adam],
            "steps": [p.new_zeros(()) for p in self._adam],
            **{name: [group[0].new_zeros(len(group), *group[0].shape)] for name, group in self._muon.items()},
        }

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Move the weights against their gradients."""
        adam(
            list(self._adam),
            _gradients(self._adam),
            self.state["first"],
            self.state["second"],
            [],
            self.state["steps"],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
        for name, weights in self._muon.items():
            gradient = torch.stack(_gradients(weights))
            momentum = self.state[name][0].lerp_(gradient, 1 - MUON_MOMENTUM)
            gradient.lerp_(momentum, MUON_MOMENTUM)
            in_halves = self._tied and not self._inputs & set(weights)
            directions = (orthogonalize_tied if in_halves else orthogonalize)(gradient)
            for weight, direction in zip(weights, directions, strict=True):
                weight.sub_(direction, alpha=rate * 0.2 * max(weight.shape) ** 0.5)

    def tensors(self) -> Mapping[str, Tensor]:
        """The live state, by name."""
        return {f"{name}.{i}": tensor for name, group in self.state.items() for i, tensor in enumerate(group)}


def _gradients(parameters: list) -> list[Tensor]:
    return [parameter.grad for parameter in parameters]
