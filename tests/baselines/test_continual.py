import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import load_weights
from humanoid_envs.archive import read_arrays

LEARNERS = """
import numpy as np

class GoesBad:
    def __init__(self, observation_space, action_space, seed):
        self.count = np.zeros(1)
    def act(self, obs):
        return np.full(12, np.nan if self.count > 300 else 0)
    def update(self, *transition):
        self.count += 1
    def frozen(self):
        return self.act
    def get_state(self):
        return {"count": self.count}
    def set_state(self, state):
        self.count = state["count"]

class RotsQuietly(GoesBad):
    def act(self, obs):
        print("a learner's own chatter")
        return np.zeros(12)
    def update(self, *transition):
        self.count += np.nan if self.count > 300 else 1
"""


def checkpoint(folder):
    return read_arrays(Path(folder, "checkpoint.safetensors"), "lifetime checkpoint")[0]


@pytest.mark.parametrize("agent", ["stream-fast", "stream-recall"])
def test_killed_lifetime_resumes_bit_identically(humanoid, agent):
    words = [
        "continual",
        "--agent",
        agent,
        "--schedule",
        "backpack:3000:2500,ice:1000",
        "--seed",
        "2",
        "--json",
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "humanoid_baselines", *words, "--checkpoint-seconds", "0.05"]
    )
    while process.poll() is None and not Path("runs/lifetime-1/checkpoint.safetensors").exists():
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -9
    assert 0 < checkpoint("runs/lifetime-1")["episodes.steps"].sum() < 4000
    resumed, whole = (
        json.loads(humanoid("continual", "--resume", "--json")[1]),
        json.loads(humanoid(*words)[1]),
    )
    assert resumed["phases"] == whole["phases"] and whole["steps_per_second"] > 0
    assert {"condition", "recovery_steps", "falls", "score"} <= whole["phases"][0].keys()
    a, b = checkpoint("runs/lifetime-1"), checkpoint("runs/lifetime-2")
    assert all(np.array_equal(a[name], b[name]) for name in b.keys() - {"seconds"})


@pytest.mark.parametrize(
    ("learner", "cause"), [("GoesBad", "action at step 301"), ("RotsQuietly", "'count' holds NaN")]
)
def test_learner_gone_nan_is_named_and_the_checkpoint_stays_good(humanoid, learner, cause):
    Path("mine.py").write_text(LEARNERS)
    words = [
        "--agent",
        f"mine.py:{learner}",
        "--schedule",
        "ice:900",
        "--checkpoint-seconds",
        "1e-9",
        "--out",
        "a",
        "--json",
    ]
    status, out, error = humanoid("continual", *words)
    assert (status, out) == (2, "") and cause in error
    assert 0 < checkpoint("a")["learner.count"][0] <= 301


def test_long_schedule_is_read_back_and_an_edited_learner_is_refused(humanoid, refused):
    stops = "import signal\nclass Stops(GoesBad):\n    def act(self, obs):\n"
    stops += "        if self.count == 0: signal.raise_signal(signal.SIGINT)\n        return np.zeros(12)\n"
    Path("mine.py").write_text(LEARNERS + stops)
    schedule = ",".join(["ice+backpack:1"] * 4000)
    assert humanoid("continual", "--agent", "mine.py:Stops", "--schedule", schedule, "--out", "a")[0] == 130
    assert len(RunFolder(Path("a")).read_record()["config"]["schedule"]) == 4000
    Path("mine.py").write_text(LEARNERS + stops.replace("zeros", "ones"))
    assert "mine.py has changed" in refused("continual", "--resume", "--out", "a")


def test_stream_recall_trains_as_a_recipe_and_its_weights_suit_both_learners(humanoid, monkeypatch):
    monkeypatch.setattr("humanoid_agents.streaming.trainer.STRETCH", 1)
    assert humanoid("train", "stream-recall", "--steps", 1, "--out", "a")[0] == 0
    for recipe in ("stream-recall", "stream-fast"):
        assert humanoid("train", recipe, "--init", "./a", "--steps", 1, "--out", recipe)[0] == 0
    steps = [
        load_weights(f"./{name}")["recall.recogniser.status.steps"][0] for name in ("a", "stream-recall")
    ]
    assert 0 < steps[0] < steps[1]


def test_plot_is_written(humanoid):
    status, out, _ = humanoid(
        "continual", "--agent", "stream-ac", "--schedule", "normal:1000,ice:1000", "--plot", "life.png"
    )
    assert status == 0 and "recovery_steps" in out
    assert np.asarray(Image.open("life.png")).std() > 10


def test_mistakes_name_their_cause(humanoid, refused):
    assert "Did you mean 'ice'" in refused("continual", "--schedule", "icy:100")
    assert "at least 1 step" in refused("continual", "--schedule", "ice:-5")
    assert "ice:100000" in refused("continual", "--schedule", "ice")
    assert "Did you mean 'stream-fast'" in refused("continual", "--agent", "streamfast")
    assert "made for H1Velocity-v0" in refused("continual", "--agent", "h1-walk")
    assert ".png" in refused("continual", "--plot", "life.txt")
    assert not list(Path().iterdir())
    humanoid("train", "h1-walk", "--num-envs", 2, "--steps", 1, "--out", "h1")
    assert "H1Velocity-v0" in refused("continual", "--resume", "--out", "h1")
    humanoid("continual", "--schedule", "ice:50", "--out", "g1")
    assert "already holds a run" in refused("continual", "--out", "g1")
    assert "another schedule" in refused("continual", "--resume", "--out", "g1", "--schedule", "ice:60")
    Path("h1/checkpoint.safetensors").replace("g1/checkpoint.safetensors")
    assert "not a lifetime checkpoint" in refused("continual", "--resume", "--out", "g1")
