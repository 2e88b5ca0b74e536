"""A run's `progress.csv` as curves against steps."""

import csv
import io
import math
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
SMOOTHING = 0.04  # The share of a run's rows in the moving average.
OF_EPISODES = ("return", "episode_length", "fall_rate")

Log = dict[str, np.ndarray]


def read_log(path: Path, finished: bool = False) -> Log:
    """The columns that hold a number, with NaN for empty cells.

    Unless the file is `finished`, a last line with no line end is still being written, and is left out.
    """
    text = read_text(path, MAX_BYTES) + "\n" * finished
    reader = csv.reader(io.StringIO(text[: max(text.rfind("\n"), text.rfind("\r")) + 1], newline=""))
    try:
        lines = (line for line in reader if "".join(line).strip())
        header = [_column(name.strip()) for name in next(lines, ["steps"])]
        rows = [_numbers(line, len(header)) for line in lines] if header[0] == "steps" else []
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {reader.line_num}: not a row of numbers: {error!s:.80}") from None
    if header[0] != "steps":
        raise InputError(
            f"{path}: not a training log: its first column must be `steps`, with commas between "
            f"the columns, but is {header[0]!r:.80}."
        )
    table = np.reshape(rows, (-1, len(header)))
    table[np.isinf(table)] = np.nan
    columns = table[~np.isnan(table[:, 0])].T
    return {name: column for name, column in zip(header, columns, strict=True) if not np.isnan(column).all()}


def _column(name: str) -> str:
    return name.lower() if name.lower() in ("steps", "episodes", *OF_EPISODES) else name


def _numbers(cells: list[str], columns: int) -> list[float]:
    if len(cells) != columns:
        raise ValueError(f"it has {len(cells)} cells, and the header {columns}")
    return [float(cell or "nan") for cell in cells]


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


def draw_curve(axes: "Axes", steps: np.ndarray, values: np.ndarray, **style: object) -> None:
    """A line that bridges the rows with no value."""
    known = ~np.isnan(values)
    axes.plot(steps[known], values[known], marker="." if known.sum() < 3 else "", **style)  # type: ignore[arg-type]


def step_panels(figure: "Figure", titles: list[str], columns: int, last_step: float) -> list["Axes"]:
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
