"""The report of one lifetime, or of several side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.reports.page import Page
from humanoid_baselines.training.migrations import table
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_baselines.views.figures import COLOURS, legend_below
from humanoid_baselines.views.lifetime import POINTS, draw_lifetimes, panels_of
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.schedule import Schedule
from humanoid_envs.robots import load_robot
from humanoid_envs.scoring.continual import summarize
from humanoid_envs.scoring.lifetime import EPISODE

REQUIRED = ("start", "steps", "fell", "good")
TOTALS = ("agent", "seed", "steps", "score", "falls", "relearning_cost")
PHASES = ("condition", "steps", "recovery_steps", "falls", "score", "heading_drift_deg")


class Life(NamedTuple):
    schedule: Schedule
    episodes: np.ndarray
    summary: dict[str, Any]


def is_lifetime(path: Path) -> bool:
    """Whether `humanoid continual` wrote this folder."""
    folder = RunFolder(path)
    return folder.record.exists() and {"agent", "schedule"} <= table(folder.read_record(), "config").keys()


def lifetimes_report(page: Page, sources: Sequence[str]) -> Path:
    """Write the report of lifetimes' folders, finished or not. Those of one schedule share a figure."""
    if len(set(sources)) < len(sources) or len(sources) > len(COLOURS):
        raise InputError(f"Name each lifetime once, and at most {len(COLOURS)} of them.")
    lifetimes = {source: _read(page, RunFolder(Path(source).expanduser())) for source in sources}
    rows = [[name, *(life.summary[key] for key in TOTALS)] for name, life in lifetimes.items()]
    caption = "The score is the percentage of steps in changed conditions that belong to good episodes."
    page.table(["lifetime", *TOTALS], rows, caption)
    page.csv("lifetimes", ["lifetime", *TOTALS], rows)
    _add_curves(page, {name: life for name, life in lifetimes.items() if len(life.episodes)})
    rows = [
        [name, *(phase[key] for key in PHASES)]
        for name, life in lifetimes.items()
        for phase, start in zip(life.summary["phases"], life.schedule.starts, strict=False)
        if start < life.summary["steps"]
    ]
    page.heading("Phases")
    page.table(["lifetime", *(key.replace("_", " ") for key in PHASES)], rows, "Those that have begun.")
    page.csv("phases", ["lifetime", *PHASES], rows)
    alone = f"Lifetime {Path(sources[0]).resolve().name}"
    return page.save(alone if len(lifetimes) == 1 else "Lifetimes side by side")


def _add_curves(page: Page, lifetimes: dict[str, Life]) -> None:
    colours = dict(zip(lifetimes, COLOURS, strict=False))
    groups: dict[str, dict[str, np.ndarray]] = {}
    for name, life in lifetimes.items():
        groups.setdefault(str(life.schedule.as_json()), {})[name] = life.episodes
    caption = f"Means over the episodes that end in each {POINTS}th of the lifetime."
    for number, group in enumerate(groups.values(), start=1):
        height = 1.2 * len(panels_of(group)) + 0.8
        with page.figure(f"curves-{number}", height, caption, crosshair="steps") as figure:
            legend_below(
                figure, draw_lifetimes(figure, group, lifetimes[next(iter(group))].schedule, colours)
            )


def _read(page: Page, folder: RunFolder) -> Life:
    record = folder.read_record()
    config, finished = record["config"], record.get("finished") is True
    if not finished:
        page.problems.append(f"{folder.path} is unfinished: the report shows its episodes so far.")
    log = read_log(folder.log, finished=True) if finished or folder.log.exists() else {}
    episodes = np.zeros(len(log.get("steps", ())), EPISODE)
    for name in EPISODE.names if log and EPISODE.names else ():
        column = log.get(name, np.nan)
        if name in REQUIRED and np.isnan(column).any():
            raise InputError(f"{folder.log}: every episode of a lifetime needs a value for `{name}`.")
        episodes[name] = column
    episodes.sort(order="start")
    try:
        schedule = Schedule(config["schedule"], load_robot(record.get("robot", "g1")))
    except InputError as error:
        raise InputError(f"{folder.record}: {error}") from None
    facts = {"agent": config["agent"], "seed": config.get("seed"), "steps": int(episodes["steps"].sum())}
    return Life(schedule, episodes, summarize(episodes, schedule) | facts)
