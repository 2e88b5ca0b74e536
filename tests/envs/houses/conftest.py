from pathlib import Path

import pytest


@pytest.fixture
def write_house(tmp_path):
    """Writes a house of two rooms and a door, in which any top-level value can be replaced."""

    def write(**sections):
        path = tmp_path / "maison d'été.yaml"
        sections = {
            "rooms": "{hall: [[0, 0], [3, 0], [3, 4], [0, 4]], den: [[3, 0], [7, 0], [7, 4], [3, 4]]}",
            "doors": "[{at: [3, 2], width: 1.0}]",
        } | sections
        path.write_text("".join(f"{key}: {value}\n" for key, value in sections.items()), encoding="utf-8")
        return path

    return write


@pytest.fixture
def ros_maps():
    folder = Path(__file__).parents[4] / "shared" / "maps" / "ros"
    if not folder.is_dir():
        pytest.skip("the public ROS maps are not on this machine")
    return folder
