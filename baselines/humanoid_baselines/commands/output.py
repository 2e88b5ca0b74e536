"""Results go to standard output, and progress to standard error."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Protocol

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from humanoid_envs.errors import InputError

LINE_SECONDS = 5


class Report(Protocol):
    def __call__(self, done: float, total: float, note: str = "") -> None: ...


@contextmanager
def progress(title: str) -> Iterator[Report]:
    """A bar with the time left; in a log file, a line every few seconds. An agent's prints join it there."""
    console = Console(stderr=True)
    columns = (TextColumn(title, markup=False), BarColumn(20), TaskProgressColumn(), TimeRemainingColumn())
    bar = Progress(
        *columns,
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    task, printed = bar.add_task("", total=None), time.monotonic()
    begun = False

    def report(done: float, total: float, note: str = "") -> None:
        nonlocal printed, begun
        if not begun:  # Start-up, and work done before a resume, say nothing of the speed.
            bar.reset(task, completed=int(done))
        bar.update(task, completed=done, total=total, description=note)
        left = bar.tasks[0].time_remaining
        if not console.is_terminal and left is not None and time.monotonic() - printed >= LINE_SECONDS:
            whole = int(left)
            clock = f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}"  # A timedelta can overflow.
            print(
                f"{title} {min(done / total, 1):.0%}, {clock} left. {note}".strip(),
                file=sys.stderr,
            )
            printed = time.monotonic()
        begun = True

    with redirect_stdout(sys.stderr), bar:
        yield report


def check_writable(*paths: Path | None) -> None:
    """Refuse, before any work is done, a file that could not be written."""
    for path in filter(None, paths):
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        if path.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{path}: cannot be written. Give a file in a folder that you may write to.")


def note_if_untrained(name: str, policy: Any, command: Sequence[float]) -> None:
    """Say so if a user's command is outside the range that the policy states."""
    stated = getattr(policy, "commands", None)
    if stated and (abs(stated.clip(command) - command) > 0).any():
        print(f"{name} may fall: it was trained for {stated}.", file=sys.stderr)


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Cells are shown as text, never read as markup."""
    table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(_cell, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or (isinstance(value, float) and abs(value) >= 1000):
        return f"{value:,.0f}"
    return "-" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def print_phases(phases: Sequence[Mapping[str, Any]]) -> None:
    """The phases of a lifetime, one a row."""
    keys = ("condition", "steps", "recovery_steps", "falls", "score", "heading_drift_deg")
    print_table(keys, [[phase[key] for key in keys] for phase in phases])
