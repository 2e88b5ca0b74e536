"""Drawing starts and goals."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humanoid_envs.errors import InputError
from humanoid_envs.houses import draw_episode, generate_house, load_house


def draw(house, seed=0, **options):
    return draw_episode(house, np.random.default_rng(seed), **options)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.integers(0, 2**32), st.integers(1, 3))
def test_a_drawn_episode_is_fair(seed, tier):
    house = generate_house(seed, tier)
    episode = draw(house, seed)
    assert episode.start_room in house.rooms and episode.start_room != episode.goal.room
    assert house.obstacle_near(*episode.start[:2], 0.44) is None
    assert episode.goal.contains(*episode.goal.point)
    straight = np.linalg.norm(np.subtract(episode.start[:2], episode.goal.point))
    assert episode.shortest_path >= max(1, 0.98 * straight)


def test_a_seed_repeats_and_seeds_cover_every_pair_of_rooms():
    house = load_house("three_rooms")
    assert draw(house, 3).start == draw(house, 3).start
    assert (
        len({(episode.start_room, episode.goal.room) for episode in (draw(house, k) for k in range(50))}) == 6
    )


def test_what_is_given_is_kept():
    house = load_house("three_rooms")
    assert draw(house, start_room="Living Room").start_room == "living_room"
    assert draw(house, goal_xy=np.array([11, 4])).goal.target == (11, 4)
    episode = pickle.loads(pickle.dumps(draw(house, start_pose=[1, 2, 0.5], goal_room="ENTRY")))
    assert (episode.start, episode.goal.room, episode.shortest_path) == ((1, 2, 0.5), "entry", 0)


def test_a_sealed_room_is_never_drawn(write_house):
    rooms = {
        name: [[x, 0], [x + 3, 0], [x + 3, 4], [x, 4]] for name, x in (("a", 0), ("b", 3), ("sealed", 6))
    }
    house = load_house(write_house(rooms=rooms))
    assert {(e.start_room, e.goal.room) for e in (draw(house, k) for k in range(20))} == {
        ("a", "b"),
        ("b", "a"),
    }


def test_a_house_of_one_room_gets_a_point(write_house):
    episode = draw(load_house(write_house(rooms={"studio": [[0, 0], [5, 0], [5, 4], [0, 4]]}, doors="")))
    assert episode.goal.room is None and episode.shortest_path >= 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start_pose": (6, 2.5, 0)}, r"the start \(6, 2.5\) is inside furniture 'table'"),
        ({"start_pose": (0.2, 2, 0)}, "0.15 m from a wall"),
        ({"start_pose": (40, 2, 0)}, "outside the map"),
        ({"start_pose": (1, 2)}, "start_pose must be 3 finite numbers"),
        ({"goal_xy": (1, np.nan)}, "goal_xy must be 2 finite numbers"),
        ({"goal_xy": (12, 1.5)}, "inside furniture 'bed'"),
        ({"goal_xy": (1, 4.7)}, "cannot be reached"),
        ({"goal_room": "attic"}, "Valid: entry, living_room, bedroom"),
        ({"start_room": "entry", "goal_room": "Entry"}, "both room 'entry'"),
        ({"goal_room": "entry", "goal_xy": (1, 1)}, "not both"),
    ],
)
def test_bad_options_are_explained(options, expected):
    with pytest.raises(InputError, match=f"^three_rooms: .*{expected}"):
        draw(load_house("three_rooms"), **options)


@pytest.mark.parametrize(
    ("sections", "why"),
    [
        ({"doors": ""}, "no way there is 0.6 m wide"),
        ({"furniture": "[{at: [3, 1.7], size: [0.3, 0.5, 1]}]"}, "no way there is 0.6 m wide"),
        ({"furniture": "[{at: [5, 2], size: [3.4, 3.4, 1]}]"}, "fits nowhere in it"),
    ],
)
def test_an_unreachable_room_is_named_with_the_reason(write_house, sections, why):
    with pytest.raises(InputError, match=f"room 'den' cannot be reached.*{why}"):
        draw(load_house(write_house(**sections)), goal_room="den")
