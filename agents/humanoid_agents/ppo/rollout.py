"""Collecting transitions from a Gymnasium vector env, whatever its autoreset mode."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import Tensor

from humanoid_envs.errors import InputError
from humanoid_envs.stateful import Stateful


class Rollout(NamedTuple):
    """Arrays of shape (horizon, envs, ...), but where said otherwise."""

    obs: Tensor
    critic_obs: Tensor  # (horizon + 1, envs, ...)
    mean: Tensor
    action: Tensor
    reward: Tensor
    terminated: Tensor
    ended: Tensor  # Terminated or truncated.
    valid: Tensor  # False where a step only reset its env.
    final_critic_obs: Tensor  # The last view of each episode, one row for each True of `ended`.


def flatten(obs: Any) -> np.ndarray:
    """A batch of Box or Dict observations as float32 rows, with a dict's entries in the order of their keys."""
    if isinstance(obs, Mapping):
        return np.concatenate([flatten(obs[key]) for key in sorted(obs)], axis=1)
    return np.array(obs, np.float32).reshape(len(obs), -1)


class Collector(Stateful):
    """Steps the envs, and keeps count of their episodes. The critic sees `info["critic_obs"]` if there is one."""

    STATE = ("obs", "critic_obs", "resetting", "returns", "lengths")

    def __init__(self, envs: VectorEnv, seed: int, device: torch.device) -> None:
        space = envs.single_observation_space
        parts = space.values() if isinstance(space, gym.spaces.Dict) else [space]
        if not all(isinstance(part, gym.spaces.Box) for part in parts):
            raise InputError(f"PPO needs Box observations or a Dict of them, got {space}.")
        self.envs, self.device = envs, device
        self.mode = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        obs, info = envs.reset(seed=seed)
        self.obs, self.critic_obs = _views(obs, info)
        self.has_critic_view = "critic_obs" in info
        self.resetting = np.zeros(envs.num_envs, bool)
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs)

    def collect(
        self, act: Callable[[Tensor], tuple[Tensor, Tensor]], horizon: int
    ) -> tuple[Rollout, dict[str, float]]:
        """`horizon` steps of every env under `act(obs) -> mean, action`, and metrics for the log."""
        # The large arrays go to the device at once, and are stacked there.
        large, small, finals, logged = [], [], [], []
        episodes: list[tuple[float, float, bool]] = []
        for _ in range(horizon):
            obs, critic_obs, valid = self._tensor(self.obs), self._tensor(self.critic_obs), ~self.resetting
            mean, action = act(obs)
            reward, terminated, ended, final, info = self._step(action.numpy(force=True))
            large.append((obs, critic_obs, mean, action))
            small.append((reward.astype(np.float32), terminated, ended, valid))
            finals.append(final)
            logged.append(_loggable(info))
            self.returns += reward * valid
            self.lengths += valid
            episodes += zip(self.returns[ended], self.lengths[ended], terminated[ended], strict=True)
            self.returns[ended] = self.lengths[ended] = 0
        columns = [list(column) for column in zip(*large, strict=True)]
        columns[1].append(self._tensor(self.critic_obs))
        arrays = [*map(np.stack, zip(*small, strict=True)), np.concatenate(finals)]
        rollout = Rollout(*map(torch.stack, columns), *map(self._tensor, arrays))
        return rollout, _metrics(rollout, episodes, logged)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _step(
        self, action: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        space: Any = self.envs.single_action_space
        legal = (
            action.clip(space.low, space.high) if isinstance(space, gym.spaces.Box) else action + space.start
        )
        obs, reward, terminated, truncated, info = self.envs.step(legal)
        ended = terminated | truncated
        self.obs, self.critic_obs = _views(obs, info)
        final = self.critic_obs[ended]
        if self.mode is AutoresetMode.NEXT_STEP:
            self.resetting = ended.copy()
        elif self.mode is AutoresetMode.DISABLED and ended.any():
            self.obs, first_view = _views(*self.envs.reset(options={"reset_mask": ended.copy()}))
            self.critic_obs[ended] = first_view[ended]
        elif ended.any() and "critic_obs" in info:
            final = flatten(info["final_info"]["critic_obs"][ended])
        elif ended.any():
            final = np.concatenate([flatten(_as_batch(last)) for last in info["final_obs"][ended]])
        return reward, terminated.copy(), ended, final, info


def _views(obs: Any, info: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    return flatten(obs), flatten(info.get("critic_obs", obs))


def _as_batch(obs: Any) -> Any:
    return {key: [part] for key, part in obs.items()} if isinstance(obs, Mapping) else [obs]


def _loggable(info: dict[str, Any]) -> dict[str, np.ndarray]:
    """The reward's terms, and any other entry that is one float an env."""
    entries = info | {f"reward/{name}": term for name, term in info.get("reward_terms", {}).items()}
    return {
        name: entry
        for name, entry in entries.items()
        if isinstance(entry, np.ndarray) and entry.ndim == 1 and entry.dtype.kind == "f"
    }


def _metrics(rollout: Rollout, episodes: list, logged: list[dict[str, np.ndarray]]) -> dict[str, float]:
    steps = max(int(rollout.valid.sum()), 1)
    means = np.mean(episodes, axis=0) if episodes else [np.nan] * 3
    return {
        **{name: float(np.sum([row[name] for row in logged if name in row])) / steps for name in logged[0]},
        "episodes": len(episodes),
        **dict(zip(("return", "episode_length", "fall_rate"), map(float, means), strict=True)),
        "reward": float((rollout.reward * rollout.valid).sum()) / steps,
    }
