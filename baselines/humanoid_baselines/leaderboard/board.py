"""The board: which table an entry is in, what it shows of it, and in which order."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from humanoid_baselines.leaderboard.curves import read_curve
from humanoid_baselines.leaderboard.entry import BUDGETS, Entry
from humanoid_baselines.leaderboard.folders import Check, read_entry
from humanoid_baselines.reports.intervals import Estimate, mean_of
from humanoid_envs.scoring.velocity import failed_limits, pooled

IDLE = "do-nothing"


class Row(NamedTuple):
    """An entry on the board. Where it was recomputed, the results are the verifier's."""

    folder: Path
    entry: Entry
    curves: list[tuple[np.ndarray, np.ndarray]]
    check: Check | None

    @property
    def results(self) -> Sequence[Any]:
        return self.check.results if self.check else [seed.result for seed in self.entry.seeds]

    @property
    def checked(self) -> str:
        return "recomputed" if self.check else "self-reported"

    @property
    def walks(self) -> bool:
        return not failed_limits(pooled(self.results))

    def values(self, key: str) -> list[float]:
        return [result[key] for result in self.results if result[key] is not None]

    def claimed(self, key: str) -> list[float]:
        return self._replace(check=None).values(key)


class Table(NamedTuple):
    title: str
    note: str
    measure: str  # The one that ranks.
    columns: Mapping[str, Callable[[Row], Any]]  # Those after the ranked measure.
    rows: list[Row]

    def estimate(self, row: Row) -> Estimate:
        return mean_of(row.values(self.measure))


def read_rows(folders: Sequence[Path], checks: Mapping[str, Check]) -> list[Row]:
    """Entries, each with its recorded check if that is still about the same entry."""
    rows = []
    for folder in folders:
        entry, check = read_entry(folder), checks.get(folder.name)
        measure = "good_share" if entry.track == "continual" else "return"
        curves = [read_curve(folder / seed.curve, measure)[:2] for seed in entry.seeds if seed.curve]
        rows.append(
            Row(folder, entry, curves, check if check and check.checksum == entry.checksum() else None)
        )
    return rows


def _mean(key: str) -> Callable[[Row], float | None]:
    return lambda row: fmean(values) if (values := row.values(key)) else None


_COST: dict[str, Callable[[Row], Any]] = {
    "steps": lambda row: round(fmean(seed.steps for seed in row.entry.seeds)),
    "core-seconds": lambda row: round(fmean(seed.core_seconds for seed in row.entry.seeds)),
}
_GAIT: dict[str, Callable[[Row], Any]] = {"walks": lambda row: row.walks, "fall rate": _mean("fall_rate")}
_LIFE: dict[str, Callable[[Row], Any]] = {
    **{key: _mean(key) for key in ("falls", "forgetting", "plasticity")},
    "learns by": lambda row: ("replay" if row.entry.replay else "streaming") if row.entry.trained else None,
    "pretrained": lambda row: row.entry.pretrained,
    "core-seconds": _COST["core-seconds"],
}
_HOUSE: dict[str, Callable[[Row], Any]] = {
    "success": _mean("success_rate"),
    "SPL": _mean("spl"),
    "collisions": _mean("collisions"),
    "env": lambda row: row.entry.env_id + (", own walker" if row.entry.walker else ""),
    **_COST,
}


def tables(rows: Sequence[Row]) -> list[Table]:
    """Those that have entries. Each also gets the entry in the folder `do-nothing-TRACK`."""

    def table(
        track: str, title: str, note: str, measure: str, columns: Any, belongs: Callable[[Row], bool]
    ) -> Table:
        own = [row for row in rows if row.entry.track == track]
        idle = [row for row in own if row.folder.name == f"{IDLE}-{track}"]
        entered = [row for row in own if row.folder.name != f"{IDLE}-{track}" and belongs(row)]

        def rank(row: Row) -> tuple[bool, float]:
            mean, low, _ = mean_of(row.values(measure))
            return track == "velocity" and measure == "score" and row.walks, mean if math.isnan(low) else low

        ranked = sorted(entered + idle, key=rank, reverse=True)
        return Table(title, note, measure, columns, ranked if entered else [])

    every = [
        table(
            "velocity",
            "Velocity: open",
            "Any training. Those that walk come first.",
            "score",
            {"return": _mean("return"), **_GAIT, **_COST},
            lambda row: row.entry.budget is None,
        ),
        *(
            table(
                "velocity",
                f"Velocity: algorithms at {budget} steps",
                "Trained from scratch on the default task. A high return is not yet a walk.",
                "return",
                {"score": _mean("score"), **_GAIT, **_COST},
                lambda row, budget=budget: row.entry.budget == budget,  # type: ignore[misc]
            )
            for budget in BUDGETS
        ),
        table("continual", "Continual", "One lifetime for each seed.", "score", _LIFE, lambda row: True),
        table("house", "House: with the map", "Navigators.", "score", _HOUSE, _uses_map),
        table(
            "house", "House: without the map", "Policies.", "score", _HOUSE, lambda row: not _uses_map(row)
        ),
    ]
    return [each for each in every if each.rows]


def _uses_map(row: Row) -> bool:
    return any(row.values("uses_map"))
