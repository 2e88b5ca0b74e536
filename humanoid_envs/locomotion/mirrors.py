"""Left-right mirror images of observations and actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.mirror import Mirror


def mirror_of(label: str, rule: Any, size: int, robots: Robots) -> Mirror:
    """The map that an `ObservationTerm`'s `mirror` stands for."""
    forms = 'a sign for all entries or for each, "feet", "joints", or (source indices, signs)'
    if rule is None:
        raise InputError(f"{label} has no mirror: give it mirror= ({forms}), or train with mirror = false.")
    source, sign = np.arange(size), rule
    if isinstance(rule, str) and rule == "joints":
        source, sign = _of_joints(label, size, robots)
    elif isinstance(rule, str) and rule == "feet" and size % 2 == 0:
        source, sign = np.roll(source, size // 2), 1
    elif isinstance(rule, list | tuple) and len(rule) == 2 and isinstance(rule[0], Sequence | np.ndarray):
        source, sign = rule
    try:
        source, sign = np.array(source), np.broadcast_to(np.array(sign, np.float32), size).copy()
        undone = np.array_equal(source[source], np.arange(size)) and (sign * sign[source] == 1).all()
    except TypeError, ValueError, IndexError:
        undone = False
    if not undone or (np.abs(sign) != 1).any():
        raise InputError(
            f"{label} has {size} entries, and its mirror must be {forms}, such that mirroring twice "
            f"changes nothing; got {rule!r:.80}."
        )
    return Mirror(source, sign)


def _of_joints(label: str, size: int, robots: Robots) -> tuple[np.ndarray, np.ndarray]:
    """For the driven joints, or for all."""
    robot = robots.robot
    assert robot.mirror_joint is not None and robot.mirror_sign is not None
    joints = robots.driven.tolist() if size == len(robots.driven) else list(range(len(robot.joint_names)))
    for joint in joints:
        if robot.mirror_joint[joint] not in joints:
            name, other = robot.joint_names[joint], robot.joint_names[robot.mirror_joint[joint]]
            raise InputError(f"{label} has no mirror: action_joints has {name}, but not {other}.")
    return np.array([joints.index(robot.mirror_joint[joint]) for joint in joints]), robot.mirror_sign[joints]
