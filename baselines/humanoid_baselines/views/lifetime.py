"""The Lifetime plot: episode length, speed, TD error and optimizer push, with the conditions as bands."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from humanoid_baselines.views.figures import new_figure, save_figure
from humanoid_envs.locomotion.schedule import Schedule
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.scoring.lifetime import whole_episodes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS = 400
PANELS = {
    "steps": ("episode length, s", CONTROL_DT),
    "speed": ("forward speed, m/s", 1.0),
    "td_error": ("|TD error|", 1.0),
    "optimizer_push": ("optimizer push", 1.0),
}
BANDS = {
    "normal": "#ffffff",
    "ice": "#d9ecfb",
    "injured_leg": "#fbdedb",
    "backpack": "#fdebcd",
    "slope": "#e3f1d9",
    "wind": "#d8f3f0",
    "delay": "#ececec",
}


def band(condition: str) -> str:
    """The colour behind a condition's stretch of a plot. Those that `BANDS` does not name share one."""
    return BANDS.get(condition, "#e8e2f4")


def save_lifetime_plot(
    path: Path, lifetimes: Mapping[str, np.ndarray], schedule: Schedule, title: str
) -> None:
    """One line for each named array of episodes; the first is drawn in colour, and any other in grey."""
    figure = new_figure(10, 7)
    colours = {name: "#8a8a8a" if order else "#1750ac" for order, name in enumerate(lifetimes)}
    lines = draw_lifetimes(figure, lifetimes, schedule, colours)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lifetimes), frameon=False)
    figure.suptitle(title, parse_math=False)
    save_figure(figure, path)


def panels_of(lifetimes: Mapping[str, np.ndarray]) -> list[str]:
    """The fields that any of the learners has values for."""
    return [field for field in PANELS if any(np.isfinite(each[field]).any() for each in lifetimes.values())]


def draw_lifetimes(
    figure: Figure, lifetimes: Mapping[str, np.ndarray], schedule: Schedule, colours: Mapping[str, str]
) -> dict[str, Any]:
    """Draw named arrays of episodes on the same axes, and return a line of each for the legend."""
    fields = panels_of(lifetimes)
    panels = figure.subplots(len(fields), sharex=True, squeeze=False)[:, 0]
    for axes, field in zip(panels, fields, strict=True):
        label, unit = PANELS[field]
        for phase, start in zip(schedule.phases, schedule.starts, strict=False):
            axes.axvspan(start, start + phase.steps, color=band(phase.condition.name), linewidth=0)
        for order, (name, episodes) in enumerate(lifetimes.items()):
            steps, values = _binned(whole_episodes(episodes), field, schedule.steps)
            style = {"color": colours[name], "marker": "." if len(steps) < 3 else "", "linewidth": 1.2}
            axes.plot(steps, unit * values, label=name, zorder=3 - order / 10, **style)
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
    return dict(zip(lifetimes, panels[0].lines, strict=True))


def _binned(episodes: np.ndarray, field: str, total: int) -> tuple[np.ndarray, np.ndarray]:
    """Means over the episodes that end in each stretch of the lifetime, at the stretch's last step."""
    ends = episodes["start"] + episodes["steps"]
    stretches, bins, counts = np.unique(-(-ends * POINTS // total), return_inverse=True, return_counts=True)
    return stretches * total // POINTS, np.bincount(bins, episodes[field]) / counts
