"""Files in `tests/stored` were written by earlier releases, and must open in every later one. Never rewrite them.

A `resumed.csv` is the `progress.csv` that the same release ended with when it resumed the checkpoint beside it.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from humanoid_baselines.leaderboard.folders import read_checks, read_entry
from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.reports.sweep_runs import read_sweep
from humanoid_baselines.sweeps import load_sweep
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import evaluate, load_policy, load_weights
from humanoid_envs.houses import load_house

STORED = Path(__file__).parents[1] / "stored"


def test_a_run_of_format_1_resumes_where_it_stopped(humanoid):
    folder = RunFolder(shutil.copytree(STORED / "training-1", Path("run")))
    assert humanoid("train", "h1-walk", "--resume", "--steps", 144, "--out", "run")[0] == 0
    assert read_log(folder.log)["steps"].tolist() == [48, 96, 144]
    assert folder.read_record()["core_seconds"] >= RunFolder(STORED / "training-1").read_record()["seconds"]


@pytest.mark.parametrize("name", ["h1-disturbed", "h1-contacts", "g1-backpack", "g1-stream", "house"])
def test_a_checkpoint_of_format_1_goes_on_as_it_did_in_its_release(humanoid, monkeypatch, name):
    monkeypatch.setattr("humanoid_agents.streaming.trainer.STRETCH", 100)
    folder = RunFolder(shutil.copytree(STORED / f"training-1-{name}", Path("run")))
    recipe, steps = STORED / f"recipes-1/{name}.toml", folder.read_record()["steps"]
    status, _, error = humanoid("train", recipe, "--resume", "--steps", steps + 1, "--out", "run")
    assert status == 0, error
    log, expected = read_log(folder.log), read_log(folder.path / "resumed.csv")
    for column in [key for key in expected if key.startswith(("steps", "reward", "return"))]:
        assert log[column][-1] == pytest.approx(expected[column][-1], rel=0.01, abs=1e-5), column


def test_a_lifetime_of_format_1_goes_on_in_its_changed_phase(humanoid):
    shutil.copytree(STORED / "lifetime-1", ".", dirs_exist_ok=True)
    assert RunFolder(Path()).read_record()["config"]["schedule"][0][0]["friction"] is None
    status, _, error = humanoid("continual", "--resume", "--out", ".")
    assert status == 0, error
    got, expected = (
        list(csv.DictReader(Path(name).read_text().splitlines())) for name in ("progress.csv", "resumed.csv")
    )
    assert [row["steps"] for row in got] == [row["steps"] for row in expected]
    assert float(got[-1]["speed"]) == pytest.approx(float(expected[-1]["speed"]), abs=0.01)
    assert got[0]["turn_deg"] == "nan" != got[-1]["turn_deg"]


def test_a_policy_its_weights_and_its_recipe_of_format_1_open(humanoid):
    run, recipe = STORED / "training-1-h1-disturbed", STORED / "recipes-1/h1-disturbed.toml"
    assert load_recipe(str(recipe)).env["friction"] == [0.4, 1.0]
    assert load_policy(run)(np.zeros(69)).shape == (19,)
    assert load_weights(run)["actor.0.weight"].shape == (8, 69)
    assert humanoid("train", recipe, "--init", run, "--steps", 1)[0] == 0


def test_a_sweep_of_format_1_is_read_and_resumed_and_its_score_holds(humanoid):
    shutil.copytree(STORED / "sweep-1", ".", dirs_exist_ok=True)
    _, (variant,) = read_sweep(Path())
    score = variant.runs[0].score
    assert evaluate("velocity", "lift/seed-0", episodes=2)["return"] == pytest.approx(
        score["return"], rel=0.01
    )
    status, out, error = humanoid("sweep", "study.toml", "--out", ".", "--resume", "--json")
    assert status == 0 and json.loads(out)["runs"][0]["score"]["return"] == score["return"], error


def test_an_entry_and_its_check_of_format_1_open():
    entry, check = read_entry(STORED / "board-1/tiny"), read_checks(STORED / "board-1")["tiny"]
    assert (entry.name, entry.budget, len(entry.seeds)) == ("Tiny", "1M", 5)
    assert [result["score"] for result in check.results] == [seed.result["score"] for seed in entry.seeds]
    assert not check.holds_for(entry)  # Its episodes were the public ones.


def test_contacts_imply_collisions_only_in_files_of_version_1(refused):
    text = (STORED / "recipes-1/h1-contacts.toml").read_text()
    assert load_recipe(str(STORED / "recipes-1/h1-contacts.toml")).env["collisions"] == "floor"
    Path("new.toml").write_text(text.replace("version = 1", ""))
    assert 'collisions="floor"' in refused("train", "new.toml")
    assert 'collisions="floor"' in refused("train", "h1-walk", "--env.rewards.undesired_contacts", -1)
    Path("s.toml").write_text(
        'version = 1\nrecipe = "h1-walk"\ncommon.env.rewards.undesired_contacts = -1\n'
        "variants = { on = {}, off = { env.rewards.undesired_contacts = 0 } }"
    )
    sweep = load_sweep("s.toml")
    assert [sweep.recipe_of(name).env.get("collisions") for name in ("on", "off")] == ["floor", None]


def test_a_house_of_format_1_opens():
    house = load_house(STORED / "house-1.yaml")
    assert list(house.rooms) == ["hall", "Music room"]
