import numpy as np

from humanoid_baselines.maneuvers import measure_maneuvers
from humanoid_envs import load_policy


def test_h1_smooth_spins_and_plants_its_feet():
    result = measure_maneuvers(load_policy("h1-smooth"))
    assert result["turn_rate"] > 1.9 and result["planted"] >= 14 and result["falls"] == 0


def test_robots_that_fall_neither_turn_nor_count_as_planted():
    result = measure_maneuvers(lambda obs: np.zeros((len(obs), 19)))
    assert (result["turn_rate"], result["planted"], result["falls"]) == (0, 0, 16)
