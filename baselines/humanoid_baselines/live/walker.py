"""A walking policy as the H1 scene runs it: with its env's options, its critic and the commands that it takes."""

from contextlib import suppress
from typing import Any

import numpy as np

from humanoid_baselines.training.critic import Critic
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.randomisation import RandomisationConfig
from humanoid_envs.policies import POLICY_FILE, load_policy
from humanoid_envs.registry import with_options
from humanoid_envs.scoring.setting import ROUGH, env_id_for, options_for

UNSTATED = ((0.0, 1.5), (0.0, 0.0), (-2.0, 2.0))  # Forward, sideways and turn, for an H1 that states none.
STEP = 0.05  # Of a command's slider.


class Walker:
    """Its env is the one that it was made for, with nominal physics: only the user disturbs it."""

    def __init__(self, source: str) -> None:
        policy = self.policy = load_policy(source)
        if str(policy.base_env_id).startswith(("H1House", "G1Continual")):
            raise InputError(
                f"{source} was made for {policy.base_env_id}. Give --policy one that follows commands."
            )
        self.env_id = env_id_for(policy)
        self.options: dict[str, Any] = options_for(policy, self.env_id) | RandomisationConfig().model_dump()
        self.critic: Critic | None = None
        if policy.path.name == POLICY_FILE and policy.metadata.get("env_id") == self.env_id:
            with suppress(InputError):  # Only a run of our PPO has one.
                critic = Critic(policy.path.parent)
                if policy.run or not critic.runs_code:
                    self.critic = critic
                    # The policy's own options remove what only the critic sees.
                    seen = {name: term for name, term in self.options["observations"].items() if term}
                    self.options |= with_options(
                        {"observations": critic.observations, "critic_observation": True},
                        {"observations": seen},
                    )
        if policy.base_env_id == ROUGH:
            self.options["events"] = {"start": None}  # It starts in the tile's middle, facing one way.

    def limits(self, scale: float) -> np.ndarray:
        """Each slider's ends, shape (3, 2). They are whole steps, so that a drag can reach 0."""
        stated = self.policy.commands
        low, high = stated.bounds if stated else scale * np.transpose(UNSTATED)
        if stated and stated.stand:
            low, high = np.minimum(low, 0), np.maximum(high, 0)
        low, high = np.ceil(low / STEP - 1e-6), np.floor(high / STEP + 1e-6)
        return np.round(STEP * np.column_stack([low, np.maximum(low, high)]), 2) + 0.0
