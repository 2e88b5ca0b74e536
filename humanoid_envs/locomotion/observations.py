"""What a policy sees. Sizes, noise and mirror maps all derive from the tables here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.robots import Robot


class Field(NamedTuple):
    """A field of the state, as it is observed."""

    name: str
    noise: float  # Uniform, plus or minus this.
    mirror: tuple[int, ...] | str  # The signs of its left-right mirror image, or "joints" or "feet".


class Mirror(NamedTuple):
    """The left-right mirror image of a vector x is `sign * x[source]`."""

    source: np.ndarray
    sign: np.ndarray


ACTION = Field("action", 0.0, "joints")
BODY = (
    Field("lin_vel", 0.1, (1, -1, 1)),
    Field("ang_vel", 0.2, (-1, 1, -1)),
    Field("gravity", 0.05, (1, -1, 1)),
    Field("command", 0.0, (1, -1, -1)),
    Field("joint_offset", 0.01, "joints"),
    Field("joint_vel", 1.5, "joints"),
    ACTION,
)
GAIT_CLOCK = Field("gait_clock", 0.0, (-1, -1))  # The other foot's turn comes half a period later.
CRITIC_EXTRAS = tuple(
    Field(name, 0.0, "feet") for name in ("foot_down", "air_time", "contact_time", "foot_height")
)

LIMIT = 1e6  # Observations have no natural bounds, and the state stays well inside this one.


def mirror_of(fields: Sequence[Field], robot: Robot) -> Mirror:
    """The mirror map of the fields, side by side."""
    named: dict[str, Any] = {"joints": (robot.mirror_joint, robot.mirror_sign), "feet": ((1, 0), (1, 1))}
    indices: list[int] = []
    signs: list[float] = []
    for field in fields:
        rule = field.mirror
        index, sign = named[rule] if isinstance(rule, str) else (range(len(rule)), rule)
        indices += [len(signs) + i for i in index]
        signs += list(sign)
    return Mirror(np.array(indices), np.array(signs, np.float32))


class Observations:
    """Reads a table of fields from the state into float32 rows."""

    def __init__(self, fields: Sequence[Field], robots: Robots, noisy: bool) -> None:
        self.fields, self.robots, self.noisy = tuple(fields), robots, noisy
        record = robots.state.dtype
        self.layout = {field.name: record[field.name].shape[0] for field in fields}
        offsets = {name: entry[1] // 8 for name, entry in (record.fields or {}).items()}
        self._columns = np.concatenate(
            [offsets[name] + np.arange(size) for name, size in self.layout.items()]
        )
        self._noise = np.repeat([field.noise for field in fields], list(self.layout.values()))
        self.size = len(self._columns)

    def __call__(self, mask: np.ndarray) -> np.ndarray:
        """A new array of shape (robots, size). Only robots in `mask` get noise, and draw for it."""
        robots = self.robots
        draws = robots.streams.unit(mask, self.size if self.noisy else 0)
        return _gather(robots.state.view(np.float64), self._columns, self._noise, draws, mask)

    def for_critic(self) -> np.ndarray:
        """The same fields without noise, then each foot's contact, timers and height."""
        state = self.robots.state
        return np.concatenate([state[f.name] for f in self.fields + CRITIC_EXTRAS], axis=1, dtype=np.float32)

    def mirrors(self) -> dict[str, Mirror]:
        """The mirror maps of the observation, the critic's view and the action."""
        tables = {"observation": self.fields, "critic": self.fields + CRITIC_EXTRAS, "action": (ACTION,)}
        return {name: mirror_of(fields, self.robots.robot) for name, fields in tables.items()}


@njit(cache=True)
def _gather(
    numbers: np.ndarray, columns: np.ndarray, noise: np.ndarray, draws: np.ndarray, mask: np.ndarray
) -> np.ndarray:
    stride = len(numbers) // len(mask)
    rows = np.empty((len(mask), len(columns)), np.float32)
    for i in range(len(mask)):
        noisy = mask[i] and draws.shape[1] > 0
        for j in range(len(columns)):
            value = numbers[i * stride + columns[j]]
            rows[i, j] = value + noise[j] * (2 * draws[i, j] - 1) if noisy else value
    return rows
