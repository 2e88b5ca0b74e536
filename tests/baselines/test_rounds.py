import json
from pathlib import Path

from humanoid_baselines.training import run
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.run_folder import read_rows

TINY = ("train", "walk", "--num-envs", 4, "--horizon", 4, "--threads", 1, "--out", "run")


def record():
    return json.loads(Path("run/run.json").read_text())


def test_rounds_divide_a_run_unless_steps_are_asked_for():
    recipe = load_recipe("walk", {"rounds": [100, 30], "steps": 150})
    assert [recipe.round_at(steps) for steps in (0, 99, 100, 131)] == [
        *[range(100)] * 2,
        range(100, 130),
        range(130, 150),
    ]
    assert load_recipe("walk", {"steps": 150}).round_at(149) == range(150)


def test_a_policy_that_falls_gets_every_round_and_is_said_not_to_walk(humanoid):
    status, _, error = humanoid(*TINY, "--rounds", 32, 16, "--steps", 48)
    assert (status, record()["steps"], record()["walking"]) == (0, 48, False) and "does not walk" in error
    assert [row["trial/fall_rate"] for row in read_rows(Path("run/progress.csv"))] == ["", "1", "1"]


def test_a_run_ends_with_the_round_that_walks_and_goes_on_if_given_steps(humanoid, monkeypatch):
    monkeypatch.setattr(run, "trial", lambda trainer, *_: (trainer.steps == 48, {}))
    humanoid(*TINY, "--rounds", 32, 16, "--steps", 160)
    humanoid(*TINY, "--resume")
    assert (record()["finished"], record()["steps"], record()["walking"]) == (True, 48, True)
    humanoid(*TINY, "--resume", "--steps", 80)
    assert (record()["finished"], record()["steps"]) == (True, 80)
