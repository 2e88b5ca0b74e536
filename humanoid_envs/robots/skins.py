"""The robots' real meshes, from MuJoCo Menagerie, in place of their simple shapes. See `docs/skins.md`."""

from pathlib import Path
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.robots import Robot

Skin = Literal["shapes", "meshes"]
DARKEST = 0.22  # In our light, anything darker is a silhouette.


class Part(NamedTuple):
    """A mesh, placed in the frame of one of our links."""

    link: str
    file: Path
    scale: np.ndarray
    pos: np.ndarray
    quat: np.ndarray
    rgba: np.ndarray


def check_installed(skin: Skin) -> Skin:
    """Refuse a skin whose extra is missing. Downloads nothing."""
    if skin == "meshes":
        require_extra("meshes", "mujoco_menagerie")
    return skin


def wear_meshes(spec: mujoco.MjSpec, robot: Robot) -> None:
    """Replace the geoms that are only drawn. The new ones have no mass and touch nothing."""
    check_installed("meshes")
    import mujoco_menagerie

    for geom in [geom for geom in spec.geoms if geom.classname.name == "look"]:
        spec.delete(geom)
    links = {joint.parent.name for joint in spec.joints}
    try:
        for k, part in enumerate(
            _parts(mujoco_menagerie.get(f"unitree_{robot.name}").xml(robot.name), links)
        ):
            name = f"skin_{k}"
            shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # Needs no volume, which a logo lacks.
            spec.add_mesh(name=name, file=str(part.file), scale=part.scale, inertia=shell)
            spec.add_material(name=name, rgba=part.rgba, specular=0.5, shininess=0.6)
            spec.body(part.link).add_geom(
                spec.find_default("look"),
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=name,
                material=name,
                pos=part.pos,
                quat=part.quat,
                mass=0,
            )
        spec.compile()  # Reads the files, so that a damaged one shows here. MuJoCo caches them.
    except (mujoco_menagerie.MenagerieError, ValueError) as error:
        raise InputError(
            f"The {robot.name.upper()}'s meshes cannot be loaded: {' '.join(str(error).split())}. "
            'Set MENAGERIE_ROOT to a whole copy of MuJoCo Menagerie, or use skin="shapes".'
        ) from None


def _parts(xml: Path, links: set[str]) -> list[Part]:
    """Menagerie's visual meshes. Those of a link that we lack join its nearest ancestor, at zero joint angles."""
    source = mujoco.MjSpec.from_file(str(xml))
    meshes = {
        mesh.name or Path(mesh.file).stem: (
            (xml.parent / source.meshdir / mesh.file).absolute(),
            mesh.scale.copy(),
        )
        for mesh in source.meshes
    }
    drawn = [(geom, geom.meshname) for geom in source.geoms if geom.meshname and not geom.contype]
    # The compiler would move a mesh's frame to its centroid, and a sphere's stays where it is.
    for geom in [geom for geom in source.geoms if geom.meshname]:
        geom.type, geom.meshname, geom.size = mujoco.mjtGeom.mjGEOM_SPHERE, "", [0.01, 0, 0]
    for mesh in list(source.meshes):
        source.delete(mesh)
    model = source.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    if missing := sorted(links - {body.name for body in source.bodies}):
        raise ValueError(f"{xml} has no link {missing[0]}")
    parts = []
    for geom, mesh_name in drawn:
        link = geom.parent
        while link.name not in links:
            link = link.parent
        to_link, quat = data.xmat[link.id].reshape(3, 3).T, np.empty(4)
        mujoco.mju_mat2Quat(quat, (to_link @ data.geom_xmat[geom.id].reshape(3, 3)).ravel())
        pos = to_link @ (data.geom_xpos[geom.id] - data.xpos[link.id])
        rgba = source.material(geom.material).rgba if geom.material else geom.rgba
        parts.append(Part(link.name, *meshes[mesh_name], pos, quat, np.maximum(rgba, DARKEST)))
    return parts
