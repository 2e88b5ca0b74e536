"""A same-step vector env as rsl_rl's `VecEnv`."""

from typing import Any, cast

import numpy as np
import torch
from gymnasium.spaces import flatdim
from gymnasium.vector import VectorEnv
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from humanoid_envs.adapters.shared import map_obs
from humanoid_envs.seeds import training_seed


class RslRlVecEnv(VecEnv):
    """The observation groups are "policy", or a Dict's keys, and "critic" with `critic_observation=True`."""

    device = "cpu"

    def __init__(self, envs: VectorEnv, seed: int | None = None) -> None:
        self.env, self.unwrapped = envs, cast(Any, envs.unwrapped)
        self.unwrapped.step_dt = self.unwrapped.dt  # Isaac Lab's name for it, which RND reads.
        self.num_envs, self.num_actions = envs.num_envs, flatdim(envs.single_action_space)
        # The house envs have no step limit, so there is none to start part of the way through.
        self.max_episode_length = self.unwrapped.max_episode_steps or 1
        self.cfg = self.unwrapped.describe()
        self._log_keys = [f"/reward/{name}" for name in self.unwrapped.reward_weights]
        self._obs = self._grouped(*envs.reset(seed=None if seed is None else training_seed(seed)))

    @property
    def episode_length_buf(self) -> torch.Tensor:
        """The live count of steps toward the limit. Setting it spreads out the first time-outs."""
        return torch.from_numpy(self.unwrapped.elapsed_steps)

    @episode_length_buf.setter
    def episode_length_buf(self, steps: torch.Tensor) -> None:
        self.unwrapped.elapsed_steps[:] = steps.cpu().numpy()

    def get_observations(self) -> TensorDict:
        return self._obs

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(actions.detach().cpu().numpy())
        ended, terms = terminated | truncated, info["reward_terms"]
        self._obs = final = self._grouped(obs, info)
        if "final_obs" in info:
            last = map_obs(np.copy, obs)
            for i in np.flatnonzero(ended):
                map_obs(lambda batch, row, i=i: np.copyto(batch[i], row), last, info["final_obs"][i])
            final = self._grouped(last, info["final_info"])
        means = (np.array(list(terms.values())).sum(axis=1) / self.num_envs).tolist()
        extras = {
            "time_outs": torch.from_numpy(truncated & ~terminated),
            "final_obs": final,
            "log": dict(zip(self._log_keys, means, strict=True)),
        }
        return self._obs, torch.from_numpy(reward.astype(np.float32)), torch.from_numpy(ended), extras

    def close(self) -> None:
        self.env.close()

    def _grouped(self, obs: Any, info: dict[str, Any]) -> TensorDict:
        groups = dict(obs) if isinstance(obs, dict) else {"policy": obs}
        if "critic_obs" in info:
            groups["critic"] = info["critic_obs"]
        return TensorDict(map_obs(_as_tensor, groups), batch_size=[self.num_envs])


def _as_tensor(batch: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(batch.astype(np.float32, copy=False))
