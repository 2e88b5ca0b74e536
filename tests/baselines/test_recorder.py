import gymnasium as gym
import numpy as np
import pytest

from humanoid_baselines.recorder import RunRecorder
from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import InputError


@pytest.mark.parametrize(("mode", "steps"), [("NextStep", 12), ("SameStep", 16)])
def test_it_counts_transitions_and_whole_episodes_and_notes_changes_to_the_task(tmp_path, mode, steps):
    envs = RunRecorder(
        gym.make_vec("H1Velocity-v0", 2, autoreset_mode=mode, max_episode_steps=3, shoves=True)
    )
    envs.reset(seed=0)
    rewards = [envs.step(np.zeros((2, 19)))[1] for _ in range(8)]
    envs.unwrapped.set_reward_weights({"feet_slide": 0})
    envs.save(tmp_path, np.int64(7), {"rate": 0.1, "activation": np.tanh})
    record, log = RunFolder(tmp_path).read_record(), read_log(tmp_path / "progress.csv")
    assert record["steps"] == steps and record["config"]["seed"] == 7
    assert record["config"]["env"] == {"shoves": True, "max_episode_steps": 3, "rewards": "changed"}
    assert (log["episodes"], log["episode_length"]) == (4, 3)
    assert log["return"] == pytest.approx(np.sum(rewards[: 7 if mode == "NextStep" else 6]) / 4, abs=1e-3)
    with pytest.raises(InputError, match="already holds a run"):
        envs.save(tmp_path, 7, {})
