"""Walls along the edges of rooms: once where rooms meet, and open at the doors."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from humanoid_envs.errors import InputError
from humanoid_envs.houses.house import WALL_HEIGHT, WALL_THICKNESS, Box, Point

ROUNDING = 0.02
"""Edges closer than this, in m, are one wall."""

Door = tuple[float, float, float]
"""x and y of the middle, and the width."""


class _Line(NamedTuple):
    """A straight line, and the stretches of it that are wall, as distances along it."""

    cos: float
    sin: float
    offset: float
    stretches: list[tuple[float, float]]


def build_walls(rooms: Iterable[Sequence[Point]], doors: Sequence[Door]) -> list[Box]:
    """The boxes of all walls."""
    lines = _lines(rooms)
    for index, door in enumerate(doors):
        if cause := _open(lines, *door):
            raise InputError(f"doors.{index}: the door at ({door[0]:g}, {door[1]:g}) {cause}.")
    boxes: list[Box] = []
    for cos, sin, offset, stretches in lines:
        for low, high in stretches:
            middle = (low + high) / 2
            x, y = cos * middle - sin * offset, sin * middle + cos * offset
            boxes.append((x, y, math.atan2(sin, cos), (high - low) / 2, WALL_THICKNESS / 2, WALL_HEIGHT, 0))
    return boxes


def _lines(rooms: Iterable[Sequence[Point]]) -> list[_Line]:
    edges = [
        (math.dist(room[k - 1], room[k]), *room[k - 1], *room[k]) for room in rooms for k in range(len(room))
    ]
    lines: list[_Line] = []
    for length, ax, ay, bx, by in sorted(edges, reverse=True):  # Long edges fix a line's direction best.
        if length == 0:
            break
        for cos, sin, offset, stretches in lines:  # noqa: B007
            if (
                abs(cos * ay - sin * ax - offset) <= ROUNDING
                and abs(cos * by - sin * bx - offset) <= ROUNDING
            ):
                break
        else:
            cos, sin, stretches = (bx - ax) / length, (by - ay) / length, []
            lines.append(_Line(cos, sin, cos * ay - sin * ax, stretches))
        a, b = cos * ax + sin * ay, cos * bx + sin * by
        stretches.append((min(a, b) - WALL_THICKNESS / 2, max(a, b) + WALL_THICKNESS / 2))  # Fills corners.
    for line in lines:
        merged: list[tuple[float, float]] = []
        for low, high in sorted(line.stretches):
            if merged and low <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(high, merged[-1][1])
            else:
                merged.append((low, high))
        line.stretches[:] = merged
    return lines


def _open(lines: list[_Line], x: float, y: float, width: float) -> str | None:
    """Cut a door out of each wall that it is on, or say why it cannot be done."""
    cause: str | None = "is on no wall. Put it on a room's edge, clear of other doors"
    for cos, sin, offset, stretches in lines:
        if abs(cos * y - sin * x - offset) > WALL_THICKNESS + ROUNDING:
            continue
        middle = cos * x + sin * y
        for low, high in stretches:
            if low - 1e-6 <= middle - width / 2 and middle + width / 2 <= high + 1e-6:
                stretches.remove((low, high))
                sides = (low, middle - width / 2), (middle + width / 2, high)
                stretches.extend(side for side in sides if side[1] - side[0] > 1e-3)
                cause = None
                break
            if cause and low <= middle <= high:
                cause = f"is {width:g} m wide and runs past the end of its wall or into another door"
    return cause
