"""One random stream a robot, so that what a robot meets does not depend on its batch."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.stateful import Stateful


@kernel(inline="always")
def draw(counters: np.ndarray, i: int) -> float:
    """Robot i's next number in [0, 1), by SplitMix64 (Steele, Lea and Flood, 2014)."""
    counters[i] = z = counters[i] + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def _between(counters: np.ndarray, mask: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    draws, row = np.empty((mask.sum(), len(ranges))), -1
    for i in range(len(mask)):
        row += mask[i]
        for j in range(len(ranges) if mask[i] else 0):
            draws[row, j] = ranges[j, 0] + (ranges[j, 1] - ranges[j, 0]) * draw(counters, i)
    return draws


@lru_cache(256)
def repeated(*parts: tuple[float, float, int]) -> np.ndarray:
    """Ranges for `Streams.between`, from (low, high, how many)."""
    return np.array([(low, high) for low, high, times in parts for _ in range(times)], float).reshape(-1, 2)


class Streams(Stateful):
    """Independent random streams, seeded from the system until `seed` is called."""

    STATE = ("counters",)

    def __init__(self, num_envs: int) -> None:
        self.counters = np.random.SeedSequence().generate_state(num_envs, np.uint64)

    def seed(self, seeds: Sequence[int | None]) -> None:
        """Restart the streams that are given a seed."""
        for i, seed in enumerate(seeds):
            if seed is not None:
                self.counters[i] = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]

    def between(self, mask: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        """A draw from each row of (low, high), shape (robots in mask, ranges). The other robots draw nothing."""
        return _between(self.counters, mask, ranges)
