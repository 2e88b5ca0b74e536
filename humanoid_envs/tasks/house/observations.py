"""What an agent sees in a house: a dict whose shapes do not depend on the house."""

import math

import gymnasium as gym
import numpy as np

from humanoid_envs.houses import SCAN_RANGE, SCAN_RAYS, scan
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.observations import BODY, Observations
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.tables import ObservationTerm
from humanoid_envs.mirror import Mirror, joined
from humanoid_envs.tasks.house.episodes import Episodes
from humanoid_envs.tasks.task import box

JOINT_BODY = {name: term for name, term in BODY.items() if name != "command"}  # Together, the key "body".


class Senses:
    """The house's own terms, computed together before each observation."""

    def __init__(self, robots: Robots, episodes: Episodes) -> None:
        self.robots, self.episodes = robots, episodes
        self.update(np.zeros(robots.num_envs, bool))

    def update(self, mask: np.ndarray) -> None:
        """Only the robots in `mask` scan."""
        poses, goal, pose, velocity = _locate(self.robots.records, self.episodes.points)
        ranges = scan(poses, self.episodes.boxes, self.episodes.spans * mask[:, None])
        self.values = {"goal": goal, "pose": pose, "scan": ranges, "velocity": velocity}

    def terms(self) -> dict[str, ObservationTerm]:
        rows = {
            "goal": ((1, -1), "level", "m"),
            "pose": ((1, -1, 1, -1), "world", "m, m, 1, 1"),
            "scan": ((-np.arange(SCAN_RAYS) % SCAN_RAYS, 1), "level", "m"),
            "velocity": ((1, -1, -1), "level", "m/s, m/s, rad/s"),
        }
        return {
            name: ObservationTerm(_Sense(self, name), mirror=mirror, frame=frame, unit=unit)
            for name, (mirror, frame, unit) in rows.items()
        }


class _Sense:
    def __init__(self, senses: Senses, name: str) -> None:
        self.senses, self.name = senses, name

    def __call__(self, state: State) -> np.ndarray:
        return self.senses.values[self.name]


class ByKey:
    """Cuts frames into a dict. `layout` and the mirror map follow the sorted keys, as a flattened Dict does."""

    def __init__(self, observations: Observations, with_body: bool) -> None:
        self.observations, history = observations, observations.history
        self._terms: dict[str, list[str]] = {}
        columns: dict[str, list[int]] = {}
        start = 0
        for name, size in observations.layout.items():
            key = "body" if with_body and name in JOINT_BODY else name
            self._terms.setdefault(key, []).append(name)
            columns.setdefault(key, []).extend(range(start, start := start + size))
        self.layout = {key: len(columns[key]) for key in sorted(columns)}
        self._columns = {
            key: (start * np.arange(history)[:, None] + columns[key]).ravel() for key in self.layout
        }
        self.space = gym.spaces.Dict({key: box(history * size) for key, size in self.layout.items()})
        if "scan" in self.layout and isinstance((term := observations.terms["scan"]).function, _Sense):
            self.space["scan"] = gym.spaces.Box(
                0 - term.noise, SCAN_RANGE + term.noise, self.space["scan"].shape
            )

    def __call__(self, frames: np.ndarray) -> dict[str, np.ndarray]:
        return {key: frames.take(columns, axis=1) for key, columns in self._columns.items()}

    def mirror(self) -> Mirror:
        table = self.observations
        return joined(
            [table.mirror(name) for key in self.layout for name in self._terms[key] * table.history]
        )


@kernel
def _locate(state: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    num_envs = len(state)
    poses, goal = np.empty((num_envs, 3)), np.empty((num_envs, 2), np.float32)
    pose, velocity = np.empty((num_envs, 4), np.float32), np.empty((num_envs, 3), np.float32)
    for i, robot in enumerate(state):
        x, y, yaw = robot["base_pos"][0], robot["base_pos"][1], robot["yaw"]
        cos, sin, dx, dy = math.cos(yaw), math.sin(yaw), points[i, 0] - x, points[i, 1] - y
        poses[i] = x, y, yaw
        goal[i] = cos * dx + sin * dy, cos * dy - sin * dx
        pose[i] = x, y, cos, sin
        velocity[i] = robot["lin_vel_level"][0], robot["lin_vel_level"][1], robot["ang_vel_world"][2]
    return poses, goal, pose, velocity
