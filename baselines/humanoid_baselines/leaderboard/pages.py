"""The board as a Markdown page and as a web page. All that comes from an entry stays text."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_baselines.leaderboard.board import Table
from humanoid_baselines.leaderboard.clips import SCENES, clip_name, stars
from humanoid_baselines.leaderboard.rows import Row
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_baselines.reports.cells import shown
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes

MARKDOWN, WEB = "README.md", "index.html"
MADE_BY = "This page is made by humanoid leaderboard build."
COMMANDS = {
    "humanoid sweep walk-seeds": "Train five seeds. This is our PPO: put your own algorithm in its place.",
    'humanoid submit walk runs/walk-seeds/baseline/seed-* --budget 1M --name "My entry"': (
        "Score them, and write the entry's folder. For an open table, leave out the budget."
    ),
    "humanoid leaderboard verify leaderboard/my-entry": "Check it as we will.",
}
POINTS = 50  # Of a drawn curve.


def check_replaceable(board: Path) -> None:
    """Refuse to overwrite a page that is not an earlier board."""
    for path in (board / MARKDOWN, board / WEB):
        if path.exists() and MADE_BY.encode() not in read_bytes(path, 200_000_000):
            raise InputError(f"{path} is not a page of the board, and would be overwritten. Move it away.")


def render(board: Path, tables: Sequence[Table]) -> dict[str, str]:
    """Both pages, by file name."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"shown": shown, "literal": literal, "interval": _interval}
    templates.globals |= {"bars": _bars, "charts": _charts}
    tracks: list[dict[str, Any]] = [
        {
            "name": name,
            "asks": track.asks,
            "tables": [table for table in tables if table.track == name],
            "clips": [
                (clip_name(row), row) for row in stars(tables, name) if (board / clip_name(row)).exists()
            ],
            "scene": SCENES.get(name, "told to walk at 0.7 m/s"),
        }
        for name, track in TRACKS.items()
    ]
    tracks.sort(key=lambda track: not any(table.ranked for table in track["tables"]))
    content = {"tracks": tracks, "commands": COMMANDS, "made_by": MADE_BY}
    return {name: templates.get_template(name).render(content) for name in (MARKDOWN, WEB)}


def literal(value: Any) -> str:
    """For Markdown, in which a backslash keeps any punctuation literal. Numbers are left readable."""
    return re.sub(r"[!-+/:-@\[-`{-~]|(?<=[A-Za-z])\.(?=\w)", r"\\\g<0>", shown(value))


def _interval(row: Row, table: Table) -> str:
    _, low, high = table.mean(row).estimate()
    return "" if math.isnan(low) else f"{low:.1f} to {high:.1f}"


def _bars(table: Table) -> dict[Path, dict[str, Any]]:
    """Where each ranked entry's interval and seeds lie, in percent of an axis that holds them all."""
    points = {
        row.folder: np.array([*table.mean(row).estimate()[1:], *row.values(table.measure)])
        for row in table.ranked
    }
    every = np.concatenate([[0], *points.values()])
    places = {key: (100 * (own - every.min()) / (np.ptp(every) or 1)).round(1) for key, own in points.items()}
    return {key: {"low": own[0], "high": own[1], "seeds": own[2:]} for key, own in places.items()}


def _charts(table: Table) -> dict[str, Any] | None:
    """The learning curves of the ranked entries as SVG points, on shared axes from 0 to 100."""
    if not (rows := [row for row in table.ranked if row.curves]):
        return None
    every = np.concatenate([curve for row in rows for curve in row.curves], axis=1)
    last, low, high = max(every[0].max(), 1), every[1].min(), every[1].max()

    def points(curves: Sequence[np.ndarray]) -> str:
        """Of their mean, where all have values."""
        steps = np.linspace(max(each[0, 0] for each in curves), min(each[0, -1] for each in curves), POINTS)
        values = np.mean([np.interp(steps, *each) for each in curves], axis=0)
        x, y = 100 * steps / last, 100 * (high - values) / (high - low or 1)
        return " ".join(f"{a:.1f},{b:.0f}" for a, b in zip(x, y, strict=True))

    lines = [(row, points(row.curves), [points([curve]) for curve in row.curves]) for row in rows]
    return {"last": int(last), "low": float(low), "high": float(high), "lines": lines}
