"""The robots. Each is one MJCF file, and everything here is read from it."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from humanoid_envs.errors import InputError


@dataclass(frozen=True, eq=False)
class Robot:
    """A robot's constants. Arrays have one row a joint."""

    name: str
    path: Path
    trunk: str  # The link that carries loads.
    feet: tuple[str, ...]  # Left, right.
    joint_names: tuple[str, ...]
    default_pose: np.ndarray  # rad
    joint_range: np.ndarray  # rad, low and high
    kp: np.ndarray  # N m / rad
    kd: np.ndarray  # N m s / rad
    mirror_joint: np.ndarray  # In a left-right mirror image, joint i shows joint mirror_joint[i],
    mirror_sign: np.ndarray  # times mirror_sign[i].

    def joints(self, pattern: str) -> np.ndarray:
        """Indices of the joints whose whole name matches a regular expression."""
        try:
            matches = [i for i, name in enumerate(self.joint_names) if re.fullmatch(pattern, name)]
        except re.error as error:
            raise InputError(f"Joint pattern {pattern!r} is not a regular expression: {error}.") from None
        if not matches:
            raise InputError(f"No joint matches {pattern!r}. Joints: {', '.join(self.joint_names)}.")
        return np.array(matches)


def _other_side(name: str) -> str:
    return re.sub("left|right", lambda side: "right" if side[0] == "left" else "left", name)


@cache
def load_robot(name: str) -> Robot:
    """The robot "h1" or "g1"."""
    path = Path(__file__).with_name(f"{name}.xml")
    model = mujoco.MjModel.from_xml_string(path.read_text(encoding="utf-8"))
    names = tuple(model.joint(i).name for i in range(1, model.njnt))

    def link_of(geom: int) -> str:
        return model.body(model.geom_bodyid[geom]).name

    heels = [geom for geom in range(model.ngeom) if "heel" in model.geom(geom).name]
    return Robot(
        name=name,
        path=path,
        trunk=link_of(model.geom("trunk").id),
        feet=tuple(dict.fromkeys(link_of(geom) for geom in heels)),
        joint_names=names,
        default_pose=model.key("default").qpos[7:].copy(),
        joint_range=model.jnt_range[1:].copy(),
        kp=model.actuator_gainprm[:, 0].copy(),
        kd=-model.actuator_biasprm[:, 2],
        mirror_joint=np.array([names.index(_other_side(joint)) for joint in names]),
        mirror_sign=np.where(model.jnt_axis[1:, 1] != 0, 1.0, -1.0),  # Only pitch keeps its sign.
    )
