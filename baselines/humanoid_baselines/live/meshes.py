"""MuJoCo's shapes as triangles."""

from collections.abc import Iterable
from itertools import product

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

Mesh = tuple[np.ndarray, np.ndarray]  # Vertices (n, 3), and faces (m, 3) that run anticlockwise from outside.

SIDES = 14
_ARC = np.linspace(0, np.pi / 2, 5)
_DOME = np.column_stack([np.cos(_ARC), np.sin(_ARC)])  # Radius and height, from the equator to the pole.
_BOWL = _DOME[::-1] * (1, -1)
_SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]), np.array([(0, 1, 2), (0, 2, 3)])


def geom_mesh(model: mujoco.MjModel, geom: int) -> Mesh:
    """A geom in its body's frame."""
    kind, size, shapes = model.geom_type[geom], model.geom_size[geom], mujoco.mjtGeom
    radius, half = size[:2]
    if kind == shapes.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    elif kind == shapes.mjGEOM_BOX:
        vertices, faces = CUBE[0] * size, CUBE[1]
    elif kind == shapes.mjGEOM_CYLINDER:  # Rims come twice, so that their edges are shaded sharp.
        vertices, faces = _turned([(0, -half), *[(radius, -half)] * 2, *[(radius, half)] * 2, (0, half)])
    elif kind == shapes.mjGEOM_CAPSULE:
        vertices, faces = _turned([*(_BOWL * radius - (0, half)), *(_DOME * radius + (0, half))])
    else:
        vertices, faces = _BALL[0] * (size if kind == shapes.mjGEOM_ELLIPSOID else radius), _BALL[1]
    turn = Rotation.from_quat(model.geom_quat[geom], scalar_first=True)
    return turn.apply(vertices) + model.geom_pos[geom], faces


def tiles(count: int, side: float, parity: int) -> Mesh:
    """The black (0) or the white (1) squares of a board that reaches `count` tiles from the origin."""
    places = [(x, y, 0) for x, y in product(range(-count, count), repeat=2) if (x + y) % 2 == parity]
    return joined(((_SQUARE[0] / 2 + place) * side, _SQUARE[1]) for place in places)


def joined(meshes: Iterable[Mesh]) -> Mesh:
    """Several meshes as one."""
    vertices, faces = zip(*meshes, strict=True)
    firsts = np.cumsum([0, *map(len, vertices[:-1])])
    return np.vstack(vertices), np.vstack([part + first for part, first in zip(faces, firsts, strict=True)])


def _turned(profile: list) -> Mesh:
    """The surface swept by (radius, height) points, from the bottom up, about the z axis."""
    (radius, height), angle = np.array(profile).T[..., None], np.arange(SIDES) * 2 * np.pi / SIDES
    vertices = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), axis=-1)
    here = np.arange((len(profile) - 1) * SIDES).reshape(-1, SIDES)
    beside = np.roll(here, -1, axis=1)
    faces = np.stack([here, beside, beside + SIDES, here, beside + SIDES, here + SIDES], axis=-1)
    return vertices.reshape(-1, 3), faces.reshape(-1, 3)


_BALL = _turned([*_BOWL, *_DOME[1:]])
CUBE = joined(
    (np.roll((_SQUARE[0] + (0, 0, 1)) * (1, sign, sign), axis, axis=1), _SQUARE[1])
    for axis, sign in product(range(3), (1, -1))
)
