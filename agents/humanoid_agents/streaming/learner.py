"""The streaming actor-critic as a Learner, for any env with Box spaces."""

import copy
import json
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from humanoid_agents.streaming import kernels
from humanoid_agents.streaming.config import StreamConfig
from humanoid_agents.streaming.kernels import ANCHOR, COUNT, MEAN, SCALE, VAR, WEIGHT, Network
from humanoid_agents.streaming.network import empty_network, named, start_sparse, stored_order
from humanoid_agents.streaming.symmetry import tie, tied_statistics
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError
from humanoid_envs.kernels import bind, without_cache
from humanoid_envs.mirror import Mirror, joined
from humanoid_envs.seeds import training_seed
from humanoid_envs.stateful import Arrays, Stateful, as_bytes, prefixed, restore

# A memoryview takes a flat float32 array of its own size three times as fast as NumPy, and refuses all else so.
NOT_PLAIN = (TypeError, ValueError)


class StreamAC(Stateful):
    """Call `act`, step the env, then `update`. It starts from sparse random weights, unless given others."""

    STATE: ClassVar[tuple[str, ...]] = (
        "obs_stats",
        "reward_stats",
        "_discounted",
        "_pull_owed",
        "_drawn",
        "_noise",
    )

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
        # The actor's outputs are the mean, then the std's head.
        self.actor = empty_network(
            [inputs, *config.layers, 2 * actions], config.actor_step_factors, config.actor_bias_factor
        )
        self.critic = empty_network([inputs, *config.layers, 1], config.critic_step_factors)
        self._rng = np.random.default_rng(training_seed(seed, 1))
        start_sparse([self.actor, self.critic], config.sparsity, self._rng)
        self._drop_anchor()
        self.obs_stats, self.reward_stats = (np.repeat([[0.0], [1.0], [1.0]], n, axis=1) for n in (inputs, 1))
        self.bounds = np.array([action_space.low.ravel(), action_space.high.ravel()], np.float32)
        self._discounted, self._pull_owed, self._drawn = (
            np.zeros(1),
            np.zeros(1),
            np.zeros(actions, np.float32),
        )
        self._noise = np.zeros(actions)
        shapes = (self._obs_shape, self._action_shape, self._obs_shape)
        self._transition = tuple(np.zeros(shape, np.float32) for shape in shapes)
        numbers = {key: value for key, value in config if not isinstance(value, tuple | Config)}
        numbers["output_only"] = False
        self._settings = np.array(
            [tuple(value or 0 for value in numbers.values())],
            [(key, "f8") for key in numbers],
        )
        self.td_error = self.optimizer_push = 0.0  # Of the latest update.

    def act(self, obs: np.ndarray, noisy: bool = True) -> np.ndarray:
        """An action drawn from the policy, within the action space."""
        try:
            self._slots[0][:] = obs
        except NOT_PLAIN:
            self._put(obs)
        self._act(noisy)
        return self._transition[1].copy()

    def mean_action(self, obs: np.ndarray) -> np.ndarray:
        """The action without noise, for one observation or a batch."""
        if np.ndim(obs) > len(self._obs_shape):
            return np.stack([self.mean_action(one) for one in obs])
        return self.act(obs, noisy=False)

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
        slots = self._slots
        try:
            slots[0][:], slots[1][:], slots[2][:] = obs, action, next_obs
        except NOT_PLAIN:
            self._put(obs, action, next_obs)
        self.td_error, self.optimizer_push = self._update(float(reward), terminated, truncated)
        if not math.isfinite(self.td_error):
            raise InputError("The learner was given a transition with NaN or infinity in it.")

    def frozen(self) -> Any:
        """The mean action of the policy as it is now, as a function that later updates do not change."""
        return copy.deepcopy(self).mean_action

    def tie_weights(self, observation: Mirror, action: Mirror) -> None:
        """Make the networks and the normaliser left-right symmetric, for these mirror maps."""
        stats, heads = self.obs_stats, joined([action, Mirror(action.source, np.abs(action.sign))])
        stats[MEAN], stats[VAR] = tied_statistics(stats[MEAN], stats[VAR], observation)
        tie(named(self.actor), observation, heads)
        tie(named(self.critic), observation, Mirror(np.zeros(1, int), np.ones(1)))
        self.actor.activations[0, 0] = np.nan  # The latest pass was made with other weights.

    def weights(self) -> Arrays:
        """Copies of the networks, the normalisers, and the optimizer's scale v for each weight."""
        scales = {
            f"{name}_scale": net.values[SCALE, stored_order(net)] for name, net in self._networks().items()
        }
        return {name: view.copy() for name, view in self._views().items()} | scales

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Go on from the `weights()` of networks of the same shapes. `pull` then leads back to these."""
        for name, view in self._views().items():
            restore(view, weights, name)
        for name, network in self._networks().items():
            _restore_rows(network, SCALE, weights, f"{name}_scale")
        self._drop_anchor()

    def get_state(self) -> Arrays:
        saved = {name: net.values.take(stored_order(net), axis=1) for name, net in self._networks().items()}
        saved |= {"rng": as_bytes(self._rng.bit_generator.state)}
        return super().get_state() | saved

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        for name, network in self._networks().items():
            _restore_rows(network, slice(None), saved, name)
        # Release 0.1.0 saved neither.
        super().set_state({"_pull_owed": np.zeros(1), "_noise": np.zeros_like(self._noise), **saved})
        self._rng.bit_generator.state = json.loads(saved["rng"].tobytes())

    def __getstate__(self) -> dict[str, Any]:
        return without_cache(self)

    @cached_property
    def _act(self) -> Callable[..., None]:
        return bind(kernels.bound_act, self._arguments(), True)

    @cached_property
    def _update(self) -> Callable[..., tuple[float, float]]:
        return bind(kernels.bound_update, self._arguments(), 0.0, True, True)

    @cached_property
    def _slots(self) -> list[Any]:
        return [array.data if array.ndim == 1 else None for array in self._transition]

    def _put(self, *given: Any) -> None:
        """Fill in the transition, from its start, from anything that NumPy can read."""
        for slot, values in zip(self._transition, given, strict=False):
            if np.shape(values) != slot.shape:
                raise InputError(
                    f"The learner expected an array of shape {slot.shape}, got {np.shape(values)}."
                )
            slot[...] = values

    def _arguments(self) -> kernels.Agent:
        obs, action, next_obs = (array.ravel() for array in self._transition)
        return kernels.Agent(
            *(self.actor, self.critic, self.obs_stats, self.reward_stats, self._discounted, self._pull_owed),
            *(self._settings, self.bounds, self._drawn, self._noise, (obs, action, next_obs), self._rng),
        )

    def _drop_anchor(self) -> None:
        for network in self._networks().values():
            network.values[ANCHOR] = network.values[WEIGHT]

    def _networks(self) -> dict[str, Network]:
        return {"actor": self.actor, "critic": self.critic}

    def _views(self) -> Arrays:
        views = prefixed("actor", named(self.actor)) | prefixed("critic", named(self.critic))
        for name, stats in (("obs_norm", self.obs_stats), ("reward_norm", self.reward_stats)):
            views |= prefixed(name, {"mean": stats[MEAN], "var": stats[VAR], "count": stats[COUNT]})
        return views


def _restore_rows(network: Network, rows: int | slice, saved: Mapping[str, np.ndarray], name: str) -> None:
    order = stored_order(network)
    restore(values := network.values[rows, order], saved, name)
    network.values[rows, order] = values
    network.activations[0, 0] = np.nan  # The latest pass was made with other weights.
