"""What is known about each robot: one record a robot, read by rewards, observations and measures."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from humanoid_envs.errors import unknown
from humanoid_envs.robots import Robot

Fields = tuple[tuple[Any, ...], ...]  # Each as `np.dtype` takes it: name, type and perhaps shape.


@cache
def state_dtype(joints: int, extra: Fields = ()) -> np.dtype:
    """The record, then a task's own fields. `docs/rewards.md` gives each field's meaning, frame and unit."""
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
            *[(f"joint_{name}", "f8", (joints,)) for name in ("pos", "offset", "vel", "acc", "torque")],
            ("action", "f8", (joints,)),
            ("last_action", "f8", (joints,)),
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
            ("episode_steps", "i8"),
            ("foot_down", "u1", 2),  # Numba rejects a field that is an array of booleans.
            ("trunk_down", "?"),
            ("fell", "?"),
            ("diverged", "?"),
            *extra,
        ],
        align=True,
    )


class State:
    """A batch's records as named, read-only arrays, robots first. They are live: copy what you keep."""

    def __init__(self, records: np.ndarray, robot: Robot) -> None:
        self._records, self._joints = records, cache(robot.joints)
        self.robot = robot
        for name in records.dtype.names or ():
            view = records[name].view(bool) if records[name].dtype == np.uint8 else records[name]
            view.flags.writeable = False
            setattr(self, name, view)

    def joints(self, pattern: str | np.ndarray) -> np.ndarray:
        """Indices of the joints whose whole name matches a regular expression. Indices pass through."""
        return self._joints(pattern).copy() if isinstance(pattern, str) else pattern

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, name: str) -> np.ndarray:
        return getattr(self, name)

    def __iter__(self) -> Iterator[np.void]:
        """The records, so that a compiled term also runs with compilation turned off."""
        return iter(self._records)

    def __getattr__(self, name: str) -> np.ndarray:
        fields = () if name.startswith("_") else self._records.dtype.names or ()
        raise AttributeError(str(unknown("state field", name, fields)))

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self._records, self.robot)
