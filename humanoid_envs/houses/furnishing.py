"""Furniture for generated rooms, placed so that it never blocks the way."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from humanoid_envs.houses.house import WALL_THICKNESS, Box
from humanoid_envs.houses.walls import Door

Rectangle = tuple[float, float, float, float]
"""Lowest x and y, then highest x and y."""
Piece = tuple[str, float, float, float, float, float]
"""A name, the offset along the wall and out from it, then length, depth and height."""

AISLE = 0.9
"""The least gap, in m, between two groups, and between a group and a wall that it does not touch."""
DOORWAY = 1.1
"""How far the floor is kept clear on both sides of a door, in m."""


class Group(NamedTuple):
    """Pieces that stand together, too close for the robot to pass between them."""

    pieces: tuple[Piece, ...]
    length: float
    depth: float
    at_wall: bool


def _group(*pieces: Piece, at_wall: bool = True) -> Group:
    return Group(pieces, max(p[1] + p[3] for p in pieces), max(p[2] + p[4] for p in pieces), at_wall)


def _one(name: str, length: float, depth: float, height: float) -> Group:
    return _group((name, 0, 0, length, depth, height))


_DOUBLE_BED = _group(
    ("nightstand", 0, 0, 0.4, 0.4, 0.5),
    ("bed", 0.4, 0, 1.5, 2.0, 0.55),
    ("nightstand", 1.9, 0, 0.4, 0.4, 0.5),
)
_SINGLE_BED = _one("bed", 2.0, 0.95, 0.5)
_SOFA = _group(("sofa", 0, 0, 2.1, 0.9, 0.8), ("coffee_table", 0.5, 1.15, 1.1, 0.55, 0.4))
_DINING = _group(
    ("chair", 0, 0.2, 0.3, 0.45, 0.9),
    ("table", 0.3, 0, 1.3, 0.85, 0.75),
    ("chair", 1.6, 0.2, 0.3, 0.45, 0.9),
    at_wall=False,
)
_TABLE = _group(("table", 0, 0, 0.9, 0.7, 0.75), at_wall=False)
_WALL_TABLE = _one("table", 1.2, 0.8, 0.75)
_DESK = _group(("desk", 0, 0, 1.4, 0.65, 0.75), ("chair", 0.45, 0.65, 0.5, 0.4, 0.9))
_COUNTER = _group(("counter", 0, 0, 1.9, 0.6, 0.9), ("fridge", 1.9, 0, 0.65, 0.65, 1.8))
_WASH = ("toilet", 0, 0, 0.4, 0.65, 0.45), ("basin", 0.55, 0, 0.55, 0.45, 0.85)
_BATH, _SHOWER = ("bath", 1.2, 0, 1.6, 0.75, 0.55), ("shower", 1.1, 0, 0.8, 0.8, 2.0)
_WARDROBE, _DRESSER = _one("wardrobe", 1.3, 0.6, 2.0), _one("dresser", 0.9, 0.45, 0.85)
_SHELF, _PLANT = _one("shelf", 1.0, 0.35, 1.8), _one("plant", 0.4, 0.4, 1.1)
_ARMCHAIR, _CABINET = _one("armchair", 0.8, 0.8, 0.8), _one("cabinet", 0.6, 0.4, 0.9)

# For each room: its main piece with smaller stand-ins, of which the first that fits is taken; then the rest.
_CATALOGUE: dict[str, tuple[tuple[Group, ...], tuple[Group, ...]]] = {
    "hallway": ((), (_one("shoe_rack", 0.8, 0.3, 0.5), _one("coat_stand", 0.35, 0.35, 1.7))),
    "living_room": (
        (_SOFA, _ARMCHAIR),
        (_DINING, _one("tv_stand", 1.4, 0.4, 0.5), _ARMCHAIR, _SHELF, _PLANT),
    ),
    "bedroom": ((_DOUBLE_BED, _one("bed", 1.4, 2.0, 0.55), _SINGLE_BED), (_WARDROBE, _DRESSER)),
    "guest_room": ((_SINGLE_BED,), (_WARDROBE, _DESK, _CABINET)),
    "kitchen": ((_COUNTER, _one("counter", 1.4, 0.6, 0.9)), (_TABLE, _WALL_TABLE, _CABINET)),
    "bathroom": ((_group(*_WASH, _BATH), _group(*_WASH, _SHOWER), _group(*_WASH)), (_CABINET,)),
    "study": ((_DESK,), (_SHELF, _ARMCHAIR, _PLANT)),
    "dining_room": ((_DINING, _TABLE, _WALL_TABLE), (_one("sideboard", 1.4, 0.45, 0.85), _PLANT)),
    "laundry": ((_one("washer", 1.2, 0.6, 0.85),), (_SHELF,)),
}


def furnish(
    rng: random.Random, name: str, room: Rectangle, doors: Sequence[Door], clutter: float
) -> list[tuple[str, Box]]:
    """The named boxes of one room. The aisles keep all of its free floor connected to its doors."""
    x0, y0, x1, y1 = room
    taken: list[Rectangle] = []
    for x, y, width in doors:
        if x0 - 1e-6 <= x <= x1 + 1e-6 and y0 - 1e-6 <= y <= y1 + 1e-6:
            half = width / 2 + 0.15
            dx, dy = (DOORWAY, half) if min(x - x0, x1 - x) < 1e-6 else (half, DOORWAY)
            taken.append((x - dx, y - dy, x + dx, y + dy))
    inset = WALL_THICKNESS / 2
    inside = x0 + inset, y0 + inset, x1 - inset, y1 - inset
    mains, extras = _CATALOGUE[name]
    pieces = next((placed for group in mains if (placed := _place(rng, group, inside, taken, 12))), [])
    for group in extras:
        if rng.random() < clutter:
            pieces += _place(rng, group, inside, taken, 5)
    return pieces


def _place(
    rng: random.Random, group: Group, room: Rectangle, taken: list[Rectangle], tries: int
) -> list[tuple[str, Box]]:
    """Try the walls in turn. On success, add the group and its aisles to `taken` and return its pieces."""
    x0, y0, x1, y1 = room
    first = int(4 * rng.random())
    for wall in range(first, first + tries):
        upright, far = wall & 1, wall & 2  # Whether the wall runs along y, and is the higher of the two.
        length, depth = (y1 - y0, x1 - x0) if upright else (x1 - x0, y1 - y0)
        slack, behind = length - group.length, depth - group.depth
        if group.at_wall:
            along, out = rng.random() * slack, 0.0
            if min(along, slack - along) < AISLE:  # Into the corner, which leaves a niche at most.
                along = 0.0 if along < slack / 2 else slack
            if slack < 0 or behind < AISLE or 0.45 < slack < AISLE:
                continue
        elif min(slack, behind) >= 2 * AISLE:
            along, out = rng.uniform(AISLE, slack - AISLE), rng.uniform(AISLE, behind - AISLE)
        else:
            continue
        out = behind - out if far else out
        left, bottom = (x0 + out, y0 + along) if upright else (x0 + along, y0 + out)
        right = left + (group.depth if upright else group.length)
        top = bottom + (group.length if upright else group.depth)
        for a, b, c, d in taken:
            if left < c and a < right and bottom < d and b < top:
                break
        else:
            taken.append((left - AISLE, bottom - AISLE, right + AISLE, top + AISLE))
            pieces: list[tuple[str, Box]] = []
            for name, u, v, size_u, size_v, height in group.pieces:
                u, v = u + size_u / 2, group.depth - v - size_v / 2 if far else v + size_v / 2
                if upright:
                    u, v, size_u, size_v = v, u, size_v, size_u
                pieces.append((name, (left + u, bottom + v, 0, size_u / 2, size_v / 2, height, 1)))
            return pieces
    return []
