"""The report of one training run."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_baselines.reports.cells import shown
from humanoid_baselines.reports.curves import Log, draw_curve, read_log, smoothed, step_panels, window
from humanoid_baselines.reports.measures import MEASURES, checked_score, idle_score
from humanoid_baselines.reports.page import Page
from humanoid_baselines.sweeps.scores import SCORE_FILE
from humanoid_baselines.training.migrations import table
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_baselines.views.figures import COLOURS, legend_below
from humanoid_envs.errors import InputError

_EPISODES = {
    "return": "return of an episode",
    "episode_length": "episode length (steps)",
    "fall_rate": "fall rate",
}
PANELS = {
    "ppo": {
        "reward": "reward a step",
        "velocity_error": "velocity error (m/s)",
        "turn_error": "turn error (rad/s)",
        **_EPISODES,
        "policy_loss": "policy loss",
        "value_loss": "value loss",
        "entropy_loss": "entropy loss (minus the entropy)",
    },
    "stream": {**_EPISODES, "td_error": "|TD error|", "optimizer_push": "optimizer push"},
    "dagger": {"loss": "imitation loss", "falls": "falls in a round"},
}
MAX_TERMS = 48
_RAW = "#a9cde6"


def run_report(page: Page, path: Path) -> Path:
    """Write the report of a run folder, finished or not."""
    folder = RunFolder(path)
    record = folder.read_record()
    config = table(record, "config")
    finished = record.get("finished") is True
    log = read_log(folder.log, finished) if folder.log.exists() else {}
    if not finished:
        page.problems.append("This run is unfinished: the report shows what it has logged so far.")
    page.facts(
        {key: record.get(key) for key in ("recipe", "command")}
        | {key: config.get(key) for key in ("algorithm", "env_id", "seed", "init")}
        | {"steps": f"{log['steps'][-1]:,.0f} of {shown(config.get('steps'))}" if log else None}
        | {"seconds": log["seconds"][-1] if "seconds" in log else None}
        | {key: record.get(key) for key in ("hardware", "versions")}
    )
    if log:
        _add_curves(page, log, PANELS.get(str(config.get("algorithm"))) or _own_panels(log))
    else:
        page.problems.append(f"Nothing has been logged: {folder.log.name} is missing or has no rows.")
    if (path / SCORE_FILE).exists():
        _add_score(page, path, record)
    return page.save(f"Run {path.resolve().name}")


def _own_panels(log: Log) -> dict[str, str]:
    """For an algorithm that is not ours: whatever it has logged."""
    names = [
        name
        for name in log
        if name not in ("steps", "seconds", "episodes") and not name.startswith("reward/")
    ]
    return {name: _EPISODES.get(name, name) for name in names[:MAX_TERMS]}


def _add_curves(page: Page, log: Log, panels: Mapping[str, str]) -> None:
    if "entropy" in log:
        log = log | {"entropy_loss": -log["entropy"]}
    if missing := [title for name, title in panels.items() if name not in log]:
        page.problems.append(f"The log has no values for: {', '.join(missing)}.")
    smooth = {name: smoothed(log, name) for name in log if name not in ("steps", "seconds")}
    columns = log | {f"{name} (smoothed)": values for name, values in smooth.items()}
    page.csv("curves", list(columns), zip(*(values.tolist() for values in columns.values()), strict=True))

    def add(name: str, heading: str, titles: Mapping[str, str], across: int, caption: str) -> None:
        if not titles:
            return
        page.heading(heading)
        across = min(across, len(titles))
        height = math.ceil(len(titles) / across) * min(4.8 / across, 2.0) + 0.5
        with page.figure(name, height, caption, crosshair="steps") as figure:
            grid = step_panels(figure, list(titles.values()), across, log["steps"].max())
            for axes, key in zip(grid, titles, strict=True):
                draw_curve(axes, log["steps"], log[key], color=_RAW, linewidth=0.5, label="raw")
                draw_curve(axes, log["steps"], smooth[key], color=COLOURS[0], label="smoothed")
                if key in ("value_loss", "loss") and not (log[key] <= 0).any():
                    axes.set_yscale("log")
                    axes.yaxis.set_major_formatter("{x:g}")
                    axes.yaxis.set_minor_formatter(
                        "{x:g}" if np.nanmax(log[key]) < 10 * np.nanmin(log[key]) else ""
                    )
            legend_below(figure, {str(line.get_label()): line for line in grid[0].lines})

    caption = f"Each row of the log, and a centred moving average of {window(log)} rows."
    add("curves", "Training", {name: title for name, title in panels.items() if name in log}, 3, caption)
    terms = [name for name in log if name.startswith("reward/") and np.nan_to_num(log[name]).any()]
    titles = {name: name.removeprefix("reward/") for name in terms[:MAX_TERMS]}
    add(
        "terms",
        "Reward terms",
        titles,
        4,
        f"Weighted terms, as reward a step. Those always 0 are left out, as is any past the {MAX_TERMS}th.",
    )


def _add_score(page: Page, path: Path, record: Mapping[str, Any]) -> None:
    try:
        score = checked_score(path)
    except InputError as error:
        page.problems.append(f"The run's score is left out: {error}")
        return
    agents = {"this run": score, "do-nothing": idle_score(record, score["episodes"])}
    rows = [[name, *(each[key] for key in ("walks", *MEASURES))] for name, each in agents.items()]
    page.heading("Score")
    page.table(
        ["agent", "walks", *MEASURES.values()], rows, f"{score['episodes']} episodes of the default task."
    )
    page.csv("score", ["agent", "walks", *MEASURES], rows)
