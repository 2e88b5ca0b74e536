import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from humanoid_envs import InputError

IDS = ["H1Velocity-v0", "G1Continual-v0"]


def rollout(env, steps=30, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(steps):
        obs, reward, *_ = env.step(rng.uniform(-0.2, 0.2, env.action_space.shape))
        rows.append([*obs, reward])
    return np.array(rows)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.filterwarnings("error")
def test_passes_both_checkers(env_id):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    check_env(gym.make(env_id).unwrapped, skip_render_check=True)
    sb3_check_env(gym.make(env_id))


@pytest.mark.parametrize("env_id", IDS)
def test_reseeded_env_equals_a_fresh_one(env_id):
    used, fresh = gym.make(env_id), gym.make(env_id)
    used.reset(seed=1)
    rollout(used, 60)
    assert np.array_equal(used.reset(seed=2)[0], fresh.reset(seed=2)[0])
    assert np.array_equal(rollout(used), rollout(fresh))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (
            "H1Velocity-v0",
            {"trunk_mass": (-5, 5), "friction": (0.3, 1), "shoves": True, "shove_seconds": (0.1, 0.3)},
        ),
        ("G1Continual-v0", {"schedule": [("backpack", 15), ("ice", 20, 10)]}),
    ],
)
def test_copy_goes_on_exactly(env_id, options, duplicate):
    env = gym.make(env_id, **options)
    env.reset(seed=0)
    rollout(env, 10)
    twin, restored = duplicate(env), gym.make(env_id, **options).unwrapped
    restored.set_state(env.unwrapped.get_state())
    expected = rollout(env)
    assert np.array_equal(rollout(twin), expected)
    assert np.array_equal(rollout(restored), expected)
    assert np.array_equal(twin.unwrapped.state.base_pos, env.unwrapped.state.base_pos)


def test_state_of_another_task_is_refused():
    with pytest.raises(InputError, match="another task"):
        gym.make("H1Velocity-v0").unwrapped.set_state(gym.make("G1Continual-v0").unwrapped.get_state())


@given(st.floats(1, 1e30))
def test_huge_action_acts_and_is_observed_as_one(size):
    env, results = gym.make("H1Velocity-v0"), []
    for value in (1.0, size):
        env.reset(seed=0)
        results.append(env.step(np.full(19, value))[:2])
    assert np.array_equal(results[0][0], results[1][0])
    assert results[0][1] == results[1][1]
    assert (results[1][0][-19:] == 1).all()


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (np.full(19, np.nan), "finite"),
        (np.full(19, np.inf), "finite"),
        (np.zeros(18), r"\(19,\)"),
        ("up", "numbers"),
    ],
)
def test_bad_action_is_refused_and_changes_nothing(action, cause):
    env, twin = gym.make("H1Velocity-v0"), gym.make("H1Velocity-v0")
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(InputError, match=cause):
        env.unwrapped.step(action)
    assert np.array_equal(rollout(env), rollout(twin))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"observation_nois": False}, "Did you mean 'observation_noise'"),
        ({"commands": {"foward": (0, 1)}}, "Did you mean 'forward'"),
        ({"commands": {"forward": (1, 0)}}, "low to high"),
        ({"friction": (0, 1)}, "friction"),
        ({"trunk_mass": (-20, 0)}, "trunk of 17.789 kg"),
        ({"backend": "gpu"}, "backend: .*'cpu' or 'warp'"),
        ({"device": "cuda"}, 'needs backend="warp"'),
    ],
)
def test_bad_option_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make("H1Velocity-v0", **options)


def test_unknown_reset_option_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'command'"):
        gym.make("H1Velocity-v0").reset(options={"comand": (0, 0, 0)})


def test_callers_own_what_they_receive():
    env = gym.make("H1Velocity-v0")
    obs, _ = env.reset(seed=0)
    data, kept = env.unwrapped.data, obs.copy()
    rollout(env, 3)
    assert np.array_equal(obs, kept)
    assert data.time == 0
    assert env.unwrapped.data.time == pytest.approx(0.06)


def test_snapshot_is_up_to_date_and_forwarded():
    env = gym.make("H1Velocity-v0", friction=(0.4, 0.4)).unwrapped
    env.reset(seed=0)
    rollout(env, 15)
    assert np.array_equal(env.data.body("pelvis").xpos, env.state.base_pos[0])
    assert env.data.ncon > 0
    assert env.data.contact.friction[0, 0] == 0.4


def test_a_run_imports_no_torch_or_gl_and_leaves_no_files(tmp_path, monkeypatch):
    script = """
import os, sys, gymnasium as gym
env = gym.make("humanoid_envs:H1Velocity-v0")
env.reset()
env.unwrapped.task.robots.simulator.qvel[:] = 1e30  # MuJoCo logs this.
assert env.step(env.action_space.sample())[4]["diverged"]
env.close(), env.close()
assert not {"torch", "OpenGL", "humanoid_agents"} & sys.modules.keys()
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def test_kernels_stay_in_bounds_when_not_compiled(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    script = """
import gymnasium as gym, numpy as np
from humanoid_baselines.learners import stream_ac
from humanoid_baselines.training.recipe import load_recipe
np.seterr(over="ignore")  # The random streams wrap around on purpose.
rewards = {**load_recipe("h1-smooth").env["rewards"], "lin_vel_z_l2": -1, "dof_torques_l2": -1, "undesired_contacts": -1}
h1 = {"rewards": rewards, "collisions": "self", "action_delay": (0, 0.2), "history": 2}
for env_id, options in {"H1Velocity-v0": h1, "G1Continual-v0": {}}.items():
    envs = gym.make_vec(env_id, 2, max_episode_steps=12, **options)
    envs.reset(seed=0)
    for _ in range(15):
        obs, reward, *_ = envs.step(envs.action_space.sample())
        assert np.isfinite(reward).all()
learner = stream_ac(envs.single_observation_space, envs.single_action_space, 0)
learner.update(obs[0], learner.act(obs[0]), 1.0, obs[1], False, False)
assert learner.optimizer_push > 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
