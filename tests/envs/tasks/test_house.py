"""The house envs as Gymnasium envs: spaces, seeding, saved state, options and bad input."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

import humanoid_envs
from humanoid_envs import InputError, RewardTerm
from humanoid_envs.houses import House, load_house

STEERED, JOINTS = "H1House-v0", "H1HouseJoints-v0"
both = pytest.mark.parametrize("env_id", [STEERED, JOINTS])


def actions(env, count):
    return np.random.default_rng(0).uniform(-1, 1, (count, *env.action_space.shape))


def same(a, b):
    return data_equivalence(a, b, exact=True)


@both
def test_checkers_of_gymnasium_and_sb3_pass(env_id):
    env = gym.make(env_id)
    check_env(env.unwrapped, skip_render_check=True)
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(env)


@both
def test_description_gives_the_sizes_of_the_observation(env_id):
    env = gym.make(env_id, house="loop").unwrapped
    layout = {"goal": 2, "pose": 4, "scan": 64, "velocity": 3} | ({"body": 66} if env_id == JOINTS else {})
    assert env.describe()["observation_layout"] == layout
    assert env.describe()["control_dt"] == (0.02 if env_id == JOINTS else 0.1)
    assert {key: len(part) for key, part in env.reset(seed=0)[0].items()} == layout


@both
def test_robot_of_a_vector_env_is_a_single_env_with_its_seed(env_id):
    envs, env = gym.make_vec(env_id, 3, num_threads=2, max_episode_steps=6), gym.make(env_id)
    envs.reset(seed=4)
    env.reset(seed=6)
    names = {house.name for house in envs.unwrapped.houses}
    for index, action in enumerate(actions(envs, 13)):
        obs, reward, *_ = envs.step(action)
        one, one_reward = (env.reset()[0], 0.0) if index == 6 else env.step(action[2])[:2]
        assert same({key: rows[2] for key, rows in obs.items()}, one) and reward[2] == one_reward
    assert len(names | {house.name for house in envs.unwrapped.houses}) == 6
    assert envs.unwrapped.houses[2].name == env.unwrapped.house.name


@both
def test_reseeded_env_equals_a_fresh_one(env_id):
    used, fresh = gym.make(env_id), gym.make(env_id)
    used.reset(seed=1)
    for action in actions(used, 20):
        used.step(action)
    assert same(used.reset(seed=2), fresh.reset(seed=2))
    assert all(same(used.step(action), fresh.step(action)) for action in actions(used, 5))


@both
@pytest.mark.parametrize("house", ["generated", "three_rooms"])
def test_saved_copied_and_pickled_envs_go_on_exactly(env_id, house):
    envs, restored = (gym.make_vec(env_id, 2, num_threads=1, house=house, max_episode_steps=12) for _ in "ab")
    envs.reset(seed=0)
    for action in actions(envs, 6):
        envs.step(action)
    envs.set_goal("bedroom", robot=0)
    envs.set_goal(envs.state.base_pos[1, :2] + 0.01, robot=1)
    restored.set_state(envs.get_state())
    others = restored, copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))
    for action in actions(envs, 12):
        expected = envs.step(action)
        assert all(same(other.step(action), expected) for other in others)
    assert not any(array.dtype.hasobject for array in envs.get_state().values())


def test_state_of_another_house_is_refused():
    env = gym.make(JOINTS, house="loop").unwrapped
    env.reset(seed=0)
    with pytest.raises(InputError, match="another house"):
        gym.make(JOINTS, house="corridor").unwrapped.set_state(env.get_state())


def test_observation_is_worked_out_from_the_map():
    env = gym.make(JOINTS, house="three_rooms")
    obs, info = env.reset(options={"start_pose": (4, 2.5, np.pi / 2), "goal_xy": (4, 4.5)})
    assert obs["pose"] == pytest.approx([4, 2.5, 0, 1], abs=1e-6)
    assert obs["goal"] == pytest.approx([1.7, 0], abs=0.06)
    assert obs["scan"][[0, 32, 48]] == pytest.approx([2.45, 2.45, 1.2], abs=1e-5)  # Wall, wall, table.
    assert info["goal_room"] is None and info["outcome"] is None


def test_mirror_map_gives_the_view_in_the_mirrored_house():
    house = load_house("three_rooms")
    rooms = {name: corners * (1, -1) for name, corners in house.rooms.items()}
    left, bottom, right, top = house.bounds
    boxes = house.boxes * (1, -1, -1, 1, 1, 1, 1)
    image = House("image", rooms, boxes, (left, -top, right, -bottom), house.furniture)
    rows = []
    for home, side in ((house, 1), (image, -1)):
        env = gym.make(JOINTS, house=home).unwrapped
        obs, _ = env.reset(options={"start_pose": (4, side * 1.2, side * 0.4), "goal_xy": (5, side * 1.2)})
        rows.append(gym.spaces.flatten(env.observation_space, obs))
    index, sign = env.mirrors["observation"]
    assert sign * rows[0][index] == pytest.approx(rows[1], abs=0.03)


def test_tier_and_split_choose_the_houses():
    envs = gym.make_vec(JOINTS, 12, num_threads=1)
    with pytest.raises(ResetNeeded):
        _ = envs.house
    envs.reset(seed=0)
    assert {house.name[:21] for house in envs.houses} == {f"generated/train/tier{tier}" for tier in "123"}
    env = gym.make(JOINTS, tier=2, split="test")
    env.reset(seed=0)
    assert env.unwrapped.house.name.startswith("generated/test/tier2/")


def test_users_terms_see_the_robot_and_the_house():
    near = RewardTerm(lambda state: state.goal_distance + state.base_pos[:, 2], weight=-2.0)
    env = gym.make(STEERED, rewards={"near": near, "time": -1.0, "progress": 0.0})
    env.reset(seed=0)
    _, reward, _, _, info = env.step([0, 0])
    expected = -2 * (info["goal_distance"] + env.unwrapped.data.qpos[2])
    assert info["reward_terms"]["near"] == pytest.approx(expected)
    assert reward == pytest.approx(expected - 0.1) == sum(info["reward_terms"].values())


def test_walker_gets_clipped_commands_five_times_a_step_and_its_resets():
    class Recorder:
        def __init__(self):
            self.commands, self.resets = [], 0

        def __call__(self, obs):
            self.commands.append(obs[0, 9:12].tolist())
            return np.zeros((len(obs), 19))

        def reset(self, mask):
            self.resets += mask.sum()

    walker = Recorder()
    env = gym.make(STEERED, walker=walker)
    env.reset(seed=0)
    env.step([-1, 0.25])
    env.step([7, -7])
    assert walker.commands == [[0, 0, 0.5]] * 5 + [[1, 0, -2]] * 5 and walker.resets == 1


def test_walker_for_another_robot_is_refused():
    policy = humanoid_envs.load_policy("h1-smooth")
    policy.metadata |= {"robot": "g1", "env_id": "G1Continual-v0"}
    with pytest.raises(InputError, match="made for G1Continual-v0"):
        gym.make(STEERED, walker=policy)


@pytest.mark.parametrize(("action", "message"), [(np.zeros((1, 3)), "shape"), ([[np.nan] * 19], "finite")])
def test_walker_with_bad_actions_is_blamed(action, message):
    env = gym.make(STEERED, walker=lambda obs: action)
    env.reset(seed=0)
    with pytest.raises(InputError, match=f"walker.*{message}"):
        env.step([0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"house": "tree_rooms"}, "Did you mean 'three_rooms'"),
        ({"house": 3}, "house must be"),
        ({"tier": 4}, "tier: .*1, 2 or 3"),
        ({"split": "val"}, "split: .*'train' or 'test'"),
        ({"house": "loop", "tier": 2}, "among generated houses"),
        ({"walker": "h1-smoth"}, "Did you mean 'h1-smooth'"),
        ({"walker": 3}, "walker must be"),
        ({"rewards": {"colision": 1}}, "Did you mean 'collision'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(STEERED, **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env: env.reset(options={"goal_room": "attic"}), "Valid: entry, living_room, bedroom"),
        (lambda env: env.reset(options={"start_pose": (6, 2.5, 0)}), "inside furniture 'table'"),
        (lambda env: env.reset(options={"goal": "bedroom"}), "Unknown reset option"),
        (lambda env: env.set_goal("attic"), "Unknown room"),
        (lambda env: env.set_goal("entry", robot=1), "from 0 to 0"),
        (lambda env: env.step([np.inf, 0]), "must be finite"),
    ],
)
def test_a_mistake_leaves_the_episode_as_it_was(mistake, message):
    env = gym.make(STEERED, house="three_rooms").unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(InputError, match=message):
        mistake(env)
    assert same(env.step([1, 0]), twin.step([1, 0]))


@both
def test_diverged_robot_ends_alone(env_id):
    envs = gym.make_vec(env_id, 3, num_threads=1, autoreset_mode="SameStep")
    envs.reset(seed=0)
    envs.task.robots.simulator.qvel[1] = 1e12
    with pytest.warns(RuntimeWarning, match="diverged"):
        obs, reward, terminated, _, info = envs.step(np.zeros(envs.action_space.shape))
    assert terminated.tolist() == info["diverged"].tolist() == [False, True, False]
    assert info["final_info"]["outcome"][1] == "fell" and info["outcome"][1] is None
    assert all(np.isfinite(part).all() for part in (reward, *obs.values(), *info["final_obs"][1].values()))
