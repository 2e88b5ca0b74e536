"""Each variant of a sweep against its baseline: the figure, the tables and their CSV files."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from humanoid_baselines.reports.cells import shown
from humanoid_baselines.reports.intervals import Estimate, mean_of, ratio_of
from humanoid_baselines.reports.measures import HIGHER_IS_BETTER, MEASURES, idle_score
from humanoid_baselines.reports.page import Page
from humanoid_baselines.reports.sweep_runs import Variant
from humanoid_baselines.views.figures import COLOURS, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = 5
_CAPTION = (
    "Each variant's mean over seeds, divided by the baseline's, on a logarithmic axis. A title's arrow points "
    "to the better side. Bars are 95% t-intervals over training seeds that count the baseline's spread too: green "
    "ones lie wholly on the better side of 1, and orange ones on the worse. Ticks are single seeds; one at 0 or "
    "below is a triangle at the left edge."
)
_VERDICT_COLOURS = {"better": COLOURS[2], "worse": COLOURS[1], "": COLOURS[6]}


def add_ratios(page: Page, variants: Sequence[Variant]) -> None:
    """The baseline comes first in `variants`."""
    baseline, others = variants[0], variants[1:]
    ratios = {key: [ratio_of(each.values(key), baseline.values(key)) for each in others] for key in MEASURES}
    drawn = [key for key in MEASURES if not all(math.isnan(ratio.value) for ratio in ratios[key])]
    if others and not drawn:
        page.problems.append(
            "There are no ratios: they need a scored run of the baseline and of another variant."
        )
    if not drawn:
        return
    left_out = ", ".join(_without_unit(key) for key in MEASURES if key not in drawn)
    caption = _CAPTION + f" No ratio, for want of a baseline above 0: {left_out}." * bool(left_out)
    page.heading("Against the baseline")
    rows, columns = math.ceil(len(drawn) / COLUMNS), min(len(drawn), COLUMNS)
    with page.figure("ratios", rows * (0.15 * len(variants) + 0.5), caption) as figure:
        for index, key in enumerate(drawn):
            axes = figure.add_subplot(rows, columns, index + 1)
            _draw_ratios(axes, variants, key, ratios[key])
            names = [plain(each.name, 32) for each in variants] if index % columns == 0 else []
            axes.set_yticks(range(len(names)), names)
    page.table(
        ["measure", "better is", *(each.name for each in others)],
        [
            [_without_unit(key), _better(key), *(_with_interval(key, ratio) for ratio in ratios[key])]
            for key in drawn
        ],
        f"The ratios to {baseline.name}, over their 95% intervals. One is called better or worse only if its "
        "interval excludes 1.",
    )
    page.csv(
        "ratios",
        ["variant", "measure", "ratio", "low", "high", "seeds", "baseline_seeds"],
        [
            [each.name, key, *ratios[key][row], len(each.values(key)), len(baseline.values(key))]
            for row, each in enumerate(others)
            for key in MEASURES
        ],
    )


def add_means(page: Page, variants: Sequence[Variant]) -> None:
    """The measures themselves, over a do-nothing row."""
    scores = [[run.score for run in each.runs if run.score] for each in variants]
    sizes = sorted({score["episodes"] for own in scores for score in own})
    scored = [run.record for each in variants for run in each.runs if run.score]
    idle = idle_score(scored[0], sizes[-1]) if sizes else {}
    keys = ["episodes", "walks", *MEASURES]
    runs = [
        [each.name, run.seed, " ".join(run.problems), *map((run.score or {}).get, keys)]
        for each in variants
        for run in each.runs
    ]
    page.csv(
        "runs",
        ["variant", "seed", "problem", *keys],
        runs + [["do-nothing", None, "", *map(idle.get, keys)]] * bool(idle),
    )
    if not idle:
        return
    rows: list[list[Any]] = []
    stored: list[list[Any]] = []
    for each, own in zip(variants, scores, strict=True):
        means = {key: mean_of(each.values(key)) for key in MEASURES}
        walking = f"{sum(score['walks'] for score in own)} of {len(own)}"
        rows.append([each.name, walking, *map(_with_margin, means.values())])
        stored += [[each.name, key, *mean, len(each.values(key))] for key, mean in means.items()]
    rows.append(["do-nothing", idle["walks"], *map(idle.get, MEASURES)])
    stored += [["do-nothing", key, idle[key], None, None, None] for key in MEASURES]
    page.heading("Measures")
    page.table(
        ["variant", "seeds that walk", *MEASURES.values()],
        rows,
        f"Means over seeds, with 95% t-intervals. Each run is scored on {' or '.join(map(str, sizes))} episodes "
        "of the default task, under its stock reward. The table scrolls sideways.",
    )
    page.csv("means", ["variant", "measure", "mean", "low", "high", "seeds"], stored)


def _better(key: str) -> str:
    return "higher" if key in HIGHER_IS_BETTER else "lower"


def _verdict(key: str, ratio: Estimate) -> str:
    if not (ratio.low > 1 or ratio.high < 1):
        return ""
    return "better" if (ratio.value > 1) == (key in HIGHER_IS_BETTER) else "worse"


def _with_interval(key: str, ratio: Estimate) -> tuple[str, str]:
    value = ", ".join(filter(None, [shown(ratio.value), _verdict(key, ratio)]))
    return value, "" if math.isnan(ratio.high) else f"{shown(ratio.low)} to {shown(ratio.high)}"


def _with_margin(mean: Estimate) -> tuple[float, str]:
    return mean.value, "" if math.isnan(mean.high) else f"± {shown(mean.high - mean.value)}"


def _without_unit(key: str) -> str:
    return MEASURES[key].partition(" (")[0]


def _draw_ratios(axes: Axes, variants: Sequence[Variant], key: str, ratios: Sequence[Estimate]) -> None:
    """The axis holds logarithms, which lets it take a few plain ticks whatever its range."""
    unit = mean_of(variants[0].values(key)).value
    rows, seeds = np.transpose(
        [(row, x / unit) for row, each in enumerate(variants) for x in each.values(key)]
    )
    value, low, high = np.log(np.where(np.array(ratios) > 0, np.clip(ratios, 1e-99, 1e99), np.nan)).T
    positive = np.log(seeds[seeds > 0])
    least, most = np.nanmin([*positive, *value, *low, -0.1]), np.nanmax([*positive, *high, 0.1])
    left, right = least - 0.08 * (most - least), most + 0.08 * (most - least)
    stripes = np.arange(0, len(variants), 2)
    axes.hlines(stripes, left, right, color="#f1f2f4", linewidth=10, zorder=0)
    axes.axvline(0, color="#555555", linewidth=0.6)
    colours = [_VERDICT_COLOURS[_verdict(key, ratio)] for ratio in ratios]
    others = np.arange(1, len(variants))
    axes.hlines(others, low, high, color=colours, linewidth=1.6, alpha=0.55, gid=f"intervals-{key}")
    axes.scatter(value, others, s=12, c=colours, linewidths=0, zorder=3)
    axes.plot(positive, rows[seeds > 0], "|", color="black", markersize=6, markeredgewidth=0.5, zorder=2)
    axes.plot(
        np.full((seeds <= 0).sum(), left),
        rows[seeds <= 0],
        "<",
        color="black",
        markersize=3,
        clip_on=False,
        in_layout=False,
    )
    ticks = _ticks(left, right)
    axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks])
    title = f"{_without_unit(key)} →" if key in HIGHER_IS_BETTER else f"← {_without_unit(key)}"
    axes.set(xlim=(left, right), ylim=(len(variants) - 0.5, -0.5), title=title)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(False)


def _ticks(left: float, right: float) -> list[float]:
    """1 and the roundest ratios between two logarithms that leave room for their labels."""
    ticks = [1.0]
    rounded = [digit * 10.0**power for digit in (1, 2, 5, 3) for power in sorted(range(-99, 100), key=abs)]
    for tick in (*rounded, 1.5, 0.7, 1.2, 0.8, 1.1, 0.9):
        room = min(abs(math.log(tick / other)) for other in ticks)
        if left < math.log(tick) < right and room > 0.25 * (right - left):
            ticks.append(tick)
    return ticks
