"""The velocity commands that a policy says it was trained for."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.config import Config, Range


class CommandRange(Config):
    """Each part of a command, from low to high."""

    forward: Range  # m/s
    sideways: Range  # m/s
    turn: Range  # rad/s
    stand: bool  # Whether all zeros is a command too, even if it is outside those.

    @property
    def bounds(self) -> np.ndarray:
        """The lowest command and the highest, shape (2, 3)."""
        return np.transpose([self.forward, self.sideways, self.turn])

    def clip(self, command: ArrayLike) -> np.ndarray:
        """The nearest commands within the range, shape (..., 3)."""
        command = np.asarray(command, float)
        stands = self.stand & ~command.any(axis=-1, keepdims=True)
        return np.where(stands, 0.0, command.clip(*self.bounds))

    def __str__(self) -> str:
        parts = (self.forward, "m/s forward"), (self.sideways, "m/s sideways"), (self.turn, "rad/s")
        shown = [
            f"{low:.3g}" + f" to {high:.3g}" * (high > low) + f" {unit}"
            for (low, high), unit in parts
            if low or high
        ]
        return ", ".join(shown + ["standing"] * self.stand)


def command_range(policy: Any) -> CommandRange:
    """What any agent may be told: the range that it states, or else everything."""
    stated, everything = getattr(policy, "commands", None), (-math.inf, math.inf)
    if isinstance(stated, CommandRange):
        return stated
    return CommandRange.model_construct(forward=everything, sideways=everything, turn=everything, stand=True)
