"""Whether agents act alike, judged on the very observations on which the first of them is scored."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from humanoid_envs.adapters.shared import as_action
from humanoid_envs.errors import InputError
from humanoid_envs.policies import OnnxPolicy

ALIKE = 0.15  # Of an action's own spread.
ROBOTS = 16  # Of a batch, on which actions are compared.


class Panel:
    """The first agent acts. The others get the same calls, so none can tell that it is only being compared.

    `samples` gains arrays of shape (agents, robots, actions). `rivals`, the policies of other entries, come last.
    They run only on the robots that are compared, which `seed` picks.
    """

    def __init__(
        self, agents: Sequence[Any], rivals: Sequence[OnnxPolicy], space: Any, samples: list[Any], seed: int
    ) -> None:
        self._agents, self._rivals, self._space, self._samples = agents, rivals, space, samples
        self._previous, self._watched, self._rng = np.empty(0), np.empty(0, int), np.random.default_rng(seed)
        for method in ("reset", "begin"):
            if hasattr(agents[0], method):
                setattr(self, method, partial(self._call_all, method))

    def _call_all(self, method: str, *arguments: Any) -> None:
        for agent in self._agents:
            if hasattr(agent, method):
                getattr(agent, method)(*arguments)
        for rival in self._rivals:
            rival.reset()

    def __call__(self, obs: Any) -> np.ndarray:
        rows = np.concatenate(list(obs.values()) if isinstance(obs, dict) else [obs], axis=-1)
        actions = [as_action(agent(obs), (*rows.shape[:-1], *self._space.shape)) for agent in self._agents]
        rows = np.atleast_2d(rows)
        if rows.shape != self._previous.shape:
            self._watched, self._previous = self._rng.permutation(len(rows))[:ROBOTS], rows * np.nan
        sample = [np.atleast_2d(action)[self._watched] for action in actions]
        sample += [self._action_of(rival, obs) for rival in self._rivals]
        # A robot whose episode is over keeps its last observation.
        going, self._previous = (rows != self._previous).any(axis=1)[self._watched], rows
        self._samples.append(np.nan_to_num(sample)[:, going].clip(self._space.low, self._space.high))
        return actions[0]

    def _action_of(self, rival: OnnxPolicy, obs: Any) -> np.ndarray:
        watched, shape = self._watched, (len(self._watched), *self._space.shape)
        few = {key: rows[watched] for key, rows in obs.items()} if isinstance(obs, dict) else obs[watched]
        try:
            return as_action(rival(few), shape)
        except InputError:  # Its faults are not this entry's.
            return np.zeros(shape)


class PanelPolicy(OnnxPolicy):
    """A panel that a track takes for the policy file that leads it."""

    def __init__(self, first: OnnxPolicy, panel: Any) -> None:
        vars(self).update(vars(first), reset=panel.reset)
        self._panel = panel

    def __call__(self, obs: Any) -> np.ndarray:
        return self._panel(obs)


def distance(one: np.ndarray, other: np.ndarray) -> float:
    """Between two agents' actions, of shape (samples, actions): 0 for the same, and about 1.4 for unrelated ones.

    Each action is centred and scaled first, and the median one counts. So an offset, a gain or another way to wave
    the arms does not make a copy differ.
    """
    if np.array_equal(one, other):
        return 0.0
    varies = (np.ptp(one, axis=0) > 0) & (np.ptp(other, axis=0) > 0)
    if not varies.any():
        return np.inf
    centred = [side[:, varies] - side[:, varies].mean(axis=0) for side in (one, other)]
    one, other = (side / np.abs(side).mean(axis=0) for side in centred)
    return float(np.median(np.abs(one - other).mean(axis=0)))


def alike(samples: list[np.ndarray], own: int) -> list[tuple[int, int]]:
    """The pairs of a panel's agents that act alike, of which the first is among the `own` that lead it."""
    actions = np.concatenate(samples, axis=1)
    pairs = [(i, j) for i in range(own) for j in range(i + 1, len(actions))]
    return [(i, j) for i, j in pairs if distance(actions[i], actions[j]) < ALIKE]
