"""Goal regions and path distances, against hand-worked values and an exact visibility graph."""

import math

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import dijkstra

from humanoid_envs.houses import draw_episode, floor_of, generate_house, load_house, make_goal


def exact_distances(house, room, starts):
    """Shortest paths of the disc over the corners of the inflated solids, with no grid involved."""
    x, y, yaw, half_x, half_y = house.boxes.T[:5, :, None]
    corners = x + 1j * y + np.exp(1j * yaw) * (half_x * [-1, 1, 1, -1] + 1j * half_y * [-1, -1, 1, 1])
    solids = shapely.union_all(shapely.polygons(np.stack([corners.real, corners.imag], -1)))
    inflated, blocked = solids.buffer(0.3, quad_segs=4), solids.buffer(0.293, quad_segs=4)
    shapely.prepare(blocked)
    region = shapely.Polygon(house.rooms[room]).buffer(-0.3) - inflated
    points = np.vstack([starts, shapely.get_coordinates(inflated.simplify(1e-4))])
    i, j = np.triu_indices(len(points), 1)
    clear = ~blocked.intersects(shapely.linestrings(np.stack([points[i], points[j]], 1)))
    graph = np.zeros((len(points) + 1,) * 2)
    graph[i, j] = clear * np.linalg.norm(points[i] - points[j], axis=1)
    last_legs = shapely.shortest_line(shapely.points(points), region)
    graph[:-1, -1] = ~blocked.intersects(last_legs) * (shapely.length(last_legs) + 1e-6)
    return dijkstra(graph, directed=False, indices=len(points))[: len(starts)]


def relative_errors(house, rng, count=20):
    room = draw_episode(house, rng).goal.room
    episodes = [draw_episode(house, rng, goal_room=room) for _ in range(count)]
    exact = exact_distances(house, room, [episode.start[:2] for episode in episodes])
    return np.array([episode.shortest_path for episode in episodes]) / exact - 1


@pytest.mark.parametrize("name", [1, 2, 3, "slanted", "loop"])
def test_distances_are_within_two_percent_of_exact(name):
    house = load_house(name) if isinstance(name, str) else generate_house(0, name, "test")
    errors = relative_errors(house, np.random.default_rng(0))
    assert np.abs(errors).mean() < 0.01
    assert np.abs(errors).max() < 0.02


def test_straight_through_a_door():
    goal = make_goal(load_house("three_rooms"), "living room", (1.0, 2.0))
    assert goal.distance(1.0, 2.0) == pytest.approx(2.3, abs=0.005)
    assert goal.point == pytest.approx((3.3, 2.0), abs=0.01)
    assert goal.contains(*goal.point)


@pytest.mark.parametrize("angle", [0, 10, 22.5, 45])
def test_distance_does_not_depend_on_direction(angle):
    start = 3.6 + 2 * math.cos(math.radians(angle)), 3.6 - 0.4 * math.sin(math.radians(angle))
    goal = make_goal(load_house("three_rooms"), (3.6, 3.6), start)
    assert goal.distance(*start) == pytest.approx(math.dist(start, (3.6, 3.6)) - 0.3, rel=0.015)


def test_goal_is_where_the_whole_disc_fits():
    goal = make_goal(load_house("three_rooms"), "living_room", (1.0, 2.0))
    assert goal.contains(3.32, 2.0) and goal.contains(6.0, 3.28) and goal.contains(5.0, 0.37)
    assert not goal.contains(3.28, 2.0)  # Still in the doorway.
    assert not goal.contains(6.0, 2.5)  # The room's centre, under the table.
    assert not goal.contains(6.0, 3.22) and not goal.contains(5.0, 0.33)


def test_a_sealed_part_of_the_room_is_not_goal(write_house):
    house = load_house(write_house(furniture="[{name: screen, at: [5, 2], size: [0.2, 4, 2]}]"))
    goal = make_goal(house, "den", (1.0, 2.0))
    assert goal.contains(4.0, 2.0) and not goal.contains(6.0, 2.0)


@pytest.mark.parametrize("seed", range(5))
def test_field_is_finite_and_has_no_jump_where_the_centre_can_be(seed):
    house = generate_house(seed, 3)
    field = draw_episode(house, np.random.default_rng(seed)).goal.field
    assert np.isfinite(field.values).all() and math.isfinite(field.at(math.nan, 1e9))
    floor = floor_of(house)
    near = (floor.clearance.values > 0.14) & (floor.rooms >= 0)
    for values, mask in ((field.values, near), (field.values.T, near.T)):
        assert np.abs(np.diff(values))[mask[:, 1:] & mask[:, :-1]].max() < 0.2


def test_no_distance_leaks_through_a_wall():
    goal = make_goal(load_house("three_rooms"), "living_room", (1.0, 2.0))
    assert goal.distance(2.85, 0.2) > 1.9
    assert goal.distance(3.15, 0.5) == pytest.approx(0.2, abs=0.03)
