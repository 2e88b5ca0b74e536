"""Generated houses: repeatable, well formed, fully connected, and apart across splits."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from humanoid_envs.errors import InputError
from humanoid_envs.houses import MAX_GENERATED_BOXES, SPLITS, TIERS, floor_of, generate_house

houses = given(st.integers(0, 2**64), st.sampled_from(list(TIERS)), st.sampled_from(SPLITS))
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def test_a_seed_always_gives_its_house():
    np.testing.assert_array_equal(generate_house(5, 2).boxes, generate_house(np.uint64(5), 2).boxes)
    assert len({generate_house(seed, 1).boxes.tobytes() for seed in range(100)}) == 100


@seeded
@houses
def test_rooms_do_not_overlap_and_all_their_floor_is_connected(seed, tier, split):
    house = generate_house(seed, tier, split)
    assert TIERS[tier].rooms[0] <= len(house.rooms) <= TIERS[tier].rooms[1]
    assert len(house.boxes) <= MAX_GENERATED_BOXES and "bed" in house.furniture
    rooms = [shapely.Polygon(corners) for corners in house.rooms.values()]
    assert shapely.union_all(rooms).area == pytest.approx(sum(room.area for room in rooms))
    floor = floor_of(house)
    indoors = (floor.areas > 0) & (floor.rooms >= 0)
    assert len(np.unique(floor.areas[indoors])) == 1
    assert len(np.unique(floor.rooms[indoors])) == len(rooms)


@seeded
@houses
def test_a_house_shows_its_split_so_the_splits_share_none(seed, tier, split):
    rooms = generate_house(seed, tier, split).rooms
    hallway, living = rooms["hallway"], rooms["living_room"]
    overlap = np.minimum(hallway.max(0), living.max(0)) - np.maximum(hallway.min(0), living.min(0))
    assert round(10 * np.ptp(living, axis=0)[overlap.argmin()]) % 2 == SPLITS.index(split)


@pytest.mark.parametrize("arguments", [(0, 4, "train"), (0, 1, "val"), (-1, 1, "test"), (0.5, 1, "test")])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError, match=r"tier 4|split 'val'|seed"):
        generate_house(*arguments)
