"""The actor, the critic and their observation normalisers."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from humanoid_agents.ppo.config import PPOConfig
from humanoid_envs.errors import InputError

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "elu": partial(nn.ELU, inplace=True),  # Its gradient then comes from its output, with no second exp.
    "silu": nn.SiLU,
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
}


class Mirror(nn.Module):
    """The left-right mirror image of each row: a signed permutation, as a matrix."""

    matrix: Tensor

    def __init__(self, index: Any, sign: Any) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(len(index))[:, index] * torch.as_tensor(sign))

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.matrix


class Normalizer(nn.Module):
    """(x - mean) / std over all rows seen so far; the identity until it has seen any."""

    mean: Tensor
    var: Tensor
    std: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("var", torch.ones(size))
        self.register_buffer("std", torch.ones(size))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.std

    def update(self, rows: Tensor) -> None:
        self.count += len(rows)
        fraction, mean = len(rows) / self.count, rows.mean(0)
        shift = mean - self.mean
        self.var += fraction * ((rows - mean).square().mean(0) - self.var + (1 - fraction) * shift**2)
        self.mean += fraction * shift
        # An input that has never varied is left unscaled, so that it does no harm when it first does.
        self.std.copy_(torch.where(self.var > 0, self.var.sqrt() + 1e-2, 1.0))


def mlp(sizes: list[int], activation: str) -> nn.Sequential:
    """Linear layers, numbered 0, 2, 4 and so on, with activations between them."""
    layers = [layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), ACTIVATIONS[activation]())]
    return nn.Sequential(*layers[:-1])


class ActorCritic(nn.Module):
    """Separate networks. Methods take normalised observations, robots first.

    The estimator (Ji and others, 2022) predicts the last `estimated` entries of the critic's view.
    """

    def __init__(
        self,
        config: PPOConfig,
        obs_size: int,
        critic_size: int,
        actions: gym.Space,
        mirrors: Mapping[str, Any],
        estimated: int,
    ) -> None:
        super().__init__()
        self.discrete = isinstance(actions, gym.spaces.Discrete)
        if not self.discrete and not (isinstance(actions, gym.spaces.Box) and len(actions.shape) == 1):
            raise InputError(f"PPO needs a Discrete or one-dimensional Box action space, got {actions}.")
        outputs = gym.spaces.flatdim(actions)
        self.action_unit, self.tied = config.action_unit, config.tie_weights and bool(mirrors)
        self.obs_norm, self.critic_norm = Normalizer(obs_size), Normalizer(critic_size)
        self.actor = mlp([obs_size + estimated, *config.actor_layers, outputs], config.activation)
        self.critic = mlp([critic_size, *config.critic_layers, 1], config.activation)
        self.estimator = (
            mlp([obs_size, *config.estimator_layers, estimated], config.activation) if estimated else None
        )
        self.log_std = nn.Parameter(
            torch.full((0 if self.discrete else outputs,), math.log(config.initial_std))
        )
        self.mirrors = nn.ModuleDict({name: Mirror(*mirror) for name, mirror in mirrors.items()})
        with torch.no_grad():
            for parameter in self.actor[-1].parameters():
                parameter.mul_(config.output_gain)

    def mean(self, obs: Tensor) -> Tensor:
        """The mean action, or the logits of a discrete one."""
        if not self.mirrors or self.tied:
            return self.action_unit * self._actor(obs)
        direct, mirrored = self._actor(torch.cat([obs, self.mirrors["observation"](obs)])).chunk(2)
        return self.action_unit / 2 * (direct + self.mirrors["action"](mirrored))

    def _actor(self, obs: Tensor) -> Tensor:
        if self.estimator:
            with torch.no_grad():
                obs = torch.cat([obs, self.estimator(obs)], dim=1)
        return self.actor(obs)

    def estimator_loss(self, obs: Tensor, critic_obs: Tensor) -> Tensor:
        """The mean squared error, or 0 with no estimator."""
        if not self.estimator:
            return obs.new_zeros(())
        estimate = self.estimator(obs)
        return nn.functional.mse_loss(estimate, critic_obs[:, -estimate.shape[1] :])

    def distribution(self, mean: Tensor, log_std: Tensor) -> Distribution:
        if self.discrete:
            return Categorical(logits=mean, validate_args=False)
        return Independent(Normal(mean, log_std.exp(), validate_args=False), 1, validate_args=False)

    def sample(self, mean: Tensor, generator: torch.Generator) -> Tensor:
        if self.discrete:
            return torch.multinomial(mean.softmax(-1), 1, generator=generator)[:, 0]
        noise = torch.randn(mean.shape, generator=generator, device=mean.device)
        return torch.addcmul(mean, self.log_std.exp(), noise)

    def value(self, critic_obs: Tensor) -> Tensor:
        return self.critic(critic_obs)[..., 0]

    def update_normalizers(self, obs: Tensor, critic_obs: Tensor) -> None:
        """Take in raw observations. With their mirror images, normalising and mirroring commute."""
        for normalizer, rows, name in (
            (self.obs_norm, obs, "observation"),
            (self.critic_norm, critic_obs, "critic"),
        ):
            normalizer.update(torch.cat([rows, self.mirrors[name](rows)]) if name in self.mirrors else rows)
