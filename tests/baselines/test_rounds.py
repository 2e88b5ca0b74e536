import json
from pathlib import Path

import humanoid_envs
from humanoid_baselines.training import run
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.rounds import Trial, trial
from humanoid_baselines.training.run_folder import read_rows
from humanoid_baselines.training.trainers import make_trainer
from humanoid_envs.archive import read_arrays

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
    monkeypatch.setattr(run, "trial", lambda trainer, *_: Trial(["tilt_deg"] * (trainer.steps != 48), {}, {}))
    humanoid(*TINY, "--rounds", 32, 16, "--steps", 160)
    humanoid(*TINY, "--resume")
    assert (record()["finished"], record()["steps"], record()["walking"]) == (True, 48, True)
    humanoid(*TINY, "--resume", "--steps", 80)
    assert (record()["finished"], record()["steps"]) == (True, 80)


def test_a_failed_limit_doubles_its_terms_weight_up_to_four_times_across_a_resume(humanoid, monkeypatch):
    def weights():
        return read_arrays(Path("run/checkpoint.safetensors"), "training checkpoint")[0][
            "envs.task.rewards.weights"
        ]

    monkeypatch.setattr(
        run, "trial", lambda *_: Trial(["tilt_deg"], {}, {"flat_orientation_l2": 2, "absent": 2})
    )
    humanoid(*TINY, "--rounds", 16, 16, "--steps", 16)
    doubled = weights()
    humanoid(*TINY, "--resume", "--rounds", 16, 16, "--steps", 64)
    assert [(a, b) for a, b in zip(doubled, weights(), strict=True) if a != b] == [(-48, -96)]


def test_an_id_is_tried_on_the_track_that_it_comes_from(tmp_path):
    humanoid_envs.register("HeavyRobust-v0", "H1Robust-v0", trunk_mass=(0, 8))
    raised = {}
    for name, env_id in (("h1-robust", "HeavyRobust-v0"), ("walk", "HumanoidWalk-v0")):
        recipe = load_recipe(name, {"env_id": env_id, "num_envs": 4, "threads": 1})
        trainer, envs = make_trainer(recipe)
        failed, metrics, raised[name] = trial(trainer, recipe, envs.describe(), tmp_path)
        assert "fall_rate" in failed and metrics["trial/fall_rate"] == 1
    assert [each["termination_penalty"] for each in raised.values()] == [1.4, 2]
