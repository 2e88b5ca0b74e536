"""The geoms that are only drawn: those of the robot's own file, or simple shapes where it is gone."""

import itertools
import math
from pathlib import Path

import mujoco
import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.robots.description import Description
from humanoid_envs.robots.mjcf import Pose, checksum, compile_file, in_link, names_of

DARKEST = 0.22  # In our light, a darker mesh is a silhouette.
_UNSET_RGBA = (0.5, 0.5, 0.5, 1.0)
_Geom = mujoco.mjtGeom


def add_looks(spec: mujoco.MjSpec, description: Description) -> None:
    """Dress a robot's spec. The new geoms are of the class "look"."""
    source, path = description.source, Path(description.source.path)
    try:
        if checksum(path) == source.sha256:
            base = np.array(source.base_pos), np.array(source.base_quat)
            copy_looks(spec, description, compile_file(path), base)
            return
    except InputError, OSError:
        pass
    _add_simple_shapes(spec, description)


def copy_looks(spec: mujoco.MjSpec, description: Description, model: mujoco.MjModel, base: Pose) -> None:
    """Copy what is drawn of `model` to the links of the same names. A link that we lack joins its parent."""
    names = names_of(model, "body")
    ours = [link.name for link in description.links]
    if missing := [name for name in ours if name not in names]:
        raise InputError(f"its file has no link {missing[0]}")
    links = {names.index(name) for name in ours}
    geoms: dict[int, list[tuple[int, Pose]]] = {link: [] for link in sorted(links)}
    for i in range(model.ngeom):
        link, pose = in_link(
            model, links, base, model.geom_bodyid[i], (model.geom_pos[i], model.geom_quat[i])
        )
        if link and _Geom(model.geom_type[i]) not in (
            _Geom.mjGEOM_PLANE,
            _Geom.mjGEOM_HFIELD,
            _Geom.mjGEOM_SDF,
        ):
            geoms[link].append((i, pose))
    shown = (model.geom_group <= 2) & (model.geom_rgba[:, 3] > 0)  # As MuJoCo's viewer has it.
    if not shown[[i for placed in geoms.values() for i, _ in placed]].any():
        shown[:] = True
    only_drawn = shown & (model.geom_contype == 0) & (model.geom_conaffinity == 0)
    for link, placed in geoms.items():
        chosen = only_drawn if only_drawn[[i for i, _ in placed]].any() else shown
        for i, (pos, quat) in placed:
            if chosen[i]:
                is_mesh = model.geom_type[i] == _Geom.mjGEOM_MESH
                spec.body(names[link]).add_geom(
                    spec.find_default("look"),
                    type=int(model.geom_type[i]),
                    size=model.geom_size[i],
                    pos=pos,
                    quat=quat,
                    meshname=_copy_mesh(spec, model, model.geom_dataid[i]) if is_mesh else "",
                    material=_copy_material(spec, model, i, DARKEST * is_mesh),
                )


def _copy_mesh(spec: mujoco.MjSpec, model: mujoco.MjModel, mesh: int) -> str:
    name = f"look_{mesh}"
    if spec.mesh(name) is None:
        spec.add_mesh(
            name=name,
            uservert=model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].ravel().tolist(),
            userface=model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]].ravel().tolist(),
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,  # Needs no volume, which a logo lacks.
        )
    return name


def _copy_material(spec: mujoco.MjSpec, model: mujoco.MjModel, geom: int, darkest: float) -> str:
    """Every look has a material, so that a task can tint a link and put its colour back."""
    material, rgba, finish = model.geom_matid[geom], model.geom_rgba[geom], {}
    if material >= 0:
        finish = {
            key: getattr(model, f"mat_{key}")[material] for key in ("specular", "shininess", "emission")
        }
        if tuple(rgba) == _UNSET_RGBA:
            rgba = model.mat_rgba[material]
    rgba = np.maximum(rgba, darkest)
    name = f"look_{material}_{rgba.tobytes().hex()}"
    if spec.material(name) is None:
        spec.add_material(name=name, rgba=rgba, **finish)
    return name


def _add_simple_shapes(spec: mujoco.MjSpec, description: Description) -> None:
    """The capsules, a rim around each foot's soles, and a rod from each link to the next."""
    spec.add_material(name="look_shell", rgba=[0.3, 0.33, 0.38, 1], specular=0.5, shininess=0.6)
    rods = [(c.link, c.fromto, c.radius) for c in description.capsules]
    thin = 0.03 * description.leg_length
    rods += [(link.parent, (0, 0, 0, *link.pos), thin) for link in description.links if link.parent]
    for one, other in itertools.combinations(description.soles, 2):
        if one.link == other.link:
            rods.append((one.link, (*one.pos, *other.pos), one.radius))
    for link, fromto, radius in rods:
        if math.dist(fromto[:3], fromto[3:]) > 1e-4:
            spec.body(link).add_geom(
                spec.find_default("look"),
                type=_Geom.mjGEOM_CAPSULE,
                fromto=fromto,
                size=[radius, 0, 0],
                material="look_shell",
            )
