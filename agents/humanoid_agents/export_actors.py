"""The part of another library's model that maps raw observations to deterministic actions."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from humanoid_envs.adapters.shared import map_obs
from humanoid_envs.errors import InputError


class Actor:
    """`module` is what gets traced. `reference` is the library's own way to the same actions."""

    def __init__(self, module: nn.Module, reference: Callable[[Any], np.ndarray] | None = None) -> None:
        self.module, self.reference = module, reference or self._run

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array on the module's device."""
        return torch.as_tensor(array, device=next(self.module.parameters(), torch.empty(0)).device)

    def _run(self, obs: Any) -> np.ndarray:
        action = self.module(map_obs(self.tensor, obs))
        if not isinstance(action, Tensor):
            raise InputError(f"The module must return one tensor of actions, got {type(action).__name__}.")
        return action.cpu().numpy()


def actor_of(model: Any, observations: gym.Space) -> Actor:
    """The actor of an SB3 model, an rsl_rl actor or a plain module."""
    if hasattr(model, "get_vec_normalize_env"):
        return _of_sb3(model, observations)
    if not isinstance(model, nn.Module):
        raise InputError(f"Give an SB3 model or a torch module, not a {type(model).__name__}.")
    if getattr(model, "is_recurrent", False):
        raise InputError(
            "Export a recurrent actor with rsl_rl's own export_policy_to_onnx: we can run its file."
        )
    return Actor(_RslRl(model, observations) if hasattr(model, "obs_groups") else model)


class _RslRl(nn.Module):
    def __init__(self, model: Any, observations: gym.Space) -> None:
        super().__init__()
        seen = list(observations) if isinstance(observations, gym.spaces.Dict) else ["policy"]
        if hidden := set(model.obs_groups) - set(seen):
            raise InputError(
                f"The actor reads the group {hidden.pop()!r}, but a policy is given only {seen}."
            )
        self.groups, self.network = list(model.obs_groups), model.as_onnx()

    def forward(self, obs: Any) -> Tensor:
        return self.network(torch.cat([obs[key] for key in self.groups], 1) if isinstance(obs, dict) else obs)


def _of_sb3(model: Any, observations: gym.Space) -> Actor:
    normalizer = model.get_vec_normalize_env()
    # A saved model leaves out its VecNormalize. Only an on-policy one shows that it had any.
    if normalizer is None and hasattr(model, "rollout_buffer") and model._last_original_obs is not None:
        raise InputError(
            "This model was trained behind a VecNormalize, which it no longer has. "
            "Load it with load(path, env=VecNormalize.load(...))."
        )
    if model.get_env() is None and not hasattr(model, "rollout_buffer"):
        raise InputError("Load this model with load(path, env=...), behind its VecNormalize if it had one.")
    if gym.spaces.flatdim(model.observation_space) != gym.spaces.flatdim(observations):
        raise InputError(f"The model observes {model.observation_space}, but this env gives {observations}.")

    def reference(obs: Any) -> np.ndarray:
        return model.predict(normalizer.normalize_obs(obs) if normalizer else obs, deterministic=True)[0]

    return Actor(_SB3(model.policy, normalizer), reference)


class _SB3(nn.Module):
    """`VecNormalize.normalize_obs` and `BasePolicy.predict`, which SB3 computes in NumPy, in torch."""

    def __init__(self, policy: Any, normalizer: Any) -> None:
        super().__init__()
        self.policy = policy
        self.low, self.high = (
            torch.tensor(bound, device=policy.device)
            for bound in (policy.action_space.low, policy.action_space.high)
        )
        moments = normalizer.obs_rms if normalizer and normalizer.norm_obs else {}
        self.scalers = nn.ModuleDict(
            {
                key: _Scaler(part.mean, np.sqrt(part.var + normalizer.epsilon), normalizer.clip_obs)
                for key, part in (moments if isinstance(moments, dict) else {"obs": moments}).items()
            }
        ).to(policy.device)

    def forward(self, obs: Any) -> Tensor:
        parts = dict(obs) if isinstance(obs, dict) else {"obs": obs}
        parts |= {key: scaler(parts[key]) for key, scaler in self.scalers.items()}
        action = self.policy._predict(parts if isinstance(obs, dict) else parts["obs"], deterministic=True)
        if self.policy.squash_output:
            return self.low + (action + 1) / 2 * (self.high - self.low)
        return action.clamp(self.low, self.high)


class _Scaler(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: np.ndarray, std: np.ndarray, limit: float) -> None:
        super().__init__()
        self.limit = float(limit)
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32))

    def forward(self, obs: Tensor) -> Tensor:
        return ((obs - self.mean) / self.std).clamp(-self.limit, self.limit)
