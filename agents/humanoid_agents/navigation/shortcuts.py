"""Straightening a grid path by line of sight."""

import numpy as np

from humanoid_envs.houses import Grid


def shortcut(path: np.ndarray, clearance: Grid, comfort: float = 0.46, slack: float = 0.01) -> np.ndarray:
    """Some of the points of `path`, shape (n, 2), joined greedily by straight legs.

    All along, a leg keeps the clearance of the stretch that it replaces, less `slack` and up to
    `comfort` (both in m). So the route stays in the middle of doors and clips no corner.
    """
    needed = np.minimum(clearance.along(path), comfort) - slack

    def clear(first: int, last: int) -> bool:
        fractions = np.arange(last - first + 1)[:, None] / (last - first)
        leg = path[first] + fractions * (path[last] - path[first])
        return bool((clearance.along(leg) >= needed[first : last + 1]).all())

    kept, end = [0], len(path) - 1
    while (first := kept[-1]) < end:
        # Double the leg until it is blocked, then bisect: the work grows as n log n.
        good, bad = first + 1, end + 1
        while bad - good > 1:
            trial = min(2 * good - first + 2, end) if bad > end else (good + bad) // 2
            good, bad = (trial, bad) if clear(first, trial) else (good, trial)
        kept.append(good)
    return path[kept]
