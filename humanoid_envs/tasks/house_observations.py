"""What an agent sees in a house: a dict whose shapes do not depend on the house."""

import math

import gymnasium as gym
import numpy as np

from humanoid_envs.houses import SCAN_RANGE, SCAN_RAYS, scan
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.observations import BODY, Mirror, Observations
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.tasks.house_episodes import Episodes
from humanoid_envs.tasks.task import box

JOINT_BODY = tuple(field for field in BODY if field.name != "command")


def _flipped(*signs: int) -> Mirror:
    return Mirror(np.arange(len(signs)), np.array(signs, np.float32))


_MIRRORS = {
    "goal": _flipped(1, -1),
    "pose": _flipped(1, -1, 1, -1),
    "scan": Mirror(-np.arange(SCAN_RAYS) % SCAN_RAYS, np.ones(SCAN_RAYS, np.float32)),
    "velocity": _flipped(1, -1, -1),
}


class HouseObservations:
    """`layout` and the mirror maps follow the keys in sorted order, as a flattened Dict does."""

    def __init__(self, robots: Robots, episodes: Episodes, with_body: bool) -> None:
        self.robots, self.episodes = robots, episodes
        self._body = Observations(JOINT_BODY, robots, noisy=False) if with_body else None
        self._parts, self._action = _MIRRORS, _flipped(1, -1)
        if self._body:
            mirrors = self._body.mirrors()
            self._parts, self._action = {"body": mirrors["observation"], **_MIRRORS}, mirrors["action"]
        self.layout = {name: len(part.source) for name, part in self._parts.items()}
        self.space = gym.spaces.Dict({name: box(size) for name, size in self.layout.items()})
        self.space["scan"] = gym.spaces.Box(0.0, SCAN_RANGE, (SCAN_RAYS,), np.float32)

    def __call__(self, mask: np.ndarray) -> dict[str, np.ndarray]:
        """New arrays with the robots first. Only the robots in `mask` scan."""
        poses, goal, pose, velocity = _locate(self.robots.state, self.episodes.points)
        ranges = scan(poses, self.episodes.boxes, self.episodes.spans * mask[:, None])
        obs = {"goal": goal, "pose": pose, "scan": ranges, "velocity": velocity}
        return {"body": self._body(mask), **obs} if self._body else obs

    def mirrors(self) -> dict[str, Mirror]:
        """The mirror maps of the flattened observation and of the action."""
        starts = np.cumsum([0, *self.layout.values()])
        index = [start + part.source for start, part in zip(starts, self._parts.values(), strict=False)]
        whole = Mirror(np.concatenate(index), np.concatenate([part.sign for part in self._parts.values()]))
        return {"observation": whole, "critic": whole, "action": self._action}


@kernel
def _locate(state: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    count = len(state)
    poses, goal = np.empty((count, 3)), np.empty((count, 2), np.float32)
    pose, velocity = np.empty((count, 4), np.float32), np.empty((count, 3), np.float32)
    for i, robot in enumerate(state):
        x, y, yaw = robot["base_pos"][0], robot["base_pos"][1], robot["yaw"]
        cos, sin, dx, dy = math.cos(yaw), math.sin(yaw), points[i, 0] - x, points[i, 1] - y
        poses[i] = x, y, yaw
        goal[i] = cos * dx + sin * dy, cos * dy - sin * dx
        pose[i] = x, y, cos, sin
        velocity[i] = robot["lin_vel_level"][0], robot["lin_vel_level"][1], robot["ang_vel_world"][2]
    return poses, goal, pose, velocity
