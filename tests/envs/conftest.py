import numpy as np
import pytest

from humanoid_envs.houses import House, load_house


@pytest.fixture(scope="session")
def fenced():
    """three_rooms with a thin fence of 200 posts across its living room, at x = 8."""
    house = load_house("three_rooms")
    posts = [(8, y, 0, 0.025, 0.01, 2.2, 0) for y in np.arange(200) * 0.02]
    return House("fenced", house.rooms, np.vstack([posts, house.boxes]), house.bounds, house.furniture)
