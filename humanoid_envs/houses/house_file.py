"""The house file: its schema, its checks, and the house that it describes."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
import shapely

from humanoid_envs.errors import InputError
from humanoid_envs.houses.grid import box_distances
from humanoid_envs.houses.house import ROBOT_RADIUS, WALL_THICKNESS, House, Occupancy, Point, name_key
from humanoid_envs.houses.outline import outline_boxes
from humanoid_envs.houses.ros_map import RosMapFile, read_ros_map
from humanoid_envs.houses.walls import ROUNDING, build_walls
from humanoid_envs.houses.yaml_files import Coordinate, Section, read_yaml

MIN_DOOR_WIDTH = 0.7
"""The robot's disc and two grid cells, in m, so that a door at any angle is open on the grid."""
MAX_CORNERS = 2000
MAX_MAP_BOXES = 200_000

Place = tuple[Coordinate, Coordinate]
Size = Annotated[float, pydantic.Field(ge=0.01, le=50)]


class Door(Section):
    at: Place
    width: Size = 1.0


class Furniture(Section):
    name: str = "box"
    at: Place
    size: tuple[Size, Size, Size]
    yaw: float = 0.0


class HouseFile(Section):
    version: Literal["1", "1.0"] = "1"
    rooms: dict[str, list[Place]] = pydantic.Field(default={}, max_length=200)
    doors: list[Door] = pydantic.Field(default=[], max_length=500)
    furniture: list[Furniture] = pydantic.Field(default=[], max_length=1000)
    ros_map: str | None = None


def read_house(path: Path, name: str) -> House:
    """The house in a house file or in a bare ROS map."""
    values = read_yaml(path)
    keys = {name_key(key) for key in values}
    if keys & RosMapFile.model_fields.keys() and not keys & (HouseFile.model_fields.keys() - {"version"}):
        file, occupancy = HouseFile(), read_ros_map(path, values)
    else:
        file, occupancy = HouseFile.parse(values, name), None
    try:
        if file.ros_map is not None:
            ros_path = path.parent / file.ros_map
            occupancy = read_ros_map(ros_path, read_yaml(ros_path))
        _check_rooms(file.rooms)
        walls = _room_walls(file) if occupancy is None else _map_walls(file, occupancy)
        # A metre of ground round the walls, since a door may lead outside.
        bounds = _bounds(walls, margin=1.0 if occupancy is None else 0.0)
        _check_furniture(file.furniture, bounds)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    furniture = [
        (*item.at, math.radians(item.yaw), item.size[0] / 2, item.size[1] / 2, item.size[2], 1)
        for item in file.furniture
    ]
    rooms = {room: np.array(corners) for room, corners in file.rooms.items()}
    names = tuple(item.name for item in file.furniture)
    return House(name, rooms, np.vstack([walls, *furniture]), bounds, names, occupancy)


def _check_rooms(rooms: dict[str, list[Point]]) -> None:
    if sum(map(len, rooms.values())) > MAX_CORNERS:
        raise InputError(f"rooms: more than the limit of {MAX_CORNERS:,} corners in all.")
    cores: dict[str, Any] = {}
    for name, corners in rooms.items():
        if len(set(corners)) < 3:
            raise InputError(
                f"rooms.{name}: a room needs 3 or more different corners, got {len(set(corners))}."
            )
        polygon = shapely.Polygon(corners)
        core = polygon.buffer(-ROUNDING / 2 - 1e-6)
        if not polygon.is_valid:
            reason = shapely.is_valid_reason(polygon)
            raise InputError(f"rooms.{name}: its edges cross ({reason}). List the corners in order round it.")
        if core.is_empty:
            raise InputError(f"rooms.{name}: its corners enclose no space.")
        for other, other_core in cores.items():
            if core.intersects(other_core):
                x, y = core.intersection(other_core).representative_point().coords[0]
                raise InputError(f"rooms.{name}: overlaps room {other!r} near ({x:.2f}, {y:.2f}).")
        cores[name] = core


def _room_walls(file: HouseFile) -> np.ndarray:
    if not file.rooms:
        raise InputError("rooms: a house needs at least one room, or a ros_map.")
    walls = np.array(build_walls(file.rooms.values(), [(*door.at, door.width) for door in file.doors]))
    walls.flags.writeable = False  # As a house's boxes are, so that one compiled kernel serves both.
    for index, door in enumerate(file.doors):
        item = f"doors.{index}: the door at ({door.at[0]:g}, {door.at[1]:g})"
        if door.width < MIN_DOOR_WIDTH:
            raise InputError(
                f"{item} is {door.width:g} m wide, too narrow: the robot needs {MIN_DOOR_WIDTH} m."
            )
        if not len(walls):
            raise InputError(f"{item} leaves no wall standing.")
        if box_distances(walls, *door.at).min() < min(ROBOT_RADIUS, door.width / 2 - WALL_THICKNESS):
            raise InputError(f"{item} is blocked by another wall. Move it away from the corner.")
    return walls


def _map_walls(file: HouseFile, occupancy: Occupancy) -> np.ndarray:
    if file.doors:
        raise InputError(
            "doors: a house with a ros_map takes its walls from the map, so it can have no doors."
        )
    walls = outline_boxes(occupancy)
    if len(walls) > MAX_MAP_BOXES:
        raise InputError(
            f"the map's outline takes over the limit of {MAX_MAP_BOXES:,} boxes. Remove its specks."
        )
    return walls


def _check_furniture(furniture: list[Furniture], bounds: tuple[float, float, float, float]) -> None:
    for index, item in enumerate(furniture):
        x, y = item.at
        if not (bounds[0] <= x <= bounds[2] and bounds[1] <= y <= bounds[3]):
            raise InputError(f"furniture.{index}: {item.name!r} at ({x:g}, {y:g}) is outside the house.")


def _bounds(boxes: np.ndarray, margin: float) -> tuple[float, float, float, float]:
    cos, sin = np.abs(np.cos(boxes[:, 2:3])), np.abs(np.sin(boxes[:, 2:3]))
    reach = cos * boxes[:, 3:5] + sin * boxes[:, 4:2:-1] + margin
    (left, bottom), (right, top) = (boxes[:, :2] - reach).min(axis=0), (boxes[:, :2] + reach).max(axis=0)
    return float(left), float(bottom), float(right), float(top)
