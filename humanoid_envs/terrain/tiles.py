"""The terrains, and a user's choice among them. A tile is a few numbers, from which its heights follow."""

import io
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import read_bytes

LEVELS = 10
HALF_TILE = 4.0  # m
MAX_CELLS = 2048  # Along each side of a user's array.
MAX_HEIGHT = 500.0  # m
FINEST_CELL = 0.025  # m, for the H1. Finer cells would take too many boxes under a foot.

FLAT, STAIRS, BLOCKS, BUMPS, SLOPE, ARRAY = range(6)
TILE = np.dtype(
    [
        ("shape", "i8"),
        ("seed", "u8"),
        ("rise", "f8"),  # m: of a step, a block or a bump. Of a slope, m for each m.
        ("cell", "f8"),  # m
        ("platform", "f8"),  # m from the middle to the platform's edge,
        ("half", "f8", 2),  # and to the tile's, in x and y.
    ]
)


class Kind(NamedTuple):
    """A terrain for the H1, with Isaac Lab's dimensions."""

    shape: int
    share: float
    rise: tuple[float, float]  # At the lowest level and at the highest.
    cell: float
    platform: float


TERRAINS = {
    "stairs_up": Kind(STAIRS, 0.2, (0.05, 0.23), 0.3, 1.5),
    "stairs_down": Kind(STAIRS, 0.2, (-0.05, -0.23), 0.3, 1.5),
    "blocks": Kind(BLOCKS, 0.2, (0.05, 0.2), 0.45, 0.9),
    "bumps": Kind(BUMPS, 0.2, (0.02, 0.1), 0.1, 1.0),
    "slope_up": Kind(SLOPE, 0.1, (0.0, 0.4), 1.0, 1.0),
    "slope_down": Kind(SLOPE, 0.1, (0.0, -0.4), 1.0, 1.0),
    "flat": Kind(FLAT, 0.0, (0.0, 0.0), 1.0, 1.0),
}
MIX = {name: kind.share for name, kind in TERRAINS.items() if kind.share}


class Terrain:
    """The terrains of one env: `names`, and their `shares` of the episodes. Ours are `size` times the H1's."""

    def __init__(self, given: Any, cell_size: float | None, size: float) -> None:
        self.heights, self.is_array = np.zeros((1, 1)), _is_array(given)
        if self.is_array:
            self.heights, mix = _heights(given), {"array": 1.0}
            if cell_size is None:
                raise InputError("An array of heights needs cell_size=, the side of a cell in m.")
            if cell_size < FINEST_CELL * size:
                raise InputError(f"cell_size must be {FINEST_CELL * size:.3g} m or more, got {cell_size}.")
            rows: Any = [
                [(ARRAY, 0, 0, cell_size, 0, np.multiply(self.heights.shape, cell_size / 2))] * LEVELS
            ]
        else:
            mix = _mix(given)
            if cell_size is not None:
                raise InputError(f"cell_size goes with an array of heights, not with {', '.join(mix)}.")
            rows = [[_tile(TERRAINS[name], level, size) for level in range(LEVELS)] for name in mix]
        self.names, self.shares = tuple(mix), np.array(list(mix.values())) / sum(mix.values())
        self.tiles = np.array(rows, TILE)  # (terrains, levels), still without their seeds.


def check_level(level: Any) -> int:
    if not isinstance(level, Real) or isinstance(level, bool) or level not in range(LEVELS):
        raise InputError(f"A level is a whole number from 0 to {LEVELS - 1}, got {level!r:.80}.")
    return int(level)  # type: ignore[call-overload]


def _tile(kind: Kind, level: int, size: float) -> tuple[Any, ...]:
    rise = np.interp(level, (0, LEVELS - 1), kind.rise) * (1 if kind.shape == SLOPE else size)
    return kind.shape if rise else FLAT, 0, rise, kind.cell * size, kind.platform * size, HALF_TILE * size


def _is_array(given: Any) -> bool:
    if isinstance(given, str):
        return given.lower().endswith(".npy")
    if isinstance(given, list | tuple):
        return not all(isinstance(name, str) for name in given)
    return isinstance(given, Path) or hasattr(given, "__array__")


def _mix(given: Any) -> dict[str, float]:
    given = MIX if given is None else [given] if isinstance(given, str) else given
    given = dict.fromkeys(given, 1.0) if isinstance(given, list | tuple) else given
    if not isinstance(given, Mapping):
        raise InputError(
            f"terrain is a name, a list of names, a mapping of names to shares or an array; got {given!r:.80}."
        )
    for name, share in given.items():
        if name not in TERRAINS:
            raise unknown("terrain", name, TERRAINS)
        if not isinstance(share, Real) or not 0 <= float(share) < 1e300:
            raise InputError(f"The share of terrain {name!r} must be a number from 0 up, got {share!r:.80}.")
    if not any(given.values()):
        raise InputError("terrain needs at least one name with a share above 0.")
    return {name: float(given[name]) for name in TERRAINS if given.get(name)}


def _heights(given: Any) -> np.ndarray:
    if isinstance(given, str | Path):
        content = read_bytes(Path(given).expanduser(), 8 * MAX_CELLS**2 + 4096)
        try:
            given = np.lib.format.read_array(io.BytesIO(content))
        except ValueError, MemoryError:
            raise InputError(f"{given}: not an array of numbers, as numpy.save writes one.") from None
    try:
        heights = np.asarray(given)
    except ValueError:  # Rows of different lengths.
        heights = np.array(None)
    if heights.dtype.kind not in "fiub":
        raise InputError(
            "The terrain's heights must be one array of numbers, with its cell size in cell_size=."
        )
    if heights.ndim != 2 or not 1 <= min(heights.shape) <= max(heights.shape) <= MAX_CELLS:
        raise InputError(
            f"The terrain's heights must have two axes, x and y, of 1 to {MAX_CELLS} cells each; "
            f"got shape {heights.shape}."
        )
    heights = np.array(heights, float, order="C")
    for x, y in np.argwhere(~(np.abs(heights) <= MAX_HEIGHT))[:1]:
        raise InputError(
            f"The terrain's height [{x}, {y}] is {heights[x, y]}: it must be finite, and within {MAX_HEIGHT:.0f} m of 0."
        )
    return heights
