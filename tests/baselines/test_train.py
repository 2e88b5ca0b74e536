import csv
import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from humanoid_baselines.training.log import TrainingLog
from humanoid_baselines.training.recipe import Recipe, load_recipe, shipped_recipes
from humanoid_baselines.training.run import train
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import load_weights
from humanoid_envs.policies import SHIPPED, shipped_policies

TINY = ("--num-envs", "4", "--horizon", "8", "--threads", "1")


def rows(folder):
    with Path(folder, "progress.csv").open() as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def test_run_folder_holds_policy_record_and_logs(humanoid):
    status, out, _ = humanoid(
        "train", "h1-walk", *TINY, "--steps=64", "--seed", 3, "--env.rewards.foot_lift", 2
    )
    folder = Path("runs/h1-walk-3")
    record = json.loads((folder / "run.json").read_text())
    assert status == 0 and "policy.onnx" in out and (folder / "policy.onnx").exists()
    assert (
        record["steps"] == 64
        and record["seconds"] > 0
        and record["hardware"]["cores"]
        and record["versions"]["torch"]
    )
    assert (
        record["config"]["env"]["rewards"]["foot_lift"] | {"weight": 2}
        == record["config"]["env"]["rewards"]["foot_lift"]
    )
    assert [row["steps"] for row in rows(folder)] == ["32", "64"]
    assert [
        event.step for event in EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("value_loss")
    ] == [32, 64]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopped_run_resumes_bit_identically(humanoid, stop):
    words = ["train", "h1-walk", *TINY, "--steps", "1600", "--epochs", "1"]
    process = subprocess.Popen(
        [sys.executable, "-m", "humanoid_baselines", *words, "--out", "a", "--checkpoint-seconds", "0.1"]
    )
    while process.poll() is None and not Path("a/checkpoint.safetensors").exists():
        time.sleep(0.01)
    time.sleep(0.05)
    process.send_signal(stop)
    assert process.wait(120) == (130 if stop == signal.SIGINT else -9)
    assert not Path("a/policy.onnx").exists()
    assert humanoid("train", "h1-walk", "--out", "a", "--resume")[0] == humanoid(*words, "--out", "b")[0] == 0
    assert Path("a/policy.onnx").read_bytes() == Path("b/policy.onnx").read_bytes()
    assert rows("a") == rows("b")


def test_full_disk_during_a_save_keeps_the_last_checkpoint(humanoid, refused, monkeypatch):
    humanoid("train", "h1-walk", *TINY, "--steps", 32, "--out", "a")
    before, fsync = Path("a/checkpoint.safetensors").read_bytes(), os.fsync

    def full(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in refused("train", "h1-walk", "--out", "a", "--resume", "--steps", 64)
    assert Path("a/checkpoint.safetensors").read_bytes() == before
    monkeypatch.setattr(os, "fsync", fsync)
    assert humanoid("train", "h1-walk", "--out", "a", "--resume")[0] == 0
    assert [row["steps"] for row in rows("a")] == ["32", "64"]


def test_existing_run_is_never_overwritten(humanoid, refused):
    humanoid("train", "h1-walk", *TINY, "--steps", 32, "--out", "a")
    files = lambda: {path: path.read_bytes() for path in Path("a").rglob("*") if path.is_file()}  # noqa: E731
    before = files()
    assert "already holds a run" in refused("train", "h1-walk", "--out", "a")
    assert "another seed" in refused("train", "h1-walk", "--out", "a", "--resume", "--seed", 1)
    assert "not of h1-stock" in refused("train", "h1-stock", "--out", "a", "--resume")
    with RunFolder(Path("a")).claimed():
        assert "another process" in refused("train", "h1-walk", "--out", "a", "--resume", "--steps", 64)
    assert humanoid("train", "h1-walk", "--out", "a", "--resume")[0] == 0
    assert files() == before
    Path("a/checkpoint.safetensors").write_bytes(before[Path("a/checkpoint.safetensors")][:-9])
    assert "cut off" in refused("train", "h1-walk", "--out", "a", "--resume", "--steps", 64)


def test_fine_tune_starts_from_the_given_weights(tmp_path):
    changes = {
        "steps": 1,
        "num_envs": 2,
        "ppo": {"horizon": 4, "learning_rate": 1e-9, "learning_rate_range": [1e-9, 1e-9]},
    }
    train(load_recipe("h1-turn", changes), tmp_path)
    for name in ("actor.2.weight", "critic.2.weight", "obs_norm.mean"):
        assert load_weights(tmp_path)[name] == pytest.approx(load_weights("h1-walk")[name], abs=1e-4)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["h1-wlak"], "Did you mean 'h1-walk'"),
        (["h1-walk", "--ppo.gama", "0.9"], "Did you mean 'gamma'"),
        (["h1-walk", "--gamma", "2"], "less than or equal to 1"),
        (["h1-walk", "--steps", "many"], "steps"),
        (["h1-walk", "--env.rewards.feet_slid", "-1"], "Did you mean 'feet_slide'"),
        (["h1-walk", "--env.num_envs", "3"], "use --num_envs"),
        (["h1-walk", "--env.id", "x"], "'id'"),
        (["h1-walk", "--algorithm", "pop"], "Unknown algorithm"),
        (["h1-walk", "--settings.rate", "1"], "Use [ppo]"),
        (["h1-walk", "--env-id", "H1Velocty-v0"], "H1Velocity"),
        (["h1-walk", "--init", "g1-walk"], "does not fit"),
        (["h1-walk", "--init", "no/where"], "no such file"),
        (["h1-walk", "--resume"], "holds no run"),
        (["missing.toml"], "No such file"),
        ([], "required"),
    ],
)
def test_mistake_is_one_line_and_writes_nothing(refused, words, cause):
    assert cause in refused("train", *words)
    assert not list(Path().iterdir())


def test_recipe_as_saved_on_windows_finds_its_own_term(humanoid):
    Path("étude 1").mkdir()
    Path("étude 1/mine.py").write_text("def height(state):\n    return state.base_pos[:, 2]\n")
    text = 'extends = "H1-Walk"\n\n[env.rewards]\nheight = { function = "mine.py:height", weight = 2 }\n'
    Path("étude 1/tall.TOML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert humanoid("train", "étude 1/tall.TOML", *TINY, "--steps", 1)[0] == 0
    assert float(rows("runs/tall-0")[0]["reward/height"]) == pytest.approx(2 * 0.02 * 1.02, abs=0.002)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('extends = "r.toml"', "circle"),
        ("steps = ", "not valid TOML"),
        ("steps = 1\nsteps = 2", "not valid TOML"),
        ("", "empty"),
        ("version = 3", "version"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested"),
        ("[" + ".".join("a" * 20) + "]", "nested"),
        ("#" * 100_001, "limit"),
    ],
    ids=range(8),
)
def test_bad_recipe_file_names_its_cause(refused, text, cause):
    Path("r.toml").write_text(text)
    assert cause in refused("train", "r.toml")


@pytest.mark.parametrize("name", shipped_policies())
def test_shipped_policy_comes_from_a_shipped_recipe(name):
    record = RunFolder(SHIPPED / name).read_record()
    assert record["finished"] and record["recipe"] in shipped_recipes()
    flags = {key: record["config"][key] for key in ("steps", "seed", "init", "threads", "summary")}
    flags["rounds"] = record["config"].get("rounds", [])  # Or `steps` would clear them.
    flags["after"] = ""  # A run does not record it.
    recipe, stored = load_recipe(record["recipe"], flags), Recipe.parse(record["config"])
    if "rewards" in recipe.env:  # Where there is no schedule, skipping it changes nothing.
        assert recipe.skip_schedules == stored.skip_schedules
    assert recipe.model_copy(update={"skip_schedules": stored.skip_schedules}) == stored


def test_fine_tune_goes_on_from_the_end_of_its_schedules_unless_told_otherwise(humanoid):
    words = ("train", "h1-walk-long", "--init", "h1-walk", *TINY, "--steps", 1)
    humanoid(*words, "--out", "end")
    humanoid(*words, "--skip-schedules", "false", "--out", "start")
    end, start = (float(rows(name)[0]["reward/action_rate_l2"]) for name in ("end", "start"))
    assert end == pytest.approx(70 * start, rel=1e-3) and start < 0
    assert not load_recipe("h1-walk-long").skip_schedules


def test_log_saved_by_a_spreadsheet_is_resumed_or_named(humanoid, refused):
    humanoid("train", "h1-walk", *TINY, "--steps", 32, "--out", "a")
    log, before = Path("a/progress.csv"), rows("a")
    text = log.read_text()
    log.write_text(text.replace(",", ";"))
    assert "commas" in refused("train", "h1-walk", "--out", "a", "--resume", "--steps", 64)
    log.write_text(text.strip(), encoding="utf-8-sig", newline="\r\n")
    assert humanoid("train", "h1-walk", "--out", "a", "--resume")[0] == 0
    assert rows("a")[:1] == before and len(rows("a")) == 2


def test_run_without_a_foreseeable_end_shows_its_progress(humanoid, monkeypatch):
    def stop_soon(self, steps, metrics):
        assert steps <= 128, "Ctrl-C did not stop it."
        if steps == 128:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("humanoid_baselines.commands.output.LINE_SECONDS", 0)
    monkeypatch.setattr(TrainingLog, "add", stop_soon)
    status, _, error = humanoid("train", "h1-walk", *TINY, "--steps", "1e18")
    assert status == 130 and "left" in error and "saved at step 128" in error


def test_help_lists_the_fields_of_a_recipe(humanoid, capsys):
    with pytest.raises(SystemExit):
        humanoid("train", "--help")
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["--ppo.gamma", "0.99"] in lines and ["--num_envs", "128"] in lines
