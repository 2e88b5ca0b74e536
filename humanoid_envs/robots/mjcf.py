"""Opening a user's MJCF, and naming and placing its parts."""

import hashlib
import html
import re
from collections.abc import Callable, Container
from pathlib import Path

import mujoco
import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes

MAX_BYTES = 8 << 20  # Of each XML file.
MAX_FILES = 100
MAX_BODIES = 2000

Pose = tuple[np.ndarray, np.ndarray]  # Position and quaternion.
IDENTITY = (1.0, 0.0, 0.0, 0.0)


def checksum(path: Path) -> str:
    """The SHA-256 of an MJCF and the files that it includes, all within the limits of size."""
    files, digest = [path], hashlib.sha256()
    for file in files:
        if not file.is_file():
            raise InputError(
                f"{path} includes {file}, which is missing. Copy the robot's whole folder, or correct the <include>."
                if file is not path
                else f"{path}: no such file. Give the path of the robot's MJCF."
            )
        content = read_bytes(file, MAX_BYTES)
        digest.update(content)
        if b"\0" in content:
            raise InputError(f"{file}: not UTF-8 text. Give an MJCF file, saved as UTF-8.")
        text = re.sub(r"<!--.*?(-->|\Z)", "", content.decode(errors="replace"), flags=re.DOTALL)
        root = re.search(r"<(\w+)", text)
        if root and root[1] == "robot":
            raise InputError(
                f"{file} is a URDF, and an MJCF is needed. Convert it with "
                "`mujoco.MjSpec.from_file(urdf).to_xml()`, and add <freejoint/> to its base."
            )
        for _, name in re.findall(r"""<include\s+file\s*=\s*(["'])(.*?)\1""", text):
            places = [
                folder / html.unescape(name).replace("\\", "/") for folder in (path.parent, file.parent)
            ]
            files.append(next((place for place in places if place.is_file()), places[0]))
        if len(files) > MAX_FILES:
            raise InputError(f"{path} includes itself, or more than the limit of {MAX_FILES} files.")
    return digest.hexdigest()


def compile_file(path: Path, edit: Callable[[mujoco.MjSpec], None] | None = None) -> mujoco.MjModel:
    """The file's own model, with all its geoms, after any `edit`."""
    name = str(path.absolute().with_suffix(".xml"))  # MuJoCo opens no other suffix, such as .mjcf.
    content = read_bytes(path, MAX_BYTES)
    try:
        spec = mujoco.MjSpec.from_file(name, include={name: content})
        if len(spec.bodies) > MAX_BODIES:
            raise ValueError(f"it has more than the limit of {MAX_BODIES:,} bodies")
        spec.compiler.discardvisual = False
        if edit:
            edit(spec)
        return spec.compile()
    except ValueError as error:
        cause = " ".join(str(error).split()).removeprefix("Error: ").rstrip(".")
        fix = "Correct the file, so that MuJoCo loads it"
        if "opening file" in cause:
            fix = "Copy the robot's whole folder, with its meshes, or correct `meshdir`"
        elif "mass and inertia" in cause:
            fix = "Give each link that moves an <inertial>, or a geom with mass"
        raise InputError(f"{path}: {cause}. {fix}.") from None


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, lengthened until it is none of `taken`."""
    return unused_name(name + "_", taken) if name in taken else name


def names_of(model: mujoco.MjModel, kind: str) -> list[str]:
    """A name for every "body" or "joint": its own, or one made from its number."""
    own = [getattr(model, kind)(i).name for i in range(model.nbody if kind == "body" else model.njnt)]
    return [name or unused_name(f"{kind}_{i}", own) for i, name in enumerate(own)]


def in_link(
    model: mujoco.MjModel, links: Container[int], base: Pose, body: int, pose: Pose
) -> tuple[int, Pose]:
    """The nearest of `links` at or above `body`, and a pose in the body's frame as one in that link's.

    `base` is the file's base frame in ours. A pose that needs no change keeps its exact values.
    """
    while body and body not in links:
        pose = _compose((model.body_pos[body], model.body_quat[body]), pose)
        body = int(model.body_parentid[body])
    if model.body_parentid[body] == 0 and (base[0].any() or tuple(base[1]) != IDENTITY):
        pose = _compose(base, pose)
    return body, pose


def rotation(quat: np.ndarray) -> np.ndarray:
    """A quaternion's 3 x 3 matrix."""
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quat)
    return matrix.reshape(3, 3)


def _compose(outer: Pose, inner: Pose) -> Pose:
    pos, quat = np.empty(3), np.empty(4)
    mujoco.mju_mulPose(pos, quat, *outer, *inner)
    return pos, quat
