"""A robot on its tile, with the points of its height scan, as a model to inspect and to draw."""

import math

import mujoco
import numpy as np

from humanoid_envs.locomotion.ground import Ground
from humanoid_envs.locomotion.scan import grid
from humanoid_envs.physics.ground_boxes import SURFACE
from humanoid_envs.physics.scene import PARKED, PARTS
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.terrain.boxes import POS, QUAT, SIZE, boxes_in
from humanoid_envs.terrain.tiles import ARRAY, SLOPE

MAX_DRAWN = 100  # Cells along each side. Of a larger array, those round the robot are drawn.
HORIZON = 5.0  # How far the level ground round a tile is drawn, in widths of the tile.
POINT = (0.9, 0.25, 0.1, 1.0)
# Where a camera takes the ground's height from, so that it moves smoothly.
_AROUND = grid((9, 9), 0.125, 0.0)


def drawn_boxes(ground: Ground, robot: int, position: np.ndarray) -> np.ndarray:
    """The ground of a robot that is at `position`: rows of a centre, half-sizes and a quaternion."""
    tile = ground.tiles[robot]
    low, high = _window(tile, position)
    edge, far = tile["half"] + tile["cell"], HORIZON * 2 * tile["half"].max()
    if tile["shape"] == SLOPE:
        boxes = boxes_in(tile, ground.terrain.heights, (-far, -far, far, far), False)
        # Faces in one plane would flicker.
        boxes[:, 2] -= 2e-4 * (np.arange(len(boxes)) % 3) * (tile["rise"] < 0)
        return boxes
    boxes = boxes_in(tile, ground.terrain.heights, (*low.tolist(), *high.tolist()), False)
    starts, ends = boxes[:, :2] - boxes[:, 3:5], boxes[:, :2] + boxes[:, 3:5]
    starts[(starts <= low + 1e-9) & (low <= -edge)], ends[(ends >= high - 1e-9) & (high >= edge)] = -far, far
    boxes[:, :2], boxes[:, 3:5] = (starts + ends) / 2, (ends - starts) / 2
    return boxes


def scan_points(ground: Ground, robot: int, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where points of the level frame at x, y and yaw meet the robot's ground, shape (n, 3)."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    heights = ground.around(pose[None], points, [robot])[0]
    return np.column_stack([pose[:2] + points @ [[cos, sin], [-sin, cos]], heights])


def _window(tile: np.void, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tile and a cell more; or the part of it round a position, which moves in jumps."""
    edge, reach = tile["half"] + tile["cell"], (MAX_DRAWN / 2 - 1) * tile["cell"]
    middle = np.round(np.nan_to_num(position[:2]) / (reach / 4)) * (reach / 4) * (tile["shape"] == ARRAY)
    low = np.clip(middle - reach, -edge, np.maximum(edge - 2 * reach, -edge))
    return low, np.where(low >= edge - 2 * reach, edge, low + 2 * reach)


class TerrainSnapshot(Snapshot):
    """The last geoms are the tile's boxes, solid and whole, and the sites are the scan's points."""

    def __init__(self, spec: mujoco.MjSpec, ground: Ground, points: np.ndarray, size: float) -> None:
        tiles, body = ground.terrain.tiles, spec.body("obstacles")
        cells = np.minimum(2 * tiles["half"] / tiles["cell"][..., None] + 4, MAX_DRAWN).prod(axis=-1).max()
        pool, first = len(body.geoms), body.geoms[0]
        shape = {key: getattr(first, key) for key in ("type", "size", "pos", "quat", "friction", "priority")}
        for _ in range(int(cells) - pool):
            body.add_geom(mass=0, contype=0, conaffinity=PARTS, group=0, **shape)
        for _ in points:
            spec.worldbody.add_site(size=[0.014 * size] * 3, pos=[0, 0, PARKED], rgba=POINT, group=0)
        super().__init__(spec)
        self._boxes = slice(self.model.geom("obstacle_0").id, None)
        self._ground, self._points, self._size = ground, points, size
        self._robot, self._shown = 0, b""

    def update(self, simulator: Simulator, robot: int) -> None:
        self._robot = robot
        for name in simulator.changes.keys() & SURFACE:
            getattr(self.model, name)[self._boxes] = simulator.changes[name][robot, 0]
        super().update(simulator, robot)

    def surround(self) -> None:
        ground, model, qpos = self._ground, self.model, np.nan_to_num(self.data.qpos[:7])
        tile, (w, x, y, z) = ground.tiles[self._robot], qpos[3:]
        shown = tile.tobytes() + _window(tile, qpos)[0].tobytes() + model.geom("floor").rgba.tobytes()
        if shown != self._shown:
            self._build(drawn_boxes(ground, self._robot, qpos), tile)
            self._shown = shown
        pose = np.array([*qpos[:2], math.atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))])
        model.site_pos[:] = scan_points(ground, self._robot, pose, self._points)
        self.ground_height = float(scan_points(ground, self._robot, pose, self._size * _AROUND)[:, 2].mean())

    def _build(self, boxes: np.ndarray, tile: np.void) -> None:
        model, first = self.model, self._boxes.start
        used = slice(first, first + len(boxes))
        model.geom_pos[self._boxes], model.geom_rgba[self._boxes] = (0, 0, PARKED), 0
        model.geom_conaffinity[self._boxes], model.geom_conaffinity[used] = 0, PARTS
        model.geom_pos[used], model.geom_quat[used] = boxes[:, POS], boxes[:, QUAT]
        model.geom_size[used] = boxes[:, SIZE]
        # Seen from above, only a shade that goes with height tells one tread from the next.
        tops = (boxes[:, 2] + boxes[:, 5]) * (tile["shape"] != SLOPE)
        shade = 1 + 0.3 * (tops - tops.max()) / (np.ptp(tops) or 1)
        model.geom_rgba[used] = model.geom("floor").rgba
        model.geom_rgba[used, :3] *= shade[:, None]
        self.set_const()
