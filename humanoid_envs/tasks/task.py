"""What the adapters and the scorers need of a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np
from pydantic import AfterValidator

from humanoid_envs.config import Config
from humanoid_envs.errors import unknown
from humanoid_envs.locomotion.observations import LIMIT, Observations
from humanoid_envs.locomotion.rewards import Rewards
from humanoid_envs.locomotion.robots import ACTION_SCALE, Robots
from humanoid_envs.physics.backends import BackendConfig
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot, display_spec
from humanoid_envs.robots.skins import Skin, check_installed
from humanoid_envs.stateful import Stateful


class TaskConfig(BackendConfig):
    """The options that every task has."""

    rewards: Mapping[str, Any] = {}  # Changes to the task's table of reward terms.
    skin: Annotated[Skin, AfterValidator(check_installed)] = "shapes"  # Changes the looks alone.


class Step(NamedTuple):
    """One step of a batch. Every array is new, and has the robots on its first axis but for `terms`."""

    obs: Any
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    terms: np.ndarray  # (terms, robots), in the order of `rewards.names`


class Task(Stateful, ABC):
    """A batch of robots with a job to do. It never resets itself, and leaves the step limit to its caller."""

    CONFIG: ClassVar[type[Config]]
    RESET_OPTIONS: ClassVar[tuple[str, ...]]
    CONTROLS: ClassVar[tuple[str, ...]]  # Attributes that users reach through `env.unwrapped`.
    dt: ClassVar[float] = CONTROL_DT
    action_scale: ClassVar[Any] = ACTION_SCALE  # What an action of 1 stands for.

    config: Any  # An instance of CONFIG.
    robots: Robots
    rewards: Rewards
    observations: Observations
    observation_space: gym.Space
    action_space: gym.spaces.Box
    _snapshot: Snapshot | None = None

    @abstractmethod
    def __init__(self, config: Any, count: int, threads: int) -> None: ...

    @abstractmethod
    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> Any:
        """Begin an episode for the robots in `mask`. Returns observations, of which theirs are meant."""

    @abstractmethod
    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        """Advance the active robots by one step. The caller resets those that end."""

    @abstractmethod
    def info(self) -> dict[str, np.ndarray]:
        """What goes into Gymnasium's `info`, as new arrays with the robots first."""

    def seed(self, seeds: Sequence[int | None]) -> None:
        """Restart robots' random streams. Seeding all of them also restarts the count of transitions."""
        self.robots.streams.seed(seeds)
        if None not in seeds:
            self.rewards.transitions[:] = 0

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Refuse reset options that this task does not have."""
        for key in options:
            if key not in self.RESET_OPTIONS:
                raise unknown("reset option", key, self.RESET_OPTIONS)

    def snapshot(self, robot: int = 0) -> Snapshot:
        """One robot's model and data as they are now. The next call overwrites them."""
        simulator = self.robots.simulator
        if self._snapshot is None or self._snapshot.model.nsensor != simulator.model.nsensor:
            self._snapshot = self._new_snapshot()
        self._snapshot.update(simulator, robot)
        return self._snapshot

    def _new_snapshot(self) -> Snapshot:
        """A task that shows more than the robot and its floor adds that here."""
        return Snapshot(display_spec(self.robots.simulator.scene, self.config.skin))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_snapshot": None}


def box(size: int, limit: float = LIMIT) -> gym.spaces.Box:
    """The space of `size` float32 numbers within plus or minus `limit`."""
    return gym.spaces.Box(-limit, limit, (size,), np.float32)
