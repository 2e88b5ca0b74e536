"""The one step of the locomotion tasks, which differ in their robot, their floor and their four tables."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.locomotion.commands import CommandConfig, Commands
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.state import select_joints
from humanoid_envs.locomotion.tables import EventTerm, ObservationTerm, RewardTerm, TerminationTerm
from humanoid_envs.physics.scene import Scene
from humanoid_envs.robots import Robot, load_robot
from humanoid_envs.robots.locking import with_locked
from humanoid_envs.tasks.task import Step, Tables, Task, TaskConfig, box


class LocomotionConfig(TaskConfig):
    """The keywords of every locomotion env."""

    robot: Any = "h1"  # See `docs/guides/robots.md`.
    commands: CommandConfig = CommandConfig()
    locked_joints: Any = None  # Those of them that are not driven leave the model, which then steps faster.


class LocomotionTask(Task):
    """A robot follows a commanded velocity. A subclass gives the tables, or computes them from the robot."""

    CONFIG: ClassVar[type[LocomotionConfig]] = LocomotionConfig
    RESET_OPTIONS = ("command",)
    CONTROLS = ("set_command", "set_condition", "condition", "schedule")
    STATE = (*Task.STATE, "commands")

    COMMANDS: ClassVar[type[Commands]] = Commands
    FRICTION: ClassVar[float] = 0.8
    INFO: ClassVar[tuple[str, ...]] = ("velocity_error", "turn_error")  # Fields of the state.
    OBSERVATIONS: ClassVar[Mapping[str, ObservationTerm]]
    REWARDS: ClassVar[Mapping[str, RewardTerm]]
    TERMINATIONS: ClassVar[Mapping[str, TerminationTerm]]
    EVENTS: ClassVar[Mapping[str, EventTerm]]

    def __init__(self, config: LocomotionConfig, num_envs: int, threads: int) -> None:
        robot = load_robot(config.robot)
        if config.locked_joints is not None and config.action_joints is not None:
            robot = robot.unlocked  # It may come from another env, with these joints gone already.
            locked = select_joints(robot, config.locked_joints)
            driven = select_joints(robot, config.action_joints)
            robot = with_locked(robot, set(locked) - set(driven))
        robots = self.make_robots(config, robot, num_envs, threads)
        self.commands = self.COMMANDS(config.commands, robots, config.skip_schedules)
        tables = self.tables(robot)
        events = {**tables.events, "command": EventTerm(self.commands, on="step")}
        self.assemble(config, robots, tables._replace(events=events), reward_scale=self.dt)
        self._info = {name: robots.view[name] for name in self.INFO}
        self.observation_space = box(self.observations.size)
        self.action_space = box(len(robots.driven), 1.0)

    def make_robots(self, config: Any, robot: Robot, num_envs: int, threads: int) -> Robots:
        scene = Scene(robot, self.FRICTION, config.collisions)
        return Robots(config.simulator(scene, num_envs, threads), config.action_joints)

    def tables(self, robot: Robot) -> Tables:
        return Tables(self.OBSERVATIONS, self.REWARDS, self.TERMINATIONS, self.EVENTS)

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
        held = self.commands.check(options["command"]) if "command" in options else None
        self.begin(mask)
        if held is not None:
            self.commands.hold(held, mask)
        return self.observations(mask, first=True)

    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        self.events.prepare()
        self.robots.step(action, active)
        terminated, truncated = self.terminations(active)
        reward, terms = self.rewards(active)  # Before commands change: judge the one that the policy saw.
        self.events.advance(active)
        return Step(self.observations(active), reward, terminated, truncated, terms)

    def info(self) -> dict[str, np.ndarray]:
        return self._info | super().info()

    def set_command(self, command: ArrayLike) -> None:
        """Hold (forward, sideways, turn rate), for all robots or for each, until their episodes end."""
        self.commands.hold(self.commands.check(command))

    def loaded_options(self) -> dict[str, Any]:
        return super().loaded_options() | {"robot": self.robots.robot.unlocked}
