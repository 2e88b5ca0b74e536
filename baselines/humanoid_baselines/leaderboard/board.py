"""The board: which table an entry is in, whether it has a rank there, and which."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from humanoid_baselines.leaderboard.columns import Column, broken_limits, columns
from humanoid_baselines.leaderboard.entry import BUDGETS, MIN_SEEDS
from humanoid_baselines.leaderboard.rows import Row
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_baselines.reports.intervals import Mean

IDLE = "do-nothing"


@dataclass
class Table:
    track: str
    budget: str | None
    uses_map: bool
    rows: list[Row]

    @property
    def title(self) -> str:
        if self.track == "house":
            return "With the map" if self.uses_map else "Without the map"
        if self.track == "continual":
            return "Learners"
        return f"Algorithms at {self.budget} steps" if self.budget else "Open"

    @property
    def rule(self) -> str:
        if self.budget:
            who = f"Trained from scratch on the unchanged task, for {self.budget} steps at most."
        elif self.track == "house":
            who = (
                "Navigators that are given the floor plan."
                if self.uses_map
                else "Policies that have only a range scan."
            )
        else:
            who = "Each seed is one lifetime." if self.track == "continual" else "Any training is allowed."
        over = "episodes, since a planner has no training seeds" if self.uses_map else "seeds"
        first = f" An entry that {self.mark} comes before any that does not." if self.mark else ""
        return f"{who} Ranked by the lower end of the 95% interval of {self.measure}, over {over}.{first}"

    @property
    def measure(self) -> str:
        return (self.budget and TRACKS[self.track].algorithms_by) or "score"

    @property
    def mark(self) -> str | None:
        """What an entry must do to come first."""
        mark = TRACKS[self.track].mark
        return mark[0] if mark and not self.budget else None

    @property
    def columns(self) -> list[Column]:
        """The one that ranks comes first."""
        return sorted(columns(self.track, self.budget), key=lambda column: column.name != self.measure)

    def mean(self, row: Row) -> Mean:
        """With one seed, and no episodes to go by, it has no variance: NaN."""
        values = row.values(self.measure)
        if self.uses_map:
            episodes = sum(row.values("episodes"))
            return Mean(fmean(values), fmean(std**2 for std in row.values("score_std")) / episodes, episodes)
        return Mean.of(values)

    def why_unranked(self, row: Row) -> str | None:
        if not row.check:
            return (
                "its code has not been run by a verifier" if row.entry.is_code else "waiting for the verifier"
            )
        if row.entry.seeds[0].agent == IDLE:
            return "for reference"
        if len(row.entry.seeds) < MIN_SEEDS and not self.uses_map:
            return "one seed, for reference"
        if row.check.repeats and (row.folder.parent / row.check.repeats).is_dir():
            return f"acts like the earlier entry {row.check.repeats}"
        return None

    @property
    def ranked(self) -> list[Row]:
        rows = [row for row in self.rows if not self.why_unranked(row)]
        return sorted(rows, key=lambda row: (self._held_back(row), -self.mean(row).estimate().low))

    @property
    def references(self) -> list[Row]:
        """Recomputed, but without a rank."""
        rows = [row for row in self.rows if row.check and self.why_unranked(row)]
        return sorted(rows, key=lambda row: -self.mean(row).value)

    @property
    def unchecked(self) -> list[Row]:
        return [row for row in self.rows if not row.check]

    def _held_back(self, row: Row) -> bool:
        return bool(self.mark and broken_limits(row))

    def verdict(self) -> str:
        """Who leads, and whether by more than noise."""
        if len(ranked := self.ranked) < 2:
            return (
                f"{ranked[0].entry.name} is the only ranked entry." if ranked else "No entry is ranked yet."
            )
        first, *others = ranked
        rivals = [row for row in others if self._held_back(row) == self._held_back(first)]
        if not rivals:
            return f"{first.entry.name} leads, as the only entry that {self.mark}."
        gaps = [(self.mean(first).minus(self.mean(row)).estimate(), row) for row in rivals]
        gap, nearest = min(gaps, key=lambda each: each[0].low)
        return (
            f"{first.entry.name} leads, {'by more than' if gap.low > 0 else 'but within'} noise: its {self.measure} is "
            f"{abs(gap.value):.1f} {'above' if gap.value >= 0 else 'below'} that of {nearest.entry.name} "
            f"(95% interval of the difference: {gap.low:.1f} to {gap.high:.1f})."
        )


def tables(rows: Sequence[Row]) -> list[Table]:
    """A track's usual tables, and others that have entries. Each also gets the entry `do-nothing-TRACK`."""
    every = []
    for name, track in TRACKS.items():
        own = [row for row in rows if row.entry.track == name]
        idle = [row for row in own if (row.folder.name, row.entry.seeds[0].agent) == (f"{IDLE}-{name}", IDLE)]
        entered = [row for row in own if row.folder not in [each.folder for each in idle]]
        for budget in dict.fromkeys([*track.divisions, None, *BUDGETS]):
            for uses_map in (True, False) if name == "house" else (False,):
                its = [row for row in entered if (row.entry.budget, _uses_map(row)) == (budget, uses_map)]
                if its or budget in track.divisions:
                    every.append(Table(name, budget, uses_map, its + idle))
    return every


def _uses_map(row: Row) -> bool:
    results = row.results or [seed.result for seed in row.entry.seeds]
    return row.entry.track == "house" and any(result.get("uses_map") for result in results)
