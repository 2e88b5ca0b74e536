"""One robot's step in two compiled calls, for a locomotion task all of whose terms are compiled.

A call from Python costs 3 to 5 us once the physics has flushed the caches, and the physics takes 70. This runs
the same kernels in the same order as `LocomotionTask.step`, on arrays that were handed to Numba once.
"""

from typing import Any

import numba
import numpy as np

from humanoid_envs.kernels import bind, kernel
from humanoid_envs.locomotion.commands import steer
from humanoid_envs.locomotion.observations import observe
from humanoid_envs.locomotion.rewards import end, weigh
from humanoid_envs.locomotion.robots import measure, not_finite, set_targets
from humanoid_envs.locomotion.tables import is_ours
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.tasks.locomotion import LocomotionTask
from humanoid_envs.tasks.task import Task

DONE, COMMAND_DUE, NOT_FINITE = range(3)  # What `_finish` returns.


class Shortcut:
    """Scalars are read through memoryviews, which is several times as quick as through NumPy."""

    def __init__(self, task: LocomotionTask) -> None:
        self.task, robots = task, task.robots
        self._active = active = np.ones(1, bool)
        actions, terms = np.zeros((1, *task.action_space.shape)), np.zeros((len(task.rewards.names), 1))
        reward, terminated, truncated = np.zeros(1), np.zeros(1, bool), np.zeros(1, bool)
        self.action, self._obs = actions[0], task.observations.frames[0]
        self._results, self._terms = (reward.data, terminated.data, truncated.data), terms.ravel().data
        # Looking for scripts' edits is 2% of a step, and there are none until `physics` has been handed out.
        is_private = is_ours(type(task)) and not task.memories()
        self.prepare = task.world.follow_schedule if is_private else task.events.prepare
        self._names: Any = None  # Of the condition that `_info` was made under.
        self._begin = bind(_begin, robots.target_arguments(actions, active))
        self._finish = bind(
            _finish,
            (
                robots.measure_arguments(active, 1),
                task.terminations.arguments(active, terminated, truncated),
                task.rewards.arguments(active, task.rewards.weights, terms, reward),
                task.commands.arguments(active, 1),
                task.observations.arguments(active, False),
            ),
        )

    def step(self) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Take `action`, after `prepare`. Returns what Gymnasium's `step` does."""
        task = self.task
        if self._begin() < 0:
            raise not_finite(self.action[None], self._active)
        task.robots.simulator.step(self._active, 1, None)
        outcome = self._finish()
        if outcome == NOT_FINITE:
            raise task.rewards.not_finite(np.asarray(self._terms)[:, None])
        if outcome == COMMAND_DUE:
            task.commands.renew(self._active)
            task.observations(self._active)
        if self._names is not task.world.names:
            self._names = task.world.names
            self._info = [
                (key, each.tolist() if each is self._names else each.data)
                for key, each in task.info().items()
            ]
        info: dict[str, Any] = {"reward_terms": dict(zip(task.rewards.names, self._terms))}  # noqa: B905
        for key, live in self._info:
            info[key] = live[0]
        reward, terminated, truncated = self._results
        return self._obs.copy(), reward[0], terminated[0], truncated[0], info  # type: ignore[return-value]


def shortcut_for(task: Task) -> Shortcut | None:
    """None if some part of the task's step needs Python. So does a delay, which the caller must look out for."""
    if not isinstance(task, LocomotionTask) or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return None
    fits = (
        (type(task).step, type(task).info) == (LocomotionTask.step, LocomotionTask.info)
        and type(task.robots.simulator) is Simulator
        and all(table.is_compiled for table in (task.terminations, task.rewards, task.observations))
        and task.events.has_only(task.commands)
        and not task.commands.config.schedule
    )
    return Shortcut(task) if fits else None


@kernel
def _begin(bound: Any) -> int:
    return set_targets(*bound.arguments)


@kernel
def _finish(bound: Any) -> int:
    measuring, terminations, rewards, commands, observations = bound.arguments
    measure(*measuring)
    end(*terminations)
    if not weigh(*rewards):
        return NOT_FINITE
    if steer(*commands):
        return COMMAND_DUE
    observe(*observations)
    return DONE
