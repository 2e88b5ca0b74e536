"""The house file: what it builds, the forms in which people type it, and its errors."""

import copy
import math
import pickle

import numpy as np
import pytest

from humanoid_envs.errors import InputError
from humanoid_envs.houses import draw_episode, load_house, make_goal, shipped_houses

SQUARE = "[[0, 0], [3, 0], [3, 4], [0, 4]]"


def refusal(path):
    with pytest.raises(InputError) as caught:
        load_house(path)
    message = str(caught.value)
    assert message.startswith(str(path)) and "\n" not in message
    return message


def test_shared_wall_is_built_once_and_cut_at_the_door(write_house):
    boxes = load_house(write_house()).boxes
    assert len(boxes) == 6
    shared = boxes[np.isclose(boxes[:, 0], 3)]
    np.testing.assert_allclose(sorted(shared[:, 1]), [0.725, 3.275])
    np.testing.assert_allclose(shared[:, 3:], [[0.775, 0.05, 2.2, 0]] * 2)


def test_furniture_is_a_box_with_yaw_in_degrees(write_house):
    house = load_house(write_house(furniture="[{name: table, at: [5, 2], size: [1.6, 0.8, 0.7], yaw: 90}]"))
    np.testing.assert_allclose(house.boxes[-1], [5, 2, math.pi / 2, 0.8, 0.4, 0.7, 1])
    assert house.furniture == ("table",)


@pytest.mark.parametrize("x", [3.0000001, 2.999, 3.01, 2.99])
def test_a_rounding_error_makes_no_second_wall(write_house, x):
    house = load_house(
        write_house(rooms=f"{{hall: {SQUARE}, den: [[{x}, 4], [7, 4], [7, 0], [{x}, 0], [{x}, 4]]}}")
    )
    assert len(house.boxes) == 6
    assert make_goal(house, "den", (1, 2)).distance(1, 2) == pytest.approx(2.3, abs=0.02)


@pytest.mark.parametrize("degrees", [7, 30, 45, 71])
def test_the_narrowest_door_is_open_at_any_angle(write_house, degrees):
    def turned(*points):
        points = np.array(points) * np.exp(1j * math.radians(degrees))
        return points.view(float).reshape(-1, 2).round(3).tolist()

    rooms = {"hall": turned(0, 3, 3 + 4j, 4j), "den": turned(3, 7, 7 + 4j, 3 + 4j)}
    house = load_house(write_house(rooms=rooms, doors=[{"at": turned(3 + 2j)[0], "width": 0.7}]))
    start = turned(1 + 2j)[0]
    assert make_goal(house, "den", start).distance(*start) == pytest.approx(2.3, rel=0.015)


def test_a_file_as_people_type_it_reads_like_a_clean_one(write_house, tmp_path):
    typed = tmp_path / "typed.YML"
    typed.write_bytes(
        "\ufeff---\r\nVersion:\u00a01\r\n\r\nROOMS:\r\n  no: [[0, 0], [3., 0], [+3, 4], [0, 4]]\r\n"
        "  1: [[3, 0], [7, 0], [7, 4], [3, 4]]  # den\r\nDoors:\r\n- {At: ['3', 2], Width: 10e-1}\r\n"
        "furniture:\r\n".encode()
    )
    house = load_house(typed)
    np.testing.assert_array_equal(house.boxes, load_house(write_house()).boxes)
    assert (house.room_name("No"), house.room_name(1)) == ("no", "1")


def test_anchors_can_be_reused(write_house):
    furniture = "[&c {name: chair, at: [5, 1], size: [0.4, 0.4, 1]}, {<<: *c, at: [5, 3]}]"
    np.testing.assert_allclose(
        load_house(write_house(furniture=furniture)).boxes[-1], [5, 3, 0, 0.2, 0.2, 1, 1]
    )


def test_room_names_match_loosely_and_unknown_ones_list_the_rest(write_house):
    house = load_house(write_house(rooms=f"{{Salle à manger: {SQUARE}}}", doors=""))
    assert house.room_name(" SALLE_a\u0300_Manger") == "Salle à manger"
    with pytest.raises(InputError, match=r"été\.yaml: Unknown room 'attic'.*Salle à manger"):
        house.room_name("attic")


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"rooms": "{hall: [[0, 0], [3, 4], [3, 0], [0, 4]]}"}, "rooms.hall: its edges cross"),
        ({"rooms": "{hall: [[0, 0], [3, 4]]}"}, "rooms.hall: a room needs 3"),
        ({"rooms": f"{{hall: {SQUARE}, den: [[2, 0], [7, 0], [7, 4]]}}"}, "rooms.den: overlaps room 'hall'"),
        ({"rooms": f"{{a b: {SQUARE}, A_B: {SQUARE}}}"}, "line 1: 'A_B' is given twice"),
        ({"rooms": "{hall: [[0, 0], [3000, 0], [0, 4000]]}", "doors": ""}, "Lengths are in metres"),
        ({"rooms": "{hall: [[0, 0], [3, .nan], [0, 4]]}"}, "rooms.hall.1.1"),
        ({"rooms": "", "doors": ""}, "at least one room"),
        ({"doors": "[{at: [1.5, 2]}]"}, "doors.0: the door at (1.5, 2) is on no wall"),
        ({"doors": "[{at: [3, 2], width: 0.5}]"}, "too narrow"),
        ({"doors": "[{at: [3, 0.2]}]"}, "runs past the end"),
        ({"doors": "[{at: [3, 0]}]"}, "blocked by another wall"),
        ({"doors": "[{at: [3, 2], widht: 1}]"}, "doors.0: Unknown option 'widht'. Did you mean 'width'?"),
        ({"doors": "[{at: [3, 2], width: 1,1}]"}, "doors.0: Unknown option '1'"),
        ({"doors": "[{at: [3, 2]"}, "not valid YAML"),
        ({"furniture": "[{at: [5, 2], size: [1, -1, 1]}]"}, "furniture.0.size.1"),
        ({"furniture": "[{at: [50, 2], size: [1, 1, 1]}]"}, "outside the house"),
        ({"version": "2"}, "version"),
        ({"ros_map": "gone.yaml"}, "gone.yaml: cannot be read"),
        ({"furniture": "[" * 50 + "]" * 50}, "nested deeper"),
        ({"furniture": "[" * 100_000}, "nest"),
        ({"furniture": "&a [*a]"}, "alias"),
        ({"furniture": "x" * 1_000_000}, "larger than the limit"),
        (
            {"a0": "&a0 [1]"} | {f"a{k + 1}": f"&a{k + 1} [{f'*a{k}, ' * 9}]" for k in range(30)},
            "50,000 values",
        ),
    ],
)
def test_a_mistake_names_the_file_the_item_and_the_cause(write_house, sections, expected):
    assert expected in refusal(write_house(**sections))


def test_an_empty_file_is_refused(tmp_path):
    (tmp_path / "empty.yaml").touch()
    assert "expected one YAML mapping" in refusal(tmp_path / "empty.yaml")


def test_an_unknown_house_lists_the_shipped_ones():
    with pytest.raises(InputError, match="Did you mean 'three_rooms'"):
        load_house("three_room")


@pytest.mark.parametrize("name", shipped_houses())
def test_every_room_of_a_shipped_house_can_be_reached(name):
    house, rng = load_house(name), np.random.default_rng(0)
    first, *others = house.rooms
    assert all(
        draw_episode(house, rng, start_room=first, goal_room=room).shortest_path >= 1 for room in others
    )


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda house: pickle.loads(pickle.dumps(house))])
def test_copies_are_equal_separate_and_read_only(duplicate):
    house = load_house("Three Rooms")
    twin = duplicate(house)
    np.testing.assert_array_equal(twin.boxes, house.boxes)
    assert not np.shares_memory(twin.boxes, house.boxes)
    assert not twin.boxes.flags.writeable and not twin.rooms["entry"].flags.writeable
    with pytest.raises(TypeError):
        twin.rooms["attic"] = twin.rooms["entry"]


def test_an_anchor_may_be_defined_again(write_house):
    furniture = "[{at: [1, 1], size: &s [1, 1, 1]}, {at: [5, 1], size: &s [1, 1, 2]}, {at: [5, 3], size: *s}]"
    assert load_house(write_house(furniture=furniture)).boxes[-3:, 5].tolist() == [1, 2, 2]


def test_loads_share_a_house_until_its_file_changes(write_house):
    first = load_house(write_house())
    assert load_house(write_house()) is first
    assert load_house(write_house(doors="[{at: [3, 1]}]")).boxes.tolist() != first.boxes.tolist()


def test_robots_share_a_goal_field_however_many_goals_there_are(write_house):
    house = load_house(write_house())
    goals = [make_goal(house, (4 + index % 20 / 10, 2), (1, 1)) for index in range(21)]
    assert goals[20].field is goals[0].field is not goals[1].field
