import copy

import gymnasium as gym
import numpy as np
import pytest

from humanoid_envs.locomotion import terms
from humanoid_envs.locomotion.state import State, record_dtype, state_dtype
from humanoid_envs.robots import load_robot


def state_with(**fields):
    padded = np.zeros(1, record_dtype(19))
    for name, value in fields.items():
        padded[name] = value
    return State(padded.view(state_dtype(19)), load_robot("h1"), padded)


@pytest.mark.parametrize(
    ("speed", "down", "heights", "contact", "height"),
    [
        (0.5, (0, 1), (0.08, 0), 0.5, 1),  # A stride.
        (0.5, (0, 1), (0.008, 0), 0.5, 0.1),  # A shuffle.
        (0.5, (1, 1), (0, 0), 0, 0),  # A stand.
        (0.5, (0, 0), (0.08, 0.08), 0, 0),  # A hop.
        (0.5, (1, 0), (0, 0.08), -0.5, 0),  # The wrong foot.
        (0.0, (1, 1), (0, 0), 0.5, 1),  # A stand that was asked for.
    ],
)
def test_a_quarter_into_the_stride_the_left_foot_should_be_at_its_highest(
    speed, down, heights, contact, height
):
    state = state_with(command=(speed, 0, 0), episode_steps=10, foot_down=down, foot_height=heights)
    assert terms.gait_contact(state, 0.8) == pytest.approx([contact])
    assert terms.gait_height(state, 0.8, 0.08) == pytest.approx([height])


def test_the_gap_between_the_feet_is_measured_across_the_way_that_the_robot_faces():
    state = state_with(yaw=np.pi / 2, foot_pos_world=[(-0.05, 3, 0), (0.05, 0, 0)])
    assert terms.feet_too_close(state, 0.15) == pytest.approx([0.05])
    assert terms.feet_too_close(state, 0.08) == [0]


def test_default_commands_are_scaled_to_the_robot_and_a_users_are_not():
    scale = load_robot("g1").scale
    for commands, top in (({}, scale), ({"forward": (0, 1)}, 1)):
        envs = gym.make_vec("HumanoidWalk-v0", 200, num_threads=1, robot="g1", commands=commands)
        envs.reset(seed=0)
        assert 0.96 * top < envs.unwrapped.state.command[:, 0].max() <= top


def test_the_robust_env_hides_the_base_velocity_from_the_actor_alone():
    envs = gym.make_vec("H1Robust-v0", 400, num_threads=1)
    obs, info = envs.reset(seed=0)
    task, commands = envs.unwrapped.task, envs.unwrapped.state.command
    assert "lin_vel" not in task.layout and "lin_vel" in task.observations.names
    assert info["critic_obs"].shape[1] > obs.shape[1]
    assert np.mean(~commands.any(axis=1)) == pytest.approx(0.1, abs=0.04)
    assert commands.min(axis=0) == pytest.approx([-0.5, -0.3, -1], abs=0.03)
    assert commands.max(axis=0) == pytest.approx([1, 0.3, 1], abs=0.03)
    assert (task.config.trunk_mass, task.config.shove_speed) == ([-3, 5], 0.5)


def test_the_robust_ranges_are_scaled_to_another_robot_once():
    task = copy.deepcopy(gym.make("H1Robust-v0", robot="g1", shove_speed=1.0).unwrapped.task)
    config, robot = task.config, task.robots.robot
    k, weight = robot.scale, robot.mass / load_robot("h1").mass
    assert k < 0.95 and weight < 0.7
    assert [config.shove_speed, config.commands.forward[1]] == pytest.approx([k, k])
    assert [config.trunk_mass[1], config.trunk_com[0]] == pytest.approx([5 * weight, 0.05 * k**2])
    assert config.joint_friction[1] == pytest.approx(weight * k**2)
    assert config.action_delay == (0, 0.04)


def test_locked_joints_leave_the_model_but_not_its_shape_or_the_policy_file():
    free, locked = (gym.make("HumanoidWalk-v0", locked_joints=each) for each in (None, "arm"))
    np.testing.assert_array_equal(free.reset(seed=0)[0], locked.reset(seed=0)[0])
    assert free.unwrapped.describe() == locked.unwrapped.describe()
    assert (free.unwrapped.model.nu, locked.unwrapped.model.nu) == (19, 11)
    np.testing.assert_allclose(locked.unwrapped.data.xipos, free.unwrapped.data.xipos, atol=1e-9)
    assert np.abs(free.unwrapped.state.robot.default_pose[10:]).max() > 0.1  # The arms are not at zero.
    assert copy.deepcopy(locked).unwrapped.describe() == free.unwrapped.describe()
    assert gym.make("HumanoidWalk-v0", locked_joints="arm", action_joints=".*").unwrapped.model.nu == 19


def test_a_locked_robot_can_be_given_to_another_env_as_the_scorers_do():
    first = gym.make("HumanoidWalk-v0", locked_joints=".*_elbow").unwrapped
    second = gym.make("HumanoidWalk-v0", locked_joints=".*_elbow", robot=first.state.robot).unwrapped
    assert len(second.state.robot.joint_names) == 17
    assert second.state.robot == first.state.robot
