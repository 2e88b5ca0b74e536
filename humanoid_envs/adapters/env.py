"""A task as a `gymnasium.Env`: a batch of one."""

from typing import Any

import gymnasium as gym
import numpy as np

import humanoid_envs.adapters.infos  # noqa: F401  (For Gymnasium's array conversions.)
from humanoid_envs.adapters.shared import RENDER_MODES, TaskAdapter, as_action, map_obs
from humanoid_envs.errors import InputError


class _UnexpectedKeyword(InputError, TypeError):
    """TorchRL tries `frameskip=`, and goes on without it if refused in Python's own words."""


class HumanoidEnv(TaskAdapter, gym.Env):
    """What `gymnasium.make` returns. It starts no threads, so it can be forked."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}  # noqa: RUF012
    STATE = ("task",)

    def __init__(self, env_id: str, **options: Any) -> None:
        if "frameskip" in options:
            raise _UnexpectedKeyword(f"{env_id} got an unexpected keyword argument 'frameskip'")
        super().__init__(env_id, count=1, threads=1, **options)
        self.observation_space, self.action_space = self.task.observation_space, self.task.action_space
        self._all = np.ones(1, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self.task.check_options(options or {})
        super().reset(seed=seed)
        self.task.seed([seed])
        obs = self.task.reset(self._all, options or {})
        if self.render_mode == "human":
            self.render()
        return map_obs(_first, obs), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        task = self.task
        step = task.step(as_action(action, task.action_space.shape)[None], self._all)
        terminated = step.terminated.item()
        info = self._info()
        info["reward_terms"] = dict(zip(task.rewards.names, step.terms.ravel().tolist(), strict=True))
        info["diverged"] = terminated and self._report_divergence(step.terminated).item()
        if self.render_mode == "human":
            self.render()
        return map_obs(_first, step.obs), step.reward.item(), terminated, step.truncated.item(), info

    def _info(self) -> dict[str, Any]:
        return {key: value.item() if value.ndim == 1 else value[0] for key, value in self.task.info().items()}

    def render(self) -> Any:
        return self._draw()

    def close(self) -> None:
        self._close_screen()


def _first(batch: np.ndarray) -> np.ndarray:
    return batch[0]
