"""ROS maps: cells, frames, image formats, and the boxes that make them solid."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from humanoid_envs.errors import InputError
from humanoid_envs.houses import draw_episode, load_house, make_goal
from humanoid_envs.houses.house import FREE, OCCUPIED, UNKNOWN, Occupancy
from humanoid_envs.houses.outline import outline_boxes

GREY = np.array([[0, 205, 254], [254, 254, 128]], np.uint8)
CELLS = [[FREE, FREE, UNKNOWN], [OCCUPIED, UNKNOWN, FREE]]


@pytest.fixture
def write_map(tmp_path):
    def write(picture, image="plan é.png", **keys):
        picture.save(tmp_path / image)
        keys = {"image": image, "resolution": "5e-2", "origin": [0, 0, 0], "free_thresh": 0.25} | keys
        path = tmp_path / "map.yaml"
        path.write_text("".join(f"{key}: {value}\n" for key, value in keys.items()), encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "LA"])
def test_image_modes_agree_and_grey_205_is_unknown(write_map, mode):
    assert load_house(write_map(Image.fromarray(GREY).convert(mode))).occupancy.cells.tolist() == CELLS


@pytest.mark.parametrize("image", ["deep.png", "deep.pgm"])
def test_sixteen_bit_images_agree(write_map, image):
    picture = Image.fromarray(GREY.astype(np.uint16) * 257)
    assert load_house(write_map(picture, image)).occupancy.cells.tolist() == CELLS


@pytest.mark.parametrize(
    ("keys", "top_row"),
    [
        ({"negate": "True"}, [FREE, OCCUPIED, OCCUPIED]),
        ({"mode": "Scale"}, [OCCUPIED, FREE, FREE]),
        ({"mode": "raw"}, [FREE, UNKNOWN, UNKNOWN]),
    ],
)
def test_negate_and_modes(write_map, keys, top_row):
    assert load_house(write_map(Image.fromarray(GREY), **keys)).occupancy.cells[-1].tolist() == top_row


def test_yaw_turns_the_map_about_its_origin(write_map):
    house = load_house(write_map(Image.new("L", (100, 40), 254), origin=[1, 2, math.pi / 2]))
    assert house.obstacle_near(0, 6, 0.3) is None  # The map now spans x -1 to 1 and y 2 to 7.
    assert "outside the map" in house.obstacle_near(4, 3, 0.3)
    assert make_goal(house, (0, 6), (0, 3)).distance(0, 3) == pytest.approx(2.7, abs=0.02)


def test_rooms_name_regions_and_unknown_space_blocks_the_way(write_map, write_house):
    grey = np.full((80, 140), 254, np.uint8)
    write_map(Image.fromarray(grey))
    path, rng = write_house(ros_map="map.yaml", doors=""), np.random.default_rng(0)
    episode = draw_episode(load_house(path), rng, start_pose=(1, 1, 0))
    assert (episode.goal.room, episode.shortest_path) == ("den", pytest.approx(2.3, abs=0.01))
    grey[:, 58:62] = 205
    write_map(Image.fromarray(grey))
    with pytest.raises(InputError, match="room 'den' cannot be reached"):
        draw_episode(load_house(path), rng, start_pose=(1, 1, 0))


@pytest.mark.parametrize("image", ["map.png", "map.pgm"])
def test_a_cut_off_or_missing_image_is_named(write_map, image):
    path = write_map(Image.fromarray(np.random.default_rng(0).integers(0, 255, (50, 50), np.uint8)), image)
    file = path.with_name(image)
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(InputError, match=f"map.yaml: image: .*{image}: cut off"):
        load_house(path)
    file.unlink()
    with pytest.raises(InputError, match=f"map.yaml: image: .*{image}: cannot be read"):
        load_house(path)


@pytest.mark.parametrize("side", [6000, 10_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(write_map, side):
    path = write_map(Image.fromarray(GREY), "map.pgm")
    path.with_name("map.pgm").write_text(f"P5 {side} {side} 255\n")
    with pytest.raises(InputError, match="limit of 25,000,000 pixels"):
        load_house(path)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(arrays(bool, (9, 12)).filter(np.any), st.floats(-4, 4))
def test_boxes_cover_the_edge_of_free_space_and_none_of_it(free, yaw):
    occupancy = Occupancy(np.where(free, FREE, UNKNOWN), 0.1, (1, -2, yaw))
    boxes, free = outline_boxes(occupancy), np.pad(free, 1)
    rows, columns = np.indices(free.shape) - 0.5
    x, y = occupancy.to_world(columns, rows)
    local = ((x + 1j * y)[..., None] - boxes[:, 0] - 1j * boxes[:, 1]) * np.exp(-1j * boxes[:, 2])
    covered = ((abs(local.real) < boxes[:, 3]) & (abs(local.imag) < boxes[:, 4])).any(axis=-1)
    beside = np.any([np.roll(free, shift, axis) for shift in (1, -1) for axis in (0, 1)], axis=0)
    assert not covered[free].any() and covered[beside & ~free].all()
    np.testing.assert_array_equal(occupancy.is_free(x, y), free)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("aws_small_house/map.yaml", [3442, 63_021, 183_537]),
        ("pal_office/map.yaml", [13_459, 146_790, 83_631]),
        ("mit_stata_basement/basement_fixed.map.yaml", [14_374, 275_742, 1_399_884]),
        ("ros1_testmap/testmap.yaml", [29, 71, 0]),
        ("ros1_testmap/testmap2.yaml", [56, 88, 0]),
    ],
)
def test_public_maps_have_their_cell_counts(ros_maps, name, counts):
    cells = load_house(ros_maps / name).occupancy.cells
    assert [(cells == kind).sum() for kind in (OCCUPIED, FREE, UNKNOWN)] == counts


def test_the_bottom_row_comes_first(ros_maps):
    cells = load_house(ros_maps / "ros1_testmap/testmap.yaml").occupancy.cells
    assert (cells == OCCUPIED).sum(axis=1).tolist() == [0, 7, 7, 1, 1, 3, 3, 3, 3, 1]


def test_keys_that_map_server_ignores_are_ignored_but_a_misspelt_one_is_refused(write_map):
    path = write_map(Image.fromarray(GREY), map_type="occupancy", version=3, saved_by="{robot: [1, 2]}")
    assert load_house(path).occupancy.cells.tolist() == CELLS
    with pytest.raises(InputError, match=r"'negat'\. Did you mean 'negate'"):
        load_house(write_map(Image.fromarray(GREY), negat=1))


@pytest.mark.parametrize("folder", ["/home/robot/maps/", "maps/", "C:\\maps\\"])
def test_an_image_with_the_savers_path_is_found_beside_the_yaml(write_map, folder):
    path = write_map(Image.fromarray(GREY), "map.pgm")
    path.write_text(path.read_text().replace("map.pgm", f"{folder}map.pgm"))
    assert load_house(path).occupancy.cells.tolist() == CELLS
