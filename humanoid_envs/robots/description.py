"""A robot as plain data: all that its physics is built from. SI units; quaternions are wxyz."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from humanoid_envs.config import Config, Range
from humanoid_envs.errors import InputError, unknown

SHIPPED = ("h1", "g1")
MAX_JOINTS = 128
MAX_SOLIDS = 64

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
Vector = tuple[float, float, float]
Quat = tuple[float, float, float, float]
Group = Literal["hip", "hip_pitch", "knee", "ankle", "torso", "arm"]
LEG_GROUPS = ("hip", "hip_pitch", "knee", "ankle")


class Link(Config):
    """A rigid body, placed in its parent's frame. The base has no parent."""

    name: Name
    parent: Name | None
    pos: Vector
    quat: Quat
    mass: PositiveFloat
    ipos: Vector
    iquat: Quat
    inertia: Vector


class Joint(Config):
    """A hinge between `link` and its parent, and the PD controller that drives it."""

    name: Name
    link: Name
    pos: Vector
    axis: Vector
    ref: float  # The angle at which the link is where `Link` puts it.
    range: Range | None
    stiffness: NonNegativeFloat
    springref: float
    armature: NonNegativeFloat
    damping: NonNegativeFloat
    default: float
    kp: PositiveFloat
    kd: NonNegativeFloat
    torque_limit: PositiveFloat
    group: Group


class Sole(Config):
    """A sphere under a foot, in the foot's frame."""

    name: Name
    link: Name
    pos: Vector
    radius: PositiveFloat


class Capsule(Config):
    """A solid part of the body, in its link's frame. One is named "trunk"."""

    name: Name
    link: Name
    fromto: tuple[float, float, float, float, float, float]
    radius: PositiveFloat


class Source(Config):
    """Where the robot's looks are. Physics never reads it."""

    path: str
    sha256: str
    base_pos: Vector  # The file's base frame, in ours.
    base_quat: Quat


class Description(Config):
    """Links and joints are in MuJoCo's order: depth first."""

    version: Literal[1]
    name: Name
    links: tuple[Link, ...] = Field(min_length=3, max_length=MAX_JOINTS + 1)
    joints: tuple[Joint, ...] = Field(min_length=2, max_length=MAX_JOINTS)
    soles: tuple[Sole, ...] = Field(max_length=MAX_SOLIDS)
    capsules: tuple[Capsule, ...] = Field(max_length=MAX_SOLIDS)
    feet: tuple[Name, Name]
    mirror: tuple[tuple[int, Literal[-1, 1]], ...] | None  # Each joint's image, and its sign.
    leg_length: PositiveFloat
    height: PositiveFloat  # Of the base, in the default pose, with the soles on the floor.
    start_height: PositiveFloat
    source: Source

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        links = [link.name for link in self.links]
        for i, link in enumerate(self.links):
            if (link.parent not in links[:i]) if i else (link.parent is not None):
                raise ValueError(f"the parent of link {link.name!r} must come before it")
        for joint in self.joints:
            if joint.link not in links[1:]:
                raise unknown("link", joint.link, links[1:])
        check_solids(self.soles, self.capsules, self.feet, links)
        images = [image for image, _ in self.mirror or ()]
        if self.mirror is not None and sorted(images) != list(range(len(self.joints))):
            raise ValueError("the mirror map must name each joint once")
        return self


def check_solids(
    soles: tuple[Sole, ...], capsules: tuple[Capsule, ...], feet: tuple[str, ...], links: list[str]
) -> None:
    """Refuse soles and capsules that a scene could not use."""
    check_soles(soles, feet)
    for capsule in capsules:
        if capsule.link not in links:
            raise unknown("link", capsule.link, links)
    names = [sole.name for sole in soles] + [capsule.name for capsule in capsules]
    if "trunk" not in names[len(soles) :]:
        raise InputError('One of the capsules must be named "trunk".')
    for name in names:
        if names.count(name) > 1 or name == "floor":
            raise InputError(f"The name {name!r} is taken: give each sole and capsule its own.")


def check_soles(soles: tuple[Sole, ...], feet: tuple[str, ...]) -> None:
    """Refuse soles that are not alike on the two feet."""
    on = [sole.link for sole in soles]
    left, right = (on.count(foot) for foot in feet)
    if not (0 < left == right and left + right == len(on) and len({sole.radius for sole in soles}) == 1):
        raise InputError(
            f"The soles must be spheres of one radius, half of them on {feet[0]!r} and half on {feet[1]!r}."
        )
