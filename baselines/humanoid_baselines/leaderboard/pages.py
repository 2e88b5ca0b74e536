"""The board as a Markdown page and as a web page. All that comes from an entry stays text."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_baselines.leaderboard.board import Row, Table
from humanoid_baselines.reports.cells import shown
from humanoid_baselines.reports.curves import step_panels
from humanoid_baselines.reports.page import Blocks
from humanoid_baselines.views.figures import COLOURS, legend_below
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes

MARKDOWN, WEB = "README.md", "index.html"
TITLE = "humanoid-envs leaderboard"
ABOUT = (
    "Entries are ranked by the lower end of the 95% t-interval over their seeds. Recomputed scores are those that a "
    "verifier got, who also tried fresh seeds. Steps and core-seconds are for one seed, and always self-reported."
)
MADE_BY = "This page is made by humanoid leaderboard build."


def check_replaceable(board: Path) -> None:
    """Refuse to overwrite a page that is not an earlier board."""
    for path in (board / MARKDOWN, board / WEB):
        if path.exists() and MADE_BY.encode() not in read_bytes(path, 200_000_000):
            raise InputError(f"{path} is not a page of the board, and would be overwritten. Move it away.")


def render(tables: Sequence[Table]) -> dict[str, str]:
    """Both pages, by file name."""
    web = Blocks()
    web.text(ABOUT)
    lines = [f"# {TITLE}", ABOUT, f"[The web page]({WEB}) has the learning curves."]
    for index, table in enumerate(tables):
        header, rows = _cells(table)
        lines += [f"## {table.title}", table.note, _markdown(header, rows)]
        web.heading(table.title)
        web.table(header, rows, table.note)
        if drawn := [row for row in table.rows if row.curves]:
            _draw(web, f"curves-{index}", drawn)
    entries = sorted({row.folder.name: row for table in tables for row in table.rows}.items())
    header = ["folder", "entry", "authors", "link", "summary"]
    about = [
        [name, row.entry.name, row.entry.authors, row.entry.link, row.entry.summary] for name, row in entries
    ]
    lines += ["## Entries", _markdown(header, about), MADE_BY]
    web.heading("Entries")
    for values in about:
        web.facts(dict(zip(header, values, strict=True)))
    web.text(MADE_BY)
    return {MARKDOWN: "\n\n".join(lines) + "\n", WEB: web.html(TITLE)}


def _cells(table: Table) -> tuple[list[str], list[list[Any]]]:
    header = ["entry", table.measure, "95% interval", "seeds", *table.columns, "checked"]
    rows = []
    for row in table.rows:
        mean, low, high = table.estimate(row)
        interval = None if math.isnan(low) else f"{low:.1f} to {high:.1f}"
        seeds = ", ".join(f"{value:.1f}" for value in row.values(table.measure))
        others = [column(row) for column in table.columns.values()]
        rows.append([row.entry.name, f"{mean:.1f}", interval, seeds, *others, row.checked])
    return header, rows


def _markdown(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def text(value: Any) -> str:
        """A backslash keeps any punctuation literal. Numbers are left readable."""
        return re.sub(r"[!-+/:-@\[-`{-~]|(?<=[A-Za-z])\.(?=\w)", r"\\\g<0>", shown(value))

    lines = [list(header), ["---"] * len(header), *([text(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _draw(web: Blocks, name: str, rows: Sequence[Row]) -> None:
    lifetimes = rows[0].entry.track == "continual"
    title = "steps in good episodes, %" if lifetimes else "training return, of each entry's own reward"
    last = max(steps[-1] for row in rows for steps, _ in row.curves)
    height = 2.4 + 0.05 * len(rows)
    with web.figure(name, height, "Thin lines are seeds, and thick ones their mean.", "steps") as figure:
        (axes,), handles = step_panels(figure, [title], 1, last), {}
        for index, row in enumerate(rows):
            colour, curves = COLOURS[index % len(COLOURS)], row.curves
            for steps, values in curves:
                axes.plot(steps, values, color=colour, linewidth=0.4, alpha=0.35)
            grid = np.linspace(
                max(steps[0] for steps, _ in curves), min(steps[-1] for steps, _ in curves), 100
            )
            mean = np.mean([np.interp(grid, *curve) for curve in curves], axis=0)
            label = (
                row.entry.name if row.entry.name not in handles else f"{row.entry.name} ({row.folder.name})"
            )
            (handles[label],) = axes.plot(grid, mean, color=colour, linewidth=1.6, label=label)
        legend_below(figure, handles)
