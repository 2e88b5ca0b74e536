"""The columns of the board's tables, each with what it means."""

from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from humanoid_baselines.leaderboard.rows import Row
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_envs.scoring.velocity import failed_limits, pooled

HIGH, LOW = "Higher is better.", "Lower is better."
_GAIT = {  # In words, with the format of a value.
    "fall_rate": ("falls", "{:.1%}"),
    "velocity_error": ("velocity error", "{:.3g} m/s"),
    "turn_error": ("turn error", "{:.3g} rad/s"),
    "tilt_deg": ("tilt", "{:.3g}°"),
    "foot_slide": ("foot slide", "{:.3g} m/s"),
    "swing_time": ("swing time", "{:.3g} s"),
}


class Column(NamedTuple):
    name: str
    meaning: str
    value: Callable[[Row], Any]
    remark: Callable[[Row], str] = lambda _: ""


def _limits(marks: Callable[..., Any]) -> dict[str, str]:
    sides = zip(("at most", "at least"), marks(), strict=True)
    return {key: f"{side} {_GAIT[key][1].format(own[key])}" for side, own in sides for key in own}


def broken_limits(row: Row) -> str:
    """Each limit of its track that its seeds break, taken together."""
    if not (mark := TRACKS[row.entry.track].mark):
        return ""
    measures, limits = pooled(row.results), _limits(mark[1])
    return "; ".join(
        f"{_GAIT[key][0]} {'none' if measures[key] is None else _GAIT[key][1].format(measures[key])} ({limits[key]})"
        for key in failed_limits(measures, mark[1])
    )


def _keeps(name: str, marks: Callable[..., Any]) -> Column:
    limits = ", ".join(f"{_GAIT[key][0]} {limit}" for key, limit in _limits(marks).items())
    meaning = (
        f"Whether its seeds together keep all of these: {limits}. If not, those that it breaks are listed."
    )
    return Column(name, meaning, lambda row: not broken_limits(row), broken_limits)


def _scanner(row: Row) -> str | None:
    scan = row.results[0]["height_scan"]
    return scan and "{}\N{MULTIPLICATION SIGN}{}, {noise:g}\N{NO-BREAK SPACE}m".format(*scan["size"], **scan)


def _mean(key: str, meaning: str, name: str = "") -> Column:
    return Column(name or key, meaning, lambda row: row.mean(key))


def _percent(key: str, meaning: str, name: str) -> Column:
    return Column(name, meaning, lambda row: f"{row.mean(key):.1%}")


def _crossed(terrain: str) -> Column:
    def value(row: Row) -> str:
        by_name = [each for result in row.results for each in result["success"].items()]
        cells = [cell for name, levels in by_name if name.startswith(terrain) for cell in levels.values()]
        return f"{fmean(cells):.0f}%"

    return Column(terrain, f"The share of such tiles that it crosses. {HIGH}", value)


_STEPS = Column(
    "steps",
    f"Env steps to train one seed, as its authors report. {LOW}",
    lambda row: round(fmean(seed.steps for seed in row.entry.seeds)),
)
_SECONDS = Column(
    "core-seconds",
    f"Processor time to train one seed, as its authors report. {LOW}",
    lambda row: round(fmean(seed.core_seconds for seed in row.entry.seeds)),
)
_TUNING = Column(
    "tuning", "How much its settings were tuned, as its authors report.", lambda row: row.entry.tuning or None
)
_FALLS = _percent("fall_rate", f"The share of episodes that end in a fall. {LOW}", "falls")
_FOLLOWING = [
    _mean("score", f"How closely it follows the command, from 0 to 100. Time after a fall counts 0. {HIGH}"),
    _mean("return", f"The sum of the task's own reward over an episode. {HIGH}"),
]
_MEASURES = {
    "rough": [
        _mean("score", f"The percentage of tiles that it crosses without a fall. {HIGH}"),
        *map(_crossed, ("stairs", "blocks", "bumps", "slope")),
        _FALLS,
        Column(
            "scan", "The points of its height scan, and their noise. An open entry chooses them.", _scanner
        ),
    ],
    "continual": [
        _mean("score", f"The percentage of its steps in changed conditions on which it walks well. {HIGH}"),
        _mean("falls", f"Falls in a lifetime. {LOW}"),
        _mean("forgetting", f"Points of score lost on a condition while it lives in others. {LOW}"),
        _mean(
            "relearning_cost",
            f"Steps lost when a change comes back, over those lost the first time. {LOW}",
            "relearning cost",
        ),
        Column(
            "learns by",
            "Streaming uses each step once, and replay stores steps. As its authors report.",
            lambda row: ("replay" if row.entry.replay else "streaming") if row.entry.trained else None,
        ),
        Column("pretrained", "On the normal floor, as its authors report.", lambda row: row.entry.pretrained),
        _mean(
            "core_seconds", f"Processor time for a lifetime, on the verifier's machine. {LOW}", "core-seconds"
        ),
    ],
    "house": [
        _mean(
            "score",
            f"100 for arriving as soon as the shortest path allows at 1 m/s, halved by each collision. {HIGH}",
        ),
        _percent("success_rate", f"The share of episodes in which it arrives. {HIGH}", "success"),
        _mean("spl", f"Success, times the shortest path's length over that of its own. {HIGH}", "SPL"),
        _mean("collisions", f"With walls and furniture, in an episode. {LOW}"),
        Column(
            "drives",
            "The shipped walking policy, one of its own, or the joints.",
            lambda row: (
                "joints" if "Joints" in row.entry.env_id else "own walker" if row.entry.walker else "walker"
            ),
        ),
    ],
}


def columns(track: str, budget: str | None) -> list[Column]:
    cost = [] if track == "continual" else [_TUNING if budget else _STEPS, _SECONDS]
    mark = TRACKS[track].mark
    return [*_FOLLOWING, _keeps(*mark), _FALLS, *cost] if mark else [*_MEASURES[track], *cost]
