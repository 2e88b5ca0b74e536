"""The streaming actor-critic as a Learner, for any env with Box spaces."""

import copy
import json
import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_agents.streaming import kernels
from humanoid_agents.streaming.config import StreamConfig
from humanoid_agents.streaming.kernels import ANCHOR, COUNT, MEAN, SCALE, VAR, WEIGHT
from humanoid_agents.streaming.network import empty_network, named, start_sparse
from humanoid_envs.errors import InputError
from humanoid_envs.seeds import training_seed
from humanoid_envs.stateful import Arrays, Stateful, prefixed, restore


class StreamAC(Stateful):
    """Call `act`, step the env, then `update`. It starts from sparse random weights, unless given others."""

    STATE = ("actor", "critic", "obs_stats", "reward_stats", "_discounted", "_drawn")

    def __init__(
        self,
        observation_space: gym.Space,
        action_space: gym.Space,
        seed: int = 0,
        config: StreamConfig | None = None,
    ) -> None:
        if not isinstance(observation_space, gym.spaces.Box) or not isinstance(action_space, gym.spaces.Box):
            raise InputError(
                f"The streaming learner needs Box spaces, got {observation_space} and {action_space}."
            )
        self.config = config = config or StreamConfig()
        self._obs_shape, self._action_shape = observation_space.shape, action_space.shape
        inputs, actions = math.prod(self._obs_shape), math.prod(self._action_shape)
        self.actor_sizes = np.array([inputs, *config.layers, 2 * actions])  # The mean, then the std's head.
        self.critic_sizes = np.array([inputs, *config.layers, 1])
        self.actor, self.critic = empty_network(self.actor_sizes), empty_network(self.critic_sizes)
        self._rng = np.random.default_rng(training_seed(seed, 1))
        start_sparse(
            [(self.actor, self.actor_sizes), (self.critic, self.critic_sizes)], config.sparsity, self._rng
        )
        self._drop_anchor()
        self.obs_stats, self.reward_stats = (np.repeat([[0.0], [1.0], [1.0]], n, axis=1) for n in (inputs, 1))
        self.bounds = np.array([action_space.low.ravel(), action_space.high.ravel()], np.float32)
        self._discounted, self._drawn = np.zeros(1), np.zeros(actions, np.float32)
        numbers = config.model_dump(exclude={"layers"})
        self._settings = np.array(
            [tuple(value or 0 for value in numbers.values())],
            [(key, "f8") for key in numbers],
        )
        self.td_error = self.optimizer_push = 0.0  # Of the latest update.

    def act(self, obs: np.ndarray) -> np.ndarray:
        """An action drawn from the policy, within the action space."""
        return self._act(obs, self._rng.standard_normal(len(self._drawn)))

    def mean_action(self, obs: np.ndarray) -> np.ndarray:
        """The action without noise, for one observation or a batch."""
        if np.ndim(obs) > len(self._obs_shape):
            return np.stack([self.mean_action(one) for one in obs])
        return self._act(obs, np.zeros(len(self._drawn)))

    def update(
        self,
        obs: np.ndarray,
        action: np.ndarray,
        reward: float,
        next_obs: np.ndarray,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Learn from one transition."""
        self.td_error, self.optimizer_push = kernels.update(
            self.actor,
            self.actor_sizes,
            self.critic,
            self.critic_sizes,
            self.obs_stats,
            self.reward_stats,
            self._discounted,
            self._settings,
            self.bounds,
            self._drawn,
            _flat(obs, self._obs_shape),
            _flat(action, self._action_shape),
            float(reward),
            _flat(next_obs, self._obs_shape),
            bool(terminated),
            bool(truncated),
        )
        if not math.isfinite(self.td_error):
            raise InputError("The learner was given a transition with NaN or infinity in it.")

    def frozen(self) -> Any:
        """The mean action of the policy as it is now, as a function that later updates do not change."""
        return copy.deepcopy(self).mean_action

    def weights(self) -> Arrays:
        """Copies of the networks, the normalisers, and the optimizer's scale v for each weight."""
        return {name: view.copy() for name, view in self._views().items()}

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Go on from the `weights()` of networks of the same shapes. `pull` then leads back to these."""
        for name, view in self._views().items():
            restore(view, weights, name)
        self._drop_anchor()

    def get_state(self) -> Arrays:
        rng = json.dumps(self._rng.bit_generator.state).encode()
        return super().get_state() | {"rng": np.frombuffer(rng, np.uint8)}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        self._rng.bit_generator.state = json.loads(saved["rng"].tobytes())

    def _drop_anchor(self) -> None:
        self.actor[ANCHOR], self.critic[ANCHOR] = self.actor[WEIGHT], self.critic[WEIGHT]

    def _act(self, obs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        x = _flat(obs, self._obs_shape)
        action = kernels.act(
            self.actor, self.actor_sizes, self.obs_stats, self._settings, self.bounds, x, noise, self._drawn
        )
        return action.reshape(self._action_shape)

    def _views(self) -> Arrays:
        views: Arrays = {}
        for name, network, sizes in (
            ("actor", self.actor, self.actor_sizes),
            ("critic", self.critic, self.critic_sizes),
        ):
            views |= prefixed(name, named(network[WEIGHT], sizes)) | {f"{name}_scale": network[SCALE]}
        for name, stats in (("obs_norm", self.obs_stats), ("reward_norm", self.reward_stats)):
            views |= prefixed(name, {"mean": stats[MEAN], "var": stats[VAR], "count": stats[COUNT]})
        return views


def _flat(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """The kernels do not check their indices, so the shape is checked here."""
    array = np.asarray(values, np.float32)
    if array.shape != shape:
        raise InputError(f"The learner expected an array of shape {shape}, got {array.shape}.")
    return array.ravel()
