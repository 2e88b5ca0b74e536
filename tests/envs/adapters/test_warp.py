"""MuJoCo Warp on the CPU, against the default backend."""

import pickle
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import EventTerm, InputError, RewardTerm
from humanoid_envs.physics import warp_device

WARP = {"backend": "warp", "device": "cpu"}


def knee_effort(state):
    return np.abs(state.joint_torque[:, state.joints(".*_knee")]).mean(axis=1)


def assert_steps_agree(pair, steps, before_step=lambda step: None):
    """Both take each step from the same state, since contacts would amplify float32's rounding."""
    rng, ended = np.random.default_rng(0), 0
    for envs in pair:
        envs.reset(seed=0)
    for step in range(steps):
        before_step(step)
        simulators = [envs.unwrapped.task.robots.simulator for envs in pair]
        simulators[1].batch.state[:] = simulators[0].batch.state
        action = rng.uniform(-0.5, 0.5, pair[0].action_space.shape)
        ours, theirs = (envs.step(action) for envs in pair)
        np.testing.assert_allclose(theirs[0], ours[0], atol=2e-3)
        for name, term in ours[4]["reward_terms"].items():
            np.testing.assert_allclose(theirs[4]["reward_terms"][name], term, atol=1e-4, err_msg=name)
        np.testing.assert_array_equal(theirs[2:4], ours[2:4])
        ended += ours[2].sum()
    assert ended


def test_h1_agrees_through_falls_shoves_own_models_and_a_users_term():
    options = {
        "shoves": True,
        "shove_seconds": (0.1, 0.5),
        "trunk_mass": (-5, 5),
        "trunk_com": (0.05, 0.05, 0.01),
    }
    options |= {"friction": (0.2, 1.0), "rewards": {"knee_effort": RewardTerm(knee_effort, -0.01)}}
    assert_steps_agree([gym.make_vec("H1Velocity-v0", 3, **options, **each) for each in ({}, WARP)], 120)


def test_h1_agrees_with_every_actuator_option_and_edits_through_physics():
    def tilt_and_blow(physics, mask):
        physics["geom_quat"][mask, 0] = np.cos(0.02), 0, np.sin(0.02), 0
        physics["xfrc_applied"][mask, 1, 0] = physics.uniform(mask, 20, 40)

    options = dict.fromkeys(
        ("gains", "motor_strength", "link_mass", "armature", "joint_friction"), (0.7, 1.3)
    )
    options |= {"action_delay": (0, 0.04), "encoder_bias": 0.05, "schedule": "slope+wind", "history": 2}
    options |= {"events": {"mine": EventTerm(tilt_and_blow)}, "action_joints": "legs"}
    pair = [gym.make_vec("HumanoidWalk-v0", 3, **options, **each) for each in ({}, WARP)]
    assert_steps_agree(pair, 70)
    np.testing.assert_allclose(pair[1].physics["time"], pair[0].physics["time"])
    with pytest.raises(InputError, match=r"Warp has one 'opt\.cone'"):
        pair[1].physics["opt.cone"]


def test_g1_agrees_in_every_condition():
    pair = [gym.make_vec("G1Continual-v0", 2, autoreset_mode="SameStep", **each) for each in ({}, WARP)]
    conditions = ["normal", "ice", "injured_leg", "backpack", "normal"]
    assert_steps_agree(
        pair, 100, lambda step: [envs.unwrapped.set_condition(conditions[step // 20]) for envs in pair]
    )


@pytest.mark.parametrize(("env_id", "robot"), [("HumanoidWalk-v0", "g1"), ("G1Continual-v0", "h1")])
def test_another_robot_agrees(env_id, robot):
    assert_steps_agree([gym.make_vec(env_id, 2, robot=robot, **each) for each in ({}, WARP)], 60)


def test_a_pickled_env_goes_on_exactly_and_a_diverged_robot_ends_alone():
    envs, action = gym.make_vec("H1Velocity-v0", 3, friction=(0.1, 0.3), **WARP), np.full((3, 19), 0.1)
    envs.reset(seed=0)
    for _ in range(10):
        envs.step(action)
    twin = pickle.loads(pickle.dumps(envs))
    np.testing.assert_array_equal(twin.step(action)[0], envs.step(action)[0])
    envs.unwrapped.shove([[0, 0], [1e30, 0], [0, 0]])
    with pytest.warns(RuntimeWarning, match="diverged"):
        obs, reward, terminated, _, _ = envs.step(action)
    assert (
        terminated.tolist() == [False, True, False] and np.isfinite(obs).all() and np.isfinite(reward).all()
    )
    assert not envs.step(action)[2].any() and not envs.step(action)[2].any()


def test_too_many_contacts_are_an_error(monkeypatch):
    sizes = warp_device.buffer_sizes
    monkeypatch.setattr(warp_device, "buffer_sizes", lambda model: sizes(model) | {"naconmax": 2})
    env = gym.make("H1Velocity-v0", **WARP)
    env.reset(seed=0)
    with pytest.raises(RuntimeError, match="overflowed"):
        for _ in range(30):
            env.step(np.zeros(19))


def test_training_takes_the_backend_and_refuses_what_is_not_there(humanoid, refused, tmp_path, monkeypatch):
    steps, step = [], warp_device.WarpDevice.step
    monkeypatch.setattr(warp_device.WarpDevice, "step", lambda *given: steps.append(1) or step(*given))
    assert (
        humanoid("train", "h1-walk", "--backend", "warp", "--steps", 48, "--num-envs", 2, "--out", "run")[0]
        == 0
    )
    assert RunFolder(tmp_path / "run").read_record()["config"]["backend"] == "warp" and len(steps) == 24
    assert humanoid("evaluate", "velocity", "run", "--episodes", 1, "--json")[0] == 0 and len(steps) == 24
    assert "finds no device 'cuda:99'" in refused(
        "train", "h1-walk", "--backend", "warp", "--device", "cuda:99"
    )
    with pytest.raises(InputError, match="finds no device 'cuda:99'"):
        gym.make("H1Velocity-v0", backend="warp", device="cuda:99")
    with pytest.raises(InputError, match='backend="cpu" only'):
        gym.make("H1House-v0", **WARP)


def test_gpu_below_cuda_12_4_is_refused(monkeypatch):
    gpu = SimpleNamespace(alias="cuda:0", is_cuda=True)
    monkeypatch.setattr(warp_device.wp, "get_preferred_device", lambda: gpu)
    monkeypatch.setattr(warp_device.wp, "is_conditional_graph_supported", lambda: False)
    with pytest.raises(InputError, match=r"CUDA 12\.4 or later"):
        warp_device.find_device(None)
    assert warp_device.find_device("cpu") == "cpu"
    monkeypatch.setattr(warp_device.wp, "is_conditional_graph_supported", lambda: True)
    assert warp_device.find_device(None) == "cuda:0"
