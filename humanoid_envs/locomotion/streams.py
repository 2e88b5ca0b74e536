"""One random stream a robot, so that what a robot meets does not depend on its batch."""

from collections.abc import Sequence

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.stateful import Stateful


@kernel
def _uniform(counters: np.ndarray, mask: np.ndarray, width: int) -> np.ndarray:
    """SplitMix64 (Steele, Lea and Flood, 2014), whose whole state is one counter."""
    draws = np.zeros((len(counters), width))
    for i in range(len(counters)):
        if mask[i]:
            counter = counters[i]
            for j in range(width):
                counter += np.uint64(0x9E3779B97F4A7C15)
                z = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                draws[i, j] = np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
            counters[i] = counter
    return draws


@kernel
def _stretch(draws: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    for i in range(len(draws)):
        for j in range(len(ranges)):
            draws[i, j] = ranges[j, 0] + (ranges[j, 1] - ranges[j, 0]) * draws[i, j]
    return draws


class Streams(Stateful):
    """Independent random streams, seeded from the system until `seed` is called."""

    STATE = ("counters",)

    def __init__(self, count: int) -> None:
        self.counters = np.random.SeedSequence().generate_state(count, np.uint64)

    def seed(self, seeds: Sequence[int | None]) -> None:
        """Restart the streams that are given a seed."""
        for i, seed in enumerate(seeds):
            if seed is not None:
                self.counters[i] = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]

    def unit(self, mask: np.ndarray, width: int) -> np.ndarray:
        """Draws from [0, 1), shape (robots, width). Robots outside `mask` draw nothing and get zeros."""
        return _uniform(self.counters, mask, width)

    def between(self, mask: np.ndarray, *ranges: tuple[float, float]) -> np.ndarray:
        """One uniform draw from each range, shape (robots in mask, ranges)."""
        return _stretch(self.unit(mask, len(ranges))[mask], np.array(ranges, float))
