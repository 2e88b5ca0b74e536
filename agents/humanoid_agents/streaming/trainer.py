"""Training a streaming learner on one env, in stretches that can be logged and saved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_agents.streaming.export import export_actor
from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.symmetry import mirrors_of
from humanoid_envs.seeds import training_seed
from humanoid_envs.stateful import Arrays, prefixed, section

STRETCH = 10_000  # Steps, at least, in one `iterate`.


class StreamTrainer:
    """Each stretch ends with an episode, so that no wrapper's count of steps needs saving."""

    def __init__(self, env: gym.Env, learner: StreamAC, seed: int = 0) -> None:
        self.env, self.learner, self.seed, self.steps = env, learner, seed, 0
        self.weights, self.set_weights = learner.weights, learner.set_weights
        self._keeps_state = hasattr(env.unwrapped, "get_state")
        self._mirrors = mirrors_of(env) if learner.config.tie_weights else None

    def iterate(self, run_fraction: float = 0.0) -> dict[str, float]:
        """Live whole episodes until `STRETCH` steps have passed."""
        env, learner = self.env, self.learner
        steps = episodes = falls = 0
        total_reward = td_error = push = 0.0
        # An env whose state cannot be saved is reseeded instead, so that a resumed run is still the same run.
        reseed = not (self.steps and self._keeps_state)
        while steps < STRETCH:
            obs, _ = env.reset(
                seed=training_seed(self.seed, 2 + self.steps) if reseed and not steps else None
            )
            terminated = truncated = False
            while not (terminated or truncated):
                action = learner.act(obs)
                next_obs, reward, terminated, truncated, _ = env.step(action)
                learner.update(obs, action, float(reward), next_obs, terminated, truncated)
                obs, steps = next_obs, steps + 1
                total_reward += float(reward)
                td_error += abs(learner.td_error)
                push += learner.optimizer_push
            episodes, falls = episodes + 1, falls + terminated
            if self._mirrors:
                learner.tie_weights(*self._mirrors)
        self.steps += steps
        return {
            "episodes": episodes,
            "return": total_reward / episodes,
            "episode_length": steps / episodes,
            "fall_rate": falls / episodes,
            "td_error": td_error / steps,
            "optimizer_push": push / steps,
        }

    def get_state(self) -> Arrays:
        saved = {"steps": np.array(self.steps), **prefixed("learner", self.learner.get_state())}
        env: Any = self.env.unwrapped
        return saved | prefixed("env", env.get_state()) if self._keeps_state else saved

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        self.learner.set_state(section("learner", saved))
        self.steps = int(saved["steps"])
        env: Any = self.env.unwrapped
        if self._keeps_state:
            env.set_state(section("env", saved))

    def export(self, path: Path, metadata: Mapping[str, Any]) -> None:
        """Write the actor as an ONNX policy."""
        export_actor(self.learner, path, metadata)
