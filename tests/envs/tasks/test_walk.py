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
