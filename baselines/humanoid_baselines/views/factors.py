"""What breaks a policy: the robust track's score against each factor alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from humanoid_baselines.views.figures import COLOURS, new_figure, paper_style, plain, save_figure
from humanoid_envs.scoring.robust import FACTORS


def save_factors(path: Path, factors: Mapping[str, Sequence[Mapping[str, Any]]], agent: str) -> None:
    """Write a panel for each factor of a result's `factors`."""
    with paper_style():
        figure = new_figure(7.0, 4.6)
        *panels, spare = figure.subplots(3, 4, sharey=True).flat
        for axes, (name, levels) in zip(panels, factors.items(), strict=True):
            values = [level["value"] for level in levels]
            within = [level["value"] for level in levels if not level["beyond"]]
            axes.axvspan(min(within), max(within), color="#e3e3e3", linewidth=0, label="the env's range")
            scores, falls = [each["score"] for each in levels], [100 * each["fall_rate"] for each in levels]
            axes.plot(values, scores, "o-", color=COLOURS[0], markersize=3, label="score")
            axes.plot(values, falls, "x--", color=COLOURS[1], markersize=4, label="falls, % of episodes")
            axes.set(title=name, xlabel=FACTORS[name].unit, ylim=(-5, 105))
        spare.axis("off")
        spare.legend(*panels[0].get_legend_handles_labels(), loc="center", title=plain(agent, 24))
        save_figure(figure, path, dpi=170)
