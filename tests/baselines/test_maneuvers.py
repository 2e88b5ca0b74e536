import numpy as np

from humanoid_baselines.reports.maneuvers import measure_maneuvers
from humanoid_envs import load_policy


def test_h1_smooth_spins_and_plants_its_feet():
    result = measure_maneuvers(load_policy("h1-smooth"))
    assert (
        result["turn_rate"] > 1.9 and result["planted"] >= 14 and (result["spin"], result["falls"]) == (2, 0)
    )


def test_robots_that_fall_neither_turn_nor_count_as_planted():
    result = measure_maneuvers(lambda obs: np.zeros((len(obs), 19)))
    assert [result[key] for key in ("turn_rate", "foot_travel", "planted", "falls")] == [None, None, 0, 16]


def test_falls_in_a_spin_count_and_the_rate_names_its_command():
    walker = load_policy("h1-smooth")
    result = measure_maneuvers(lambda obs: walker(obs) * (np.abs(obs[:, 11:12]) < 1.2))  # Limp at 1.5 rad/s.
    assert (result["falls"], result["spin"]) == (16, 1) and 0.9 < result["turn_rate"] < 1.1
