"""From an MJCF, and any corrections to it, to a description. `docs/guides/robots.md` gives the rules."""

from pathlib import Path

import mujoco
import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.robots import anatomy, solids
from humanoid_envs.robots.anatomy import Leg
from humanoid_envs.robots.corrections import Corrections, own_name, usual_start_height
from humanoid_envs.robots.description import SHIPPED, Description, Group, Joint, Sole, check_soles
from humanoid_envs.robots.mjcf import checksum, compile_file
from humanoid_envs.robots.robot import scale_of
from humanoid_envs.robots.skeleton import Skeleton

GRAVITY = 9.81  # m / s^2
# With T = m g L: kp / T, in 1 / rad; kd / (kp k), in s; and the torque limit / T, where the file gives none.
STIFF, SOFT = (0.8, 0.025, 1.0), (0.1, 0.1, 0.25)
# Of a joint's own, as a multiple of the kd that goes with its kp. A geared servo's is more than a weak kp can move.
MOST_DAMPING = 4.0
# Half of the physics' step, in s. With less inertia than kd times this, a joint at its torque limit chatters.
ARMATURE_PER_KD = 0.0025
REACH = 1.0  # rad; how far an action moves a joint's target.


def read_robot(given: Corrections, shown_as: Path) -> Description:
    """Read `given.mjcf`. Errors name `shown_as`, the file that the user gave."""
    path = Path(given.mjcf)
    sha256, model = checksum(path), compile_file(path)
    try:
        return _describe(Skeleton(model), given, path.parent.resolve() / path.name, sha256)
    except InputError as error:
        raise InputError(f"{shown_as}: {error}") from None


def _describe(skeleton: Skeleton, given: Corrections, path: Path, sha256: str) -> Description:
    legs = _stand_up(skeleton, given)
    feet = tuple(skeleton.link_names[leg.foot] for leg in legs)
    if given.soles is not None:
        check_soles(given.soles, feet)
    length = _leg_length(skeleton, legs, given.soles)
    _centre_base(skeleton, legs, length)
    mirror = anatomy.find_mirror(skeleton, legs, length)
    groups = anatomy.find_groups(skeleton, legs, length)
    pose = anatomy.find_pose(skeleton, legs, length, mirror)
    joints = _joints(skeleton, given, pose, groups, length)
    pose = np.array([joint.default for joint in joints])
    soles = given.soles or solids.fit_soles(skeleton, legs, length, pose)
    skeleton.place(skeleton.rest)
    length = _leg_length(skeleton, legs, soles)
    skeleton.place(pose)
    height = round(-_floor(skeleton, soles), 6)
    _check_balance(skeleton, soles, length)
    _check_strength(skeleton, joints, soles)
    capsules = given.capsules
    if capsules is None:
        capsules = solids.fit_capsules(skeleton, legs, groups, length, -height)
    if given.start_height is not None and given.start_height < height:
        raise InputError(
            f"start_height puts the feet in the floor. Make it {height:g} or more, or delete it."
        )
    if not given.mirror or (mirror is not None and not _alike(joints, *mirror)):
        mirror = None
    pos, quat = skeleton.base_pose
    return Description.parse(
        {
            "version": 1,
            "name": given.name or _name(path),
            "links": [skeleton.describe_link(link) for link in skeleton.links],
            "joints": joints,
            "soles": soles,
            "capsules": capsules,
            "feet": feet,
            "mirror": mirror and np.transpose(mirror).astype(int).tolist(),
            "leg_length": length,
            "height": height,
            "start_height": given.start_height or usual_start_height(height, length),
            "source": {"path": str(path), "sha256": sha256, "base_pos": tuple(pos), "base_quat": tuple(quat)},
        }
    )


def _name(path: Path) -> str:
    """The file's name, or its folder's where that says more."""
    vague = path.stem.lower().startswith("scene") or (path.stem in SHIPPED and path.stem in path.parent.name)
    return own_name((vague and path.parent.name) or path.stem)


def _stand_up(skeleton: Skeleton, given: Corrections) -> list[Leg]:
    """Turn the skeleton upright and to face +x. Returns its left leg and its right."""
    quat = anatomy.upright(skeleton) if given.base_quat is None else np.array(given.base_quat)
    if not quat.any():
        raise InputError("base_quat is all zeros. [1, 0, 0, 0] leaves the base as it is.")
    skeleton.base_pose = np.zeros(3), _unit(quat)
    skeleton.place(skeleton.rest)
    feet = [skeleton.link(name) for name in given.feet] if given.feet else anatomy.find_feet(skeleton)
    if given.base_quat is None:
        anatomy.face_forward(skeleton, feet)
        quat = skeleton.base_pose[1].round(14)
        skeleton.base_pose = np.zeros(3), _unit(quat * np.sign(quat[quat != 0][0]) + 0.0)
        skeleton.place(skeleton.rest)
    legs = sorted(anatomy.find_legs(skeleton, feet), key=lambda leg: -skeleton.data.xipos[leg.foot, 1])
    if given.feet and legs[0].foot != feet[0]:
        raise InputError(
            f"{given.feet[0]!r} is on the robot's right. Give `feet` as left, then right, or correct `base_quat`."
        )
    return legs


def _unit(quat: np.ndarray) -> np.ndarray:
    """Normalised, unless it is already: one that was written to a TOML must read back the same."""
    norm = np.linalg.norm(quat)
    return quat if abs(norm - 1) < 1e-13 else quat / norm


def _floor(skeleton: Skeleton, soles: tuple[Sole, ...]) -> float:
    return float(solids.sole_centres(skeleton, soles)[:, 2].min()) - soles[0].radius


def _leg_length(skeleton: Skeleton, legs: list[Leg], soles: tuple[Sole, ...] | None) -> float:
    """The height of the legs' highest joint above the soles, or above the feet's geoms."""
    floor = _floor(skeleton, soles) if soles else min(solids.lowest_point(skeleton, leg.foot) for leg in legs)
    length = round(float(skeleton.anchors[legs[0].joints + legs[1].joints, 2].max()) - floor, 4)
    if not 0.05 <= length <= 5:
        raise InputError(
            f"Its legs are {length:g} m long, and must be 0.05 to 5 m. "
            "Check that the file is in metres, that its meshes are scaled, and that the robot stands upright."
        )
    return length


def _centre_base(skeleton: Skeleton, legs: list[Leg], leg_length: float) -> None:
    """Tasks measure height and speed at the base's origin. Put one that is far from the body between the hips."""
    hips = skeleton.anchors[[leg.joints[0] for leg in legs]].mean(axis=0)
    if (np.abs(hips[:2]) > np.array([0.3, 0.05]) * leg_length).any() or hips[2] > 0.3 * leg_length:
        skeleton.base_pose = 0.0 - hips.round(6), skeleton.base_pose[1]
        skeleton.place(skeleton.rest)


def _joints(
    skeleton: Skeleton, given: Corrections, pose: np.ndarray, groups: list[Group], leg_length: float
) -> list[Joint]:
    model, torque = skeleton.model, skeleton.mass * GRAVITY * leg_length
    for name in given.joints:
        if name not in skeleton.joint_names:
            raise unknown("joint", name, skeleton.joint_names)
    joints = []
    for i, (name, joint, dof) in enumerate(
        zip(skeleton.joint_names, skeleton.joint_ids, skeleton.dof_ids, strict=True)
    ):
        own = given.joints[name].model_dump(exclude_none=True) if name in given.joints else {}
        stiffness, lag, strength = SOFT if own.get("group", groups[i]) in ("ankle", "arm") else STIFF
        kp = own.get("kp", _tidy(stiffness * torque))
        kd = own.get("kd", _tidy(lag * scale_of(leg_length) * kp))
        motors = _motors(model, joint)
        reflected = model.actuator_gear[motors, 0] ** 2
        damping = model.dof_damping[dof] + reflected @ model.actuator_damping[motors]
        if "kp" not in own:
            kp = max(kp, _tidy(damping / (MOST_DAMPING * lag * scale_of(leg_length))))
        armature = model.dof_armature[dof] + reflected @ model.actuator_armature[motors]
        read = {
            "name": name,
            "link": skeleton.link_names[skeleton.joint_links[i]],
            "pos": tuple(model.jnt_pos[joint]),
            "axis": tuple(model.jnt_axis[joint]),
            "ref": skeleton.rest[i],
            "range": tuple(skeleton.ranges[i]) if model.jnt_limited[joint] else None,
            "stiffness": model.jnt_stiffness[joint],
            "springref": model.qpos_spring[skeleton.qpos_ids[i]],
            "armature": max(armature, _tidy(ARMATURE_PER_KD * kd)),
            "damping": damping,
            "default": pose[i],
            "kp": kp,
            "kd": kd,
            "torque_limit": torque_limit_of(model, joint) or _tidy(strength * torque),
            "group": groups[i],
        }
        joints.append(Joint.parse(read | own, f"joint {name}"))
        low, high = skeleton.ranges[i]
        if not low <= joints[-1].default <= high:
            raise InputError(
                f"The default angle of {name!r} must be within its range, {low:g} to {high:g} rad."
            )
    return joints


def _tidy(value: float) -> float:
    return float(f"{value:.4g}")


def _motors(model: mujoco.MjModel, joint: int) -> np.ndarray:
    on_joints = np.isin(
        model.actuator_trntype, [mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT]
    )
    return np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == joint))


def torque_limit_of(model: mujoco.MjModel, joint: int) -> float | None:
    """The tightest of the actuators' force ranges, the joint's, and plain motors' control ranges."""
    limits = []
    for motor in _motors(model, joint):
        force = (
            np.abs(model.actuator_forcerange[motor]).max() if model.actuator_forcelimited[motor] else np.inf
        )
        control = model.actuator_ctrladr[motor]
        plain = model.actuator_biastype[motor] == 0 and model.actuator_gaintype[motor] == 0
        if plain and model.actuator_ctrllimited[control]:
            force = min(
                force, np.abs(model.actuator_ctrlrange[control] * model.actuator_gainprm[motor, 0]).max()
            )
        limits.append(force * abs(model.actuator_gear[motor, 0]))
    limit = sum(limits) if limits else np.inf
    if model.jnt_actfrclimited[joint]:
        limit = min(limit, np.abs(model.jnt_actfrcrange[joint]).max())
    return max(float(limit), 1e-9) if limit < np.inf else None


def _alike(joints: list[Joint], image: np.ndarray, sign: np.ndarray) -> bool:
    """Whether the pose and the motors are as symmetric as the skeleton."""
    pose = np.array([joint.default - joint.ref for joint in joints])
    motors = np.array([(joint.kp, joint.kd, joint.torque_limit) for joint in joints])
    return np.allclose(pose, sign * pose[image], atol=0.02) and np.allclose(motors, motors[image], rtol=0.1)


def _check_balance(skeleton: Skeleton, soles: tuple[Sole, ...], leg_length: float) -> None:
    """Refuse a robot that lies, sits or leans so far that it could only fall."""
    centres = solids.sole_centres(skeleton, soles)[:, :2]
    outside = np.linalg.norm(skeleton.com[:2] - np.clip(skeleton.com[:2], centres.min(0), centres.max(0)))
    if outside > 0.25 * leg_length:
        feet = " and ".join(dict.fromkeys(repr(sole.link) for sole in soles))
        raise InputError(
            f"Its centre of mass is {outside:.2g} m outside its feet, {feet}. Stand it upright in the file, "
            "or give `feet`, `base_quat` and the joints' `default` angles in a TOML."
        )


def _check_strength(skeleton: Skeleton, joints: list[Joint], soles: tuple[Sole, ...]) -> None:
    """Refuse a robot whose legs or waist cannot hold its default pose, with half its weight on each foot."""
    model, data = skeleton.model, skeleton.data
    links, weight = skeleton.joint_links, np.array([0, 0, GRAVITY])
    arms = data.subtree_com[links] - skeleton.anchors
    moments = np.cross(arms, -weight * model.body_subtreemass[links, None])
    centres = solids.sole_centres(skeleton, soles)
    for foot in dict.fromkeys(sole.link for sole in soles):
        corners = centres[[sole.link == foot for sole in soles]]
        pressure = corners.mean(axis=0)
        pressure[0] = np.clip(skeleton.com[0], corners[:, 0].min(), corners[:, 0].max())
        chain = skeleton.chain(skeleton.link(foot))
        moments[chain] += np.cross(pressure - skeleton.anchors[chain], weight * skeleton.mass / 2)
    needs = np.abs((moments * skeleton.axes).sum(axis=1)) * [joint.group != "arm" for joint in joints]
    has = np.array([min(joint.torque_limit, joint.kp * REACH) for joint in joints])
    worst = int((needs / has).argmax())
    if needs[worst] > has[worst]:
        joint = joints[worst]
        fix = "`kp`" if has[worst] < joint.torque_limit else "force range (`torque_limit` in a TOML)"
        raise InputError(
            f"It is too weak to stand: {joint.name!r} needs {needs[worst]:.3g} N m to hold up "
            f"{skeleton.mass:.3g} kg, and has {has[worst]:.3g}. Correct the masses, or raise its {fix}."
        )
