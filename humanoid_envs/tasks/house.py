"""H1House-v0 and H1HouseJoints-v0: a Unitree H1 walks through a house to a named room, and stops there."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium.error import ResetNeeded

from humanoid_envs.errors import InputError
from humanoid_envs.houses import Goal, House
from humanoid_envs.locomotion.reward_term import RewardTerm, configure
from humanoid_envs.locomotion.rewards import Rewards
from humanoid_envs.locomotion.robots import Robots, not_finite
from humanoid_envs.physics.scene import CONTROL_DT, Scene
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.stateful import Arrays
from humanoid_envs.tasks import house_terms as terms
from humanoid_envs.tasks.house_episodes import GENERATED, Episodes
from humanoid_envs.tasks.house_looks import HouseSnapshot
from humanoid_envs.tasks.house_observations import HouseObservations
from humanoid_envs.tasks.house_obstacles import POOL, Obstacles
from humanoid_envs.tasks.house_referee import FIELDS, Referee
from humanoid_envs.tasks.house_walker import Walker
from humanoid_envs.tasks.task import Step, Task, TaskConfig, box
from humanoid_envs.tasks.velocity import FRICTION, H1

WALKER_STEPS = 5  # Control steps for each action of H1House-v0.


class HouseJointsConfig(TaskConfig):
    """The keywords of `gymnasium.make("H1HouseJoints-v0", ...)`."""

    house: Any = GENERATED  # Or a shipped name, a path or a `House`.
    tier: Literal[1, 2, 3] | None = None  # None draws one for each house.
    split: Literal["train", "test"] = "train"


class HouseConfig(HouseJointsConfig):
    """The keywords of `gymnasium.make("H1House-v0", ...)`."""

    walker: Any = "h1-smooth"  # Or another shipped name, a path or a callable.


# The terms are amounts in a step and not rates, so no time step multiplies them.
REWARDS = {
    "progress": RewardTerm(terms.progress, 1.0),
    "success": RewardTerm(terms.success, 5.0),
    "collision": RewardTerm(terms.collision, -0.5),
    "fall": RewardTerm(terms.fall, -5.0),
    "time": RewardTerm(terms.time, -0.1),
}


class _InHouse(Task):
    """All of a house task but how an action moves the joints. See `docs/h1-house.md`."""

    RESET_OPTIONS = ("start_room", "start_pose", "goal_room", "goal_xy")
    CONTROLS = ("house", "houses", "goals", "set_goal")
    STATE = ("episodes", "rewards", "robots", "referee")
    SEES_BODY: ClassVar[bool]

    observations: HouseObservations  # type: ignore[assignment]

    def __init__(self, config: HouseJointsConfig, count: int, threads: int) -> None:
        self.config = config
        self.episodes = Episodes(config.house, config.tier, config.split, count)
        self.robots = Robots(config.simulator(Scene(H1, FRICTION, obstacles=POOL), count, threads), FIELDS)
        self.obstacles = Obstacles(self.robots, self.episodes)
        self.referee = Referee(self.robots, self.episodes)
        self.rewards = Rewards(configure(REWARDS, config.rewards), self.robots, scale=1.0)
        self.observations = HouseObservations(self.robots, self.episodes, self.SEES_BODY)
        self.observation_space = self.observations.space

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        poses = self.episodes.draw(mask, self.robots.streams, options)
        self.obstacles.fill(mask, poses)
        self.robots.reset(mask, poses)
        self.referee.reset(mask)
        self.rewards.reset(mask)
        return self.observations(mask)

    def _advance(self, joint_actions: Iterable[np.ndarray], active: np.ndarray) -> Step:
        """One step of the env: a control step for each joint action, for as long as a robot is up."""
        going = active
        for index, action in enumerate(joint_actions):
            self.obstacles.follow()
            self.robots.drive(action, going)
            going = self.referee.watch(going, first=index == 0)
        terminated, truncated = self.referee.judge(active)
        reward, parts = self.rewards(active)
        return Step(self.observations(active), reward, terminated, truncated, parts)

    def info(self) -> dict[str, np.ndarray]:
        state = self.robots.state
        measures = "seconds", "collisions", "goal_distance", "shortest_path", "path_length"
        return {
            "goal_room": self.episodes.rooms.copy(),
            "outcome": self.referee.outcomes(),
            "is_success": state["success"].copy(),
            **{name: state[name].copy() for name in measures},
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
        if len(values) < self.robots.count:
            raise ResetNeeded("Call reset() first: it gives each robot its house and its goal.")
        return [values[robot] for robot in range(self.robots.count)]

    def set_goal(self, goal: Any, robot: int | None = None) -> None:
        """Send every robot, or one, to another room or (x, y) point, with a new time limit."""
        robots = np.arange(len(self.houses))
        if robot is not None and not (isinstance(robot, int | np.integer) and robot in robots):
            raise InputError(f"robot must be a whole number from 0 to {robots[-1]}, got {robot!r}.")
        mask = robots >= 0 if robot is None else robots == robot
        self.episodes.redirect(mask, goal, self.robots.state["base_pos"])
        self.referee.start_clock(mask)

    def _new_snapshot(self) -> Snapshot:
        return HouseSnapshot(self.robots.simulator.scene, self.episodes, self.config.skin)

    def get_state(self) -> Arrays:
        pool = "robots.simulator.model."  # It follows from the rest, and its size may differ between envs.
        return {name: array for name, array in super().get_state().items() if not name.startswith(pool)}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        self.obstacles.fill(np.ones(self.robots.count, bool), self.robots.state["base_pos"])


class HouseJointsTask(_InHouse):
    """The agent sets the joint targets."""

    CONFIG = HouseJointsConfig
    SEES_BODY = True

    def __init__(self, config: HouseJointsConfig, count: int, threads: int) -> None:
        super().__init__(config, count, threads)
        self.action_space = box(len(H1.joint_names), 1.0)

    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        return self._advance([action], active)


class HouseTask(_InHouse):
    """The agent asks a frozen walker for a forward speed and a turn rate."""

    CONFIG = HouseConfig
    SEES_BODY = False
    dt = WALKER_STEPS * CONTROL_DT
    action_scale = (1.0, 2.0)  # m/s and rad/s

    def __init__(self, config: HouseConfig, count: int, threads: int) -> None:
        super().__init__(config, count, threads)
        self.walker = Walker(config.walker, self.robots)
        self.action_space = box(2, 1.0)

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        obs = super().reset(mask, options)
        self.walker.reset(mask)
        return obs

    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        if not np.isfinite(action[active]).all():
            raise not_finite(action, active)
        # A walker that was never trained to reverse falls when it is asked to.
        self.robots.state["command"][active, ::2] = action[active].clip((0, -1), 1) * self.action_scale
        return self._advance((self.walker() for _ in range(WALKER_STEPS)), active)
