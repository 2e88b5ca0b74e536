"""The value estimate of a PPO run or a shipped H1 policy, without torch.

Runs store their critic as weights alone, and the live page and `humanoid play` run with neither torch nor onnx
installed. So this repeats the forward pass of `ppo/networks.py`, and the tests hold the two equal.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import expit

from humanoid_baselines.training.recipe import Recipe
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.errors import InputError
from humanoid_envs.policies import WEIGHTS_FILE, load_weights, locate

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "elu": lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))),
    "silu": lambda x: x * expit(x),
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


class Critic:
    """`critic(obs, info)` is the expected discounted training reward, for one robot or a batch.

    Make the env with `critic_observation=True`: some critics see `info["critic_obs"]`.
    """

    def __init__(self, source: str | Path) -> None:
        """`source` is a shipped name, a run folder or the policy file in one."""
        folder = RunFolder(locate(source, WEIGHTS_FILE).parent)
        recipe = Recipe.parse(folder.read_record().get("config"), str(folder.record))
        if recipe.algorithm != "ppo":
            raise InputError(f"{source} was not trained by PPO, so its critic cannot be shown.")
        self._config, self._weights = recipe.ppo, load_weights(folder.weights)
        self._privileged = bool(recipe.env.get("critic_observation"))
        self.observations = recipe.env_options().get("observations", {})  # The run's changes to that table.
        self.runs_code = any(
            isinstance(term, tuple) or (isinstance(term, dict) and "function" in term)
            for term in self.observations.values()
        )

    def __call__(self, obs: np.ndarray, info: dict) -> np.ndarray:
        weights, config = self._weights, self._config
        size = weights["critic_norm.mean"].shape[-1]
        seen = info["critic_obs"] if self._privileged or obs.shape[-1] != size else obs
        if seen.shape[-1] != size:
            raise InputError(
                f"The critic was trained on {size} observations, and this env gives it {seen.shape[-1]}. "
                "Name the env that it was trained on, as in --env file.py:MyEnv-v0."
            )
        x = (seen - weights["critic_norm.mean"]) / weights["critic_norm.std"]
        for layer in range(len(config.critic_layers) + 1):
            x = ACTIVATIONS[config.activation](x) if layer else x
            x = x @ weights[f"critic.{2 * layer}.weight"].T + weights[f"critic.{2 * layer}.bias"]
        return x[..., 0] / config.reward_scale
