"""The House walk view: the robot in its house from above and behind, with its route on the floor."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from humanoid_agents.navigation import Plan
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.rendering.camera import Camera, Mark
from humanoid_envs.rendering.video import INK, caption
from humanoid_envs.scoring.house import BatchedAgent, measure

FPS = 10
ROUTE, TRACK, GOAL = (0.12, 0.39, 0.78, 1.0), (0.79, 0.16, 0.24, 1.0), (0.1, 0.6, 0.25, 1.0)
_TRACK_MARKS = 600  # The most recent stretches of the track that are drawn.


class HouseWalk:
    """One episode of an agent in a house env. Iterating over it takes the steps."""

    def __init__(
        self, env: HumanoidEnv, agent: Any, seed: int = 0, options: Mapping[str, Any] | None = None
    ) -> None:
        self.env, self._batched = env, BatchedAgent(agent, env, seed)
        self._obs, self.info = env.reset(seed=seed, options=dict(options or {}))
        self._batched.begin()
        self.track = [self.pose]
        """x, y and yaw at the start and after each step."""
        self.first_plan: Plan | None = None

    @property
    def pose(self) -> list[float]:
        """The robot's x, y and yaw."""
        return [*self.env.state.base_pos[0, :2].tolist(), float(self.env.state.yaw[0])]

    @property
    def plan(self) -> Plan | None:
        """What the agent follows now, if it plans as the reference navigator does."""
        plan = getattr(self._batched.agents[0], "plan", None)
        return plan if isinstance(plan, Plan) else None

    def __iter__(self) -> Iterator[float]:
        """Yields the seconds passed, until the episode has ended."""
        while self.info["outcome"] is None:
            action = self._batched({key: part[None] for key, part in self._obs.items()}, np.ones(1, bool))
            self._obs, _, _, _, self.info = self.env.step(action[0])
            self.track.append(self.pose)
            self.first_plan = self.first_plan or self.plan
            yield self.info["seconds"]

    def result(self) -> dict[str, Any]:
        """Walk what is left, and sum the episode up."""
        for _ in self:
            pass
        measures = measure(self.info)
        return {
            "house": self.env.house.name,
            "goal": self.env.goals[0].target,
            "outcome": self.info["outcome"],
            "seconds": round(self.info["seconds"], 2),
            "score": float(measures["score"]),
            "spl": float(measures["spl"]),
            **{key: self.info[key] for key in ("collisions", "shortest_path", "path_length")},
            "start_pose": self.track[0],
            "final_pose": self.track[-1],
        }


def house_walk_frames(walk: HouseWalk, steps: Iterable[float], camera: Camera) -> Iterator[np.ndarray]:
    """Frames, `FPS` a second, as `steps` moves the walk on. The camera slowly swings after the robot."""
    view, every, goal = camera.view, round(1 / (FPS * walk.env.dt)), walk.env.goals[0]
    view.azimuth, view.elevation, view.distance = math.degrees(walk.pose[2]) + 30, -42, 6.0
    flag = Mark((*goal.point, 0.9), (*goal.point, -0.8), GOAL, 0.035, arrow=True)  # An arrow stops halfway.
    for index, seconds in enumerate(steps):
        outcome, collisions = walk.info["outcome"], walk.info["collisions"]
        if index % every and outcome is None:
            continue
        view.azimuth += 0.04 * math.remainder(math.degrees(walk.pose[2]) + 30 - view.azimuth, 360)
        route = walk.plan.route if walk.plan else np.empty((0, 2))
        marks = [flag, *_line(route, ROUTE, 0.015), *_line(walk.track[::every][-_TRACK_MARKS:], TRACK, 0.03)]
        name = goal.room or "({:.1f}, {:.1f})".format(*goal.point)
        lines = [
            (f"to {name}: {outcome or format(walk.info['goal_distance'], '.1f') + ' m'}", GOAL),
            (f"{seconds:.1f} s   collisions: {collisions}", INK),
        ]
        yield caption(camera.show(walk.env.task.snapshot(), marks), lines)


def _line(points: Iterable[Any], colour: tuple[float, ...], height: float) -> list[Mark]:
    return [Mark((*a[:2], height), (*b[:2], height), colour, 0.016) for a, b in pairwise(points)]
