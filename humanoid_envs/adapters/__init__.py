"""A task behind the interfaces that learners expect. Other libraries are imported on use."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode, VectorEnv

from humanoid_envs.errors import InputError, require_extra, unknown
from humanoid_envs.registry import TASKS

if TYPE_CHECKING:
    from humanoid_envs.adapters.rsl_rl import RslRlVecEnv
    from humanoid_envs.adapters.sb3 import SB3VecEnv


def make_sb3_vec_env(
    env: str | VectorEnv, num_envs: int | None = None, seed: int | None = None, **options: Any
) -> "SB3VecEnv":
    """A Stable-Baselines3 `VecEnv`, from an env id and `make_vec`'s options, or from a same-step vector env."""
    require_extra("train", "stable_baselines3")
    from humanoid_envs.adapters.sb3 import SB3VecEnv

    return SB3VecEnv(_same_step(env, num_envs, options), seed)


def make_rsl_rl_vec_env(
    env: str | VectorEnv, num_envs: int | None = None, seed: int | None = None, **options: Any
) -> "RslRlVecEnv":
    """The same for rsl_rl. It is reset already, as rsl_rl's runners expect."""
    require_extra("rsl", "rsl_rl")
    from humanoid_envs.adapters.rsl_rl import RslRlVecEnv

    return RslRlVecEnv(_same_step(env, num_envs, options), seed)


def _same_step(env: str | VectorEnv, num_envs: int | None, options: dict[str, Any]) -> VectorEnv:
    """Both libraries take the step that ends an episode to return the next one's first observation."""
    if isinstance(env, str):
        env_id = env.removeprefix("humanoid_envs:")
        if env_id not in TASKS:
            raise unknown("env", env, TASKS)
        options = {"autoreset_mode": AutoresetMode.SAME_STEP} | options
        env = gym.make_vec(env_id, 1 if num_envs is None else num_envs, **options)
    elif num_envs is not None or options:
        raise InputError("This vector env is made already: give num_envs and options to make_vec instead.")
    if not isinstance(env, VectorEnv) or env.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
        raise InputError('Give an env id, or a vector env from make_vec(..., autoreset_mode="SameStep").')
    return env
