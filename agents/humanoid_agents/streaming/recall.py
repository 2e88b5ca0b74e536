"""A streaming learner that keeps a gait for each condition that it has met, and knows which one it is in.

It learns fast while it loses, and hardly at all while it wins (WoLF: Bowling and Veloso, 2002). So a gait that
works is not overwritten, even in a condition that it mistakes for its own.
"""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_agents.streaming.config import StreamConfig
from humanoid_agents.streaming.kernels import TRACE
from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.recognition import PRETRAINED, Recogniser
from humanoid_envs.kernels import bind, kernel
from humanoid_envs.stateful import Arrays, Stateful, prefixed, section

PACE = np.dtype([("urgency", "f8"), ("mean_reward", "f8")])
CALM = (
    0.002  # Under this urgency only the output layers learn: the others' tiny steps are not worth their time.
)
FIRST_NOVELTY = 0.5  # Until a young context has a fall.


def make_learner(
    observation_space: gym.Space, action_space: gym.Space, seed: int, config: StreamConfig
) -> StreamAC:
    """The learner that these settings describe."""
    return (StreamRecall if config.recall.contexts else StreamAC)(
        observation_space, action_space, seed, config
    )


class _Memory(Stateful):
    """What a `StreamRecall` has beyond a `StreamAC`. A context's weights are stored when it is left.

    The last row of `weights` has those that the learner started from.
    """

    STATE = ("recogniser", "pace", "urgencies", "novelties")

    def __init__(self, recogniser: Recogniser, weights: Arrays) -> None:
        self.recogniser, count = recogniser, recogniser.config.contexts
        self.weights = {name: np.stack([each] * (count + 1)) for name, each in weights.items()}
        self.pace = np.zeros(1, PACE)
        self.urgencies = np.zeros(count)  # Of each context, when it was last free of surprise.
        self.novelties = np.full(count, FIRST_NOVELTY)  # The least noise of each, on the urgency's scale.

    def _arrays(self) -> Arrays:
        return super()._arrays() | prefixed("weights", self.weights)


class StreamRecall(StreamAC):
    """`context` is the one that it believes it is in, of `num_contexts`, numbered as it met them from 0."""

    STATE = (*StreamAC.STATE, "_memory", "_settings")

    def __init__(
        self, observation_space: gym.Space, action_space: gym.Space, seed: int, config: StreamConfig
    ) -> None:
        super().__init__(observation_space, action_space, seed, config)
        self._recogniser = Recogniser(self._transition, config.recall)
        self._memory = _Memory(self._recogniser, super().weights())
        self._loaded = 0  # The context whose weights are in the networks.

    @property
    def context(self) -> int:
        return self._recogniser.active

    @property
    def num_contexts(self) -> int:
        return self._recogniser.known

    @property
    def context_steps(self) -> int:
        """For how many steps in all `context` has been active: 0 when it has just been made."""
        return int(self._recogniser.contexts["age"][self.context])

    def update(
        self,
        obs: np.ndarray,
        action: np.ndarray,
        reward: float,
        next_obs: np.ndarray,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Learn from one transition, and change context if it calls for that."""
        super().update(obs, action, reward, next_obs, terminated, truncated)
        source = self._recogniser.observe(self._pace(float(reward), terminated))
        if source is not None:
            self._switch(source)

    def frozen(self) -> FrozenRecall:
        """A policy that learns nothing, but still recognises the contexts that it knows."""
        return FrozenRecall(copy.deepcopy(self))

    def weights(self) -> Arrays:
        """Those of the active context, as a `StreamAC` has them, and every context under `recall`."""
        return super().weights() | prefixed("recall", self._memory.get_state())

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """A `StreamAC`'s weights replace those of the active context, and are the start of new ones."""
        super().set_weights(weights)
        if memory := section("recall", weights):
            self._memory.set_state(memory)
            self._loaded = self.context
        else:
            self._store(PRETRAINED)

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        self._loaded = self.context

    def _store(self, row: int) -> None:
        for name, array in super().weights().items():
            self._memory.weights[name][row] = array

    def _switch(self, source: int) -> None:
        memory = self._memory
        self._store(self._loaded)
        super().set_weights({name: stack[source] for name, stack in memory.weights.items()})
        self.actor.values[TRACE] = self.critic.values[TRACE] = 0
        self._loaded = self.context
        if not self._recogniser.contexts["age"][self.context]:
            memory.urgencies[self.context], memory.novelties[self.context] = 0, FIRST_NOVELTY
        memory.pace["urgency"] = memory.urgencies[self.context]

    @cached_property
    def _pace(self) -> Callable[..., float]:
        config, recall, memory = self.config, self.config.recall, self._memory
        state = memory.pace, memory.urgencies, memory.novelties, self._settings
        watched = self._recogniser.status, self._recogniser.contexts
        fastest = config.actor_step, config.critic_step, config.pull, config.fixed_std or 0.0
        rule = recall.fall_urgency, recall.calm_steps, recall.poor_reward, recall.least_step, recall.least_std
        youth = recall.young_steps, recall.patience, recall.explore_steps
        return bind(_pace, (state, watched, fastest, rule, youth), 0.0, True)


class FrozenRecall:
    """The mean action for one observation at a time. Call `reset` between episodes."""

    def __init__(self, learner: StreamRecall) -> None:
        self._learner = learner
        self.reset()

    def reset(self, mask: np.ndarray | None = None) -> None:
        self._is_first = True

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        learner = self._learner
        if not self._is_first:
            learner._put(*learner._transition[:2], obs)  # `act` left the first two there.
            source = learner._recogniser.observe(0.0, learns=False)
            if source is not None:
                learner._switch(source)
        self._is_first = False
        return learner.act(obs, noisy=False)


@kernel
def _pace(bound: Any, reward: float, terminated: bool) -> float:
    """Set the step sizes and the noise by the urgency, from 0 to 1. Returns the noise, on that scale."""
    (paces, urgencies, novelties, settings), (status, contexts), fastest, rule, youth = bound.arguments
    fall_urgency, calm_steps, poor_reward, least_step, least_std = rule
    young_steps, patience, explore_steps = youth
    pace, now, active = paces[0], settings[0], status[0]["active"]

    pace["mean_reward"] += (reward - pace["mean_reward"]) / min(calm_steps, status[0]["steps"] + 1)
    goal = fall_urgency if pace["mean_reward"] < poor_reward else 1e-9  # 0 would end in denormal numbers.
    urgency = min(1.0, pace["urgency"] + (goal - pace["urgency"]) / calm_steps + fall_urgency * terminated)
    pace["urgency"] = urgency
    if not contexts[active]["surprise"]:  # Falls that come with a surprise may be another condition's.
        urgencies[active] = urgency
    # The falls of a gait that is still being learned surprise any model, and an alarm would throw it away.
    age = contexts[active]["age"]
    if age >= (young_steps if urgency < CALM else patience):
        contexts[active]["settled"] = 1
    # Noise in a new context gives its gait a margin, and shows its model more than one cycle.
    fell_young = terminated and age < young_steps
    novelties[active] = 1.0 if fell_young else max(0.0, novelties[active] - 1 / explore_steps)

    step, noise = least_step + (1 - least_step) * urgency, max(urgency, novelties[active])
    actor_step, critic_step, pull, std = fastest
    now["actor_step"], now["critic_step"], now["pull"] = step * actor_step, step * critic_step, step * pull
    now["fixed_std"] = std * (least_std + (1 - least_std) * noise)
    now["output_only"] = urgency < CALM
    return noise
