"""The house: named rooms and solid boxes on a flat floor."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.houses.grid import box_distances

ROBOT_RADIUS = 0.3
"""The robot as a disc, in m: what must fit in a goal and along a shortest path."""
WALL_THICKNESS = 0.1
WALL_HEIGHT = 2.2
MAX_SIDE = 200.0
"""The longest side of a house, in m. It bounds the memory that its grids take."""
FREE, OCCUPIED, UNKNOWN = 0, 1, 2

Point = tuple[float, float]
Box = tuple[float, float, float, float, float, float, float]
"""Centre x and y, yaw, half length, half width, height, and 1 for furniture or 0 for a wall."""


def name_key(name: object) -> str:
    """What is left of a name when case, spaces against underscores and Unicode form do not count."""
    return "_".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def _frozen(values: ArrayLike, dtype: type = float) -> np.ndarray:
    array: np.ndarray = np.array(values, dtype, order="C")
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Occupancy:
    """The cells of a ROS map."""

    cells: np.ndarray
    """FREE, OCCUPIED or UNKNOWN. Shape (rows, columns), the bottom row first."""
    resolution: float
    origin: tuple[float, float, float]
    """x, y and yaw of the outer corner of the bottom-left cell."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "cells", _frozen(self.cells, np.uint8))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Occupancy, (self.cells, self.resolution, self.origin)

    def to_world(self, column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and y of places counted in cells from the origin."""
        x, y, yaw = self.origin
        cos, sin = self.resolution * np.cos(yaw), self.resolution * np.sin(yaw)
        return x + cos * column - sin * row, y + sin * column + cos * row

    def is_free(self, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
        """Whether points lie in free cells. Nothing outside the image is free."""
        x0, y0, yaw = self.origin
        cos, sin = np.cos(yaw) / self.resolution, np.sin(yaw) / self.resolution
        padded = np.pad(self.cells == FREE, 1)
        column = np.clip(cos * (x - x0) + sin * (y - y0) + 1, 0, padded.shape[1] - 1).astype(np.int32)
        row = np.clip(cos * (y - y0) - sin * (x - x0) + 1, 0, padded.shape[0] - 1).astype(np.int32)
        return padded[row, column]


@dataclass(frozen=True, eq=False, repr=False)
class House:
    """A read-only house. A copy or an unpickled one is read-only too; a deep copy shares no memory."""

    name: str
    """A shipped name, a path, or the generator's arguments. Errors begin with it."""
    rooms: Mapping[str, np.ndarray]
    """Each room's corners, shape (corners, 2), in m."""
    boxes: np.ndarray
    """All that is solid, standing on the floor: one `Box` a row, walls first. Shape (boxes, 7)."""
    bounds: tuple[float, float, float, float]
    """Lowest x and y, then highest x and y, of the area in which paths are sought."""
    furniture: tuple[str, ...] = ()
    """The names of the last boxes."""
    occupancy: Occupancy | None = None
    """The ROS map that the walls come from, if any."""

    def __post_init__(self) -> None:
        rooms = {name: _frozen(corners) for name, corners in self.rooms.items()}
        object.__setattr__(self, "rooms", MappingProxyType(rooms))
        object.__setattr__(self, "boxes", _frozen(self.boxes))
        side = max(self.bounds[2] - self.bounds[0], self.bounds[3] - self.bounds[1])
        if side > MAX_SIDE:
            raise self.error(
                f"{side:,.0f} m across, over the limit of {MAX_SIDE:g} m. Lengths are in metres."
            )

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return House, tuple((values | {"rooms": dict(self.rooms)}).values())

    def __repr__(self) -> str:
        return f"House({self.name!r}, rooms={list(self.rooms)}, boxes={len(self.boxes)})"

    def error(self, message: object) -> InputError:
        """An error that names this house."""
        return InputError(f"{self.name}: {message}")

    def room_name(self, name: object) -> str:
        """The house's own spelling of a room's name."""
        key = name_key(name)
        for room in self.rooms:
            if name_key(room) == key:
                return room
        raise self.error(unknown("room", name, self.rooms))

    def obstacle_near(self, x: float, y: float, radius: float) -> str | None:
        """In words, what keeps a disc from standing at a point. None if nothing does."""
        left, bottom, right, top = self.bounds
        if not (left <= x <= right and bottom <= y <= top):
            return f"outside the map, which spans x {left:.1f} to {right:.1f} and y {bottom:.1f} to {top:.1f}"
        if self.occupancy is not None and not self.occupancy.is_free(x, y):
            return "in an occupied or unknown cell of the map"
        distances = box_distances(self.boxes, x, y)
        nearest = int(distances.argmin())
        if distances[nearest] > max(radius - 1e-9, 0):
            return None
        solid = (
            f"furniture {self.furniture[nearest - len(self.boxes)]!r}" if self.boxes[nearest, 6] else "a wall"
        )
        if distances[nearest] == 0:
            return f"inside {solid}"
        return f"{distances[nearest]:.2f} m from {solid}, and the robot needs {radius:g} m"
