"""A task as a `gymnasium.vector.VectorEnv`. Autoreset and the step limit live here, and only here."""

from collections.abc import Sequence
from numbers import Integral
from operator import setitem
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from humanoid_envs.adapters.infos import Info, introduce_to_torch
from humanoid_envs.adapters.shared import RENDER_MODES, TaskAdapter, as_action, final_observations, map_obs
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.kernels import kernel
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.stateful import Arrays

MAX_ROBOTS = 1_000_000


class HumanoidVectorEnv(TaskAdapter, VectorEnv):
    """What `gymnasium.make_vec` returns. Robot i is a single env seeded `seed + i`, at any thread count."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}  # noqa: RUF012
    STATE = ("task", "_elapsed", "_ended")

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        num_threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        threads = available_cores() if num_threads is None else _whole("num_threads", num_threads, 1024)
        self.num_envs = _whole("num_envs", num_envs, MAX_ROBOTS)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.max_episode_steps = None
        if max_episode_steps is not None and max_episode_steps != -1:
            self.max_episode_steps = _whole("max_episode_steps", max_episode_steps, 2**62)
        super().__init__(env_id, self.num_envs, threads, **options)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._elapsed = np.zeros(num_envs, np.int64)
        self._ended, self._all = np.zeros(num_envs, bool), np.ones(num_envs, bool)
        self._obs: Any = None  # The latest observations, which a partial reset repeats for the other robots.

    @property
    def elapsed_steps(self) -> np.ndarray:
        """Each robot's live count of steps toward the limit."""
        return self._elapsed

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        self.task.check_options(options)
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(
                f"reset_mask must be {self.num_envs} booleans, got {mask.dtype} of shape {mask.shape}."
            )
        if self._obs is None and not mask.all():
            raise ResetNeeded("Reset all robots once before using reset_mask.")
        if seed is not None:
            self.task.seed(
                [one if chosen else None for one, chosen in zip(self._seeds(seed), mask, strict=True)]
            )
        introduce_to_torch()
        obs = self._restart(mask, options, self._obs)
        return self._hand_over(obs), Info(_with_masks(self._info(), mask))

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._obs is None:
            raise ResetNeeded("Call reset() before step().")
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded(
                f"Robot {self._ended.argmax()} has ended: call reset(options={{'reset_mask': ...}})."
            )
        active = ~self._ended
        shape = (self.num_envs, *self.task.action_space.shape)
        obs, reward, terminated, truncated, terms = self.task.step(as_action(actions, shape), active)
        limit = self.max_episode_steps or 0
        endings, waiting = _count_step(self._elapsed, self._ended, limit, terminated, truncated)
        info = {
            "reward_terms": dict(zip(self.task.rewards.names, terms, strict=True)),
            "diverged": self._report_divergence(terminated) if endings else terminated.copy(),
        }
        final = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and endings:
            ended = self._ended.copy()
            last_obs = final_observations(obs, ended)
            final_info = _with_masks(info | self._info(), ended)
            final = _with_masks({"final_obs": last_obs, "final_info": final_info}, ended)
            obs = self._restart(ended, {}, obs)
        elif waiting:
            obs = self._restart(~active, {}, obs)
        info = Info(_with_masks(info | self._info(), self._all), **final)
        return self._hand_over(obs), reward, terminated, truncated, info

    def _info(self) -> Arrays:
        return {key: values.copy() for key, values in self.task.info().items()}

    def _seeds(self, seed: Any) -> list[int | None]:
        given = range(int(seed), int(seed) + self.num_envs) if isinstance(seed, Integral) else seed
        seeds = list(given) if np.iterable(given) else []
        valid = all(one is None or (isinstance(one, int | np.integer) and one >= 0) for one in seeds)
        if len(seeds) != self.num_envs or not valid:
            raise InputError(
                f"seed must be a whole number from 0 up, or {self.num_envs} of them; got {seed!r:.80}."
            )
        VectorEnv.reset(self, seed=None if seeds[0] is None else int(seeds[0]))
        return seeds

    def _restart(self, mask: np.ndarray, options: dict[str, Any], obs: Any) -> Any:
        """Reset the robots in `mask`, and put their first observations into `obs`."""
        first = self.task.reset(mask, options)
        self._elapsed[mask] = 0
        self._ended[mask] = False
        if obs is None:
            return first
        map_obs(lambda old, new: setitem(old, mask, new[mask]), obs, first)
        return obs

    def _hand_over(self, obs: Any) -> Any:
        self._obs = obs
        if self.render_mode == "human":
            self._draw()
        return map_obs(np.ndarray.copy, obs)

    def get_state(self) -> Arrays:
        if self._obs is None:
            raise ResetNeeded("Call reset() before get_state().")
        parts = self._obs if isinstance(self._obs, dict) else {"": self._obs}
        return super().get_state() | {f"obs{key}": part.copy() for key, part in parts.items()}

    def set_state(self, saved: Any) -> None:
        super().set_state(saved)
        parts = {key.removeprefix("obs"): part.copy() for key, part in saved.items() if key.startswith("obs")}
        self._obs = parts.get("", parts)

    def render(self) -> Any:
        """One frame for each robot; the "human" mode shows the first robot."""
        if self.render_mode != "rgb_array":
            return self._draw()
        return tuple(self._draw(robot) for robot in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._close_screen()


@kernel
def _count_step(
    elapsed: np.ndarray, ended: np.ndarray, limit: int, terminated: np.ndarray, truncated: np.ndarray
) -> tuple[int, int]:
    """Apply the limit, if above 0. Returns how many robots end now, and how many sat out as they had ended."""
    endings = waiting = 0
    for i in range(len(elapsed)):
        if ended[i]:
            waiting += 1
        else:
            elapsed[i] += 1
            truncated[i] |= 0 < limit <= elapsed[i]
            ended[i] = terminated[i] or truncated[i]
            endings += int(ended[i])
    return endings, waiting


def _with_masks(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium's convention: `_key` says which robots have `key`."""
    return info | {f"_{key}": mask.copy() for key in info}


def _whole(name: str, value: Any, most: int) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, got {value!r}.")
    return int(value)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or str(mode).lower() in (known.value.lower(), known.name.lower()):
            return known
    raise unknown("autoreset_mode", mode, [known.value for known in AutoresetMode])
