"""A same-step vector env as Stable-Baselines3's `VecEnv`."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from humanoid_envs.errors import InputError

_STATS = "monitor"  # Not "episode", which a wrapper of the user's may have taken.


class SB3VecEnv(VecEnv):
    """The robots are one env, so attributes and methods are those of the whole batch."""

    def __init__(self, envs: VectorEnv, seed: int | None = None) -> None:
        self._envs = RecordEpisodeStatistics(envs, stats_key=_STATS)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise InputError("Reset options must be the same for all robots.")
        obs, info = self._envs.reset(seed=self._seeds[0], options=self._options[0])
        self.reset_infos = _by_robot(info)
        self._reset_seeds()
        self._reset_options()
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, info = self._envs.step(self._actions)
        ended = terminated | truncated
        final_obs, final_info, stats = (info.pop(key, {}) for key in ("final_obs", "final_info", _STATS))
        info["TimeLimit.truncated"] = truncated & ~terminated
        infos = _by_robot(info)
        if len(robots := np.flatnonzero(ended)):
            for i, last in zip(robots, _by_robot(final_info | {"episode": stats}, robots), strict=True):
                self.reset_infos[i] = infos[i]
                infos[i] = infos[i] | last | {"terminal_observation": final_obs[i]}
        return obs, reward.astype(np.float32), ended, infos

    def close(self) -> None:
        self._envs.close()

    def get_images(self) -> Any:
        return self._envs.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._envs.unwrapped, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self._whole(indices), attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method once, for all robots."""
        return [getattr(self._whole(indices), method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        """It reports episodes as a `Monitor` does."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _whole(self, indices: VecEnvIndices) -> VectorEnv:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError("The robots are one env, and are changed together: leave out `indices`.")
        return self._envs.unwrapped


def _by_robot(info: dict[str, Any], robots: Any = slice(None)) -> list[dict[str, Any]]:
    """A dict of arrays as a list of dicts. Gymnasium's `DictInfoToList` fills in one value at a time."""
    keys = [key for key in info if not key.startswith("_")]
    rows = zip(*(_column(info[key], robots) for key in keys), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _column(values: Any, robots: Any) -> list[Any]:
    if isinstance(values, dict):
        return _by_robot(values, robots)
    return values[robots].tolist() if values.ndim == 1 else list(values[robots])
