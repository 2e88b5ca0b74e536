"""From a recipe to the algorithm that carries it out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from humanoid_agents.streaming.learner import StreamAC
from humanoid_baselines.recipe import Recipe
from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.registry import TASKS


class Trainer(Protocol):
    """What `train` needs of an algorithm."""

    steps: int

    def iterate(self, run_share: float) -> dict[str, float]: ...
    def weights(self) -> dict[str, np.ndarray]: ...
    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None: ...
    def get_state(self) -> dict[str, np.ndarray]: ...
    def set_state(self, saved: Mapping[str, np.ndarray]) -> None: ...
    def export(self, path: Path, metadata: Mapping[str, Any]) -> None: ...


def make_trainer(recipe: Recipe) -> tuple[Trainer, dict[str, Any]]:
    """The trainer, and the description of its env for the policy file."""
    require_extra("train", "torch", "onnx", "tensorboard")
    try:
        envs = _make_env(recipe)
    except gym.error.Error as error:
        raise InputError(f"env_id: {error}") from None
    build = {"ppo": _ppo, "stream": _stream, "dagger": _dagger}[recipe.algorithm]
    description = envs.unwrapped.describe() if recipe.env_id in TASKS else {"env_id": recipe.env_id}
    return build(recipe, envs), description


def _make_env(recipe: Recipe) -> Any:
    if recipe.algorithm != "ppo" and recipe.device != "cpu":
        raise InputError(f"Only PPO learns on a GPU. Leave out the device for {recipe.algorithm}.")
    options = recipe.env_options()
    if recipe.backend != "cpu":
        if recipe.env_id not in TASKS:
            raise InputError(
                f"{recipe.env_id} is not one of our envs, and has no backend {recipe.backend!r}."
            )
        options |= {"backend": recipe.backend, "device": recipe.device}
    if recipe.algorithm == "stream":
        return gym.make(recipe.env_id, **options)
    import torch

    from humanoid_agents.ppo.devices import find_device

    find_device(recipe.device)  # Before Warp looks for it: torch's answer also covers its own build.
    threads = recipe.threads or available_cores()
    torch.set_num_threads(threads)
    ours = {"num_threads": threads, "autoreset_mode": "SameStep"} if recipe.env_id in TASKS else {}
    return gym.make_vec(recipe.env_id, recipe.num_envs, **{**ours, **options})


def _ppo(recipe: Recipe, envs: Any) -> Trainer:
    from humanoid_agents.ppo.algorithm import PPO

    return PPO(envs, recipe.ppo, recipe.seed, recipe.device)


def _stream(recipe: Recipe, env: Any) -> Trainer:
    from humanoid_agents.streaming.trainer import StreamTrainer

    return StreamTrainer(
        env, StreamAC(env.observation_space, env.action_space, recipe.seed, recipe.stream), recipe.seed
    )


def _dagger(recipe: Recipe, envs: Any) -> Trainer:
    from humanoid_agents.dagger.algorithm import Dagger

    if recipe.env_id != "G1Continual-v0":
        raise InputError(f"DAgger's teacher drives G1Continual-v0, not {recipe.env_id}.")
    student = StreamAC(envs.single_observation_space, envs.single_action_space, recipe.seed, recipe.stream)
    return Dagger(envs, student, recipe.dagger, recipe.seed)
