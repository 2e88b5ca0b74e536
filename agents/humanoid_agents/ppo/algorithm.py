"""PPO (Schulman and others, 2017) with GAE (Schulman and others, 2016) and a KL-driven learning rate."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor
from torch.distributions import kl_divergence

from humanoid_agents.ppo.config import PPOConfig
from humanoid_agents.ppo.devices import fast_matmul, find_device, one_thread
from humanoid_agents.ppo.export import export_actor
from humanoid_agents.ppo.networks import ActorCritic
from humanoid_agents.ppo.optimizer import Optimizer
from humanoid_agents.ppo.rollout import Collector, Rollout
from humanoid_agents.ppo.symmetry import symmetries
from humanoid_envs.errors import InputError
from humanoid_envs.seeds import training_seed
from humanoid_envs.stateful import Arrays, prefixed, restore, section


class Samples(NamedTuple):
    """What the update needs of each transition. Observations are normalised."""

    obs: Tensor
    critic_obs: Tensor
    action: Tensor
    mean: Tensor
    log_prob: Tensor
    value: Tensor
    advantage: Tensor
    target: Tensor


def advantages(
    reward: Tensor, value: Tensor, next_value: Tensor, ended: Tensor, gamma: float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimates, shape (horizon, envs). `next_value` is 0 after a termination."""
    advantage = reward + gamma * next_value - value
    carry = gamma * gae_lambda * ~ended
    for t in reversed(range(len(advantage) - 1)):
        advantage[t] += carry[t] * advantage[t + 1]
    return advantage


class PPO:
    """Call `iterate` until `steps` is what you want to spend."""

    def __init__(self, envs: VectorEnv, config: PPOConfig, seed: int = 0, device: str = "cpu") -> None:
        self.envs, self.config, self.device = envs, config, find_device(device)
        self.collector = Collector(envs, training_seed(seed), self.device)
        mirrors = getattr(envs.unwrapped, "mirrors", None) if config.mirror else {}
        if mirrors is None:
            raise InputError("mirror=true needs an env with mirror maps: `envs.unwrapped.mirrors`.")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(training_seed(seed, 1))
            sizes = self.collector.obs.shape[1], self.collector.critic_obs.shape[1]
            used = {name: mirrors[name] for name in ("observation", "action") if mirrors}
            if mirrors and config.tie_weights:
                used["critic"] = self._critic_mirror(mirrors)
            estimated = self._critics_own_size() if config.estimator_layers else 0
            self.model = ActorCritic(config, *sizes, envs.single_action_space, used, estimated).to(
                self.device
            )
        self.symmetries = symmetries(self.model, used, estimated) if self.model.tied else []
        for symmetry in self.symmetries:
            symmetry.project(scale=0.5**0.5)
        self.optimizer = Optimizer(self.model, config.optimizer == "muon")
        self.parameters = list(self.model.parameters())  # Walking the modules costs as much as a layer.
        self.generator = torch.Generator(self.device).manual_seed(training_seed(seed, 2))
        self.steps = 0  # Env steps so far, summed over the envs.
        self.learning_rate = config.learning_rate

    def _critics_own_size(self) -> int:
        """The critic's view is one frame of the observation, then its own terms."""
        envs: Any = self.envs.unwrapped
        history = envs.describe()["history"] if hasattr(envs, "describe") else 1
        size = self.collector.critic_obs.shape[1] - self.collector.obs.shape[1] // history
        if not self.collector.has_critic_view or size <= 0:
            raise InputError(
                "estimator_layers needs terms that only the critic sees: set critic_observation."
            )
        return size

    def _critic_mirror(self, mirrors: Mapping[str, Any]) -> Any:
        config = self.config
        if any(
            width % 2 for width in (*config.actor_layers, *config.critic_layers, *config.estimator_layers)
        ):
            raise InputError(
                "tie_weights pairs the units of each hidden layer, so their widths must be even."
            )
        if not self.collector.has_critic_view:
            return mirrors["observation"]
        if "critic" not in mirrors:
            raise InputError("tie_weights needs a mirror for each critic_only term too: give them mirror=.")
        return mirrors["critic"]

    @fast_matmul()
    def iterate(self, run_fraction: float = 0.0) -> dict[str, float]:
        """Collect one rollout and learn from it. `run_fraction` is how much of the run is over, from 0 to 1."""
        config = self.config
        with torch.no_grad(), one_thread():
            if config.min_std:
                self.model.log_std.clamp_(min=math.log(config.min_std))
            rollout, metrics = self.collector.collect(self._act, config.horizon)
        self.steps += rollout.valid.numel()
        remaining = min((1 - run_fraction) / config.anneal_share, 1.0) if config.anneal_share else 1.0
        if rollout.valid.any():
            metrics |= self._learn(self._prepare(rollout), config.kl_target * remaining)
        for symmetry in self.symmetries:
            symmetry.project()  # Against rounding.
        if config.normalize_observations:
            self.model.update_normalizers(rollout.obs.flatten(0, 1), rollout.critic_obs[1:].flatten(0, 1))
        return metrics

    def _act(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        mean = self.model.mean(self.model.obs_norm(obs))
        return mean, self.model.sample(mean, self.generator)

    @torch.no_grad()
    def _prepare(self, rollout: Rollout) -> Samples:
        config, model, valid = self.config, self.model, rollout.valid
        critic_obs = model.critic_norm(rollout.critic_obs)
        values = model.value(critic_obs)
        value, next_value = values[:-1], values[1:].clone()
        final_value = model.value(model.critic_norm(rollout.final_critic_obs))
        next_value[rollout.ended] = final_value  # Time-outs bootstrap.
        next_value[rollout.terminated] = 0
        reward = config.reward_scale * rollout.reward
        advantage = advantages(reward, value, next_value, rollout.ended, config.gamma, config.gae_lambda)
        mean, action, value, advantage = (
            each[valid] for each in (rollout.mean, rollout.action, value, advantage)
        )
        return Samples(
            obs=model.obs_norm(rollout.obs[valid]),
            critic_obs=critic_obs[:-1][valid],
            action=action,
            mean=mean,
            log_prob=model.distribution(mean, model.log_std).log_prob(action),
            value=value,
            advantage=(advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8),
            target=value + advantage,
        )

    def _learn(self, samples: Samples, kl_target: float) -> dict[str, float]:
        old_log_std, records = self.model.log_std.detach().clone(), []
        for _ in range(self.config.epochs):
            order = torch.randperm(len(samples.obs), generator=self.generator, device=self.device)
            for rows in order.chunk(self.config.minibatches):
                minibatch = Samples(*(column.index_select(0, rows) for column in samples))
                records.append(self._update(minibatch, old_log_std, kl_target))
        names = ("policy_loss", "value_loss", "entropy", "kl")
        metrics = dict(zip(names, np.mean(records, axis=0).tolist(), strict=True))
        if not np.isfinite(list(metrics.values())).all():
            raise InputError(
                f"Training diverged at step {self.steps:,}: check the rewards' size and the learning rate."
            )
        return metrics | {"learning_rate": self.learning_rate}

    def _update(self, old: Samples, old_log_std: Tensor, kl_target: float) -> list[float]:
        """One gradient step on one minibatch."""
        config, model = self.config, self.model
        policy = model.distribution(model.mean(old.obs), model.log_std)
        with torch.no_grad():
            kl = kl_divergence(model.distribution(old.mean, old_log_std), policy).mean().item()
        self._adapt_learning_rate(kl, kl_target)

        ratio = (policy.log_prob(old.action) - old.log_prob).exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -torch.minimum(ratio * old.advantage, clipped * old.advantage).mean()

        value = model.value(old.critic_obs)
        error = (value - old.target).square()
        if config.clip_value:
            near_old = old.value + (value - old.value).clamp(-config.clip, config.clip)
            error = torch.maximum(error, (near_old - old.target).square())
        value_loss, entropy = error.mean(), policy.entropy().mean()

        for parameter in self.parameters:
            parameter.grad = None
        loss = policy_loss + config.value_weight * value_loss - config.entropy_weight * entropy
        (loss + model.estimator_loss(old.obs, old.critic_obs)).backward()
        for symmetry in self.symmetries:
            symmetry.project(gradients=True)
        torch.nn.utils.clip_grad_norm_(self.parameters, config.max_grad_norm, foreach=True)
        self.optimizer.step(self.learning_rate)
        return [policy_loss.item(), value_loss.item(), entropy.item(), kl]

    def _adapt_learning_rate(self, kl: float, target: float) -> None:
        low, high = self.config.learning_rate_range
        if kl > 2 * target:
            self.learning_rate = max(self.learning_rate / 1.5, low)
        elif 1e-6 < kl < target / 2:  # An iteration's first step sees no divergence, which says nothing.
            self.learning_rate = min(self.learning_rate * 1.5, high)

    def weights(self) -> Arrays:
        """Copies of the actor, critic, normalisers and mirror maps."""
        return _saved(self.model.state_dict())

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Go on from the `weights()` of networks of the same shapes."""
        _load(self.model.state_dict(), weights)

    def export(self, path: Path, metadata: Mapping[str, Any] | None = None) -> None:
        """Write the actor as an ONNX policy."""
        export_actor(self.config, self.weights(), self.envs, path, metadata or {})

    def get_state(self) -> Arrays:
        """All that is needed to go on exactly, the envs' state included where they offer `get_state`."""
        saved = {
            "steps": np.array(self.steps),
            "learning_rate": np.array(self.learning_rate),
            "generator": self.generator.get_state().numpy(),
            **prefixed("model", self.weights()),
            **prefixed("optimizer", _saved(self.optimizer.tensors())),
        }
        envs: Any = self.envs.unwrapped
        if hasattr(envs, "get_state"):
            saved |= prefixed("envs", envs.get_state()) | prefixed("collector", self.collector.get_state())
        return saved

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Go on from `get_state()`."""
        self.set_weights(section("model", saved))
        self.steps, self.learning_rate = int(saved["steps"]), float(saved["learning_rate"])
        self.generator.set_state(torch.tensor(saved["generator"]))
        _load(self.optimizer.tensors(), section("optimizer", saved))
        envs: Any = self.envs.unwrapped
        if hasattr(envs, "set_state"):
            envs.set_state(section("envs", saved))
            self.collector.set_state(section("collector", saved))


def _saved(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def _load(tensors: Mapping[str, Tensor], saved: Mapping[str, np.ndarray]) -> None:
    for name, array in _saved(tensors).items():
        restore(array, saved, name)
        tensors[name].copy_(torch.from_numpy(array))
