"""Making and saving matplotlib figures, which is imported only when one is wanted."""

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

from humanoid_baselines.views.fonts import fonts_for
from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
# Okabe and Ito's palette, whose colours stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a7a7a", "#bfb400")
_PAPER: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Finding a title's height for itself takes matplotlib longer than drawing it.
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.0,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "figure.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.handlelength": 1.2,
    "legend.columnspacing": 1.0,
    "text.parse_math": False,  # A name with dollar signs stays text.
    "svg.fonttype": "none",
    "svg.hashsalt": "humanoid-envs",
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
}


def check_figure_path(path: Path) -> None:
    """Refuse, before any work is done, a figure that could not be written."""
    require_extra("reports", "matplotlib")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}.")


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches, which needs no display."""
    require_extra("reports", "matplotlib")
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def save_figure(figure: Figure, path: Path, dpi: int = 110) -> None:
    """Write a figure, atomically."""
    check_figure_path(path)
    with atomic(path) as temporary, fonts_for(figure) as advice:
        figure.savefig(temporary, dpi=dpi)
    if advice and path.suffix.lower() != ".svg":
        print(advice, file=sys.stderr)


def paper_style() -> AbstractContextManager:
    """The look of figures for a page 7 inches wide. Make and save a figure within it."""
    require_extra("reports", "matplotlib")
    import matplotlib.style

    return matplotlib.style.context(["default", _PAPER])


def plain(name: str, limit: int = 40) -> str:
    """A user's name as a label: one line, without the control characters that SVG forbids, and not too long."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    kept = max(limit * len(text) // max(_width(text), 1) // 2, 2)
    return text if _width(text) <= limit else f"{text[:kept]}…{text[1 - kept :]}"


def _width(text: str) -> int:
    """In Latin letters, of which a Chinese one is as wide as two."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def legend_below(figure: Figure, handles: Mapping[str, Any]) -> None:
    """One legend for all the panels, in as many columns as its longest name allows."""
    labels = [plain(name) for name in handles]
    columns = min(len(labels), 120 // (max(map(_width, labels)) + 6))
    figure.legend(list(handles.values()), labels, loc="outside lower center", ncols=columns)
