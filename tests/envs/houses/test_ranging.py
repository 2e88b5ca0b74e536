"""The range scan, against hand-worked ranges and shapely."""

import math

import numpy as np
import pytest
import shapely
from shapely import affinity

from humanoid_envs.houses import load_house, scan


def test_rays_start_ahead_turn_left_and_see_low_furniture():
    boxes = load_house("three_rooms").boxes
    poses = np.array([[1, 2, 0], [1, 1, math.pi / 2], [1, 2, 0]])
    ranges = scan(poses, boxes, np.array([[0, len(boxes)], [0, len(boxes)], [0, 0]]))
    assert ranges[0, ::16] == pytest.approx([5, 1.95, 0.95, 1.95])
    assert ranges[0, 1] == pytest.approx(4.2 / math.cos(math.tau / 64))  # Through the door, to the table.
    assert ranges[1, ::16] == pytest.approx([2.95, 0.95, 0.95, 1.95])
    assert (ranges[2] == 5).all()


@pytest.mark.parametrize("seed", range(5))
def test_ranges_match_exact_geometry(seed):
    rng = np.random.default_rng(seed)
    boxes = rng.uniform([-6, -6, -4, 0.05, 0.05, 1, 0], [6, 6, 4, 2, 0.5, 1, 0], (15, 7))
    boxes.flags.writeable = False
    pose = rng.uniform(-3, 3, 3)
    solids = shapely.union_all(
        [
            affinity.rotate(shapely.box(x - a, y - b, x + a, y + b), yaw, use_radians=True)
            for x, y, yaw, a, b, *_ in boxes
        ]
    )
    angles = pose[2] + np.arange(64) * math.tau / 64
    rays = shapely.linestrings([[pose[:2], pose[:2] + 5 * np.array([np.cos(a), np.sin(a)])] for a in angles])
    expected = np.nan_to_num(shapely.distance(shapely.Point(pose[:2]), solids.intersection(rays)), nan=5)
    np.testing.assert_allclose(scan(pose[None], boxes, np.array([[0, 15]]))[0], expected, atol=1e-5)
