"""A robot's constants and its MuJoCo spec, both from its description."""

import hashlib
import json
import math
import re
from typing import Any, get_args

import mujoco
import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.robots.description import LEG_GROUPS, SHIPPED, Description, Group
from humanoid_envs.robots.looks import add_looks
from humanoid_envs.robots.mjcf import unused_name

H1_LEG_LENGTH = 0.87  # m
_PHYSICS: Any = {"links", "joints", "soles", "capsules", "feet", "start_height"}


def scale_of(leg_length: float) -> float:
    """k: beside the H1's, a robot's speeds and times go with k, and its lengths with k squared."""
    return math.sqrt(leg_length / H1_LEG_LENGTH)


class Robot:
    """A biped's constants. Arrays have one row a joint. Get one from `load_robot`."""

    def __init__(self, description: Description, unlocked: Robot | None = None) -> None:
        self.unlocked = unlocked or self  # What this one was made from, by locking joints.
        self.description, joints = description, description.joints
        self.name = description.name
        self.shipped = self.name in SHIPPED
        self.trunk = next(capsule.link for capsule in description.capsules if capsule.name == "trunk")
        self.feet: tuple[str, ...] = description.feet  # Left, right.
        self.soles = tuple(  # The names of each foot's spheres.
            tuple(sole.name for sole in description.soles if sole.link == foot) for foot in self.feet
        )
        self.joint_names = tuple(joint.name for joint in joints)
        self.default_pose = np.array([joint.default for joint in joints])  # rad
        # A joint without limits is given half a turn each way here, and none in the physics.
        self.joint_range = np.array([j.range or (j.default - np.pi, j.default + np.pi) for j in joints])
        self.kp = np.array([joint.kp for joint in joints])  # N m / rad
        self.kd = np.array([joint.kd for joint in joints])  # N m s / rad
        self.torque_limit = np.array([joint.torque_limit for joint in joints])  # N m
        # In a left-right mirror image, joint i shows joint mirror_joint[i], times mirror_sign[i].
        mirror = description.mirror
        self.mirror_joint = None if mirror is None else np.array([image for image, _ in mirror])
        self.mirror_sign = None if mirror is None else np.array([float(sign) for _, sign in mirror])
        self.mass = math.fsum(link.mass for link in description.links)  # kg
        self.leg_length = description.leg_length  # m
        self.scale = scale_of(self.leg_length)
        self.height = description.height  # m; of the base, standing in the default pose.
        members = {"legs": LEG_GROUPS} | {name: (name,) for name in get_args(Group) if name != "hip_pitch"}
        self.groups = {
            name: np.flatnonzero([joint.group in groups for joint in joints])
            for name, groups in members.items()
        }
        physics = description.model_dump(include=_PHYSICS, exclude={"joints": {"__all__": {"group"}}})
        self.digest = hashlib.sha256(json.dumps(physics).encode()).hexdigest()

    def __repr__(self) -> str:
        return f"<Robot {self.name!r}, {len(self.joint_names)} joints, {self.digest[:8]}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Robot) and self.description == other.description

    def __hash__(self) -> int:
        return hash(self.digest)

    def joints(self, pattern: str) -> np.ndarray:
        """Indices of the joints whose whole name matches a regular expression."""
        try:
            matches = [i for i, name in enumerate(self.joint_names) if re.fullmatch(pattern, name)]
        except re.error as error:
            raise InputError(f"Joint pattern {pattern!r} is not a regular expression: {error}.") from None
        if not matches:
            raise InputError(f"No joint matches {pattern!r}. Joints: {', '.join(self.joint_names)}.")
        return np.array(matches)

    def as_json(self) -> str | dict[str, Any]:
        """Plain JSON from which `load_robot` rebuilds the same physics, with no file: a shipped robot's name."""
        return self.name if self.shipped else self.description.model_dump(mode="json")

    def spec(self, looks: bool = False) -> mujoco.MjSpec:
        """The robot alone, uncompiled. Its geoms touch nothing until a scene says so, by their class.

        The classes are "sole", "trunk", "limb" and, with `looks`, "look". Keyframe 0 is the default pose.
        """
        description, spec = self.description, mujoco.MjSpec()
        spec.modelname, spec.compiler.degree = self.name, False
        spec.default.geom.contype = spec.default.geom.conaffinity = 0
        spec.default.geom.group = 3
        classes = {name: spec.add_default(name, spec.default) for name in ("sole", "trunk", "limb", "look")}
        classes["look"].geom.group = 1
        bodies: dict[str | None, mujoco.MjsBody] = {None: spec.worldbody}
        for link in description.links:
            fields = link.model_dump(exclude={"parent"})
            bodies[link.name] = bodies[link.parent].add_body(explicitinertial=True, **fields)
        free = unused_name("base", self.joint_names)
        bodies[description.links[0].name].add_freejoint(name=free)
        for joint in description.joints:
            fields = joint.model_dump(include={"name", "pos", "axis", "ref", "springref", "armature"})
            hinge = bodies[joint.link].add_joint(range=joint.range or (0, 0), **fields)
            hinge.damping[0], hinge.stiffness[0] = joint.damping, joint.stiffness
            actuator = spec.add_actuator(
                name=joint.name,
                target=joint.name,
                trntype=mujoco.mjtTrn.mjTRN_JOINT,
                forcerange=[-joint.torque_limit, joint.torque_limit],
            )
            actuator.set_to_position(kp=joint.kp, kv=joint.kd)
        for sole in description.soles:
            bodies[sole.link].add_geom(
                classes["sole"], name=sole.name, pos=sole.pos, size=[sole.radius, 0, 0]
            )
        for capsule in description.capsules:
            bodies[capsule.link].add_geom(
                classes["trunk" if capsule.name == "trunk" else "limb"],
                name=capsule.name,
                type=mujoco.mjtGeom.mjGEOM_CAPSULE,
                fromto=capsule.fromto,
                size=[capsule.radius, 0, 0],
            )
        spec.add_key(name="default", qpos=[0, 0, description.start_height, 1, 0, 0, 0, *self.default_pose])
        if looks:
            add_looks(spec, description)
        return spec
