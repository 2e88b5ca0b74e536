"""The rough track's result as a heat map."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_baselines.views.figures import new_figure, paper_style, plain, save_figure


def save_heat_map(result: Mapping[str, Any], agent: str, path: Path) -> None:
    """Success in percent, with a row for each terrain and a column for each level."""
    rows = result["success"]
    success = np.array([list(row.values()) for row in rows.values()])
    with paper_style():
        axes = (figure := new_figure(3.6, 2.4)).subplots()
        axes.imshow(success, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        for (row, column), value in np.ndenumerate(success):
            colour = "white" if value > 55 else "black"
            axes.text(column, row, f"{value:.0f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(success.shape[1]), map(str, next(iter(rows.values()))))
        axes.set_yticks(range(len(rows)), rows)
        axes.set(xlabel="level", title=f"{plain(agent, 22)}: % crossed, score {result['score']:.1f}")
        axes.grid(False)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        save_figure(figure, path, dpi=170)
