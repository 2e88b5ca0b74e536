import inspect
import math
import re
from dataclasses import replace

import gymnasium as gym
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humanoid_envs import InputError, RewardTerm
from humanoid_envs.locomotion import terms as built_in
from humanoid_envs.locomotion.state import State, record_dtype, state_dtype
from humanoid_envs.robots import load_robot
from humanoid_envs.tasks.velocity import REWARDS

H1 = load_robot("h1")
ZERO = np.zeros(19)


def make(rewards):
    env = gym.make("H1Velocity-v0", rewards=rewards).unwrapped
    env.reset(seed=0)
    return env


def terms(env, action=ZERO):
    return env.step(action)[4]["reward_terms"]


def at(**angles):
    return [angles.get(name, 0.0) for name in H1.joint_names]


WALKING = {"command": (0.5, 0, 0), "foot_down": (1, 0), "contact_time": (0.3, 0), "air_time": (0, 0.2)}


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("track_lin_vel_xy_exp", {"velocity_error": 0.5}, 1 / math.e),
        ("track_ang_vel_z_exp", {"turn_error": 1.0}, math.exp(-4)),
        ("feet_air_time", WALKING, 0.2),
        ("feet_air_time", WALKING | {"contact_time": (0.9, 0), "air_time": (0, 0.8)}, 0.6),
        ("feet_air_time", WALKING | {"command": (0.05, 0, 1)}, 0),
        ("feet_air_time", WALKING | {"foot_down": (1, 1)}, 0),
        ("feet_slide", {"foot_down": (1, 0), "foot_vel_world": [(0.3, 0.4, 9), (5, 5, 5)]}, 0.5),
        ("flat_orientation_l2", {"gravity": (0.3, 0.4, -0.87)}, 0.25),
        (
            "joint_deviation_hip",
            {"joint_offset": at(left_hip_yaw=-0.1, right_hip_roll=0.2, left_hip_pitch=1)},
            0.3,
        ),
        ("joint_deviation_arms", {"joint_offset": at(left_elbow=-0.1, right_shoulder_yaw=0.3, torso=1)}, 0.4),
        ("joint_deviation_torso", {"joint_offset": at(torso=-0.2, left_knee=1)}, 0.2),
        ("dof_pos_limits", {"joint_pos": at(left_ankle=0.52, right_ankle=-0.8105, left_knee=2.05)}, 0.0795),
        ("action_rate_l2", {"action": at(torso=0.5), "last_action": at(torso=-0.5)}, 4),
        ("dof_acc_l2", {"joint_acc": at(torso=3, left_knee=4)}, 25),
        ("ang_vel_xy_l2", {"ang_vel": (1, 2, 9)}, 5),
        ("lin_vel_z_l2", {"lin_vel_world": (9, 9, -2)}, 4),
        ("dof_torques_l2", {"joint_torque": at(torso=-10)}, 100),
    ],
)
def test_term_has_the_value_worked_out_by_hand(name, fields, expected):
    padded, term = np.zeros(1, record_dtype(19)), REWARDS[name]
    state = padded.view(state_dtype(19))
    for field, value in fields.items():
        state[field] = value
    assert term.function(State(state, H1, padded), **term.params) == pytest.approx([expected])


@given(st.dictionaries(st.sampled_from([*REWARDS][:-1]), st.floats(-10, 10)))
def test_terms_add_up_to_the_reward(weights):
    _, reward, _, _, info = make(weights).step(np.full(19, 0.3))
    assert sum(info["reward_terms"].values()) == pytest.approx(reward)


def test_own_term_is_weighted_and_scaled_by_the_time_step():
    def knee_bend(state):
        return state.joint_pos[:, state.joints(".*_knee")].mean(axis=1)

    env = make({"knee_bend": RewardTerm(knee_bend, weight=-0.1)})
    assert terms(env)["knee_bend"] == pytest.approx(0.02 * -0.1 * env.data.qpos[[10, 15]].mean())
    env.set_reward_weights({"knee_bend": 0})
    assert terms(env)["knee_bend"] == 0


def test_mapping_sets_a_parameter_and_keeps_the_weight():
    wide, tight = (
        terms(make({"track_lin_vel_xy_exp": {"std": std}}))["track_lin_vel_xy_exp"] for std in (0.5, 0.25)
    )
    assert tight / 0.02 == pytest.approx((wide / 0.02) ** 4)


def test_schedule_follows_the_transitions_of_all_robots():
    one = RewardTerm(lambda state: np.ones(len(state)), 50.0, schedule=[(2, 0), (6, 1)])
    envs = gym.make_vec("H1Velocity-v0", 2, rewards={"one": one})
    envs.reset(seed=0)
    assert [envs.step(np.zeros((2, 19)))[4]["reward_terms"]["one"][0] for _ in range(5)] == [0, 0, 0.5, 1, 1]


class Age:
    def reset(self, mask):
        self.steps = np.where(mask, 0, getattr(self, "steps", 0))

    def __call__(self, state):
        self.steps += 1
        return self.steps


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_term_with_history_is_reset_and_never_shared_between_envs(mode):
    envs = gym.make_vec("H1Velocity-v0", 2, mode, max_episode_steps=2, rewards={"age": RewardTerm(Age(), 50)})
    envs.reset(seed=0)
    infos = [envs.step(np.zeros((2, 19)))[4] for _ in range(5)]
    assert [infos[i]["reward_terms"]["age"].tolist() for i in (0, 1, 3, 4)] == [
        [1, 1],
        [2, 2],
        [1, 1],
        [2, 2],
    ]


def test_history_is_saved_with_the_state():
    env, restored = make({"age": RewardTerm(Age(), 50)}), make({"age": RewardTerm(Age(), 50)})
    terms(env), terms(env)
    restored.set_state(env.get_state())
    assert terms(restored)["age"] == 3


def test_state_is_read_only():
    def meddle(state):
        state.command[:] = 0

    with pytest.raises(ValueError, match="read-only"):
        terms(make({"meddle": RewardTerm(meddle)}))


def test_a_weight_never_changes_what_collides():
    with pytest.raises(InputError, match=r"'undesired_contacts' cannot fire.*collisions=\"floor\""):
        make({"undesired_contacts": -1e-12})
    with pytest.raises(InputError, match="cannot fire"):
        make({}).set_reward_weights({"undesired_contacts": -1})


def test_undesired_contacts_counts_the_other_links():
    env = gym.make("H1Velocity-v0", collisions="floor", rewards={"undesired_contacts": -1}).unwrapped
    env.reset(seed=0)
    kneel = np.array(at(left_knee=1, right_knee=1, left_hip_pitch=0.3, right_hip_pitch=0.3))
    while not terms(env, kneel)["undesired_contacts"]:
        assert env.state.episode_steps[0] < 200
    assert not env.state.trunk_down[0]


@pytest.mark.parametrize(
    ("rewards", "cause"),
    [
        ({"feet_slid": 0}, "Did you mean 'feet_slide'"),
        ({"feet_slide": math.nan}, "finite"),
        ({"feet_slide": "high"}, "finite number"),
        ({"track_lin_vel_xy_exp": {"sd": 1}}, "Did you mean 'std'"),
        ({"track_lin_vel_xy_exp": {"std": 0}}, "above 0"),
        ({"joint_deviation_hip": {"joints": "tail"}}, "No joint matches"),
        ({"joint_deviation_hip": {"joints": [99]}}, "a pattern"),
        ({"feet_slide": {"schedule": [(5, 1), (1, 0)]}}, "rising order"),
        ({"mine": np.ones}, "RewardTerm"),
        ({"mine": {"function": "no_such_file.py:f"}}, "no such file"),
        ({"mine": RewardTerm(lambda state, gain: 0)}, "gain"),
        ({"mine": RewardTerm(lambda state: state.joint_pos)}, r"'mine'.*shape \(1, 19\)"),
        ({"mine": RewardTerm(lambda state: 1.0)}, r"'mine'.*shape \(\)"),
        ({"mine": RewardTerm(lambda state: np.full(len(state), np.nan))}, "'mine' returned nan"),
    ],
)
def test_bad_term_names_its_cause(rewards, cause):
    with pytest.raises(InputError, match=cause):
        terms(make(rewards))


def test_bad_weights_change_none():
    env = make({})
    with pytest.raises(InputError, match="Unknown reward term"):
        env.set_reward_weights({"feet_slide": -9, "nonsense": 1})
    assert env.reward_weights["feet_slide"] == -0.25


def test_term_that_raises_shows_the_users_own_line(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n\ndef term(state):\n    return np.abs(state.joint_poss)\n"
    )
    with pytest.raises(InputError, match=r"mine.py, line 4 \(`return np.abs.*Did you mean 'joint_pos'"):
        terms(make({"mine": {"function": f"{tmp_path / 'mine.py'}:term"}}))
    (tmp_path / "typo.py").write_text("def term(state)\n")
    with pytest.raises(InputError, match=r"SyntaxError.*typo.py, line 1"):
        make({"mine": {"function": f"{tmp_path / 'typo.py'}:term"}})


@pytest.mark.parametrize("env_id", ["H1Velocity-v0", "G1Continual-v0", "H1House-v0", "H1HouseJoints-v0"])
def test_own_terms_with_history_and_schedules_work_in_every_task(env_id):
    env = gym.make(env_id, rewards={"age": RewardTerm(Age(), 1.0, schedule=[(0, 1), (1, 3)])})
    env.reset(seed=0)
    first, second = (env.step(np.zeros(env.action_space.shape))[4]["reward_terms"]["age"] for _ in range(2))
    assert second == pytest.approx(6 * first) and first > 0


def test_each_compiled_term_has_its_own_line_in_the_switch():
    lines = re.findall(r"if kind == (\d+): return (\w+)\(", inspect.getsource(built_in))
    assert [(int(kind), getattr(built_in, name).kind) for kind, name in lines] == [
        (kind, kind) for kind in range(built_in.Compiled.kinds)
    ]


def test_a_compiled_term_of_ones_own_gets_the_records():
    @numba.njit
    def knees(state):
        return np.array([robot["joint_pos"][3] + len(robot["joint_pos"]) for robot in state])

    env = make({"knees": RewardTerm(knees, 50.0)})
    assert terms(env)["knees"] == pytest.approx(env.state.joint_pos[0, 3] + 19)


def test_a_parameter_that_would_divide_by_zero_is_named():
    with pytest.raises(InputError, match="unit of reward term 'action_rate_l2' must be above 0"):
        make({"action_rate_l2": replace(REWARDS["action_rate_l2"], params={"unit": 0.0})})
