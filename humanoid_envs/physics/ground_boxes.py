"""Making terrain solid: before each control step, a few box geoms become the ground that a robot could touch.

They follow from `qpos` and `qvel` alone, so they need no saving, and keep up with a robot that a script moves.
"""

import math
from itertools import pairwise

import mujoco
import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.physics.scene import CONTROL_DT, FLOOR, PARKED, PARTS, TIMESTEP
from humanoid_envs.physics.simulator import POOL_FIELDS, Simulator
from humanoid_envs.terrain.boxes import boxes_in
from humanoid_envs.terrain.quaternions import about, placed, product
from humanoid_envs.terrain.tiles import Terrain

AHEAD = CONTROL_DT - TIMESTEP  # s; when a control step last looks for contacts.
MARGIN = 0.06  # m, for the H1; how far 400 m/s^2 takes a foot off its course by then.
PIECE = 0.25  # m, for the H1; longer capsules are bounded in pieces.
POOL = 24  # Boxes, for the feet and shins over cells of 0.1 m. If more are in reach, the nearest are kept.
# The boxes take these from the geom "floor", where events and conditions set them.
SURFACE = ("geom_friction", "geom_solref", "geom_solimp", "geom_solmix", "geom_condim", "geom_priority")

_JOINT = np.dtype(
    [
        *[("parent", "i8"), ("pos", "f8", 3), ("quat", "f8", 4)],
        *[("qpos", "i8"), ("zero", "f8"), ("anchor", "f8", 3), ("axis", "f8", 3)],
    ]
)
_PIECE = np.dtype([("frame", "i8"), ("bit", "i8"), ("radius", "f8"), ("ends", "f8", (2, 3))])


def pool_size(terrain: Terrain, size: float, collisions: str) -> int:
    """How many boxes a robot needs that is `size` times the H1."""
    finer = max(0.1 * size / terrain.tiles["cell"].min(), 1.0)
    return round(POOL * finer**2) * (1 if collisions == "feet" else 2)


class GroundBoxes:
    """Keeps a simulator's obstacles on the tiles of its robots."""

    def __init__(self, simulator: Simulator, tiles: np.ndarray, heights: np.ndarray) -> None:
        self._simulator, size = simulator, simulator.scene.robot.scale**2
        self._arguments = (
            *(tiles, heights, *_skeleton(simulator.model, PIECE * size)),
            *(MARGIN * size, simulator.first_obstacle, *map(simulator.field, POOL_FIELDS)),
        )

    def follow(self, mask: np.ndarray) -> None:
        # As views, one robot's rows and a batch's would be two types, and take two compilations.
        _follow(mask, self._simulator.qpos.copy(), self._simulator.qvel.copy(), *self._arguments)
        changes = self._simulator.changes
        for name in changes.keys() & SURFACE:
            changes[name][:, self._simulator.first_obstacle :] = changes[name][:, :1]


def _skeleton(model: mujoco.MjModel, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """The joints that move what can touch the ground, and those geoms. Frame 0 is the base's, and k + 1 joint k's."""
    joints: list[tuple] = []
    frames = {1: 0}

    def frame_of(body: int) -> int:
        if body not in frames:
            link = model.body(body)
            frame = frame_of(link.parentid[0]), link.pos, link.quat
            for hinge in map(model.joint, range(link.jntadr[0], link.jntadr[0] + link.jntnum[0])):
                joints.append((*frame, hinge.qposadr[0], hinge.qpos0[0], hinge.pos, hinge.axis))
                frame = len(joints), np.zeros(3), np.eye(4)[0]
            if not link.jntnum[0]:
                joints.append((*frame, -1, 0, 0, 0))
            frames[body] = len(joints)
        return frames[body]

    pieces = []
    for geom in map(model.geom, np.flatnonzero(model.geom_contype & FLOOR)):
        half = np.zeros(3)  # A sphere is a capsule of no length.
        mujoco.mju_rotVecQuat(half, np.array([0, 0, geom.size[1]]), geom.quat)
        cuts = np.linspace(geom.pos - half, geom.pos + half, int(2 * geom.size[1] / longest) + 2)
        frame, bit = frame_of(geom.bodyid[0]), geom.contype[0] & PARTS
        pieces += [(frame, bit, geom.size[0], ends) for ends in pairwise(cuts)]
    return np.array(joints, _JOINT), np.array(pieces, _PIECE)


@kernel
def _follow(
    mask: np.ndarray,
    qpos: np.ndarray,
    qvel: np.ndarray,
    tiles: np.ndarray,
    heights: np.ndarray,
    joints: np.ndarray,
    pieces: np.ndarray,
    margin: float,
    first: int,
    pos: np.ndarray,
    quat: np.ndarray,
    size: np.ndarray,
    aabb: np.ndarray,
    rbound: np.ndarray,
    affinity: np.ndarray,
) -> None:
    frames, bounds = np.empty((len(joints) + 1, 7)), np.empty((len(pieces), 6))
    for i in range(len(mask)):
        if not mask[i]:
            continue
        geom = first
        window = _sweep(qpos[i], qvel[i], joints, pieces, margin, frames, bounds)
        if (
            abs(window[0]) + abs(window[1]) < 1e9
            and window[2] - window[0] + window[3] - window[1] < 400 * margin
        ):
            boxes = boxes_in(tiles[i], heights, window, True)
            bits = _touched_by(boxes, pieces, bounds, margin, pos.shape[1] - first)
            for box in range(len(boxes)):
                if bits[box]:
                    for k in range(3):
                        pos[i, geom, k] = boxes[box, k]
                        size[i, geom, k] = aabb[i, geom, 3 + k] = boxes[box, 3 + k]
                    for k in range(4):
                        quat[i, geom, k] = boxes[box, 6 + k]
                    rbound[i, geom] = math.sqrt(boxes[box, 3] ** 2 + boxes[box, 4] ** 2 + boxes[box, 5] ** 2)
                    affinity[i, geom] = bits[box]
                    geom += 1
        for spare in range(geom, pos.shape[1]):  # All of them, for a robot that has diverged.
            pos[i, spare, 2], affinity[i, spare] = PARKED, 0


@kernel
def _sweep(
    qpos: np.ndarray,
    qvel: np.ndarray,
    joints: np.ndarray,
    pieces: np.ndarray,
    margin: float,
    frames: np.ndarray,
    bounds: np.ndarray,
) -> tuple[float, float, float, float]:
    """Fill `bounds` with each piece's least and greatest x, y and z, now and `AHEAD`. Returns a window round all.

    This is MuJoCo's kinematics again, since a `Batch` has no call for them alone.
    """
    for time in (0.0, AHEAD):
        turn = product(
            (qpos[3], qpos[4], qpos[5], qpos[6]),
            (1.0, qvel[3] * time / 2, qvel[4] * time / 2, qvel[5] * time / 2),
        )
        norm = max(math.sqrt(turn[0] ** 2 + turn[1] ** 2 + turn[2] ** 2 + turn[3] ** 2), 1e-12)
        for k in range(7):
            frames[0, k] = qpos[k] + qvel[k] * time if k < 3 else turn[k - 3] / norm
        for j in range(len(joints)):
            joint = joints[j]
            origin, turn = _frame(frames, joint["parent"])
            own, anchor = joint["quat"], _vector(joint["anchor"])
            origin = placed(origin, turn, _vector(joint["pos"]))
            turn = product(turn, (own[0], own[1], own[2], own[3]))
            if joint["qpos"] >= 0:
                angle = qpos[joint["qpos"]] - joint["zero"] + qvel[joint["qpos"] - 1] * time
                origin = placed(origin, turn, anchor)
                turn = product(turn, about(_vector(joint["axis"]), angle))
                origin = placed(origin, turn, (-anchor[0], -anchor[1], -anchor[2]))
            for k in range(7):
                frames[j + 1, k] = origin[k] if k < 3 else turn[k - 3]
        for p in range(len(pieces)):
            piece = pieces[p]
            origin, turn = _frame(frames, piece["frame"])
            one, other = (
                placed(origin, turn, _vector(piece["ends"][0])),
                placed(origin, turn, _vector(piece["ends"][1])),
            )
            for k in range(3):
                low, high = min(one[k], other[k]) - piece["radius"], max(one[k], other[k]) + piece["radius"]
                bounds[p, k] = min(bounds[p, k], low) if time else low
                bounds[p, 3 + k] = max(bounds[p, 3 + k], high) if time else high
    west, south, east, north = bounds[0, 0], bounds[0, 1], bounds[0, 3], bounds[0, 4]
    for p in range(len(pieces)):
        west, south = min(west, bounds[p, 0]), min(south, bounds[p, 1])
        east, north = max(east, bounds[p, 3]), max(north, bounds[p, 4])
    return west - margin, south - margin, east + margin, north + margin


@kernel
def _touched_by(
    boxes: np.ndarray, pieces: np.ndarray, bounds: np.ndarray, margin: float, most: int
) -> np.ndarray:
    """For each box, the collision bits of the geoms within `margin`. Only the `most` nearest boxes get any."""
    bits, nearest, count = np.zeros(len(boxes), np.int64), np.empty(len(boxes)), 0
    for box in range(len(boxes)):
        nearest[box], level = math.inf, boxes[box, 6] == 1
        for p in range(len(pieces)):
            if level and bounds[p, 2] - margin > boxes[box, 2] + boxes[box, 5]:
                continue
            gap = 0.0  # Squared. For a box that is turned, it may be less than the true one.
            for k in range(3):
                if level:
                    apart = max(bounds[p, k] - boxes[box, k], boxes[box, k] - bounds[p, 3 + k])
                else:
                    turn = boxes[box, 6], boxes[box, 7], boxes[box, 8], boxes[box, 9]
                    axis = placed((0.0, 0.0, 0.0), turn, (1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2)))
                    centre = extent = 0.0
                    for m in range(3):
                        centre += axis[m] * ((bounds[p, m] + bounds[p, 3 + m]) / 2 - boxes[box, m])
                        extent += abs(axis[m]) * (bounds[p, 3 + m] - bounds[p, m]) / 2
                    apart = abs(centre) - extent
                gap += max(apart - boxes[box, 3 + k], 0.0) ** 2
                if gap > margin**2:
                    break
            else:
                bits[box], nearest[box] = bits[box] | pieces[p]["bit"], min(nearest[box], gap)
        count += bits[box] != 0
    for _ in range(count - most):
        farthest = -1
        for box in range(len(boxes)):
            if bits[box] and (farthest < 0 or nearest[box] > nearest[farthest]):
                farthest = box
        bits[farthest] = 0
    return bits


@kernel
def _frame(
    frames: np.ndarray, k: int
) -> tuple[tuple[float, float, float], tuple[float, float, float, float]]:
    return (frames[k, 0], frames[k, 1], frames[k, 2]), (
        frames[k, 3],
        frames[k, 4],
        frames[k, 5],
        frames[k, 6],
    )


@kernel
def _vector(array: np.ndarray) -> tuple[float, float, float]:
    return array[0], array[1], array[2]
