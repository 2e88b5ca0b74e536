"""Robots on terrain: each has a tile of its own, and its feet are measured from the ground below them."""

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.robots import CONTACT_FORCE, Robots
from humanoid_envs.physics.ground_boxes import GroundBoxes
from humanoid_envs.physics.scene import FOOT_FORCE, SOLE_POS
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.stateful import Stateful
from humanoid_envs.terrain.surface import height, heights_around
from humanoid_envs.terrain.tiles import Terrain


class Ground(Stateful):
    """`state.ground`: each robot's tile, and how its feet meet it."""

    STATE = ("tiles", "soles", "stubbed")

    def __init__(self, terrain: Terrain, num_envs: int, spheres: int) -> None:
        self.terrain, self.tiles = terrain, np.repeat(terrain.tiles[0, :1], num_envs)
        self.soles = np.zeros((num_envs, 2, spheres, 3))  # The lowest point of each sphere, in the world.
        self.stubbed = np.zeros((num_envs, 2), bool)  # The foot was pushed more sideways than up.
        self._origins = np.zeros((num_envs, 3))

    @property
    def surface(self) -> tuple[np.ndarray, np.ndarray]:
        """The tiles and the terrain's array of heights, for kernels."""
        return self.tiles, self.terrain.heights

    def heights(self, points: ArrayLike) -> np.ndarray:
        """The ground's height under points of shape (robots, ..., 2 or 3), in the world."""
        flat = np.array(np.asarray(points)[..., :2], float, order="C").reshape(len(self.tiles), -1, 2)
        found = heights_around(*self.surface, self._origins, flat)
        return found.reshape(np.shape(points)[:-1])

    def around(self, poses: np.ndarray, points: np.ndarray, robots: Any = slice(None)) -> np.ndarray:
        """The heights under points of shape (n, 2), in the frame of each robot's row of x, y and yaw."""
        return heights_around(self.tiles[robots], self.terrain.heights, poses, points[None])


class RoughRobots(Robots):
    """Needs a scene with `terrain`."""

    STATE = (*Robots.STATE, "ground")  # type: ignore[assignment]

    def __init__(self, simulator: Simulator, action_joints: Any, terrain: Terrain) -> None:
        super().__init__(simulator, action_joints)
        self.ground = self.view.ground = Ground(terrain, self.num_envs, len(self.robot.soles[0]))
        self._boxes = GroundBoxes(simulator, self.ground.tiles, terrain.heights)
        self._footprint = _footprint(simulator.model, self.robot.soles, self._sole_radius)

    def place(self, mask: np.ndarray, pose: np.ndarray, jitter: np.ndarray | None = None) -> None:
        """As on the flat, with the soles just over the highest ground under them."""
        super().place(mask, pose, jitter)
        under = self.ground.around(pose, self._footprint, mask).max(axis=1)
        self.simulator.qpos[mask, 2] = self.robot.description.start_height + under

    def sense(self, mask: np.ndarray) -> None:
        self._boxes.follow(mask)
        super().sense(mask)
        self._measure_feet(mask)

    def step(self, action: np.ndarray, active: np.ndarray) -> None:
        self._boxes.follow(active)
        super().step(action, active)
        self._measure_feet(active)

    def _measure_feet(self, mask: np.ndarray) -> None:
        ground = self.ground
        sensed = self.simulator.sensor_trace, self._sole_radius, ground.soles, ground.stubbed
        _measure_feet(self.records, mask, *ground.surface, *sensed)


def _footprint(model: mujoco.MjModel, soles: tuple[tuple[str, ...], ...], radius: float) -> np.ndarray:
    """Points that cover the soles in the default pose, shape (n, 2)."""
    data, grids = mujoco.MjData(model), []
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_kinematics(model, data)
    for foot in soles:
        centres = np.array([data.geom(name).xpos[:2] for name in foot])
        x, y = np.linspace(centres.min(axis=0) - radius, centres.max(axis=0) + radius, 12).T
        grids.append(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    return np.concatenate(grids)


@kernel
def _measure_feet(
    state: np.ndarray,
    mask: np.ndarray,
    tiles: np.ndarray,
    heights: np.ndarray,
    sensors: np.ndarray,
    radius: float,
    soles: np.ndarray,
    stubbed: np.ndarray,
) -> None:
    row, spheres = -1, soles.shape[2]
    for i in range(len(state)):
        row += mask[i]
        for foot in range(2 if mask[i] and not state[i]["diverged"] else 0):
            lowest = math.inf
            for sphere in range(spheres):
                at = SOLE_POS + 3 * (foot * spheres + sphere)
                x, y, z = sensors[row, -1, at], sensors[row, -1, at + 1], sensors[row, -1, at + 2] - radius
                soles[i, foot, sphere, 0], soles[i, foot, sphere, 1], soles[i, foot, sphere, 2] = x, y, z
                lowest = min(lowest, z - height(tiles[i], heights, x, y))
            state[i]["foot_height"][foot], stubbed[i, foot], at = lowest, False, FOOT_FORCE + 3 * foot
            for k in range(sensors.shape[1]):
                sideways = math.sqrt(sensors[row, k, at] ** 2 + sensors[row, k, at + 1] ** 2)
                stubbed[i, foot] |= sideways > max(abs(sensors[row, k, at + 2]), CONTACT_FORCE)
