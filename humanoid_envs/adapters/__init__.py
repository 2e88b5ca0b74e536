"""A task behind the interfaces that learners expect. Other libraries are imported on use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode, VectorEnv

from humanoid_envs.errors import InputError, require_extra, unknown

if TYPE_CHECKING:
    from humanoid_envs.adapters.rsl_rl import RslRlVecEnv
    from humanoid_envs.adapters.sb3 import SB3VecEnv


def make_sb3_vec_env(
    env: str | VectorEnv, num_envs: int | None = None, seed: int | None = None, **options: Any
) -> SB3VecEnv:
    """A Stable-Baselines3 `VecEnv`, from an env id and `make_vec`'s options, or from a vector env."""
    require_extra("train", "stable_baselines3")
    from humanoid_envs.adapters.sb3 import SB3VecEnv

    return SB3VecEnv(_same_step(env, num_envs, options), seed)


def make_rsl_rl_vec_env(
    env: str | VectorEnv, num_envs: int | None = None, seed: int | None = None, **options: Any
) -> RslRlVecEnv:
    """The same for rsl_rl. It is reset already, as rsl_rl's runners expect."""
    require_extra("rsl", "rsl_rl")
    from humanoid_envs.adapters.rsl_rl import RslRlVecEnv

    return RslRlVecEnv(_same_step(env, num_envs, options), seed)


def make_by_id(make: Callable[..., Any], env_id: str, **options: Any) -> Any:
    """Call `gymnasium.make` or `make_vec`. An id that nobody registered is an `InputError`."""
    try:
        return make(env_id, **options)
    except gym.error.UnregisteredEnv:
        ours = [name for name, spec in gym.registry.items() if "humanoid_envs" in str(spec.entry_point)]
        raise unknown("env", env_id, ours) from None


def _same_step(env: str | VectorEnv, num_envs: int | None, options: dict[str, Any]) -> VectorEnv:
    """Both libraries take the step that ends an episode to return the next one's first observation."""
    from humanoid_envs.adapters.same_step import SameStep

    if isinstance(env, str):
        options = {"autoreset_mode": AutoresetMode.SAME_STEP} | options
        envs = make_by_id(gym.make_vec, env, num_envs=1 if num_envs is None else num_envs, **options)
    elif num_envs is not None or options:
        raise InputError("This vector env is made already: give num_envs and options to make_vec instead.")
    else:
        envs = env
    if not isinstance(envs, VectorEnv):
        raise InputError(f"Give an env id, or a vector env from make_vec, not a {type(envs).__name__}.")
    return envs if envs.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP else SameStep(envs)
