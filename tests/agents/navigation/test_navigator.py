"""The navigator from plan to stop."""

import functools

import numpy as np
import pytest

from humanoid_agents.navigation import Navigator, inflate, make_navigator
from humanoid_envs.errors import InputError
from humanoid_envs.houses import draw_episode, floor_of, generate_house, load_house, shipped_houses


def planned(house, goal, start, navigator=None):
    navigator = navigator or Navigator()
    navigator.begin(house, goal)
    return navigator.plan_from(*start)


def route_clearance(house, route):
    points = np.linspace(route[:-1], route[1:], 400).reshape(-1, 2)
    return floor_of(house).clearance.along(points).min()


def observe(x, y, yaw):
    return {"pose": np.float32([x, y, np.cos(yaw), np.sin(yaw)]), "velocity": np.zeros(3, np.float32)}


def test_generated_houses_are_solved(walk):
    rng, navigator = np.random.default_rng(0), make_navigator(None, None, 0)
    houses = [generate_house(seed, tier, "test") for tier in (1, 2, 3) for seed in range(50)]
    walks = [walk(house, draw_episode(house, rng), navigator) for house in houses]
    assert all(result.success and not result.action.any() for result in walks)
    assert np.mean([result.spl for result in walks]) > 0.9
    assert np.mean([result.collisions for result in walks]) <= 0.03


@pytest.mark.parametrize("name", shipped_houses())
@pytest.mark.parametrize("lags", [(0.25, 0.1), (0.6, 0.25)])
def test_shipped_houses_are_solved_by_quicker_and_slower_walkers(walk, name, lags):
    house, rng = load_house(name), np.random.default_rng(0)
    for room in house.rooms:
        episode = draw_episode(house, rng, goal_room=room)
        result = walk(house, episode, Navigator(), *lags)
        assert result.success and result.collisions == 0
        assert episode.goal.field.at(*result.track[-1]) < -0.03


@pytest.mark.parametrize("name", ["aws_small_house", "pal_office"])
def test_ros_maps_are_walked_end_to_end(walk, public_maps, name):
    house, rng = load_house(public_maps / "ros" / name / "map.yaml"), np.random.default_rng(0)
    episode = max((draw_episode(house, rng) for _ in range(10)), key=lambda episode: episode.shortest_path)
    result = walk(house, episode, Navigator())
    assert episode.shortest_path > 10 and result.success and result.spl > 0.85


@pytest.mark.parametrize("seed", range(20))
def test_every_leg_of_a_route_is_clear(seed):
    house = generate_house(seed, 3)
    episode = draw_episode(house, np.random.default_rng(seed))
    plan = planned(house, episode.goal.room, episode.start[:2])
    assert route_clearance(house, plan.route) > 0.37
    assert len(plan.route) < len(plan.path) / 3 and episode.goal.contains(*plan.route[-1])


def test_a_narrow_door_is_taken_centred_and_square(walk):
    house = load_house("narrow_door")
    episode = draw_episode(house, np.random.default_rng(0), start_pose=(6.9, 2.6, 0), goal_xy=(8.3, 3))
    track = walk(house, episode, Navigator()).track
    k = np.abs(track[:, 0] - 7.5).argmin()
    dx, dy = track[k + 1] - track[k - 1]
    assert abs(track[k, 1] - 1) < 0.08 and abs(dy / dx) < 0.3


def test_it_plans_its_way_out_of_the_inflated_zone_on_its_own_side():
    house = load_house("three_rooms")
    plan = planned(house, "living_room", (2.88, 0.4))
    assert plan.path[0, 0] < 2.7 and route_clearance(house, plan.route) > 0.05


def test_it_replans_after_a_shove(walk):
    house, navigator = load_house("three_rooms"), Navigator()
    episode = draw_episode(house, np.random.default_rng(0), start_pose=(3.7, 2, 0), goal_room="bedroom")
    assert walk(house, episode, navigator, shove=(20, 1.8j)).success
    assert navigator.plan.route[0, 1] > 3


def test_it_turns_on_the_spot_and_takes_a_new_goal():
    house, navigator = load_house("three_rooms"), Navigator()
    navigator.begin(house, "living room")
    assert navigator(observe(1, 2, 0)) == pytest.approx([1, 0], abs=0.01)
    assert navigator(observe(1, 2, 2)) == pytest.approx([0, -0.75])
    navigator.begin(house, "entry")
    assert not navigator(observe(1, 2, 2)).any()


def test_an_unreachable_goal_is_an_error_and_not_a_route():
    with pytest.raises(InputError, match="room 'bedroom' cannot be reached from the start: no way"):
        planned(load_house("loop"), "bedroom", (5.5, 5))  # From the closed courtyard.


def test_parts_can_be_replaced():
    house = load_house("three_rooms")
    bare = Navigator(inflate=functools.partial(inflate, weight=0), shorten=lambda path, clearance: path)
    plan = planned(house, "bedroom", (1, 1), bare)
    assert len(plan.route) == len(plan.path) + 1 and route_clearance(house, plan.route) < 0.33
