"""A walking policy as the H1 scene runs it: with its env's options, its critic and the commands that it takes."""

from contextlib import suppress
from typing import Any

import numpy as np

from humanoid_baselines.critic import Critic
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.randomisation import RandomisationConfig
from humanoid_envs.policies import POLICY_FILE, load_policy
from humanoid_envs.scoring.setting import env_id_for, options_for

COMMANDS = ((0.0, 1.5), (0.0, 0.0), (-2.0, 2.0))  # Forward, sideways and turn, for an H1 that states none.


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
                    self.options |= {"critic_observation": True, "observations": critic.observations}

    def commands(self, scale: float) -> np.ndarray:
        """The lowest and the highest of each part of the command, in an env of this scale."""
        return np.round(np.multiply(COMMANDS, scale), 2)
