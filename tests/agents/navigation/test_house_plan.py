"""The house plan view."""

import numpy as np
import pytest
from PIL import Image

from humanoid_agents.navigation import Navigator
from humanoid_baselines.views.house_plan import house_plan, save_house_plan
from humanoid_envs.errors import InputError
from humanoid_envs.houses import load_house


def test_path_route_and_track_are_drawn_in_metres():
    house, navigator, track = load_house("three_rooms"), Navigator(), np.array([[1, 1, 0], [2, 2, 0]])
    navigator.begin(house, "bedroom")
    plan = navigator.plan_from(1, 1)
    (axes,) = house_plan(house, plan, track).axes
    lines = {line.get_label(): line.get_xydata() for line in axes.lines}
    for label, points in (("A* path", plan.path), ("route", plan.route), ("track walked", track[:, :2])):
        np.testing.assert_array_equal(lines[label], points)
    assert axes.get_xlabel() == "x (m)" and set(house.rooms) <= {text.get_text() for text in axes.texts}


def test_a_ros_map_with_no_route_and_names_that_look_like_mathematics(tmp_path):
    Image.new("L", (80, 60), 254).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text("{image: map.pgm, resolution: 0.05, origin: [0, 0, 0.2]}")
    path = tmp_path / "$^$.yaml"
    path.write_text(r"{ros_map: map.yaml, rooms: {'$\oops^$': [[0, 1], [2, 1], [2, 3]]}}")
    save_house_plan(tmp_path / "plan.svg", load_house(path))
    assert r"$\oops^$" in (tmp_path / "plan.svg").read_text()


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"end in \.png, \.svg, \.pdf"):
        save_house_plan(tmp_path / "plan.doc", load_house("loop"))
