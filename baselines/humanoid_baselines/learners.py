"""The shipped Learners and their controls, as factories. All are one implementation, with a recipe's settings."""

from collections.abc import Callable
from typing import Any, cast

import gymnasium as gym

from humanoid_agents.streaming.config import StreamConfig
from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.recall import StreamRecall, make_learner
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs.policies import load_weights


def stream_ac(observation_space: gym.Space, action_space: gym.Space, seed: int) -> StreamAC:
    """The published settings, starting from `g1-walk`."""
    return _pretrained(observation_space, action_space, seed, load_recipe("stream-ac").stream)


def stream_fast(observation_space: gym.Space, action_space: gym.Space, seed: int) -> StreamAC:
    """Our settings, starting from `g1-walk`."""
    return _pretrained(observation_space, action_space, seed, load_recipe("stream-fast").stream)


def stream_recall(observation_space: gym.Space, action_space: gym.Space, seed: int) -> StreamRecall:
    """A gait for each condition that it meets, starting from `g1-walk`."""
    learner = _pretrained(observation_space, action_space, seed, load_recipe("stream-recall").stream)
    return cast(StreamRecall, learner)


def frozen_sampling(observation_space: gym.Space, action_space: gym.Space, seed: int) -> Callable[[Any], Any]:
    """A control: `stream-fast` with learning off, and its sampling noise on."""
    return stream_fast(observation_space, action_space, seed).act


def frozen_mean(observation_space: gym.Space, action_space: gym.Space, seed: int) -> Callable[[Any], Any]:
    """A control: `stream-fast` with learning off, taking its mean action."""
    return stream_fast(observation_space, action_space, seed).frozen()


def _pretrained(
    observation_space: gym.Space, action_space: gym.Space, seed: int, config: StreamConfig
) -> StreamAC:
    learner = make_learner(observation_space, action_space, seed, config)
    learner.set_weights(load_weights("g1-walk"))
    return learner
