"""A seed's learning curve: a CSV file of steps and one measure."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from humanoid_baselines.reports.cells import as_csv
from humanoid_baselines.reports.curves import read_log
from humanoid_envs.errors import InputError
from humanoid_envs.files import write_atomic

POINTS = 100
# As TensorBoard's CSV download and Stable-Baselines3's progress.csv name them.
ALIASES = {"steps": ("step", "time/total_timesteps"), "return": ("rollout/ep_rew_mean", "value")}


def write_curve(path: Path, measure: str, points: Iterable[tuple[int, float]]) -> None:
    write_atomic(path, as_csv(("steps", measure), [(steps, round(value, 3)) for steps, value in points]))


def read_curve(path: Path, measure: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The steps, values and episodes of the rows that have a value, in the order of their steps."""
    log = read_log(path, finished=True, aliases=ALIASES)
    if measure in log:
        weights = log.get("episodes", np.ones_like(log["steps"]))
        if len(rows := np.flatnonzero((weights > 0) & ~np.isnan(log[measure]))):
            return log["steps"][rows], log[measure][rows], weights[rows]
    raise InputError(f"{path}: a curve has the columns `steps` and `{measure}`, and numbers in them.")


def thinned(log: Path) -> list[tuple[int, float]]:
    """The mean return of the episodes in each hundredth of a training log."""
    steps, returns, episodes = read_curve(log, "return")
    parts = np.ceil(steps * POINTS / max(steps[-1], 1))
    return [
        (int(steps[rows][-1]), float(np.average(returns[rows], weights=episodes[rows])))
        for rows in (parts == part for part in np.unique(parts))
    ]
