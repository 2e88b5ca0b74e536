"""The house scene: the navigator walks the H1 to the room that the user picks."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import shapely

from humanoid_agents.navigation import Navigator, Plan
from humanoid_baselines.live import charts
from humanoid_baselines.live.controls import Choice, Controls, spoken
from humanoid_baselines.live.stage import Pose, Stage, rgb
from humanoid_baselines.views.figures import plain
from humanoid_baselines.views.house_walk import GOAL, ROUTE, HouseWalk
from humanoid_envs.errors import InputError
from humanoid_envs.houses import TIERS, House, generate_house, load_house, shipped_houses
from humanoid_envs.houses.house import ROBOT_RADIUS
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.policies import OnnxPolicy, load_policy
from humanoid_envs.scoring.house import ENV_ID
from humanoid_envs.tasks.house.episodes import GENERATED
from humanoid_envs.tasks.house.task import HouseConfig

FIRST_HOUSE = "three_rooms"
HEADLINES = {
    None: ("Walking to {}", charts.BLUE),
    "success": ("Arrived: {}", charts.GREEN),
    "fell": ("Fell on the way to {}", charts.RED),
    "timeout": ("Out of time on the way to {}", charts.RED),
}


class HouseScene:
    """A room that is picked on the way changes the goal. One that is picked after it begins a new episode."""

    hurries = False
    _walk: HouseWalk
    _steps: Iterator[float]
    _first_pose: list[float]
    _goal: str | None  # None until a room of this house is picked.
    _drawn: Plan | None

    def __init__(
        self, stage: Stage, controls: Controls, seed: int, house: str | None, walker: str | None
    ) -> None:
        self._stage, self._seed, self._generated = stage, seed, 0
        self._policy, self._navigator = load_policy(walker or HouseConfig().walker), Navigator()
        self._poses: deque[Pose] = deque()
        self._marks = stage.scene.add_frame("/world/house", show_axes=False, visible=False)
        self._labels: list[Any] = []
        self._route = stage.scene.add_line_segments(
            "/world/house/route", np.zeros((1, 2, 3)), rgb(ROUTE), thickness=0.06, visible=False
        )
        self._flag = stage.scene.add_cylinder("/world/house/goal", 0.2, 0.03, rgb(GOAL), visible=False)

        self._sources = {name: name for name in shipped_houses()}
        first = load_house(house or FIRST_HOUSE)
        if not first.rooms:
            raise first.error("it has no rooms to pick. `humanoid navigate --goal-xy` walks to a point.")
        # The env checks a policy, but cannot once it is wrapped.
        gym.make(ENV_ID, house=first, walker=self._policy)
        self._sources[first.name] = house or FIRST_HOUSE
        self._houses = Choice(controls, "House", self._house_chosen)
        self._rooms = Choice(controls, "Walk to", self.set_goal)
        self._move_in(first.name, first)
        self._navigator.begin(first, self._env.goals[0].target)
        self._navigator.plan_from(*self._walk.pose[:2])  # Loads the planner's kernels before the first click.

    def set_goal(self, room: str) -> None:
        """A room that cannot be reached is refused, and the robot goes on as it was."""
        if self._goal is not None and self._walk.info["outcome"] is None:
            self._env.set_goal(room)
            self._navigator.begin(self._env.house, room)
        else:
            x, y, yaw = self._walk.pose
            lost = self._walk.info["outcome"] == "fell" or self._env.house.obstacle_near(x, y, ROBOT_RADIUS)
            options = {"start_pose": self._first_pose if lost else (x, y, yaw), "goal_room": room}
            self._walk = HouseWalk(self._env, self._navigator, self._seed, options)
            self._steps = iter(self._walk)
        self._goal = room
        self._rooms.show(list(self._env.house.rooms), room)
        self._navigator.plan_from(*self._walk.pose[:2])

    def enter(self) -> None:
        left, bottom, right, top = self._env.house.bounds
        reach = max(0.62 * (right - left), 0.95 * (top - bottom)) + 1.5
        self._stage.aim((0, -0.8 * reach, 1.1 * reach), 0, ((left + right) / 2, (bottom + top) / 2))
        self._stage.show_also(self._marks)

    def snapshot(self) -> Snapshot:
        return self._env.task.snapshot()

    def step(self) -> None:
        if not self._poses:
            next(self._steps, None)
        self._pose = self._poses.popleft() if self._poses else Pose.of(self.snapshot())

    def draw(self) -> None:
        self._stage.pose(self._pose)
        plan = self._navigator.plan if self._goal else None
        if plan is not self._drawn:
            self._drawn = plan
            if plan:
                points = np.column_stack([plan.route, np.full(len(plan.route), 0.03)])
                self._route.points = np.stack([points[:-1], points[1:]], axis=1)
                self._flag.position = points[-1]
        self._route.visible = self._flag.visible = plan is not None

    def sample(self) -> None:
        """It has no plots."""

    def status(self, rate: float) -> str:
        if self._goal is None:
            return charts.status("Pick a room", charts.BLUE, {})
        info = self._walk.info
        headline, colour = HEADLINES[info["outcome"]]
        values = {
            "metres to go": f"{self._env.state.goal_distance[0]:.1f}",
            "seconds": f"{info['seconds']:.1f}",
            "collisions": str(info["collisions"]),
        }
        return charts.status(headline.format(spoken(self._goal)), colour, values)

    def plots(self) -> str:
        return ""

    def _house_chosen(self, name: str) -> None:
        if name == GENERATED:  # A new one at each click.
            self._generated += 1
            house = generate_house(self._seed + self._generated, self._generated % len(TIERS) + 1, "train")
        else:
            house = load_house(self._sources[name])
        self._move_in(name, house)

    def _move_in(self, name: str, house: House) -> None:
        walker = _Watched(self._policy, lambda: self._poses.append(Pose.of(self.snapshot())))
        env: Any = gym.make(ENV_ID, house=house, walker=walker).unwrapped
        try:
            walk = HouseWalk(env, self._navigator, self._seed, {"start_room": next(iter(house.rooms))})
        except InputError:  # The first room leads nowhere.
            walk = HouseWalk(env, self._navigator, self._seed)
        self._env, self._walk = env, walk
        self._first_pose, self._pose = self._walk.pose, Pose.of(env.task.snapshot())
        self._goal, self._drawn, self._steps = None, None, iter(())
        self._poses.clear()
        self._houses.show([*self._sources, GENERATED], name)
        self._rooms.show(list(house.rooms), None)
        for label in self._labels:
            label.remove()
        middles = [shapely.Polygon(corners).representative_point() for corners in house.rooms.values()]
        self._labels = [
            self._stage.scene.add_label(
                f"/world/house/room_{k}",
                plain(spoken(room), 18),
                position=(at.x, at.y, 0.05),
                anchor="center-center",
            )
            for k, (room, at) in enumerate(zip(house.rooms, middles, strict=True))
        ]
        if self._marks.visible:
            self.enter()


class _Watched:
    """A walker that calls `note` before each action. One step of the env is several, shown one by one."""

    def __init__(self, policy: OnnxPolicy, note: Callable[[], None]) -> None:
        self._policy, self._note = policy, note
        self.env_options, self.commands, self.reset = policy.env_options, policy.commands, policy.reset

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        self._note()
        return self._policy(obs)
