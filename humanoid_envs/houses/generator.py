"""Seeded homes: a hallway with rooms along it and a living room at its end."""

import math
import numbers
import random
from typing import NamedTuple

import numpy as np

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.houses.furnishing import Rectangle, furnish
from humanoid_envs.houses.house import WALL_THICKNESS, House
from humanoid_envs.houses.walls import Door, build_walls


class Tier(NamedTuple):
    rooms: tuple[int, int]
    """The fewest and the most, the hallway included."""
    clutter: float
    """The chance that a room is offered each piece of furniture beyond its main one."""
    door_width: float


TIERS = {1: Tier((3, 4), 0.3, 1.2), 2: Tier((5, 6), 0.65, 1.0), 3: Tier((7, 9), 1.0, 0.85)}
SPLITS = ("train", "test")
MAX_GENERATED_BOXES = 88
"""No generated house has more: 9 rooms have 36 edges, 10 doors to split them, and at most 42 pieces."""

# Rooms in the order in which a growing home gains them, with their least and greatest frontage in m.
_FRONTAGE = {
    "bedroom": (3.4, 4.4),
    "kitchen": (2.8, 3.8),
    "bathroom": (2.1, 2.6),
    "study": (2.5, 3.2),
    "guest_room": (2.8, 3.6),
    "dining_room": (3.3, 4.0),
    "laundry": (2.0, 2.4),
}


def generate_house(seed: int, tier: int = 1, split: str = "train") -> House:
    """The house of a seed. No house of one split is in the other, whatever the seeds."""
    if tier not in TIERS:
        raise unknown("tier", tier, map(str, TIERS))
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"A house's seed must be a whole number, 0 or more, got {seed!r}.")
    name = f"generated/{split}/tier{int(tier)}/{int(seed)}"
    # Only `random` and `uniform` are called, whose streams Python keeps the same from version to version.
    rng, level = random.Random(name), TIERS[tier]
    rooms, links = _lay_out(rng, level, SPLITS.index(split))
    doors = [door for a, b in links if (door := _door(rng, rooms[a], rooms[b], level.door_width))]
    pieces = [piece for room in rooms for piece in furnish(rng, room, rooms[room], doors, level.clutter)]
    outlines = [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for x0, y0, x1, y1 in rooms.values()]
    walls = build_walls(outlines, doors)
    boxes = np.array(walls + [box for _, box in pieces])

    # Turn and mirror the plan, so that no direction is special, and put its corner at the origin.
    turn, mirror = 1j ** int(4 * rng.random()), rng.random() < 0.5
    cos, sin, flip = turn.real, turn.imag, -1 if mirror else 1
    matrix = np.array([[cos, sin], [-sin * flip, cos * flip]])
    corners = np.array(outlines) @ matrix
    low = corners.min(axis=(0, 1))
    corners -= low
    boxes[:, :2] = boxes[:, :2] @ matrix - low
    boxes[:, 2] = (boxes[:, 2] + math.atan2(sin, cos)) % math.pi
    right, top = (corners.max(axis=(0, 1)) + WALL_THICKNESS / 2).tolist()
    bounds = -WALL_THICKNESS / 2, -WALL_THICKNESS / 2, right, top
    names = tuple(piece for piece, _ in pieces)
    return House(name, dict(zip(rooms, corners, strict=True)), boxes, bounds, names)


def _lay_out(
    rng: random.Random, tier: Tier, parity: int
) -> tuple[dict[str, Rectangle], list[tuple[str, str]]]:
    """Rooms, and the pairs to join by a door. The hallway runs from x = 0 towards -x."""

    def length(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 1)

    count = tier.rooms[0] + int(rng.random() * (tier.rooms[1] - tier.rooms[0] + 1))
    names = list(_FRONTAGE)[: count - 2]
    hall = length(max(1.4, tier.door_width + 0.4), 1.9)
    depths = length(3.2, 4.2), length(3.0, 3.8)
    # The living room's length is an even number of decimetres in one split and odd in the other.
    living = round(2 * length(2.2, 3.0) + parity / 10, 1)
    top = hall + depths[0] if rng.random() < 0.7 else hall + length(2.2, 2.8)
    bottom = (
        -depths[1] if len(names) > 3 and top < hall + depths[0] else -length(0, 1.2) * (rng.random() < 0.5)
    )
    rooms = {"living_room": (0.0, bottom, living, top)}
    links = [("hallway", "living_room")]

    # The dining room, or else sometimes the kitchen, is reached through the living room.
    annex = "dining_room" if "dining_room" in names else "kitchen" if rng.random() < 0.4 else None
    if annex in names:
        names.remove(annex)
        frontage, depth = length(*_FRONTAGE[annex]), length(3.3, 4.0)
        if bottom > -1.5 and len(names) > 1:
            rooms[annex] = (
                0.0,
                min(-depths[1], bottom - 3.0),
                max(frontage, living - length(0, 1.5)),
                bottom,
            )
        else:
            rooms[annex] = (living, top - depth, living + frontage, top)
        links.append(("living_room", annex))

    # The rest line the hallway, each on the side that is shorter so far, the kitchen first.
    rows: tuple[list[tuple[str, float]], ...] = [], []
    totals = [0.0, 0.0]
    for name in sorted(names, key=lambda name: (name != "kitchen") + rng.random()):
        side = int(totals[1] < totals[0] if totals[0] else rng.random() < 0.3 and not totals[1])
        rows[side].append((name, length(*_FRONTAGE[name])))
        totals[side] += rows[side][-1][1]
    end = max(totals)
    for side, row in enumerate(rows):
        x, previous = 0.0, "living_room"
        stretch = end / totals[side] if totals[side] > 0.8 * end else 1.0  # Square off a nearly full side.
        for name, frontage in row:
            left = round(x - frontage * stretch, 1)
            left = -round(end, 1) if left < 0.3 - end else left
            depth = depths[side] - (length(0.5, 0.8) if frontage < 2.5 and name == row[-1][0] else 0.0)
            rooms[name] = (left, -depth, x, 0.0) if side else (left, hall, x, hall + depth)
            links.append(("hallway", name))
            if {previous, name} in (
                {"living_room", "kitchen"},
                {"bedroom", "bathroom"},
            ) and rng.random() < 0.6:
                links.append((previous, name))  # A second way round.
            x, previous = left, name
    return {"hallway": (-round(end, 1), 0.0, 0.0, hall)} | rooms, links


def _door(rng: random.Random, a: Rectangle, b: Rectangle, width: float) -> Door | None:
    """A door somewhere in the wall that two rooms share, if that is long enough."""
    x0, y0, x1, y1 = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    low, high = (x0, x1) if x1 - x0 > y1 - y0 else (y0, y1)
    if high - low < width + 0.4 - 1e-6:
        return None
    margin = min(width / 2 + 0.3, (high - low) / 2)
    fraction = math.sin(rng.random() * math.pi / 2) ** 2  # Builders favour the ends of a wall.
    middle = round(20 * (low + margin + fraction * (high - low - 2 * margin))) / 20
    return (middle, y0, width) if x1 - x0 > y1 - y0 else (x0, middle, width)
