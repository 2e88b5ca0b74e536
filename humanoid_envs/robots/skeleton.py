"""The robot in a compiled MJCF, as links and hinges that can be posed and measured."""

from collections.abc import Iterable
from functools import cache

import mujoco
import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.robots.description import MAX_JOINTS, Link
from humanoid_envs.robots.mjcf import IDENTITY, Pose, in_link, names_of, rotation

MIN_MASS = 0.05  # kg
SAMPLES = 2000  # Points added to each geom's corners.
_Joint, _Geom, _Eq = mujoco.mjtJoint, mujoco.mjtGeom, mujoco.mjtEq


class Skeleton:
    """A link is a body with a joint, and all that is fixed to it; it goes by that body's id.

    Joints go by their place among the robot's hinges. Measures are in the frame of our base, in which the file's
    base has the pose `base_pose`.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self.base = _find_base(model)
        inside = model.body_rootid == self.base
        self.links: list[int] = np.flatnonzero(inside & (model.body_jntnum > 0)).tolist()
        self.link_names = names_of(model, "body")
        self.joint_ids = np.flatnonzero(inside[model.jnt_bodyid])[1:]
        self.joint_names: list[str] = np.array(names_of(model, "joint"))[self.joint_ids].tolist()
        self.joint_links: list[int] = model.jnt_bodyid[self.joint_ids].tolist()
        self.qpos_ids, self.dof_ids = model.jnt_qposadr[self.joint_ids], model.jnt_dofadr[self.joint_ids]
        self.rest = model.qpos0[self.qpos_ids]
        limited = model.jnt_limited[self.joint_ids, None]
        self.ranges = np.where(limited, model.jnt_range[self.joint_ids], [-np.inf, np.inf])
        self.mass = float(model.body_subtreemass[self.base])
        self.base_pose: Pose = np.zeros(3), np.array(IDENTITY)
        self._points: dict[int, np.ndarray] = {}
        self._check(inside)

    def place(self, angles: np.ndarray) -> None:
        """Pose the joints, for the measures that follow."""
        start = self.model.jnt_qposadr[self.model.body_jntadr[self.base]]
        self.data.qpos[start : start + 7] = np.concatenate(self.base_pose)
        self.data.qpos[self.qpos_ids] = angles
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        self.anchors, self.axes = self.data.xanchor[self.joint_ids], self.data.xaxis[self.joint_ids]
        self.com = self.data.subtree_com[self.base].copy()

    def link(self, name: str) -> int:
        """The link of this name."""
        names = [self.link_names[link] for link in self.links]
        if name not in names:
            raise unknown("link", name, names)
        return self.links[names.index(name)]

    def parent(self, link: int) -> int:
        """The link that this one hangs from; 0 for the base."""
        return int(self.model.body_weldid[self.model.body_parentid[link]])

    def lineage(self, link: int) -> list[int]:
        """The links from the base to this one, both included."""
        return [*self.lineage(self.parent(link)), link] if link else []

    def chain(self, link: int) -> list[int]:
        """The joints that move a link, from the base on."""
        lineage = self.lineage(link)
        return [joint for joint, moved in enumerate(self.joint_links) if moved in lineage]

    def link_mass(self, link: int) -> float:
        return float(self.model.body_mass[self.model.body_weldid == link].sum())

    def to_link(self, link: int, points: np.ndarray) -> np.ndarray:
        """Points in a link's own frame."""
        pos, matrix = self._frame(link)
        return (points - pos) @ matrix

    def from_link(self, link: int, points: np.ndarray) -> np.ndarray:
        """Points that were given in a link's own frame."""
        pos, matrix = self._frame(link)
        return points @ matrix.T + pos

    def points(self, links: Iterable[int], colliding: bool = False) -> np.ndarray:
        """Points (n, 3) that outline the links' geoms: with `colliding`, only those that collide, if any do."""
        model, data = self.model, self.data
        geoms = np.flatnonzero(np.isin(model.body_weldid[model.geom_bodyid], list(links)))
        solid = (model.geom_contype | model.geom_conaffinity)[geoms] > 0
        solid |= np.isin(geoms, [model.pair_geom1, model.pair_geom2])
        if not solid.any():  # A robot may leave its contact pairs to a scene. Such geoms are kept hidden.
            solid = model.geom_group[geoms] > 2
        clouds = [np.empty((0, 3))]
        for geom in (geoms[solid] if colliding and solid.any() else geoms).tolist():
            if geom not in self._points:
                self._points[geom] = _outline(model, geom)
            clouds.append(self._points[geom] @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
        return np.concatenate(clouds)

    def describe_link(self, link: int) -> Link:
        """A link, with the inertia of all the bodies that are fixed to it."""
        model, parent = self.model, self.parent(link)
        pose = model.body_pos[link], model.body_quat[link]
        if parent:
            _, pose = in_link(model, self.links, self.base_pose, model.body_parentid[link], pose)
        else:
            pose = np.array([0, 0, pose[0][2]]), np.array(IDENTITY)
        bodies = np.flatnonzero((model.body_weldid == link) & (model.body_mass > 0)).tolist()
        own = {body: (model.body_ipos[body], model.body_iquat[body]) for body in bodies}
        frames = [in_link(model, self.links, self.base_pose, body, own[body])[1] for body in bodies]
        (ipos, iquat), inertia = _fuse(model.body_mass[bodies], model.body_inertia[bodies], frames)
        return Link(
            name=self.link_names[link],
            parent=self.link_names[parent] if parent else None,
            pos=tuple(pose[0]),
            quat=tuple(pose[1]),
            mass=self.link_mass(link),
            ipos=tuple(ipos),
            iquat=tuple(iquat),
            inertia=tuple(inertia),
        )

    def _frame(self, link: int) -> tuple[np.ndarray, np.ndarray]:
        if link == self.base:
            return np.zeros(3), np.eye(3)
        return self.data.xpos[link], self.data.xmat[link].reshape(3, 3)

    def _check(self, inside: np.ndarray) -> None:
        model = self.model
        if len(self.joint_ids) > MAX_JOINTS:
            raise InputError(
                f"It has {len(self.joint_ids)} joints, and the limit is {MAX_JOINTS}. "
                "Remove those that walking does not need, such as the fingers'."
            )
        for name, kind in zip(self.joint_names, model.jnt_type[self.joint_ids], strict=True):
            if kind == _Joint.mjJNT_BALL:
                raise InputError(
                    f"{name!r} is a ball joint, and only hinges are driven. Replace it with three."
                )
            if kind != _Joint.mjJNT_HINGE:
                raise InputError(
                    f"{name!r} is a slide joint, and only hinges are driven. Remove or replace it."
                )
        for i in np.flatnonzero(model.eq_active0).tolist():
            if all(inside[body] for body in _tied_bodies(model, i)):
                raise InputError(
                    f"The equality constraint {model.equality(i).name or i!r} closes a chain or couples joints, "
                    "and the robot must be a tree. Use a model of it in which each joint is driven directly."
                )
        if self.mass < MIN_MASS:
            raise InputError(
                f"Its mass is {self.mass:.2g} kg. Give each link an <inertial> with its real mass."
            )
        for link in self.links:
            if self.link_mass(link) <= 0:
                raise InputError(f"The link {self.link_names[link]!r} has no mass. Give it an <inertial>.")


def _find_base(model: mujoco.MjModel) -> int:
    """The root of the tree with the most joints: a scene may hold other things that move."""
    roots = model.body_rootid[model.jnt_bodyid]
    base = int(np.bincount(roots, minlength=1).argmax())
    if not base:
        raise InputError("It has no joints. Give the MJCF of a robot with two legs.")
    if not (model.body_jntnum[base] and model.jnt_type[model.body_jntadr[base]] == _Joint.mjJNT_FREE):
        raise InputError(
            f"The base {names_of(model, 'body')[base]!r} is fixed to the world, or to a rail. "
            "Give it a <freejoint/>, and no other joint."
        )
    return base


def _tied_bodies(model: mujoco.MjModel, equality: int) -> list[int]:
    """The bodies that a constraint ties together. The world, 0, stands for anything that is no part of a robot."""
    kind, ends = _Eq(model.eq_type[equality]), [model.eq_obj1id[equality], model.eq_obj2id[equality]]
    if kind == _Eq.mjEQ_JOINT:
        return [model.jnt_bodyid[end] for end in ends if end >= 0]
    if kind == _Eq.mjEQ_TENDON:
        first = model.tendon_adr[ends[0]]
        on_joints = model.wrap_type[first] == mujoco.mjtWrap.mjWRAP_JOINT
        return [(model.jnt_bodyid if on_joints else model.site_bodyid)[model.wrap_objid[first]]]
    if kind not in (_Eq.mjEQ_CONNECT, _Eq.mjEQ_WELD):
        return [0]
    return list(model.site_bodyid[ends]) if model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE else ends


def _fuse(masses: np.ndarray, inertias: np.ndarray, frames: list[Pose]) -> tuple[Pose, np.ndarray]:
    """The principal frame and moments of several bodies as one, by the parallel axis theorem."""
    if len(frames) == 1:
        return frames[0], inertias[0]
    com = np.average([pos for pos, _ in frames], axis=0, weights=masses)
    tensor = np.zeros((3, 3))
    for mass, inertia, (pos, quat) in zip(masses, inertias, frames, strict=True):
        arm, matrix = pos - com, rotation(quat)
        tensor += matrix * inertia @ matrix.T + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    moments, axes = np.linalg.eigh(tensor)
    quat = np.empty(4)
    mujoco.mju_mat2Quat(quat, (axes * np.sign(np.linalg.det(axes))).ravel())
    return (com, quat), moments


@cache
def _directions() -> np.ndarray:
    """Unit vectors on a grid of latitude and longitude, which holds the six axes."""
    up, around = np.meshgrid(np.linspace(-np.pi / 2, np.pi / 2, 13), np.linspace(0, 2 * np.pi, 25)[1:])
    vectors = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)
    return vectors.reshape(-1, 3).round(12)


def _outline(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """A geom's corners, in its frame, and points between them, so that no slice of it is empty."""
    rng = np.random.RandomState(0)  # NumPy keeps this generator's numbers the same in every release.
    kind, size, unit = _Geom(model.geom_type[geom]), model.geom_size[geom], _directions()
    end = np.sign(unit) * [0, 0, size[1]]
    if kind in (_Geom.mjGEOM_MESH, _Geom.mjGEOM_SDF):
        mesh = model.geom_dataid[geom]
        corners = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
        faces = corners[model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]]
        edges = np.roll(faces, 1, axis=1) - faces  # A mesh need not be convex, so keep to its edges.
        lengths = np.linalg.norm(edges, axis=2).ravel()
        picked = rng.choice(len(lengths), SAMPLES, p=lengths / lengths.sum())
        between = faces.reshape(-1, 3)[picked] + rng.rand(SAMPLES, 1) * edges.reshape(-1, 3)[picked]
        return np.concatenate([corners, between])
    if kind == _Geom.mjGEOM_SPHERE:
        corners = unit * size[0]
    elif kind == _Geom.mjGEOM_ELLIPSOID:
        corners = unit * size
    elif kind == _Geom.mjGEOM_CAPSULE:
        corners = unit * size[0] + end
    elif kind == _Geom.mjGEOM_CYLINDER:
        flat = unit * [1, 1, 0]
        corners = flat / np.linalg.norm(flat, axis=1, keepdims=True).clip(1e-9) * size[0] + end
    else:
        corners = np.sign(unit) * size
    one = corners[rng.randint(len(corners), size=SAMPLES)]
    other = one * (1 - 2 * np.eye(3))[rng.randint(3, size=SAMPLES)]  # Its image in one of the shape's planes.
    return np.concatenate([corners, one + rng.rand(SAMPLES, 1) * (other - one)])
