"""H1House-v0 and H1HouseJoints-v0: a Unitree H1 walks through a house to a named room, and stops there."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium.error import ResetNeeded

from humanoid_envs.errors import InputError
from humanoid_envs.houses import Goal, House
from humanoid_envs.locomotion.memory import Memory
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.robots import Robots, not_finite
from humanoid_envs.locomotion.tables import EventTerm, RewardTerm
from humanoid_envs.mirror import Mirror
from humanoid_envs.physics.scene import CONTROL_DT, Scene
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.robots import load_robot
from humanoid_envs.tasks.house import terms
from humanoid_envs.tasks.house.episodes import GENERATED, Episodes
from humanoid_envs.tasks.house.looks import HouseSnapshot
from humanoid_envs.tasks.house.observations import JOINT_BODY, ByKey, Senses
from humanoid_envs.tasks.house.obstacles import POOL, Obstacles
from humanoid_envs.tasks.house.referee import FIELDS, Referee
from humanoid_envs.tasks.house.walker import Walker, load_walker
from humanoid_envs.tasks.task import Step, Tables, Task, TaskConfig, box
from humanoid_envs.tasks.velocity import TERMINATIONS, VelocityTask

# It is part of the task: another walker would change every score.
WALKER = Path(__file__).with_name("walker.onnx")
WALKER_STEPS = 5  # Control steps for each action of H1House-v0.


class HouseJointsConfig(TaskConfig):
    """The keywords of `gymnasium.make("H1HouseJoints-v0", ...)`."""

    house: Any = GENERATED  # Or a shipped name, a path or a `House`.
    tier: Literal[1, 2, 3] | None = None  # None draws one for each house.
    split: Literal["train", "test"] = "train"


class HouseConfig(HouseJointsConfig):
    """The keywords of `gymnasium.make("H1House-v0", ...)`."""

    walker: Any = WALKER  # Or a shipped name, a path or a callable.


# The terms are amounts in a step and not rates, so no time step multiplies them.
REWARDS = {
    "progress": RewardTerm(terms.progress, 1.0),
    "success": RewardTerm(terms.success, 5.0),
    "collision": RewardTerm(terms.collision, -0.5),
    "fall": RewardTerm(terms.fall, -5.0),
    "time": RewardTerm(terms.time, -0.1),
}


class _InHouse(Task):
    """All of a house task but how an action moves the joints. See `docs/tasks/h1-house.md`."""

    RESET_OPTIONS = ("start_room", "start_pose", "goal_room", "goal_xy")
    CONTROLS = ("house", "houses", "goals", "set_goal", "set_condition", "condition", "schedule")
    STATE = ("episodes", *Task.STATE, "referee")
    NOISY = False
    SEES_BODY: ClassVar[bool]

    def __init__(self, config: HouseJointsConfig, num_envs: int, threads: int) -> None:
        self.episodes = Episodes(config.house, config.tier, config.split, num_envs)
        scene = Scene(load_robot("h1"), VelocityTask.FRICTION, config.collisions, obstacles=POOL)
        robots = Robots(config.simulator(scene, num_envs, threads), config.action_joints, FIELDS)
        self.senses = Senses(robots, self.episodes)
        observations = (JOINT_BODY if self.SEES_BODY else {}) | self.senses.terms()
        events = {"start": EventTerm(self._start, "reset")}
        self.assemble(config, robots, Tables(observations, REWARDS, TERMINATIONS, events), reward_scale=1.0)
        if "start" in config.events:
            raise InputError(
                "A house needs its event 'start' as it is. The reset option start_pose chooses the place."
            )
        self.obstacles, self.referee = Obstacles(self.physics, self.episodes), Referee(robots, self.episodes)
        self.by_key = ByKey(self.observations, self.SEES_BODY)
        self.observation_space = self.by_key.space

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        self._poses = self.episodes.draw(mask, self.robots.streams, options)
        self.begin(mask)
        self.referee.reset(mask)
        return self._observe(mask, first=True)

    def _start(self, physics: Physics, mask: np.ndarray) -> None:
        self.obstacles.fill(mask, self._poses)
        self.robots.place(mask, self._poses)

    def _advance(
        self, joint_action: Callable[[np.ndarray], np.ndarray], steps: int, active: np.ndarray
    ) -> Step:
        """One step of the env: so many control steps, each for the robots whose episodes go on."""
        going, cut_short = active, ~active
        for index in range(steps):
            if index:
                self.events.advance(going)
            self.events.prepare()
            self.obstacles.follow()
            self.robots.step(joint_action(going), going)
            cut_short |= self.terminations(going)[1]
            going = self.referee.watch(going, first=index == 0) & ~cut_short
        terminated, truncated = self.referee.judge(active)
        reward, parts = self.rewards(active)
        self.events.advance(going)
        return Step(
            self._observe(active), reward, terminated, truncated | (cut_short & active & ~terminated), parts
        )

    def _observe(self, mask: np.ndarray, first: bool = False) -> dict[str, np.ndarray]:
        self.senses.update(mask)
        return self.by_key(self.observations(mask, first))

    @property
    def layout(self) -> dict[str, int]:
        return self.by_key.layout

    def mirrors(self) -> dict[str, Mirror]:
        maps, whole = self.observations.mirrors(), self.by_key.mirror()
        return maps | {"observation": whole} | ({} if self.observations.has_critic else {"critic": whole})

    def info(self) -> dict[str, np.ndarray]:
        state = self.robots.view
        measures = "seconds", "collisions", "goal_distance", "shortest_path", "path_length"
        return {
            "goal_room": self.episodes.rooms,
            "outcome": self.referee.outcomes(),
            "is_success": state.success,
            **{name: state[name] for name in measures},
            **super().info(),
        }

    @property
    def house(self) -> House:
        """The (first) robot's house, which is read-only."""
        return self.episodes.fixed or self.houses[0]

    @property
    def houses(self) -> list[House]:
        """Each robot's house."""
        return self._by_robot(self.episodes.houses)

    @property
    def goals(self) -> list[Goal]:
        """Each robot's goal."""
        return self._by_robot(self.episodes.goals)

    def _by_robot(self, values: Mapping[int, Any]) -> list[Any]:
        if len(values) < self.robots.num_envs:
            raise ResetNeeded("Call reset() first: it gives each robot its house and its goal.")
        return [values[robot] for robot in range(self.robots.num_envs)]

    def set_goal(self, goal: Any, robot: int | None = None) -> None:
        """Send every robot, or one, to another room or (x, y) point, with a new time limit."""
        robots = np.arange(len(self.houses))
        if robot is not None and not (isinstance(robot, int | np.integer) and robot in robots):
            raise InputError(f"robot must be a whole number from 0 to {robots[-1]}, got {robot!r}.")
        mask = robots >= 0 if robot is None else robots == robot
        self.episodes.redirect(mask, goal, self.robots.state["base_pos"])
        self.referee.start_clock(mask)

    def snapshot(self, robot: int = 0) -> Snapshot:
        self.physics.commit()
        if self._snapshot is None:
            self._snapshot = HouseSnapshot(self.robots.simulator.scene, self.episodes, self.config.skin)
        self._snapshot.update(self.robots.simulator, robot)
        return self._snapshot

    def loaded_options(self) -> dict[str, Any]:
        return super().loaded_options() | {"house": self.episodes.fixed or GENERATED}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        self.obstacles.fill(np.ones(self.robots.num_envs, bool), self.robots.state["base_pos"])


class HouseJointsTask(_InHouse):
    """The agent sets the joint targets."""

    CONFIG = HouseJointsConfig
    SEES_BODY = True

    def __init__(self, config: HouseJointsConfig, num_envs: int, threads: int) -> None:
        super().__init__(config, num_envs, threads)
        self.action_space = box(len(self.robots.driven), 1.0)

    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        return self._advance(lambda going: action, 1, active)


class HouseTask(_InHouse):
    """The agent asks a frozen walker for a forward speed and a turn rate."""

    CONFIG = HouseConfig
    STATE = (*_InHouse.STATE, "walker")
    SEES_BODY = False
    dt = WALKER_STEPS * CONTROL_DT
    action_scale = (1.0, 2.0)  # m/s and rad/s

    def __init__(self, config: HouseConfig, num_envs: int, threads: int) -> None:
        policy, options = load_walker(config.walker)
        driven = options.get("action_joints") if config.action_joints is None else config.action_joints
        super().__init__(config.model_copy(update={"action_joints": driven}), num_envs, threads)
        self.config, self.walker = config, Walker(policy, options, self.robots)
        self.action_space = box(2, 1.0)

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        obs = super().reset(mask, options)
        self.walker.reset(mask)
        return obs

    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        if not np.isfinite(action[active]).all():
            raise not_finite(action, active)
        # A walker that was never trained to reverse falls when it is asked to.
        asked = action[active].clip((0, -1), 1) * self.action_scale
        self.robots.state["command"][active, ::2] = asked.clip(*self.walker.bounds[:, ::2])
        return self._advance(self.walker, WALKER_STEPS, active)

    def mirrors(self) -> dict[str, Mirror]:
        return super().mirrors() | {"action": Mirror(np.arange(2), np.array([1, -1], np.float32))}

    def memories(self) -> list[Memory]:
        return super().memories() + ([self.walker.memory] if self.walker.memory else [])

    def loaded_options(self) -> dict[str, Any]:
        return super().loaded_options() | {"walker": self.walker.policy}
