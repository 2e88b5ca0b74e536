"""A task as a `gymnasium.Env`: a batch of one."""

import inspect
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

import humanoid_envs.adapters.infos  # noqa: F401  (For Gymnasium's array conversions.)
from humanoid_envs.adapters.shared import RENDER_MODES, TaskAdapter, as_action, map_obs
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.tasks.shortcut import shortcut_for


class _UnexpectedKeyword(InputError, TypeError):
    """TorchRL tries `frameskip=`, and goes on without it if refused in Python's own words."""


class HumanoidEnv(TaskAdapter, gym.Env):
    """What `gymnasium.make` returns. It starts no threads, so it can be forked."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}  # noqa: RUF012
    STATE = ("task",)

    def __init__(self, env_id: str, **options: Any) -> None:
        if "frameskip" in options:
            raise _UnexpectedKeyword(f"{env_id} got an unexpected keyword argument 'frameskip'")
        super().__init__(env_id, num_envs=1, threads=1, **options)
        self.observation_space, self.action_space = self.task.observation_space, self.task.action_space
        self._all = np.ones(1, bool)
        self._shortcut = shortcut_for(self.task)
        self._restored = False  # Whether `set_state` has come since the last step.

    @property
    def physics(self) -> Physics:
        if self._shortcut:
            self._shortcut.prepare = self.task.events.prepare
        return super().physics

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self.task.check_options(options or {})
        super().reset(seed=seed)
        self.task.seed([seed])
        obs = self.task.reset(self._all, options or {})
        if self.render_mode == "human":
            self.render()
        return map_obs(_first, obs), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        task, shortcut = self.task, self._shortcut
        if self._restored:
            self._set_time_limits()
        if shortcut:
            shortcut.prepare()
        if shortcut and task.robots.targets is None:
            row = shortcut.action
            is_plain = type(action) is np.ndarray and action.shape == row.shape and action.dtype.kind == "f"
            row[...] = action if is_plain else as_action(action, row.shape)
            obs, reward, terminated, truncated, info = shortcut.step()
        else:
            step = task.step(as_action(action, task.action_space.shape)[None], self._all)
            obs, reward = map_obs(_first, step.obs), step.reward.item()
            terminated, truncated, info = step.terminated.item(), step.truncated.item(), self._info()
            info["reward_terms"] = dict(zip(task.rewards.names, step.terms.ravel().tolist(), strict=True))
        info["diverged"] = terminated and self._report_divergence(self._all).item()
        if self.render_mode == "human":
            self.render()
        return obs, reward, terminated, truncated, info

    def _info(self) -> dict[str, Any]:
        return {
            key: value.item() if value.ndim == 1 else value[0].copy()
            for key, value in self.task.info().items()
        }

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_shortcut": None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        super().__setstate__(saved)
        self._shortcut = shortcut_for(self.task)

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        self._restored = True

    def _set_time_limits(self) -> None:
        """`gymnasium.make` keeps the count of steps in a wrapper, which an env can reach only as its caller."""
        self._restored, frame = False, inspect.currentframe()
        elapsed = round(self.state.episode_steps[0] * CONTROL_DT / self.dt)
        while frame := frame and frame.f_back:
            if (
                frame.f_code is gym.wrappers.TimeLimit.step.__code__
                and frame.f_locals["self"].unwrapped is self
            ):
                frame.f_locals["self"]._elapsed_steps = elapsed

    def render(self) -> Any:
        return self._draw()

    def close(self) -> None:
        self._close_screen()


def _first(batch: np.ndarray) -> np.ndarray:
    return batch[0]
