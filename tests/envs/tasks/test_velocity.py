import copy

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from humanoid_envs import InputError, load_policy

ZERO = np.zeros(19)


def make(**options):
    env = gym.make("H1Velocity-v0", **{"observation_noise": False, **options}).unwrapped
    env.reset(seed=0)
    return env


def test_model_has_the_published_figures():
    model = make().model
    assert model.body_mass.sum() == pytest.approx(51.437)
    assert (model.nu, model.opt.timestep) == (19, 0.005)
    assert model.actuator("left_knee").forcerange.tolist() == [-300, 300]


def test_observation_is_the_simulators_state_now():
    env, action = make(), np.linspace(-0.3, 0.3, 19)
    for _ in range(20):
        obs = env.step(action)[0]
    qpos, qvel = env.data.qpos, env.data.qvel
    to_pelvis = Rotation.from_quat(qpos[3:7], scalar_first=True).inv()
    offsets = qpos[7:] - env.model.key("default").qpos[7:]
    expected = [
        to_pelvis.apply(qvel[:3]),
        qvel[3:6],
        to_pelvis.apply([0, 0, -1]),
        env.state.command[0],
        offsets,
        qvel[6:],
        action,
    ]
    assert obs.dtype == np.float32
    assert obs == pytest.approx(np.concatenate(expected), abs=1e-5)


def test_noise_fills_its_bounds_and_spares_the_critic():
    envs = gym.make_vec("H1Velocity-v0", 500, critic_observation=True)
    obs, info = envs.reset(seed=0)
    bounds = np.repeat([0.1, 0.2, 0.05, 0, 0.01, 1.5, 0], [3, 3, 3, 3, 19, 19, 19])
    noise = obs - info["critic_obs"][:, :69]
    assert noise.max(axis=0) == pytest.approx(bounds, rel=0.03)
    assert noise.min(axis=0) == pytest.approx(-bounds, rel=0.03)


def test_step_matches_plain_mujoco():
    env, action = make(), np.linspace(0.3, -0.3, 19)
    for _ in range(12):
        env.step(ZERO)
    model, data = env.model, copy.copy(env.data)
    data.ctrl = model.key("default").qpos[7:] + action
    mujoco.mj_step(model, data, 3)
    before = data.qvel.copy()
    mujoco.mj_step(model, data)
    env.step(action)
    assert env.data.qpos == pytest.approx(data.qpos, abs=1e-8)
    assert env.state.joint_acc[0] == pytest.approx((data.qvel - before)[6:] / 0.005, abs=1e-3)
    assert env.state.joint_torque[0] == pytest.approx(data.actuator_force, abs=1e-4)


def test_mirrored_actions_give_mirrored_observations():
    left, right, action = make(), make(), np.linspace(-0.2, 0.2, 19)
    (index, sign), (action_index, action_sign) = left.mirrors["observation"], left.mirrors["action"]
    left.set_command((0.5, 0.2, 0.3)), right.set_command((0.5, -0.2, -0.3))
    for _ in range(4):
        seen, mirrored = left.step(action)[0], right.step(action_sign * action[action_index])[0]
    assert sign * seen[index] == pytest.approx(mirrored, abs=0.02)


def test_commands_steer_toward_a_heading_and_change_every_ten_seconds():
    env, policy = make(), load_policy("h1-walk")
    obs, _ = env.reset(seed=3)
    rows = []
    for _ in range(520):
        rows.append((*obs[9:12], env.state.yaw[0]))
        obs = env.step(policy(obs))[0]
    forward, sideways, turn, yaw = np.array(rows).T
    assert np.flatnonzero(np.diff(forward)).tolist() == [499]
    assert not sideways.any() and np.abs(turn).max() <= 1
    headings = np.exp(1j * (yaw + turn / 0.5))[:500][np.abs(turn[:500]) < 1]
    assert headings == pytest.approx(headings[0], abs=1e-5)


def test_one_command_in_fifty_is_stand():
    commands = gym.make_vec("H1Velocity-v0", 5000).reset(seed=0)[0][:, 9:12]
    assert (~commands.any(axis=1)).mean() == pytest.approx(0.02, abs=0.006)
    assert commands[:, 0].mean() == pytest.approx(0.49, abs=0.02)


def test_given_command_is_held_for_one_episode():
    env = make(commands={"seconds": (0.04, 0.04)})
    env.reset(options={"command": (0.5, 0.25, -1)})
    assert all(env.step(ZERO)[0][9:12].tolist() == [0.5, 0.25, -1] for _ in range(5))
    env.set_command((0, 0, 1))
    assert env.step(ZERO)[0][9:12].tolist() == [0, 0, 1]
    assert env.reset()[0][9] > 0


@pytest.mark.parametrize("command", [(1, 2), (0, 0, np.nan), "fast"])
def test_bad_command_is_refused(command):
    with pytest.raises(InputError, match="three finite numbers"):
        make().set_command(command)


def test_fall_ends_the_episode_and_costs_four():
    env = make()
    for _ in range(300):
        _, _, terminated, truncated, info = env.step(ZERO)
        if terminated:
            break
        assert info["reward_terms"]["termination_penalty"] == 0
    assert info["reward_terms"]["termination_penalty"] == -4
    assert not truncated and env.state.trunk_down[0]


def test_time_out_costs_nothing():
    env = gym.make("H1Velocity-v0", max_episode_steps=1)
    env.reset(seed=0)
    *_, truncated, info = env.step(ZERO)
    assert truncated and info["reward_terms"]["termination_penalty"] == 0


def test_timers_count_whole_steps_and_see_every_touchdown():
    env, policy = make(), load_policy("h1-walk")
    obs, _ = env.reset(options={"command": (0.8, 0, 0)})
    air, swings = np.zeros(2, int), 0
    for _ in range(200):
        obs = env.step(policy(obs))[0]
        down = env.state.foot_down[0]
        assert env.state.swing_time[0] == pytest.approx(0.02 * air * down)
        swings += np.count_nonzero(air * down)
        air = np.where(down, 0, air + 1)
        assert env.state.air_steps[0].tolist() == air.tolist()
    assert swings > 8


def test_foot_is_down_if_it_pressed_in_any_substep():
    envs = gym.make_vec("H1Velocity-v0", 32).unwrapped
    envs.reset(seed=0)
    rng, brief_touches = np.random.default_rng(0), 0
    for _ in range(25):
        envs.step(rng.uniform(-0.5, 0.5, (32, 19)))
        pressing = np.abs(envs.task.robots.simulator.sensors["foot_force"][..., 2]) > 1
        assert np.array_equal(envs.state.foot_down, pressing.any(axis=1))
        brief_touches += (pressing.any(axis=1) & ~pressing[:, -1]).sum()
    assert brief_touches


def test_shoves_change_the_base_velocity_on_time():
    shoved, calm = make(shoves=True, shove_seconds=(0.06, 0.06)), make()
    shoved.set_command((0, 0, 0)), calm.set_command((0, 0, 0))
    gaps = [np.abs(shoved.step(ZERO)[0][:3] - calm.step(ZERO)[0][:3]).max() for _ in range(4)]
    assert max(gaps[:3]) < 1e-6 < gaps[3] <= 0.5 * np.sqrt(2)


def test_added_mass_never_compounds():
    env = make(trunk_mass=(5, 5))
    for _ in range(3):
        env.reset()
        assert env.model.body_subtreemass[0] == pytest.approx(56.437)


def test_shove_adds_to_the_bases_velocity():
    env = make()
    env.shove((0.5, -0.25))
    assert env.data.qvel[:3].tolist() == [0.5, -0.25, 0]
    for wrong in ((np.nan, 0), "left"):
        with pytest.raises(InputError, match="two finite numbers"):
            env.shove(wrong)
