"""Which part of a skeleton is which, from its geometry alone: names differ from maker to maker."""

from typing import NamedTuple

import mujoco
import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.robots.description import Group
from humanoid_envs.robots.skeleton import Skeleton

SOLE_DEPTH = 0.03  # Of the leg's length.
CROUCH = np.array([-0.3, 0.6, -0.3])  # rad; hip, knee and ankle, about +y.
FLIP = np.array([1, -1, 1])


class Leg(NamedTuple):
    """A foot, the joints that move it and not the other, and those of them that pitch."""

    foot: int
    joints: list[int]
    hip: int | None
    knee: int | None
    ankle: int | None


def upright(skeleton: Skeleton) -> np.ndarray:
    """The base's orientation: the file's, or its first keyframe's if the robot is far taller in that."""
    model = skeleton.model
    start = model.jnt_qposadr[model.body_jntadr[skeleton.base]] + 3
    quats, heights = [qpos[start : start + 4] for qpos in (model.qpos0, *model.key_qpos[:1])], []
    for quat in quats:
        skeleton.base_pose = np.zeros(3), quat
        skeleton.place(skeleton.rest)
        heights.append(skeleton.com[2] - skeleton.anchors[:, 2].min(initial=0))
    return quats[-1 if heights[-1] > 1.5 * heights[0] else 0].copy()


def find_feet(skeleton: Skeleton) -> list[int]:
    """The two limbs that reach lowest, and of each the link with the largest sole; in no order."""
    skeleton.place(np.clip(skeleton.rest, *skeleton.ranges.T))
    clouds = {link: skeleton.points([link], colliding=True) for link in skeleton.links}
    lowest = {link: cloud[:, 2].min() for link, cloud in clouds.items() if len(cloud)}
    if not lowest:
        raise InputError("It has no geoms. Give each foot one that collides.")
    floor = min(lowest.values())
    depth = skeleton.com[2] - floor
    limbs: dict[int, list[int]] = {}
    low = [link for link, z in lowest.items() if z <= floor + 0.15 * depth]
    for link in low:
        limbs.setdefault(next(above for above in skeleton.lineage(link) if above in low), []).append(link)
    if len(limbs) != 2:
        names = ", ".join(skeleton.link_names[links[-1]] for links in limbs.values())
        raise InputError(
            f"It stands on {len(limbs)} {'foot' if len(limbs) == 1 else 'feet'} ({names}), and must have two. "
            "If it is a biped, stand it upright in the file, or give `feet` and `base_quat` in a TOML."
        )
    feet = []
    for links in limbs.values():
        top = min(lowest[link] for link in links) + SOLE_DEPTH * depth
        feet.append(max(links, key=lambda link: (round(footprint(clouds[link], top), 6), link)))
    skeleton.place(skeleton.rest)
    return feet


def footprint(points: np.ndarray, top: float) -> float:
    """The area of the rectangle around the points below `top`; -1 if there are none."""
    low = points[points[:, 2] <= top, :2]
    return float(np.ptp(low, axis=0).prod()) if len(low) else -1.0


def find_legs(skeleton: Skeleton, feet: list[int]) -> list[Leg]:
    """Each foot's leg, in a skeleton that faces along x."""
    legs = []
    for foot, other in (feet, feet[::-1]):
        joints = [joint for joint in skeleton.chain(foot) if joint not in skeleton.chain(other)]
        if not joints:
            raise InputError("Each of the two feet must be at the end of a leg of its own. Correct `feet`.")
        z, pitch = skeleton.anchors[:, 2], np.abs(skeleton.axes[:, 1])
        top, bottom = z[joints].max(), min(z[joints].min(), skeleton.data.xipos[foot, 2])
        level = (z - bottom) / max(top - bottom, 1e-9)
        knees = [joint for joint in joints[1:] if pitch[joint] > 0.7 and 0.25 < level[joint] < 0.8]
        knee = min(knees, key=lambda joint: abs(level[joint] - 0.5), default=None)
        above = [joint for joint in joints if (level[joint] > 0.25 if knee is None else joint < knee)]
        below = [joint for joint in joints if joint not in above and joint != knee]
        hip, ankle = (
            max((joint for joint in part if pitch[joint] > 0.5), key=pitch.__getitem__, default=None)
            for part in (above, below)
        )
        legs.append(Leg(foot, joints, hip, knee, ankle))
    return legs


def face_forward(skeleton: Skeleton, feet: list[int]) -> None:
    """Turn the skeleton about the vertical, so that it faces +x.

    Its feet are side by side. Of the two ways left, the toes, the knees' ranges and the file's own +x vote.
    """
    across = skeleton.data.xpos[feet[0]] - skeleton.data.xpos[feet[1]]
    if np.hypot(*across[:2]) < 1e-6:  # Some files put every body's frame at the origin.
        across = skeleton.data.xipos[feet[0]] - skeleton.data.xipos[feet[1]]
    yaw = np.arctan2(across[0], across[1])
    square = np.round(yaw / (np.pi / 2)) * np.pi / 2
    yaw = square if abs(yaw - square) < 0.1 else yaw
    yaw = (yaw + np.pi / 2) % np.pi - np.pi / 2
    _turn(skeleton, yaw)
    votes = 0.6 * np.cos(yaw)
    for leg in find_legs(skeleton, feet):
        x = skeleton.points([leg.foot], colliding=True)[:, 0]
        if len(x):
            toes = ((x.min() + x.max()) / 2 - skeleton.anchors[leg.ankle or leg.joints[-1], 0]) / np.ptp(x)
            votes += 0.5 * np.clip(toes / 0.1, -1, 1)
        if leg.knee is not None:
            votes += 0.25 * _knee_direction(skeleton, leg.knee)
    if votes < 0:
        _turn(skeleton, np.pi)


def _turn(skeleton: Skeleton, yaw: float) -> None:
    quat = np.empty(4)
    mujoco.mju_mulQuat(quat, np.array([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]), skeleton.base_pose[1])
    skeleton.base_pose = skeleton.base_pose[0], quat
    skeleton.place(skeleton.rest)


def _knee_direction(skeleton: Skeleton, knee: int) -> float:
    """1 if the knee's range lets it bend as ours do, -1 if as a bird's, 0 if both."""
    middle = np.clip(skeleton.ranges[knee] - skeleton.rest[knee], -np.pi, np.pi).mean()
    return float(np.sign(middle * skeleton.axes[knee, 1])) if abs(middle) > 0.1 else 0.0


def find_groups(skeleton: Skeleton, legs: list[Leg], leg_length: float) -> list[Group]:
    """Each joint's group. The waist is what moves limbs on both sides."""
    groups: list[Group] = []
    chains = [skeleton.chain(link) for link in skeleton.joint_links]
    middle = np.mean([skeleton.anchors[leg.joints[-1], 1] for leg in legs])
    side = (skeleton.anchors[:, 1] - middle) / leg_length
    for joint, link in enumerate(skeleton.joint_links):
        moved = side[[joint in chain for chain in chains]]
        heavy = skeleton.model.body_subtreemass[link] > 0.25 * skeleton.mass
        groups.append("torso" if heavy or (moved.min() < -0.05 and moved.max() > 0.05) else "arm")
    for leg in legs:
        z = skeleton.anchors[:, 2]
        for joint in leg.joints:
            low = z[joint] < z[leg.joints].max() - 0.7 * leg_length if leg.knee is None else joint > leg.knee
            if joint == leg.knee:
                groups[joint] = "knee"
            elif low:
                groups[joint] = "ankle"
            else:
                groups[joint] = "hip_pitch" if joint == leg.hip else "hip"
    return groups


def find_mirror(
    skeleton: Skeleton, legs: list[Leg], leg_length: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each joint's mirror image and its sign, or None if the robot is not symmetric."""
    middle = [0, np.mean([skeleton.anchors[leg.joints[-1], 1] for leg in legs]), 0]
    anchors, axes = (skeleton.anchors - middle) / leg_length, skeleton.axes
    depths = np.array([skeleton.chain(link).index(i) for i, link in enumerate(skeleton.joint_links)])
    masses = skeleton.model.body_subtreemass[skeleton.joint_links]
    image, sign = np.zeros(len(axes), int), np.zeros(len(axes))
    for joint in range(len(axes)):
        gap, along = anchors - FLIP * anchors[joint], axes @ (-FLIP * axes[joint])
        off_axis = np.linalg.norm(np.cross(gap, axes), axis=1)  # An anchor may be anywhere on its axis.
        alike = (off_axis < 0.02) & (np.abs(along) > 0.99) & (depths == depths[joint])
        alike &= np.abs(masses - masses[joint]) < 0.02 * skeleton.mass
        if not alike.any():
            return None
        image[joint] = np.where(alike, np.linalg.norm(gap, axis=1), np.inf).argmin()
        sign[joint] = np.sign(along[image[joint]])
    left, right = legs[0].joints, legs[1].joints
    if (image[image] != np.arange(len(image))).any() or image[left].tolist() != right:
        return None
    travel = np.clip(skeleton.ranges - skeleton.rest[:, None], -np.pi, np.pi)
    if np.abs(np.sort(sign[left, None] * travel[right]) - travel[left]).max() > 0.2:
        return None
    return image, sign


def find_pose(
    skeleton: Skeleton, legs: list[Leg], leg_length: float, mirror: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    """The first keyframe, if the robot stands in it, else the file's zero; with straight knees bent."""
    pose, feet = skeleton.rest.copy(), [leg.foot for leg in legs]
    skeleton.place(pose)
    ankles, tilts = [leg.joints[-1] for leg in legs], skeleton.data.xmat[feet].reshape(2, 3, 3)[:, 2]
    straight = skeleton.anchors[ankles, 2]
    if skeleton.model.nkey:
        key = skeleton.model.key_qpos[0, skeleton.qpos_ids]
        skeleton.place(key)
        left, right = skeleton.anchors[ankles]
        level = ((skeleton.data.xmat[feet].reshape(2, 3, 3)[:, 2] * tilts).sum(axis=1) > 0.8).all()
        abreast = np.abs(left - right)[[0, 2]].max() < 0.05 * leg_length
        if level and abreast and left[2] - straight[0] < 0.3 * leg_length:
            pose = key
    if mirror is not None:
        offset = pose - skeleton.rest
        pose = skeleton.rest + (offset + mirror[1] * offset[mirror[0]]) / 2
    skeleton.place(pose)
    for leg in legs:
        if leg.hip is None or leg.knee is None or leg.ankle is None:
            continue
        joints = [leg.hip, leg.knee, leg.ankle]
        thigh, shin = np.diff(skeleton.anchors[joints], axis=0)
        if abs(np.arctan2(thigh[0], -thigh[2]) - np.arctan2(shin[0], -shin[2])) < 0.2:
            bend = CROUCH * np.sign(skeleton.axes[joints, 1]) * (_knee_direction(skeleton, leg.knee) or 1)
            room = np.where(bend > 0, *skeleton.ranges[joints].T[::-1]) - pose[joints]
            pose[joints] += bend * np.clip((room / bend).min(), 0, 1)  # All three alike: the foot stays flat.
    return np.clip(pose.round(6) + 0.0, *skeleton.ranges.T)
