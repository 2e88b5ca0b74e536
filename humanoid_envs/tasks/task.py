"""What every task is made of: a batch of robots, and four tables of terms. The adapters and scorers see this."""

import copy
import inspect
import pickle
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import gymnasium as gym
import mujoco
import numpy as np
from pydantic import AfterValidator, Field

from humanoid_envs.errors import unknown
from humanoid_envs.loading import pickled_whole
from humanoid_envs.locomotion.condition_looks import add_load_slots, show_condition
from humanoid_envs.locomotion.conditions import Condition
from humanoid_envs.locomotion.events import Events
from humanoid_envs.locomotion.memory import Memory
from humanoid_envs.locomotion.observations import BUILT_IN, FEET, LIMIT, Observations, quiet
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.randomisation import RandomisationConfig
from humanoid_envs.locomotion.rewards import Rewards, Terminations
from humanoid_envs.locomotion.robots import ACTION_SCALE, Robots
from humanoid_envs.locomotion.tables import EventTerm, ObservationTerm, RewardTerm, TerminationTerm, configure
from humanoid_envs.locomotion.world import World
from humanoid_envs.physics.backends import BackendConfig
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot, display_spec
from humanoid_envs.robots.skins import Skin, check_installed
from humanoid_envs.stateful import Arrays, Stateful, prefixed, section

MAX_HISTORY = 1000


class TaskConfig(BackendConfig, RandomisationConfig):
    """The options that every task has. See `docs/guides/terms.md` and `docs/reference/physics.md`."""

    observations: Mapping[str, Any] = {}  # Changes to the task's four tables.
    rewards: Mapping[str, Any] = {}
    terminations: Mapping[str, Any] = {}
    events: Mapping[str, Any] = {}
    observation_order: tuple[str, ...] = ()  # Terms that come first, in this order.
    observation_noise: bool | None = None  # None leaves it to the task, and to each term that sets its own.
    critic_observation: bool | None = None  # info["critic_obs"]. By default, if a term is made critic_only.
    history: int = Field(default=1, ge=1, le=MAX_HISTORY)  # Frames in an observation.
    action_joints: Any = None  # A pattern, a group or a list of names. The others hold their default angle.
    collisions: Literal["feet", "floor", "self"] = "feet"
    schedule: Any = None  # Of conditions.
    skip_schedules: bool = False  # Weights and command ranges stand at their schedules' end.
    skin: Annotated[Skin, AfterValidator(check_installed)] = "shapes"  # Changes the looks alone.


class Tables(NamedTuple):
    """A task's terms, before a user's changes."""

    observations: Mapping[str, ObservationTerm]
    rewards: Mapping[str, RewardTerm]
    terminations: Mapping[str, TerminationTerm]
    events: Mapping[str, EventTerm]


class Step(NamedTuple):
    """One step of a batch. Every array is new, and has the robots on its first axis but for `terms`."""

    obs: Any
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    terms: np.ndarray  # (terms, robots), in the order of `rewards.names`


class Task(Stateful, ABC):
    """A batch of robots with a job to do. It never resets itself, and leaves the step limit to its caller."""

    CONFIG: ClassVar[type[TaskConfig]]
    RESET_OPTIONS: ClassVar[tuple[str, ...]]
    CONTROLS: ClassVar[tuple[str, ...]]  # Attributes that users reach through `env.unwrapped`.
    NOISY: ClassVar[bool] = True  # Whether the built-in observation terms have their noise by default.
    STATE: ClassVar[tuple[str, ...]] = (
        "robots",
        "physics",
        "rewards",
        "terminations",
        "events",
        "observations",
    )
    dt: ClassVar[float] = CONTROL_DT
    action_scale: ClassVar[Any] = ACTION_SCALE  # What an action of 1 stands for.

    config: Any  # An instance of CONFIG.
    observation_space: gym.Space
    action_space: gym.spaces.Box
    _snapshot: Snapshot | None = None
    _shows_conditions = False  # Whether the snapshot has the geoms for that.

    @abstractmethod
    def __init__(self, config: Any, num_envs: int, threads: int) -> None: ...

    @abstractmethod
    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> Any:
        """Begin an episode for the robots in `mask`. Returns observations, of which theirs are meant."""

    @abstractmethod
    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        """Advance the active robots by one step. The caller resets those that end."""

    def assemble(self, config: TaskConfig, robots: Robots, tables: Tables, reward_scale: float) -> None:
        """Set the four tables to work, with the user's changes."""
        self.config, self.robots, self.physics = config, robots, Physics(robots)
        self._lifetime_step = np.broadcast_to(robots.transitions, robots.num_envs)
        self.world = World(config.schedule, self.physics)
        events = configure(
            EventTerm, config.randomisations(self.physics) | dict(tables.events), config.events
        )
        self.events = Events(events, self.physics, self.world, config.skip_schedules)
        self.terminations = Terminations(
            configure(TerminationTerm, tables.terminations, config.terminations), robots
        )
        rewards = configure(RewardTerm, tables.rewards, config.rewards)
        self.rewards = Rewards(rewards, robots, reward_scale, config.skip_schedules)

        noisy = self.NOISY if config.observation_noise is None else config.observation_noise
        table, spare = (dict(each) if noisy else quiet(each) for each in (tables.observations, BUILT_IN))
        terms = configure(ObservationTerm, table, config.observations, spare)
        critic = config.critic_observation
        if critic is None:
            critic = any(terms[name].critic_only for name in terms.keys() & config.observations.keys())
        terms = quiet(terms) if config.observation_noise is False else terms
        everyone = np.ones(robots.num_envs, bool)
        if not all(term.is_ours for term in terms.values()):  # Their sizes are found by calling them.
            robots.clear(everyone)
            robots.sense(everyone)
        self.observations = Observations(terms, robots, config.history, critic, config.observation_order)
        unasked = (*FEET, "height_scan")  # No policy gets these unless its file names them.
        self.unobserved = [
            name for name in spare | table if name not in (*self.observations.layout, *unasked)
        ]
        self.world.follow_schedule()

    @property
    def layout(self) -> dict[str, int]:
        """The parts of one frame of the observation, in order, and their sizes."""
        return self.observations.layout

    def mirrors(self) -> dict[str, Any]:
        return self.observations.mirrors()

    def info(self) -> dict[str, np.ndarray]:
        """What goes into Gymnasium's `info`, with the robots first. The arrays may be live: the adapters copy them."""
        info: Arrays = {}
        if self.config.schedule is not None:
            info["condition"] = self.world.names
            info["lifetime_step"] = self._lifetime_step
        if self.observations.has_critic:
            info["critic_obs"] = self.observations.critic_view
        return info

    def begin(self, mask: np.ndarray) -> None:
        """The part of a reset that all tasks share: the events, and the terms that keep history."""
        self.events.reset(mask)
        for table in (self.terminations, self.rewards, self.observations):
            table.reset(mask)

    def seed(self, seeds: Sequence[int | None]) -> None:
        """Restart robots' random streams. Seeding all of them also restarts the count of transitions."""
        self.robots.streams.seed(seeds)
        if None not in seeds:
            self.robots.transitions[:] = 0

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Refuse reset options that this task does not have."""
        for key in options:
            if key not in self.RESET_OPTIONS:
                raise unknown("reset option", key, self.RESET_OPTIONS)

    @property
    def condition(self) -> Condition:
        """The one in force, with the floor's friction filled in."""
        condition = self.world.condition
        return condition.model_copy(
            update={"friction": condition.friction or self.robots.simulator.scene.friction}
        )

    @property
    def schedule(self) -> Any:
        return self.world.schedule

    def set_condition(self, condition: Any) -> None:
        """Put one condition in place of the schedule, at once and through resets. None brings the schedule back."""
        self.world.hold(condition)

    def snapshot(self, robot: int = 0) -> Snapshot:
        """One robot's model and data as they are now. The next call overwrites them."""
        self.physics.commit()
        simulator = self.robots.simulator
        has_conditions = self.config.schedule is not None or self.world.held is not None
        if self._snapshot is None or (has_conditions and not self._shows_conditions):
            spec = display_spec(simulator.scene, self.config.skin)
            if has_conditions:
                add_load_slots(spec, self.robots.robot)
            self._snapshot, self._shows_conditions = self.new_snapshot(spec), has_conditions
        if self._shows_conditions:
            show_condition(
                self._snapshot.model, self.world.condition, self.robots.robot, simulator.scene.friction
            )
        self._snapshot.update(simulator, robot)
        return self._snapshot

    def new_snapshot(self, spec: mujoco.MjSpec) -> Snapshot:
        return Snapshot(spec)

    def memories(self) -> list[Memory]:
        """What the users' code in this task remembers."""
        tables = (self.observations, self.rewards, self.terminations, self.events, self.world)
        return [call.memory for table in tables for call in table.calls.values() if call.memory]

    def check_can_be_saved(self) -> None:
        """Refuse users' code that keeps something which `get_state` would leave out."""
        for memory in self.memories():
            memory.check()

    def get_state(self) -> Arrays:
        self.physics.commit()
        return super().get_state() | prefixed("world", self.world.get_state())

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        renamed = {"world": "world.json", "disturbances.steps_to_shove": "events.timers.push"}  # Since 0.1.0.
        saved = {renamed.get(name, name): array for name, array in saved.items()}
        super().set_state(saved)
        if "world.json" in saved:
            self.world.set_state(section("world", saved))

    def loaded_options(self) -> dict[str, Any]:
        """What the options' names and paths led to, so that a copy needs no files."""
        options: dict[str, Any] = {}
        for key in Tables._fields:
            table, given = getattr(self, key), getattr(self.config, key)
            own = {name: call for name, call in table.calls.items() if name in given and not call.is_ours}
            terms = {name: replace(table.terms[name], function=call.function) for name, call in own.items()}
            options[key] = {**given, **terms}
        return options | (
            {} if self.config.schedule is None else {"schedule": self.world.own_schedule.phases}
        )

    def _arguments(self) -> tuple[Any, ...]:
        config, simulator = self.config.model_copy(update=self.loaded_options()), self.robots.simulator
        return type(self), config, simulator.num_envs, simulator.threads, self.world.held, self.get_state()

    def __reduce__(self) -> tuple[Any, ...]:
        """Made anew and set to this state, since its arrays are views of each other and of MuJoCo's."""
        return pickled_whole(_remade, self._arguments())

    def __deepcopy__(self, memo: dict[int, Any]) -> Task:
        # `deepcopy` shares a function, and with it what the function counts in its closure.
        if any(inspect.isfunction(each.owner) and each.is_all_data for each in self.memories()):
            return pickle.loads(pickle.dumps(self))
        return _remade(*copy.deepcopy(self._arguments(), memo))


def _remade(kind: type[Task], config: Any, num_envs: int, threads: int, held: Any, saved: Arrays) -> Task:
    task = kind(config, num_envs, threads)
    task.set_condition(held)
    task.set_state(saved)
    return task


def box(size: int, limit: float = LIMIT) -> gym.spaces.Box:
    """The space of `size` float32 numbers within plus or minus `limit`."""
    return gym.spaces.Box(-limit, limit, (size,), np.float32)
