"""The few spheres and capsules that stand in for a robot's geoms, fitted to them."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.robots.anatomy import SOLE_DEPTH, Leg, footprint
from humanoid_envs.robots.description import Capsule, Group, Sole
from humanoid_envs.robots.mjcf import unused_name
from humanoid_envs.robots.skeleton import Skeleton

SIDES = ("left", "right")
# As fractions of the leg's length:
SOLE_RADIUS = 0.01
THINNEST = 0.02  # A capsule's radius.
CLEARANCE = 0.02  # Between two capsules in the default pose.
SHORTEST_ARM = 0.35


@dataclass(eq=False)
class _Rod:
    name: str
    link: int
    ends: np.ndarray  # (2, 3), in the base's frame.
    radius: float


def fit_soles(skeleton: Skeleton, legs: list[Leg], leg_length: float, pose: np.ndarray) -> tuple[Sole, ...]:
    """Four spheres at the corners of each foot's underside."""
    soles, radius = [], round(SOLE_RADIUS * leg_length, 4)
    for side, leg in zip(SIDES, legs, strict=True):
        areas = []
        for angles in (pose, skeleton.rest):
            skeleton.place(angles)
            points = skeleton.points([leg.foot], colliding=True)
            areas.append(footprint(points, points[:, 2].min() + 0.2 * SOLE_DEPTH * leg_length))
        if areas[0] > 1.5 * areas[1]:  # The foot lies flat in the default pose, and not at the file's zero.
            skeleton.place(pose)
            points = skeleton.points([leg.foot], colliding=True)
        floor = points[:, 2].min()
        x, y, _ = points[points[:, 2] <= floor + SOLE_DEPTH * leg_length].T
        ends = {"heel": x <= x.min() + np.ptp(x) / 3, "toe": x >= x.max() - np.ptp(x) / 3}
        for (part, near), along in zip(ends.items(), _inset(x, radius), strict=True):
            for k, across in enumerate(_inset(y[near], radius)):
                pos = skeleton.to_link(leg.foot, np.array([along, across, floor + radius]))
                link = skeleton.link_names[leg.foot]
                soles.append(Sole(name=f"{side}_{part}_{k}", link=link, pos=_rounded(pos), radius=radius))
    return tuple(soles)


def lowest_point(skeleton: Skeleton, foot: int) -> float:
    """The height of the underside of a foot's geoms."""
    points = skeleton.points([foot], colliding=True)
    if not len(points):
        raise InputError(f"The foot {skeleton.link_names[foot]!r} has no geom. Give it one that collides.")
    return float(points[:, 2].min())


def sole_centres(skeleton: Skeleton, soles: tuple[Sole, ...]) -> np.ndarray:
    """(soles, 3), as the skeleton is posed."""
    return np.array([skeleton.from_link(skeleton.link(sole.link), np.array(sole.pos)) for sole in soles])


def fit_capsules(
    skeleton: Skeleton, legs: list[Leg], groups: list[Group], leg_length: float, floor: float
) -> tuple[Capsule, ...]:
    """The trunk, thighs, shins, upper arms and forearms, as the skeleton is posed. None touches another."""
    core = [
        skeleton.base,
        *(link for link, g in zip(skeleton.joint_links, groups, strict=True) if g == "torso"),
    ]
    rods = [_trunk(skeleton, max(core, key=skeleton.link_mass), leg_length)]
    for side, leg in zip(SIDES, legs, strict=True):
        below = [joint for joint in leg.joints if groups[joint] == "ankle"]
        joints = [joint for joint in leg.joints if joint not in below] or leg.joints
        end = (
            skeleton.anchors[below[0]] if below else skeleton.anchors[joints[-1]] * [1, 1, 0] + [0, 0, floor]
        )
        start = skeleton.anchors[joints[0] if leg.hip is None else leg.hip]
        rods += _limb(skeleton, (f"{side}_thigh", f"{side}_shin"), joints, leg.knee, start, end, leg_length)
    for rod in rods[1:]:  # A shin ends above the floor, with room for the ankle to bend.
        top, bottom = rod.ends
        short = floor + rod.radius + 2 * CLEARANCE * leg_length - bottom[2]
        if short > 0:
            bottom += (top - bottom) * min(short / max(top[2] - bottom[2], 1e-9), 0.9)
    for one, other in itertools.combinations(rods, 2):
        _separate(skeleton, one, other, [one, other], CLEARANCE * leg_length)
    first_arm = len(rods)
    for root in skeleton.links:
        if root not in core and skeleton.parent(root) in core and groups[skeleton.chain(root)[-1]] == "arm":
            rods += _arm(skeleton, root, leg_length, [rod.name for rod in rods])
    for i in range(first_arm, len(rods)):
        for other in rods[:i]:  # Arms are soft and sag, so they need more room.
            _separate(skeleton, rods[i], other, [rods[i]], 2 * CLEARANCE * leg_length)
    return tuple(
        Capsule(
            name=rod.name,
            link=skeleton.link_names[rod.link],
            fromto=_rounded(skeleton.to_link(rod.link, rod.ends)),
            radius=round(rod.radius, 4),
        )
        for rod in rods
    )


def _trunk(skeleton: Skeleton, link: int, leg_length: float) -> _Rod:
    centre = skeleton.data.xipos[link]
    points = np.concatenate([skeleton.points([link]), [centre]])
    ends = np.array([[*centre[:2], z] for z in (points[:, 2].min() - 1e-3, points[:, 2].max() + 1e-3)])
    rod = _fit("trunk", link, points, ends, leg_length)
    rod.ends[:, :2] = rod.ends[:, :2].mean(axis=0)
    rod.ends[:, 2] = np.add(_inset(ends[:, 2], rod.radius), [-1e-3, 1e-3])
    return rod


def _arm(skeleton: Skeleton, root: int, leg_length: float, taken: list[str]) -> list[_Rod]:
    """Two capsules from the shoulder to the farthest point of the arm; none for a head or the like."""
    links = [link for link in skeleton.links if root in skeleton.lineage(link)]
    joints = list(skeleton.chain(max(links, key=lambda link: len(skeleton.chain(link)))))
    joints = [joint for joint in joints if skeleton.joint_links[joint] in links]
    points = np.concatenate(
        [skeleton.points([skeleton.joint_links[joints[-1]]]), skeleton.anchors[joints[-1:]]]
    )
    start = skeleton.anchors[joints[min(1, len(joints) - 1)]]
    end = points[np.linalg.norm(points - start, axis=1).argmax()]
    reach = np.linalg.norm(skeleton.anchors[joints] - start, axis=1)
    rest = np.linalg.norm(skeleton.anchors[joints] - end, axis=1)
    middle = int(np.abs(reach - rest).argmin())
    aside = skeleton.data.subtree_com[root, 1] - skeleton.com[1]
    if reach[middle] + rest[middle] < SHORTEST_ARM * leg_length or abs(aside) < 0.05 * leg_length:
        return []
    side = SIDES[int(aside < 0)]
    names = unused_name(f"{side}_upper_arm", taken), unused_name(f"{side}_forearm", taken)
    elbow = joints[middle] if reach[middle] > 0.1 * leg_length else None
    rods = _limb(skeleton, names, joints, elbow, start, end, leg_length)
    inner, tip = rods[-1].ends
    tip += (inner - tip) * min(rods[-1].radius / np.linalg.norm(inner - tip), 0.5)
    return rods


def _limb(
    skeleton: Skeleton,
    names: tuple[str, str],
    joints: list[int],
    middle: int | None,
    start: np.ndarray,
    end: np.ndarray,
    leg_length: float,
) -> list[_Rod]:
    """A capsule on each side of the joint `middle`, on the two links that it joins; or one, without it."""
    links = [skeleton.joint_links[joint] for joint in joints]
    if middle is None or skeleton.joint_links[middle] == links[0]:
        return [_fit(names[1], links[-1], skeleton.points(links), np.array([start, end]), leg_length)]
    lower, bend = skeleton.joint_links[middle], skeleton.anchors[middle]
    above, below = [link for link in links if link < lower], [link for link in links if link >= lower]
    return [
        _fit(names[0], above[-1], skeleton.points(above), np.array([start, bend]), leg_length),
        _fit(names[1], lower, skeleton.points(below), np.array([bend, end]), leg_length),
    ]


def _fit(name: str, link: int, points: np.ndarray, ends: np.ndarray, leg_length: float) -> _Rod:
    """A capsule beside the line `ends`, through the middle of slices across the points, and as thick as they."""
    length = max(float(np.linalg.norm(ends[1] - ends[0])), 1e-3)
    along = (ends[1] - ends[0]) / length
    first = np.cross(along, [0, 1, 0] if abs(along[1]) < 0.9 else [1, 0, 0])
    across = np.array([first, np.cross(along, first)]) / max(float(np.linalg.norm(first)), 1e-9)
    t, flat = (points - ends[0]) @ along / length, (points - ends[0]) @ across.T
    slices = {mid: flat[np.abs(t - mid) <= 0.05] for mid in np.linspace(0.15, 0.85, 8)}
    slices = {mid: part for mid, part in slices.items() if len(part)}
    if len(slices) < 3:
        return _Rod(name, link, ends.copy(), THINNEST * leg_length)
    low, high = (np.array([bound(part, axis=0) for part in slices.values()]) for bound in (np.min, np.max))
    slope, offset = np.polyfit(list(slices), (low + high) / 2, 1)
    depth, width = np.median(high - low, axis=0) / 2
    radius = max(min(width, (depth + width) / 2), THINNEST * leg_length)  # Legs meet side to side.
    return _Rod(name, link, ends + np.array([offset, offset + slope]) @ across, float(radius))


def _separate(skeleton: Skeleton, one: _Rod, other: _Rod, yielding: list[_Rod], clearance: float) -> None:
    """Part two capsules: shorten those of `yielding` that are too close at one end, else make both thinner."""
    if one.link in (other.link, skeleton.parent(other.link)) or other.link == skeleton.parent(one.link):
        return  # MuJoCo lets a link pass through its parent.
    t = np.linspace(0, 1, 21)[:, None]
    for _ in range(40):
        lines = [rod.ends[0] + t * (rod.ends[1] - rod.ends[0]) for rod in (one, other)]
        gaps = np.linalg.norm(lines[0][:, None] - lines[1], axis=2) - one.radius - other.radius
        shortened = False
        for rod, near in ((one, gaps.min(axis=1) < clearance), (other, gaps.min(axis=0) < clearance)):
            if rod in yielding and near[0] != near[-1] and near.mean() < 0.5:
                end = int(near[-1])
                rod.ends[end] += 0.04 * (rod.ends[1 - end] - rod.ends[end])
                shortened = True
        if not shortened:
            if gaps.min() > 0.2 * clearance:
                return
            one.radius, other.radius = 0.97 * one.radius, 0.97 * other.radius


def _inset(values: np.ndarray, margin: float) -> tuple[float, float]:
    """The lowest and highest value, each moved toward the other by `margin`, or until they meet."""
    margin = min(margin, np.ptp(values) / 2)
    return values.min() + margin, values.max() - margin


def _rounded(points: np.ndarray) -> Any:
    return tuple(points.ravel().round(5) + 0.0)
