"""A run's `progress.csv` as curves against steps."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from humanoid_baselines.views.figures import plain
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_BYTES = 200_000_000
SMOOTHING = 0.04  # The fraction of a run's rows in the moving average.
OF_EPISODES = ("return", "episode_length", "fall_rate")
_NUMBERS = ("steps", "episodes", *OF_EPISODES)  # Text in these is an error; in other columns it is no value.

Log = dict[str, np.ndarray]


def read_log(path: Path, finished: bool = False, aliases: Mapping[str, Sequence[str]] | None = None) -> Log:
    """The columns that hold a number, by name, with NaN for empty cells and rows in the order of their steps.

    Unless the file is `finished`, a last line with no line end is still being written, and is left out.
    `aliases` are the other names, in lower case, under which a missing column is looked for.
    """
    text = read_text(path, MAX_BYTES) + "\n" * finished
    reader = csv.reader(io.StringIO(text[: max(text.rfind("\n"), text.rfind("\r")) + 1], newline=""))
    try:
        lines = (line for line in reader if "".join(line).strip())
        header = _header(next(lines, ["steps"]), aliases or {})
        rows = [_numbers(line, header) for line in lines] if "steps" in header else []
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {reader.line_num}: not a row of numbers: {error!s:.80}") from None
    if "steps" not in header:
        raise InputError(
            f"{path}: not a training log: it needs a column `steps`, with commas between the columns, "
            f"but has {', '.join(header)!r:.80}."
        )
    if twice := [name for name in _NUMBERS if header.count(name) > 1]:
        raise InputError(f"{path}: two columns are named `{twice[0]}`. Keep one.")
    table = np.reshape(rows, (-1, len(header)))
    table[np.isinf(table)] = np.nan
    steps = table[:, header.index("steps")]
    columns = table[np.argsort(steps, kind="stable")[: np.isfinite(steps).sum()]].T
    return {name: column for name, column in zip(header, columns, strict=True) if not np.isnan(column).all()}


def _header(cells: list[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    lower = [cell.strip().lower() for cell in cells]
    header = [name if name in _NUMBERS else cell.strip() for name, cell in zip(lower, cells, strict=True)]
    for name, others in aliases.items():
        if found := [each for each in (name, *others) if each in lower]:
            header[lower.index(found[0])] = name
    return header


def _numbers(cells: list[str], header: list[str]) -> list[float]:
    if len(cells) != len(header):
        raise ValueError(f"it has {len(cells)} cells, and the header {len(header)}")
    return list(map(_number, cells, header, strict=True))


def _number(cell: str, column: str) -> float:
    try:
        return float(cell.strip() or "nan")
    except ValueError:
        if column in _NUMBERS:
            raise
        return {"true": 1.0, "false": 0.0}.get(cell.strip().lower(), math.nan)


def window(log: Log) -> int:
    """The rows in the moving average: an odd number, from 3 up."""
    return 2 * math.ceil(SMOOTHING * len(log["steps"]) / 2) + 1


def smoothed(log: Log, name: str) -> np.ndarray:
    """A centred moving average. In a measure of whole episodes, each episode counts once, not each row."""
    values, reach = log[name], window(log) // 2
    weights = np.nan_to_num(log.get("episodes", 1) if name in OF_EPISODES else 1) * ~np.isnan(values)
    total, count = (
        np.convolve(part, np.ones(2 * reach + 1))[reach:-reach]
        for part in (np.nan_to_num(values) * weights, weights)
    )
    return np.divide(total, count, out=np.full(len(values), np.nan), where=count > 0)


def draw_curve(axes: Axes, steps: np.ndarray, values: np.ndarray, **style: object) -> None:
    """A line that bridges the rows with no value."""
    known = ~np.isnan(values)
    axes.plot(steps[known], values[known], marker="." if known.sum() < 3 else "", **style)  # type: ignore[arg-type]


def step_panels(figure: Figure, titles: list[str], columns: int, last_step: float) -> list[Axes]:
    """A grid of titled panels over the same steps."""
    from matplotlib.ticker import EngFormatter, MaxNLocator

    panels = []
    for index, title in enumerate(titles):
        axes = figure.add_subplot(math.ceil(len(titles) / columns), columns, index + 1)
        axes.set_xlim(0, max(last_step, 1))
        axes.set_title(plain(title, 112 // columns), size=7 if columns > 3 else 8)
        axes.xaxis.set(
            major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(3, steps=[1, 2, 2.5, 5])
        )
        if index + columns >= len(titles):
            axes.set_xlabel("steps")
        panels.append(axes)
    return panels
