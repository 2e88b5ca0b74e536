"""Each example goes from `gymnasium.make` to a score, at a tiny size."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

from humanoid_baselines.leaderboard.sources import read_source

FOLDER = Path(__file__).parents[1] / "examples"
EXAMPLES = sorted(set(FOLDER.glob("*.py")) - {FOLDER / "deploy.py"})  # That one is tested with sim2sim.
STEPS = {
    "streaming_learner": 300,
    "scan_navigation": 1000,
    "sb3_sac": 2200,
    "sb3_ppo": 1600,
    "rsl_rl_ppo": 1600,
}


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_example_scores_an_agent_and_leaves_a_run_that_can_be_submitted(
    script, tmp_path, monkeypatch, capsys, request
):
    steps = STEPS.get(script.stem, 2500)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script.name, "--steps", str(steps)])
    request.addfinalizer(lambda: setattr(torch.backends.mkldnn.matmul, "fp32_precision", "none"))
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    monkeypatch.setattr("humanoid_envs.scoring.velocity.STEPS", 100)
    monkeypatch.setattr("humanoid_envs.scoring.house.TIERS", (1,))
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(r"score \d+\.\d", capsys.readouterr().out)
    if script.stem != "streaming_learner":
        (record,) = tmp_path.rglob("run.json")
        source = read_source(str(record.parent))
        assert source.facts["steps"] == steps and source.facts["command"].endswith(f" --steps {steps}")
        assert source.departure == ("changed the env's rewards" if script.stem == "scan_navigation" else None)
        assert json.loads(record.read_text())["config"]["settings"]
