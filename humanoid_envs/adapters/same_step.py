"""Same-step autoreset on top of wrappers that refuse it beneath them, as Gymnasium's observation wrappers do."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward

from humanoid_envs.adapters.shared import final_observations, map_obs


class SameStep(VectorWrapper):
    """Resets the robots that a step has ended, through all the wrappers, before it returns."""

    def __init__(self, envs: VectorEnv) -> None:
        super().__init__(envs)
        self.metadata = envs.metadata | {"autoreset_mode": AutoresetMode.SAME_STEP}

    def step(self, actions: Any) -> Any:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        if (ended := terminated | truncated).any():
            first, first_info = self._reset(ended)
            last = final_observations(obs, ended)
            map_obs(lambda old, new: np.copyto(old.T, new.T, where=ended), obs, first)
            final = {"final_obs": last, "_final_obs": ended, "final_info": info, "_final_info": ended}
            info = info | {key: value for key, value in first_info.items() if key[0] != "_"} | final
        return obs, reward, terminated, truncated, info

    def _reset(self, mask: np.ndarray) -> Any:
        normalizers: list[Any] = []
        env = self.env
        while isinstance(env, VectorWrapper):
            if isinstance(env, NormalizeObservation | NormalizeReward):
                normalizers.append(env)
            env = env.env
        for normalizer in normalizers:
            normalizer.reset = partial(_reset_some, normalizer)
        try:
            return self.env.reset(options=_Options(reset_mask=mask))
        finally:
            for normalizer in normalizers:
                del normalizer.reset


class _Options(dict[str, Any]):
    """`RecordEpisodeStatistics` pops the mask, and a second one around it would then clear every robot."""

    def pop(self, key: str, default: Any = None) -> Any:
        return self.get(key, default)


def _reset_some(wrapper: Any, *, seed: None = None, options: _Options) -> Any:
    """Of Gymnasium's normalisers, one refuses a partial reset, and the other takes it for a whole one."""
    obs, info = wrapper.env.reset(options=options)
    if isinstance(wrapper, NormalizeReward):
        wrapper.accumulated_reward[options["reset_mask"]] = wrapper._prev_dones[options["reset_mask"]] = 0
        return obs, info
    # Most rows are in the running mean already.
    updating, wrapper.update_running_mean = wrapper.update_running_mean, False
    obs, wrapper.update_running_mean = wrapper.observations(obs), updating
    return obs, info
