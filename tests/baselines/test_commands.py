"""The commands that a policy states, and the recipes behind the shipped ones."""

import json
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from humanoid_baselines.reports.maneuvers import measure_maneuvers
from humanoid_baselines.training.recipe import load_recipe, stages_of
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import load_policy, load_weights
from humanoid_envs.policies import SHIPPED, command_range, shipped_policies
from humanoid_envs.policies.commands import CommandRange
from humanoid_envs.scoring.setting import keeping_to_commands

falls_at_corners = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/commands.py"))[
    "falls_at_corners"
]


def test_an_env_states_the_commands_that_it_draws_at_the_end_of_its_schedule():
    commands = {"forward": (0.2, 1), "heading_gain": 0.1, "schedule": {"forward": [(0, 1), (9, 2)]}}
    stated = gym.make("H1Velocity-v0", commands=commands).unwrapped.describe()["commands"]
    assert stated == {
        "forward": [0.4, 2],
        "sideways": [0, 0],
        "turn": [-0.1 * np.pi, 0.1 * np.pi],
        "stand": True,
    }
    clipped = CommandRange.parse(stated).clip([(0, 0, 0), (0.1, 1, 0.2), (3, 0, 0)])
    assert clipped.tolist() == [[0, 0, 0], [0.4, 0, 0.2], [2, 0, 0]]
    assert command_range(print).clip((9, -9, 9)).tolist() == [9, -9, 9]


def test_corners_are_the_ends_and_the_middle_of_each_range():
    envs = gym.make_vec("H1Velocity-v0", 100, commands={"corner_share": 1}).unwrapped
    envs.reset(seed=0)
    assert set(map(tuple, envs.state.command)) == {(x, 0, turn) for x in (0, 0.5, 1) for turn in (-1, 0, 1)}


def test_tools_keep_to_the_stated_range(monkeypatch):
    house = gym.make("H1House-v0", house="three_rooms", walker="h1-walk").unwrapped
    house.reset(seed=0)
    house.step(np.array([1, -1]))
    assert house.state.command.tolist() == [[1, 0, -1]]

    envs = gym.make_vec("H1Robust-v0", 16, **keeping_to_commands(load_policy("h1-walk"))).unwrapped
    envs.reset(seed=0)
    assert envs.state.command[:, 0].min() == 0 and not envs.state.command[:, 1].any()

    monkeypatch.setattr("humanoid_baselines.reports.maneuvers.SETTLING_STEPS", 20)
    monkeypatch.setattr("humanoid_baselines.reports.maneuvers.MEASURED_STEPS", 20)
    assert measure_maneuvers(load_policy("h1-stock"))["spin"] == 1


@pytest.mark.parametrize("name", ["h1-walk", "h1-stand", "h1-smooth"])
def test_shipped_policy_starts_stands_and_goes_on_at_its_corners_with_no_noise(name):
    assert falls_at_corners(load_policy(name), 11, jumps=False, noise=False) == []


@pytest.mark.parametrize("name", [name for name in shipped_policies() if name.startswith("h1-")])
def test_a_shipped_policy_is_what_its_stages_give_from_random_weights(name):
    record = RunFolder(SHIPPED / name).read_record()
    stages = [load_recipe(each) for each in stages_of(record["recipe"])]
    assert not stages[0].init and not stages[0].needs_init
    if len(stages) > 1:  # The normaliser has counted the steps of every stage, and their mirror images.
        steps = sum(each.steps for each in stages[:-1]) + record["steps"]
        assert load_weights(name)["obs_norm.count"] == pytest.approx(2 * steps, rel=0.005)


def test_all_stages_are_trained_in_turn_and_a_robust_policy_runs_everywhere(humanoid, refused, monkeypatch):
    Path("first.toml").write_text('extends = "walk"\nenv_id = "H1Robust-v0"\nenv.history = 3')
    Path("last.toml").write_text('extends = "first.toml"\nafter = "first.toml"\nneeds_init = true')
    words = ("train", "last.toml", "--steps", 64, "--num-envs", 4, "--threads", 1)
    assert "--all-stages" in refused(*words)
    assert humanoid(*words, "--all-stages")[0] == 0
    assert json.loads(Path("runs/last-0/run.json").read_text())["config"]["init"].endswith("1-first")
    assert "already holds a run" in refused(*words, "--all-stages")
    assert humanoid(*words, "--all-stages", "--resume")[0] == 0
    assert load_policy("runs/last-0").commands.forward == (-0.5, 1)

    monkeypatch.setattr("humanoid_envs.scoring.velocity.STEPS", 5)
    for track in ("velocity", "walk", "robust"):
        assert json.loads(humanoid("evaluate", track, "runs/last-0", "--episodes", 1, "--json")[1])["ranked"]
    assert (
        humanoid("navigate", "--house", "three_rooms", "--goal", "bedroom", "--walker", "runs/last-0")[0] == 0
    )
    assert humanoid("play", "runs/last-0", "--view", "critic", "--plot", "c.svg", "--seconds", 0.1)[0] == 0
