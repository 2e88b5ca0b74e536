import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_equal

from humanoid_envs import InputError, evaluate, load_policy
from humanoid_envs.locomotion import terrain_terms
from humanoid_envs.terrain.tiles import MIX

ROUGH = "H1Rough-v0"


def make(num_envs=1, **options):
    envs = gym.make_vec(ROUGH, num_envs, num_threads=1, **options).unwrapped
    return envs, *envs.reset(seed=0)


def idle(envs, steps=1):
    return [envs.step(np.zeros(envs.action_space.shape)) for _ in range(steps)][-1]


@pytest.mark.parametrize(("robot", "level", "riser"), [("h1", 0, 0.05), ("h1", 5, 0.15), ("g1", 9, 0.23)])
def test_stairs_have_seven_risers_that_go_with_the_level_and_the_robot(robot, level, riser):
    envs, _, info = make(robot=robot, terrain="stairs_down", level=level)
    size, out = envs.state.robot.scale**2, np.array([1.49, 1.51, 1.79, 1.81, 3.29, 3.31, 30])
    heights = envs.state.ground.heights([size * np.column_stack([0 * out, -out])])[0]
    assert heights == pytest.approx(-riser * size * np.array([0, 1, 1, 2, 6, 7, 7]))
    assert (info["terrain"][0], info["level"][0]) == ("stairs_down", level)


def test_terrains_come_in_their_shares_and_no_two_tiles_are_alike():
    envs, _, info = make(500)
    assert {name: np.mean(info["terrain"] == name) for name in MIX} == pytest.approx(MIX, abs=0.05)
    blocks = envs.state.ground.heights(np.full((500, 2), 2.0))[info["terrain"] == "blocks"]
    assert len(set(blocks)) == len(blocks) and 0.045 < -blocks.min() <= 0.05 and 0.045 < blocks.max() <= 0.05
    state = envs.state
    assert (np.cos(np.arctan2(state.base_pos[:, 1], state.base_pos[:, 0]) - state.yaw) > 0.95).all()
    assert np.ptp(state.foot_height) < 1e-9  # All begin on the platform.


def test_heights_are_measured_from_the_ground_below(tmp_path):
    np.save(tmp_path / "plateau.npy", np.full((3, 3), -7.0))
    low, obs, _ = make(terrain=tmp_path / "plateau.npy", cell_size=2.0, observation_noise=False)
    level, level_obs, _ = make(terrain=np.zeros((3, 3)), cell_size=2.0, observation_noise=False)
    assert obs == pytest.approx(level_obs, abs=1e-6) and low.state.foot_height == pytest.approx(
        level.state.foot_height
    )
    ends = [next(step for step in range(200) if idle(envs)[2][0]) for envs in (low, level)]
    assert ends[0] == ends[1] > 20


def test_the_curriculum_goes_up_for_crossing_and_down_for_falling_or_being_stuck_but_not_for_turning():
    envs, _, _ = make(5, terrain="flat", curriculum={"first": 8}, autoreset_mode="Disabled")
    for expected in ([9, 7, 7, 8, 8], [9, 6, 6, 8, 8]):
        envs.set_command([(1, 0, 0), (1, 0, 0), (60, 0, 0), (0, 0, 1), (0.1, 0, 0)])
        envs.physics["qpos"][0, 0], envs.physics["qpos"][1, 3:7] = 4.1, (0.7, 0.7, 0, 0)
        assert idle(envs)[-1]["crossed"].tolist() == [True, False, False, False, False]
        assert envs.reset()[1]["level"].tolist() == expected
    assert envs.reset(options={"level": 2})[1]["level"].tolist() == [2] * 5
    assert envs.reset()[1]["level"].tolist() == expected
    assert envs.reset(seed=0)[1]["level"].tolist() == [8] * 5


def test_a_crossing_command_leads_off_the_tile_and_back_onto_it():
    commands = {"crossing_share": 1.0, "seconds": (0.02, 0.02), "max_turn_rate": 9.0}
    envs, _, _ = make(2, terrain="flat", commands=commands)
    envs.physics["qpos"][:, :7] = [(0, 2, 1.05, 1, 0, 0, 0), (0, 5, 1.05, 1, 0, 0, 0)]
    idle(envs)
    assert envs.state.command[:, 2] == pytest.approx([np.pi / 4, -np.pi / 4], abs=0.01)
    assert (envs.state.command[:, 0] >= 0.4).all()


def test_a_swinging_foot_must_clear_the_step_ahead_and_a_standing_one_should_not_overhang():
    envs, _, _ = make(terrain=np.array([[0.0], [0.15]]), cell_size=10.0)
    record, soles = envs.task.robots.state, envs.state.ground.soles
    record["command"], record["yaw"], record["episode_steps"] = (0.5, 0, 0), 0, 10  # The left foot's peak.
    for x, lift, value in [(-1, 0.1, 1), (-1, 0.05, 0.5), (-0.1, 0.1, 0.4), (-0.1, 0.25, 1), (-0.1, 0.4, 1)]:
        soles[0, 0], soles[0, 1], record["foot_height"] = (x, 0.2, lift), (x, -0.2, 0), (lift, 0)
        assert terrain_terms.gait_clearance(envs.state, 0.8, 0.1, 0.24) == pytest.approx([value])
    soles[0, :, :, 0], soles[0, :, :, 2], record["foot_down"] = (-0.1, 0.07, 0.07), 0.15, (1, 0)
    assert terrain_terms.feet_overhang(envs.state, 0.09) == pytest.approx([1 / 3])


def test_the_mirrored_scan_is_that_of_the_mirrored_ground():
    heights, scan = np.random.default_rng(0).uniform(0, 0.3, (20, 20)), {"size": (5, 4), "ahead": 0.13}
    options = {"cell_size": 0.2, "observations": {"height_scan": scan}, "events": {"start": None}}
    (envs, obs, _), (_, image, _) = (
        make(terrain=each, observation_noise=False, **options) for each in (heights, heights[:, ::-1])
    )
    source, sign = envs.mirrors["observation"]
    assert_equal((sign * obs[0, source])[-20:], image[0, -20:])
    assert (obs[0, -20:] != image[0, -20:]).any()


def test_the_critic_sees_the_scan_without_noise_and_none_makes_a_robot_blind():
    _, obs, info = make(critic_observation=True)
    size = obs.shape[1]
    assert np.ptp(obs[0, -187:] - info["critic_obs"][0, size - 187 : size]) == pytest.approx(0.2, abs=0.01)
    blind, obs, _ = make(observations={"height_scan": None})
    assert obs.shape[1] == size - 187 and not len(blind.scan_points())


def test_with_every_option_a_robot_is_as_if_alone_and_a_copy_goes_on_exactly():
    options = {
        **dict.fromkeys(("gains", "link_mass", "friction"), (0.8, 1.2)),
        **{"history": 2, "collisions": "self", "action_delay": (0, 0.04), "schedule": "ice", "shoves": True},
        **{"curriculum": {"first": 7}, "max_episode_steps": 40, "events": {"start": {"inside": (-2, 0)}}},
    }
    envs, alone = make(3, **options)[0], make(1, **options)[0]
    alone.reset(seed=2)
    actions = np.random.default_rng(0).uniform(-1, 1, (70, 3, 10))
    for action in actions[:45]:
        assert_equal(envs.step(action)[0][2], alone.step(action[2:])[0][0])
    restored, pickled = make(3, **options)[0], pickle.loads(pickle.dumps(envs))
    restored.set_state(envs.get_state())
    for action in actions[45:]:
        step = envs.step(action)
        assert_equal(restored.step(action), step)
        assert_equal(pickled.step(action), step)
    assert min(step[-1][f"level_{name}"].min() for name in MIX) < 7
    assert envs.data.ncon == copy.deepcopy(envs).data.ncon


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terrain": "stairs"}, "Did you mean 'stairs_up'"),
        ({"terrain": {"bumps": -1}}, "from 0 up"),
        ({"terrain": []}, "at least one"),
        ({"terrain": 3}, "a name, a list"),
        ({"level": 10}, "from 0 to 9"),
        ({"level": 1.5}, "whole number"),
        ({"terrain": np.zeros((2, 2))}, "needs cell_size"),
        ({"terrain": "bumps", "cell_size": 0.1}, "goes with an array"),
        ({"terrain": np.zeros((2, 2)), "cell_size": 0.001}, "0.025 m or more"),
        ({"terrain": np.zeros((2, 2)), "cell_size": 1, "level": 1}, "no levels"),
        ({"terrain": [[0, np.nan]], "cell_size": 1}, r"\[0, 1\] is nan"),
        ({"terrain": [[0, 1], [0]], "cell_size": 1}, "one array of numbers"),
        ({"terrain": np.zeros(4), "cell_size": 1}, "two axes"),
        ({"terrain": np.zeros((1, 2049)), "cell_size": 1}, "1 to 2048"),
        ({"terrain": "missing.npy", "cell_size": 1}, "cannot be read"),
        ({"observations": {"height_scan": {"size": (0, 3)}}}, "height_scan.*size"),
        ({"events": {"start": {"inside": 0.5}}}, "inside"),
        ({"backend": "warp"}, 'backend="cpu" only'),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


def test_a_flat_walker_crosses_gentle_slopes_and_no_high_stairs(humanoid, tmp_path):
    status, out, _ = humanoid("evaluate", "rough", "h1-walk", "--episodes", 1, "--json", "--plot", "map.svg")
    result = json.loads(out)
    assert (status, result["ranked"], result["height_scan"]) == (0, True, None)
    assert (result["success"]["slope_up"]["1"], result["success"]["stairs_up"]["9"]) == (100, 0)
    assert result["score"] == pytest.approx(np.mean([[*row.values()] for row in result["success"].values()]))
    assert 0 < result["fall_rate"] <= 1 - result["score"] / 100 + 1e-9
    assert "stairs_down" in (tmp_path / "map.svg").read_text()
    with pytest.raises(InputError, match="takes no level"):
        evaluate("rough", "h1-walk", env_options={"level": 0})


def test_a_policy_file_states_its_scan_and_the_log_has_the_level(humanoid, tmp_path):
    words = "train h1-rough --steps 32 --num_envs 4 --threads 1 --ppo.horizon 8 --out run"
    assert humanoid(*words.split(), "--env.observations.height_scan.spacing", 0.2)[0] == 0
    assert "level" in (tmp_path / "run" / "progress.csv").read_text().partition("\n")[0].split(",")
    policy = load_policy(tmp_path / "run")
    assert policy.metadata["height_scan"]["spacing"] == 0.2
    for env_id in (ROUGH, "HumanoidWalk-v0"):
        env = gym.make(env_id, **policy.env_options).unwrapped
        assert env.describe()["height_scan"] == policy.metadata["height_scan"]
        assert policy(env.reset(seed=0)[0]).shape == (10,)
    with pytest.raises(InputError, match="height_scan"):
        evaluate("rough", policy, episodes=1, env_options={"observations": {"height_scan": {"spacing": 0.1}}})
