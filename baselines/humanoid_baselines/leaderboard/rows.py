"""An entry as the board sees it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from humanoid_baselines.leaderboard.curves import read_curve
from humanoid_baselines.leaderboard.entry import Entry
from humanoid_baselines.leaderboard.folders import Check, read_entry


class Row(NamedTuple):
    folder: Path
    entry: Entry
    training_curves: list[np.ndarray]  # Each is steps and returns, of shape (2, points).
    check: Check | None

    @property
    def results(self) -> Sequence[Any]:
        """The verifier's, never the entry's own."""
        return self.check.results if self.check else []

    @property
    def curves(self) -> list[np.ndarray]:
        recomputed = [np.transpose(result["curve"]) for result in self.results if "curve" in result]
        return recomputed or self.training_curves

    def values(self, key: str) -> list[float]:
        return [result[key] for result in self.results if result.get(key) is not None]

    def mean(self, key: str) -> float | None:
        return fmean(values) if (values := self.values(key)) else None

    def claim(self, key: str) -> float | None:
        values: list[Any] = [seed.result[key] for seed in self.entry.seeds if key in seed.result]
        return fmean(values) if values else None


def read_rows(folders: Sequence[Path], checks: Mapping[str, Check]) -> list[Row]:
    """Entries, each with its recorded check if that still holds."""
    rows = []
    for folder in folders:
        entry, check = read_entry(folder), checks.get(folder.name)
        paths = [folder / seed.curve for seed in entry.seeds if seed.curve and entry.track != "continual"]
        curves = [np.array(read_curve(path, "return")[:2]) for path in paths]
        rows.append(Row(folder, entry, curves, check if check and check.holds_for(entry) else None))
    return rows
