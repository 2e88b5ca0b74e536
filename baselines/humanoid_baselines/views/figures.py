"""Making and saving matplotlib figures, which is imported only when one is wanted."""

from pathlib import Path
from typing import TYPE_CHECKING

from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")


def check_figure_path(path: Path) -> None:
    """Refuse, before any work is done, a figure that could not be written."""
    require_extra("reports", "matplotlib")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}.")


def new_figure(width: float, height: float) -> "Figure":
    """A figure of this size in inches, which needs no display."""
    require_extra("reports", "matplotlib")
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def save_figure(figure: "Figure", path: Path) -> None:
    """Write a figure, atomically."""
    check_figure_path(path)
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=110)
