"""The env of a recipe: ours, someone else's, or ours inside a user's wrappers."""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from humanoid_baselines.training.recipe import Recipe
from humanoid_envs.adapters.shared import TaskAdapter
from humanoid_envs.errors import InputError
from humanoid_envs.loading import load_object
from humanoid_envs.registry import origin_of

# Wrappers that leave observations and actions as they are. Of any other, we cannot know.
TRANSPARENT = (
    gym.RewardWrapper,
    gym.vector.VectorRewardWrapper,
    gym.wrappers.NormalizeReward,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.TimeLimit,
    gym.wrappers.vector.NormalizeReward,
    gym.wrappers.vector.RecordEpisodeStatistics,
)


def registered(env_id: str) -> str:
    """The id itself of "file.py:Id" or "module:Id", once the code that registers it has run."""
    source, _, name = env_id.rpartition(":")
    if source:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")  # A sweep loads it for each run.
            load_object(f"{source}:__name__")
    return name


def make_env(recipe: Recipe, threads: int, robot: Any = None) -> Any:
    """One env for the streaming learner, and a vector env for all others. A stored `robot` replaces its file."""
    name = registered(recipe.env_id)
    options, native = recipe.env_options(), _is_native(name)
    if native and isinstance(robot, Mapping):
        options["robot"] = robot
    if native and recipe.skip_schedules:
        options = {"skip_schedules": True} | options
    if recipe.backend != "cpu":
        if not native:
            raise InputError(f"{name} is not one of our envs, and has no backend {recipe.backend!r}.")
        options |= {"backend": recipe.backend, "device": recipe.device}
    try:
        if recipe.algorithm == "stream":
            return gym.make(name, **options)
        ours: dict[str, Any] = {"num_threads": threads, "autoreset_mode": "SameStep"} if native else {}
        return gym.make_vec(name, recipe.num_envs, **(ours | options))
    except (gym.error.Error, TypeError) as error:  # The second is how envs refuse a keyword.
        raise InputError(f"env_id: {error}") from None


def describe(env: Any, env_id: str) -> dict[str, Any]:
    """For the policy file. What we cannot vouch for gets a layout that none of our envs gives, so none runs it."""
    name, layers = env_id.rpartition(":")[2], _layers(env)
    if isinstance(layers[-1], gym.vector.SyncVectorEnv):
        layers[-1:] = _layers(layers[-1].envs[0])
    *wrappers, inner = layers
    changing = [type(wrapper).__name__ for wrapper in wrappers if not isinstance(wrapper, TRANSPARENT)]
    if isinstance(inner, TaskAdapter) and not changing:
        return inner.describe()
    origin = f"{name}, wrapped in {' and '.join(changing)}" if changing else name
    size = gym.spaces.flatdim(getattr(env, "single_observation_space", env.observation_space))
    return {"env_id": name, "observation_layout": {f"the observation of {origin}": size}}


def facts(env: Any, env_id: str) -> dict[str, Any]:
    """For `run.json`: the built-in env that it derives from, and its robot, so that no file is needed again."""
    description = describe(env, env_id)
    found = {
        "base_env_id": description.get("base_env_id"),
        # The same, unless it comes from H1Robust-v0, which is another env's task with other options.
        "track_env_id": description.get("base_env_id") and origin_of(description["env_id"]),
        "robot": description.get("robot_description") or description.get("robot"),
    }
    return {key: value for key, value in found.items() if value}


def members(env: Any) -> list[TaskAdapter]:
    """Our single envs within Gymnasium's own vector env, which does not save their state."""
    inside = [one.unwrapped for one in getattr(env.unwrapped, "envs", ())]
    return [one for one in inside if isinstance(one, TaskAdapter)]


def _layers(env: Any) -> list[Any]:
    return [env, *_layers(env.env)] if isinstance(env, gym.Wrapper | gym.vector.VectorWrapper) else [env]


def _is_native(name: str) -> bool:
    """Whether the id makes our own vector env, which takes threads, an autoreset mode and a backend."""
    creator: Any = getattr(gym.registry.get(name), "vector_entry_point", None)
    creator = load_env_creator(creator) if isinstance(creator, str) else creator
    return isinstance(creator, type) and issubclass(creator, TaskAdapter)
