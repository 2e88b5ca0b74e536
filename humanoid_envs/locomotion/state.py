"""What is known about each robot: one record a robot, which every term reads."""

from functools import cache, partial
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.robots import Robot

Fields = tuple[tuple[Any, ...], ...]  # Each as `np.dtype` takes it: name, type and perhaps shape.

JOINT_FIELDS = (
    *("joint_pos", "joint_offset", "joint_vel", "joint_acc", "joint_torque"),
    *("encoder_offset", "action", "last_action"),
)
SETTINGS = ("down_world", "action_delay", "encoder_bias")  # They come last, and a reset leaves them.
LEGS = ("left_leg", "right_leg")  # Groups of joints, beside the robot's own.
JOINT_BLOCK = 32  # Room for joints comes in blocks, so that a new robot needs no new kernels.


@cache
def record_dtype(joints: int, extra: Fields = ()) -> np.dtype:
    """The record that kernels see, with a task's `extra` fields. `docs/reference/state.md` gives their meanings."""
    room = (-(-joints // JOINT_BLOCK) * JOINT_BLOCK,)
    return np.dtype(
        [
            ("base_pos", "f8", 3),
            ("base_quat", "f8", 4),
            ("yaw", "f8"),
            ("lin_vel_world", "f8", 3),
            ("lin_vel_level", "f8", 3),
            ("ang_vel_world", "f8", 3),
            ("lin_vel", "f8", 3),
            ("ang_vel", "f8", 3),
            ("gravity", "f8", 3),
            ("command", "f8", 3),
            ("velocity_error", "f8"),
            ("turn_error", "f8"),
            ("gait_clock", "f8", 2),
            *[(name, "f8", room) for name in JOINT_FIELDS],
            ("foot_pos_world", "f8", (2, 3)),
            ("foot_vel_world", "f8", (2, 3)),
            ("foot_height", "f8", 2),
            ("foot_force", "f8", 2),
            ("air_time", "f8", 2),
            ("contact_time", "f8", 2),
            ("swing_time", "f8", 2),
            ("air_steps", "i8", 2),
            ("contact_steps", "i8", 2),
            ("links_down", "i8"),
            ("self_contacts", "i8"),
            ("episode_steps", "i8"),
            ("foot_down", "u1", 2),  # Numba rejects a field that is an array of booleans.
            ("trunk_down", "?"),
            ("fell", "?"),
            ("diverged", "?"),
            *extra,
            ("down_world", "f8", 3),
            ("action_delay", "f8"),
            ("encoder_bias", "f8", room),
        ],
        align=True,
    )


@cache
def state_dtype(joints: int, extra: Fields = ()) -> np.dtype:
    """The same bytes, without the room for other joints."""
    padded: Any = record_dtype(joints, extra)
    by_joint = (*JOINT_FIELDS, "encoder_bias")
    return np.dtype(
        {
            "names": padded.names,
            "formats": [("f8", (joints,)) if name in by_joint else padded[name] for name in padded.names],
            "offsets": [padded.fields[name][1] for name in padded.names],
            "itemsize": padded.itemsize,
            "aligned": True,
        }
    )


def select_joints(robot: Robot, given: Any) -> np.ndarray:
    """Indices of the joints of a group such as "legs", of those that a pattern matches, or of a list of names."""
    if isinstance(given, str):
        if given in LEGS:
            return _leg(robot, LEGS.index(given))
        return robot.groups[given].copy() if given in robot.groups else robot.joints(given)
    if not isinstance(given, list | tuple) or not given or not all(isinstance(name, str) for name in given):
        raise InputError(f'Joints are a pattern, such as ".*_knee", or a list of names; got {given!r:.80}.')
    for name in given:
        if name not in robot.joint_names:
            raise unknown("joint", name, robot.joint_names)
        if given.count(name) > 1:
            raise InputError(f"Joint {name!r} is named twice.")
    return np.array([robot.joint_names.index(name) for name in given])


def _leg(robot: Robot, side: int) -> np.ndarray:
    """The joints that move one foot, and not the other."""
    parents = {link.name: link.parent for link in robot.description.links}

    def chain(link: str | None) -> set[str]:
        return {link, *chain(parents[link])} if link else set()

    links = chain(robot.feet[side]) - chain(robot.feet[1 - side])
    return np.flatnonzero([joint.link in links for joint in robot.description.joints])


class State:
    """A batch's records as named, read-only arrays, robots first. They are live: copy what you keep."""

    ground: Any = None  # On terrain, the `Ground`.

    def __init__(self, records: np.ndarray, robot: Robot, padded: np.ndarray | None = None) -> None:
        self.records, self.robot = records, robot
        self.padded = records if padded is None else padded  # What kernels are compiled for already.
        self._joints = cache(partial(select_joints, robot))
        for name in records.dtype.names or ():
            view = records[name].view(bool) if records[name].dtype == np.uint8 else records[name]
            view.flags.writeable = False
            setattr(self, name, view)

    def joints(self, pattern: str | np.ndarray) -> np.ndarray:
        """Indices of a group's joints, or of those whose whole name matches a regular expression."""
        return self._joints(pattern).copy() if isinstance(pattern, str) else pattern

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, name: str) -> np.ndarray:
        return getattr(self, name)

    def __getattr__(self, name: str) -> np.ndarray:
        fields = self.records.dtype.names if "records" in vars(self) else None
        raise AttributeError(str(unknown("state field", name, fields or ())))

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self.records, self.robot)
