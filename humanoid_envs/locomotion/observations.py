"""What a policy sees. Sizes, noise and mirror maps all derive from the tables here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from humanoid_envs.kernels import kernel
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
        self._columns, self._critic_columns = (
            _columns(record, each) for each in (self.fields, self.fields + CRITIC_EXTRAS)
        )
        self._noise = np.repeat([field.noise for field in fields], list(self.layout.values()))
        self.size = len(self._columns)

    def __call__(self, mask: np.ndarray, others: bool = True) -> np.ndarray:
        """A new array of shape (robots, size). Robots outside `mask` get no noise, or without `others`, zeros."""
        robots = self.robots
        draws = robots.streams.unit(mask, self.size if self.noisy else 0)
        return _gather(robots.state.view(np.float64), self._columns, self._noise, draws, mask, others)

    def for_critic(self) -> np.ndarray:
        """The same fields without noise, then each foot's contact, timers and height."""
        state = self.robots.state
        nobody, no_draws = np.zeros(len(state), bool), np.empty((0, 0))
        rows = _gather(state.view(np.float64), self._critic_columns, self._noise, no_draws, nobody, True)
        rows[:, self.size : self.size + 2] = state["foot_down"]  # The one field that is not of floats.
        return rows

    def mirrors(self) -> dict[str, Mirror]:
        """The mirror maps of the observation, the critic's view and the action."""
        tables = {"observation": self.fields, "critic": self.fields + CRITIC_EXTRAS, "action": (ACTION,)}
        return {name: mirror_of(fields, self.robots.robot) for name, fields in tables.items()}


def _columns(record: np.dtype, fields: Sequence[Field]) -> np.ndarray:
    """Where the fields' values are, in a record seen as float64. Unsigned indices need no check for a sign."""
    offsets = {name: entry[1] // 8 for name, entry in (record.fields or {}).items()}
    offsets["foot_down"] = 0  # Any will do: `for_critic` fills these in.
    return np.concatenate([offsets[f.name] + np.arange(record[f.name].shape[0]) for f in fields]).astype(
        np.uint32
    )


@kernel
def _gather(
    numbers: np.ndarray,
    columns: np.ndarray,
    noise: np.ndarray,
    draws: np.ndarray,
    mask: np.ndarray,
    others: bool,
) -> np.ndarray:
    records = numbers.reshape(len(mask), -1)
    rows = np.zeros((len(mask), len(columns)), np.float32)
    for i in range(len(mask)):
        if mask[i] and draws.shape[1] > 0:
            for j in range(len(columns)):
                rows[i, j] = records[i, columns[j]] + noise[j] * (2 * draws[i, j] - 1)
        elif mask[i] or others:
            for j in range(len(columns)):
                rows[i, j] = records[i, columns[j]]
    return rows
