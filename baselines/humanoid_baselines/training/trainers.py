"""From a recipe to the algorithm that carries it out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.recall import make_learner
from humanoid_baselines.training.checkpoints import seed_global_generators
from humanoid_baselines.training.envs import make_env
from humanoid_baselines.training.recipe import Recipe
from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.physics.simulator import available_cores


class Trainer(Protocol):
    """What `train` needs of an algorithm."""

    @property
    def steps(self) -> int: ...
    def iterate(self, run_fraction: float) -> dict[str, float]: ...
    def weights(self) -> dict[str, np.ndarray]: ...
    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None: ...
    def get_state(self) -> dict[str, np.ndarray]: ...
    def set_state(self, saved: Mapping[str, np.ndarray]) -> None: ...
    def export(self, path: Path, metadata: Mapping[str, Any]) -> None: ...


def make_trainer(recipe: Recipe, robot: Any = None) -> tuple[Trainer, Any]:
    """The trainer, and its env."""
    require_extra("train", "torch", "onnx", "tensorboard")
    if recipe.algorithm in ("stream", "dagger") and recipe.device != "cpu":
        raise InputError(f"Only PPO learns on a GPU. Leave out the device for {recipe.algorithm}.")
    if recipe.settings and recipe.algorithm in BUILDERS:
        raise InputError(f"[settings] is for an algorithm of your own. Use [{recipe.algorithm}].")
    threads = recipe.threads or available_cores()
    if recipe.algorithm != "stream":
        import torch

        from humanoid_agents.ppo.devices import find_device

        find_device(recipe.device)  # Before Warp looks for it: torch's answer also covers its own build.
        torch.set_num_threads(threads)
    seed_global_generators(recipe.seed, 10)
    envs = make_env(recipe, threads, robot)
    trainer = BUILDERS.get(recipe.algorithm, _users)(recipe, envs)
    seed_global_generators(recipe.seed, 11)  # Whatever was drawn by imports, which only a first run makes.
    return trainer, envs


def _users(recipe: Recipe, envs: Any) -> Trainer:
    from humanoid_baselines.training.user_trainer import UserTrainer

    return UserTrainer(recipe, envs)


def _ppo(recipe: Recipe, envs: Any) -> Trainer:
    from humanoid_agents.ppo.algorithm import PPO

    return PPO(envs, recipe.ppo, recipe.seed, recipe.device)


def _stream(recipe: Recipe, env: Any) -> Trainer:
    from humanoid_agents.streaming.trainer import StreamTrainer

    return StreamTrainer(
        env, make_learner(env.observation_space, env.action_space, recipe.seed, recipe.stream), recipe.seed
    )


def _dagger(recipe: Recipe, envs: Any) -> Trainer:
    from humanoid_agents.dagger.algorithm import Dagger

    if getattr(envs.unwrapped, "base_env_id", None) != "G1Continual-v0":
        raise InputError(f"DAgger's teacher drives G1Continual-v0, not {recipe.env_id}.")
    student = StreamAC(envs.single_observation_space, envs.single_action_space, recipe.seed, recipe.stream)
    return Dagger(envs, student, recipe.dagger, recipe.seed)


BUILDERS = {"ppo": _ppo, "stream": _stream, "dagger": _dagger}
