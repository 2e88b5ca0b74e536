"""Making a house solid: a small pool of box geoms holds the walls and furniture near each robot.

The boxes keep the house's order, and so do their contacts. The motion is therefore bit-identical to that
in the whole house, whatever the size of the pool and whenever it was filled.
"""

from dataclasses import replace

import numpy as np

from humanoid_envs.houses.grid import boxes_near
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.physics.scene import OBSTACLE
from humanoid_envs.tasks.house.episodes import Episodes

POOL = 16  # Geoms to begin with. The pool grows if a robot ever has more boxes near it.
REACH = 1.35  # m; in no pose is any part of the H1 this far from its pelvis.
SLACK = 0.2  # m; a robot that has moved this far has its pool filled again.
STRIDE = 0.1  # m; what it may move within one control step.
SWING = 0.3  # m; what a hand or a foot may.

_SPARE = np.array([0, 0, 0, 0.01, 0.01, 0.02, 0])
_SPARE_HEIGHT = -10.0  # m; under the floor, out of reach.


def box_geoms(boxes: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The model fields of geoms that are the given rows of `boxes`, or are spare where the row is -1.

    The bounds are among them: with the midphase off, that is all that `mj_setConst` would add.
    """
    chosen = np.where(rows[..., None] < 0, _SPARE, boxes[rows])
    size, pos = chosen[..., 3:6] * (1, 1, 0.5), chosen[..., :3].copy()
    pos[..., 2] = np.where(rows < 0, _SPARE_HEIGHT, size[..., 2])
    quat, aabb = np.zeros((*rows.shape, 4)), np.zeros((*rows.shape, 6))
    quat[..., 0], quat[..., 3], aabb[..., 3:] = np.cos(chosen[..., 2] / 2), np.sin(chosen[..., 2] / 2), size
    return {
        "geom_pos": pos,
        "geom_quat": quat,
        "geom_size": size,
        "geom_aabb": aabb,
        "geom_rbound": np.sqrt(np.einsum("...k,...k", size, size)),
    }


class Obstacles:
    """Keeps every box that a robot could touch in its pool."""

    def __init__(self, physics: Physics, episodes: Episodes) -> None:
        self.physics, self.robots, self.episodes = physics, physics.robots, episodes
        self._centres = np.zeros((self.robots.num_envs, 2))

    def follow(self) -> None:
        """Before a control step: fill the pools of robots that have moved on, and arm the boxes in reach."""
        due, count = _moved_on(self.robots.records, self._centres, SLACK)
        if count:
            self.fill(due, self.robots.state["base_pos"][due])
        simulator = self.robots.simulator
        field, radii = simulator.field, simulator.model.geom_rbound
        if "geom_size" in self.physics.watched:
            radii = field("geom_rbound").max(axis=0)
        pool = field("geom_pos"), field("geom_quat"), field("geom_size"), field("geom_conaffinity")
        _arm(*pool, simulator.first_obstacle, simulator.geom_centres, radii, SWING, OBSTACLE)

    def fill(self, mask: np.ndarray, positions: np.ndarray) -> None:
        """Fill the pools of the robots in `mask` round their positions, which have x and y first."""
        if not len(positions):
            return
        self._centres[mask] = positions[:, :2]
        boxes, simulator = self.episodes.boxes, self.robots.simulator
        near = boxes_near(self._centres[mask], boxes, self.episodes.spans[mask], REACH + SLACK + STRIDE)
        if near.shape[1] > simulator.scene.obstacles:
            larger = replace(simulator.scene, obstacles=near.shape[1] * 5 // 4)
            self.physics.move_to(simulator := simulator.with_scene(larger))
        first, size = simulator.first_obstacle, simulator.scene.obstacles
        rows = np.full((len(near), size), -1)
        rows[:, : near.shape[1]] = near
        for name, values in box_geoms(boxes, rows).items():
            simulator.field(name)[mask, first : first + size] = values


@kernel
def _moved_on(state: np.ndarray, centres: np.ndarray, slack: float) -> tuple[np.ndarray, int]:
    """The robots that are further than `slack` from where their pools were filled, and their number."""
    due = np.zeros(len(state), np.bool_)
    for i, robot in enumerate(state):
        due[i] = np.hypot(robot["base_pos"][0] - centres[i, 0], robot["base_pos"][1] - centres[i, 1]) > slack
    return due, int(due.sum())


@kernel
def _arm(
    pos: np.ndarray,
    quat: np.ndarray,
    size: np.ndarray,
    affinity: np.ndarray,
    first: int,
    centres: np.ndarray,
    radii: np.ndarray,
    margin: float,
    bit: int,
) -> None:
    """Let a box collide only if the robot is within `margin`. Geoms are the floor, the robot's, then boxes.

    MuJoCo's own test is on bounding spheres, which a long wall passes from metres away.
    """
    for i in range(len(pos)):
        for box in range(first, len(radii)):
            w, z = quat[i, box, 0], quat[i, box, 3]
            cos, sin, near = w * w - z * z, 2 * w * z, False
            for geom in range(1, first if pos[i, box, 2] > 0 else 0):  # Spare boxes are under the floor.
                dx, dy = centres[i, geom, 0] - pos[i, box, 0], centres[i, geom, 1] - pos[i, box, 1]
                along = max(abs(cos * dx + sin * dy) - size[i, box, 0], 0.0)
                across = max(abs(cos * dy - sin * dx) - size[i, box, 1], 0.0)
                near |= along * along + across * across < (radii[geom] + margin) ** 2
            affinity[i, box] = bit * near
