"""The Lifetime plot: episode length, speed, TD error and optimizer push, with the conditions as bands."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from humanoid_baselines.views.figures import new_figure, save_figure
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.tasks.schedule import Schedule

POINTS = 400
PANELS = {
    "steps": ("episode length, s", CONTROL_DT),
    "speed": ("forward speed, m/s", 1.0),
    "td_error": ("|TD error|", 1.0),
    "optimizer_push": ("optimizer push", 1.0),
}
BANDS = {"normal": "#ffffff", "ice": "#d9ecfb", "injured_leg": "#fbdedb", "backpack": "#fdebcd"}


def band(condition: str) -> str:
    """The colour behind a condition's stretch of a plot. Those that `BANDS` does not name share one."""
    return BANDS.get(condition, "#e8e2f4")


def save_lifetime_plot(path: Path, lives: Mapping[str, np.ndarray], schedule: Schedule, title: str) -> None:
    """One line for each named array of episodes; the first is drawn in colour, and any other in grey."""
    figure = new_figure(10, 7)
    panels = figure.subplots(len(PANELS), sharex=True)
    for axes, (field, (label, unit)) in zip(panels, PANELS.items(), strict=True):
        for phase, start in zip(schedule.phases, schedule.starts, strict=False):
            axes.axvspan(start, start + phase.steps, color=band(phase.condition.name), linewidth=0)
        for order, (name, episodes) in enumerate(lives.items()):
            steps, values = _binned(episodes, field, schedule.steps)
            colour = "#8a8a8a" if order else "#1750ac"
            axes.plot(steps, unit * values, color=colour, linewidth=1.2, label=name, zorder=3 - order / 10)
        axes.set_ylabel(label)
        axes.spines[["top", "right"]].set_visible(False)
    top = panels[0].get_xaxis_transform()
    for phase, start in zip(schedule.phases, schedule.starts, strict=False):
        if phase.steps > schedule.steps / 25:
            name = phase.condition.name.replace("_", " ")
            panels[0].text(
                start + phase.steps / 2, 1.03, name, transform=top, ha="center", size=9, parse_math=False
            )
    panels[0].set(xlim=(0, schedule.steps), ylim=(0, None))
    panels[-1].set_xlabel("steps")
    panels[-1].xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(lives), frameon=False
    )
    figure.suptitle(title, parse_math=False)
    save_figure(figure, path)


def _binned(episodes: np.ndarray, field: str, total: int) -> tuple[np.ndarray, np.ndarray]:
    """Means over the episodes that end in each stretch of the lifetime."""
    ends = episodes["start"] + episodes["steps"]
    _, bins, counts = np.unique(ends * POINTS // total, return_inverse=True, return_counts=True)
    return np.bincount(bins, ends) / counts, np.bincount(bins, episodes[field]) / counts
