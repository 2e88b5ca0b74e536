import json

import gymnasium as gym
import numpy as np
import pytest

from humanoid_envs import evaluate, load_policy
from humanoid_envs.registry import ROBUST
from humanoid_envs.scoring import robust
from humanoid_envs.scoring.velocity import failed_limits


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr("humanoid_envs.scoring.velocity.STEPS", 60)


def test_a_policy_that_observes_the_base_velocity_gets_zeros_in_every_frame(short):
    class Watcher:
        def __init__(self, **observations):
            self.env_options, self.seen = {"history": 2, "observations": observations}, []

        def __call__(self, obs):
            self.seen.append(obs.reshape(len(obs), 2, -1))
            return np.zeros((len(obs), 10))

    for agent, zeros in ((Watcher(lin_vel={"critic_only": False}), [0, 1, 2]), (Watcher(), [])):
        result = evaluate("robust", agent, episodes=4, disturbed=False)
        always = ~np.any(agent.seen, axis=(0, 1, 2))
        assert np.flatnonzero(always[:12]).tolist() == zeros
        assert (result["lin_vel_zeroed"], result["ranked"]) == (bool(zeros), True)


def test_each_factor_acts_alone_and_its_range_is_the_envs():
    levels = [("nothing", 0), ("action_delay", 0.08), ("trunk_mass", 20), ("shove_speed", 1.5)]
    envs = gym.make_vec(robust.ENV_ID, 8, **robust._each_alone(levels, 2)).unwrapped
    envs.reset(seed=0)
    physics = envs.physics
    assert physics["action_delay"] == pytest.approx(np.repeat([0, 0.08, 0, 0], 2))
    assert (physics["body_mass"] - physics.model.body_mass).sum(axis=1) == pytest.approx(
        np.repeat([0, 0, 20, 0], 2)
    )
    assert (physics["dof_armature"] == physics.model.dof_armature).all()
    envs.task.events.timers["shoves"][:] = 1
    envs.step(np.zeros((8, 10)))
    assert (np.abs(envs.task.robots.simulator.qvel[:, :2]).max(axis=1) > 0.1).tolist() == [False] * 6 + [
        True
    ] * 2
    for name, factor in robust.FACTORS.items():
        assert max(factor.nominal, *factor.within) == np.max(ROBUST[name]), name


def test_the_pass_mark_asks_for_a_stride():
    good = {"fall_rate": 0.02, "velocity_error": 0.18, "swing_time": 0.2}
    assert not failed_limits(good, robust.pass_mark)
    bad = {"fall_rate": 0.021, "velocity_error": 0.181, "swing_time": None}
    assert failed_limits(bad, robust.pass_mark) == list(bad)


def test_the_command_prints_and_plots_what_breaks_a_policy(short, humanoid, refused, tmp_path):
    words = ("evaluate", "robust", "h1-walk", "--episodes", 2)
    status, out, _ = humanoid(*words, "--plot", "f.svg")
    assert status == 0 and "0.08*" in out and "got zeros" in out
    assert all(name in out and name in (tmp_path / "f.svg").read_text() for name in robust.FACTORS)
    result = json.loads(humanoid(*words, "--json")[1])
    delays = result["factors"]["action_delay"]
    assert [level["value"] for level in delays] == [0, 0.02, 0.04, 0.06, 0.08]
    assert delays[0]["score"] > delays[-1]["score"] and {"score", "fall_rate", "walks"} <= result.keys()
    assert "no --plot" in refused("evaluate", "velocity", "h1-walk", "--plot", "f.svg")


def test_the_velocity_track_shows_a_delay(short):
    policy, late = load_policy("h1-walk"), {"action_delay": (0.02, 0.02)}
    usual, delayed = (evaluate("velocity", policy, episodes=1, env_options=each) for each in ({}, late))
    assert usual["score_delay"] == delayed["score_delay"] and usual["score_shoves"] != delayed["score_shoves"]


def test_h1_robust_gets_its_frames_of_history_in_the_house_and_arrives():
    policy, seen = load_policy("h1-robust"), []

    def walker(obs):
        seen.append(obs.reshape(policy.metadata["history"], -1).copy())
        return policy(obs)

    walker.env_options = policy.env_options
    env = gym.make("H1House-v0", house="three_rooms", walker=walker)
    env.reset(seed=0)
    env.step([0.5, 0.25])
    frames = np.array(seen)
    assert frames.shape[0] == 5 and frames.shape[1] > 1 and (frames[0] == frames[0, 0]).all()
    assert (frames[1:, :-1] == frames[:-1, 1:]).all() and (frames[1, -1] != frames[0, -1]).any()
    assert (frames[..., 6:9] == [0.5, 0, 0.5]).all()  # The command: there is no lin_vel before it.
    assert evaluate("house", "navigator", episodes=3, walker="h1-robust")["success_rate"] == 1
