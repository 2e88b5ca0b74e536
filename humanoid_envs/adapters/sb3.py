"""A same-step vector env as Stable-Baselines3's `VecEnv`."""

import time
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from humanoid_envs.errors import InputError
from humanoid_envs.seeds import training_seed


class SB3VecEnv(VecEnv):
    """The robots are one env, so attributes and methods are those of the whole batch."""

    def __init__(self, envs: VectorEnv, seed: int | None = None) -> None:
        self.env, self._began = envs, time.time()
        self._returns, self._steps, self._first_steps = np.zeros(envs.num_envs), 0, [0] * envs.num_envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.unwrapped.metadata["render_fps"]
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise InputError("Reset options must be the same for all robots.")
        seed = None if self._seeds[0] is None else training_seed(self._seeds[0])
        obs, info = self.env.reset(seed=seed, options=self._options[0])
        self.reset_infos = _by_robot(info)
        self._returns[:], self._first_steps = 0, [self._steps] * self.num_envs
        self._reset_seeds()
        self._reset_options()
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, info = self.env.step(self._actions)
        ended = terminated | truncated
        self._returns += reward
        self._steps += 1
        final_obs, final_info = info.pop("final_obs", ()), info.pop("final_info", None)
        info["TimeLimit.truncated"] = truncated & ~terminated
        infos = _by_robot(info)
        if final_info:
            for i, last in zip(ended.nonzero()[0].tolist(), _by_robot(final_info, ended), strict=True):
                self.reset_infos[i] = infos[i]
                infos[i] = (
                    infos[i] | last | {"terminal_observation": final_obs[i], "episode": self._episode(i)}
                )
        return obs, reward.astype(np.float32), ended, infos

    def _episode(self, robot: int) -> dict[str, float]:
        """Close a robot's episode, and describe it as a `Monitor` does."""
        total, length = float(self._returns[robot]), self._steps - self._first_steps[robot]
        self._returns[robot], self._first_steps[robot] = 0, self._steps
        return {"r": total, "l": length, "t": time.time() - self._began}

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Any:
        return self.env.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env.unwrapped, attr_name)] * len(list(self._get_indices(indices)))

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
        return self.env.unwrapped


class _Row(Mapping[str, Any]):
    """One robot's part of a dict of arrays, read on use: real dicts of the reward terms would slow every step."""

    __slots__ = ("_columns", "_robot")

    def __init__(self, columns: dict[str, np.ndarray], robot: int) -> None:
        self._columns, self._robot = columns, robot

    def __getitem__(self, key: str) -> Any:
        return self._columns[key][self._robot]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return repr(dict(self))


def _by_robot(info: dict[str, Any], robots: np.ndarray | None = None) -> list[dict[str, Any]]:
    """A dict of arrays as a list of dicts. Gymnasium's `DictInfoToList` fills in one value at a time."""
    columns: dict[str, Any] = {}
    for key, values in info.items():
        if isinstance(values, dict):
            rows = range(len(info[f"_{key}"])) if robots is None else robots.nonzero()[0].tolist()
            columns[key] = map(_Row, repeat(values), rows)
        elif key[0] != "_":
            chosen = values if robots is None else values[robots]
            columns[key] = chosen.tolist() if chosen.ndim == 1 else chosen
    infos = list(map(dict, map(zip, repeat(columns), zip(*columns.values(), strict=True))))
    if robots is None:
        for key in columns:  # A wrapper may add a key for some robots only.
            if (has := info.get(f"_{key}")) is not None and np.count_nonzero(has) < len(has):
                for robot in np.flatnonzero(~has):
                    del infos[robot][key]
    return infos
