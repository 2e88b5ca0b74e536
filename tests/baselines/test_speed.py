import json

import gymnasium as gym
import numpy as np
import pytest

from humanoid_baselines.speed import Replay, spread
from humanoid_envs.physics.simulator import Simulator


def test_bench_reports_each_interface_over_many_calls(humanoid):
    words = "--env", "H1Velocity-v0", "--robots", 32, "--threads", 1, "--seconds", 1e-9, "--json"
    output = json.loads(humanoid("bench", *words)[1])
    assert [(row["interface"], row["robots"], row["calls"]) for row in output["results"]] == [
        ("make", 1, 1000),
        ("make_vec", 32, 50),
        ("sb3", 32, 50),
        ("rsl_rl", 32, 50),
    ]
    for row in output["results"]:
        for name in ("steps_per_second", "bare_steps_per_second", "share_of_bare"):
            assert 0 < row[f"{name}_range"][0] <= row[name] <= row[f"{name}_range"][1]
    assert output["hardware"]["vector_instructions"]


def test_bench_times_the_envs_that_take_an_option(humanoid):
    status, out, _ = humanoid("bench", "--interface", "make", "--seconds", 1e-9, "--env.terrain", "bumps")
    assert status == 0 and "H1Rough-v0" in out and "H1Velocity-v0" not in out


@pytest.mark.parametrize(
    ("env_id", "options", "control_steps"),
    [
        ("H1Robust-v0", {"action_delay": (0.03, 0.03)}, 1),
        ("H1Rough-v0", {"terrain": "bumps", "level": 9}, 1),
        ("H1House-v0", {"house": "three_rooms"}, 5),
    ],
)
def test_bare_batch_does_the_same_physics(env_id, options, control_steps):
    envs = gym.make_vec(env_id, 3, num_threads=1, **options)
    envs.reset(seed=0)
    replay, active = Replay(), np.array([True, False, True])
    with replay.following(Simulator):
        for action in np.random.default_rng(0).uniform(-0.2, 0.2, (15, *envs.action_space.shape)):
            envs.task.step(action, active)
    np.testing.assert_array_equal(replay.batch.state, envs.task.robots.simulator.batch.state)
    assert replay.steps == 2 * 15 * control_steps


def test_spread_is_the_median_and_the_range():
    assert spread([0.9, 0.5, 0.8], ".0%") == "80% (50% to 90%)"
