import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import vector
from rsl_rl.runners import OnPolicyRunner
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecVideoRecorder

from humanoid_envs import InputError
from humanoid_envs.adapters import make_rsl_rl_vec_env, make_sb3_vec_env
from humanoid_envs.adapters.shared import map_obs
from humanoid_envs.registry import TASKS
from humanoid_envs.seeds import training_seed


def same(a, b):
    map_obs(np.testing.assert_array_equal, a, b)


@pytest.mark.parametrize("env_id", TASKS)
def test_sb3_robot_is_a_single_env_with_its_last_observation_and_episode(env_id):
    venv, env = (
        make_sb3_vec_env(env_id, 2, seed=3, max_episode_steps=3),
        gym.make(env_id, max_episode_steps=3),
    )
    same(map_obs(lambda batch: batch[1], venv.reset()), env.reset(seed=training_seed(3) + 1)[0])
    action, total = np.full((2, *env.action_space.shape), 0.1, np.float32), 0
    for step in range(3):
        obs, rewards, dones, infos = venv.step(action)
        last, reward, *_, info = env.step(action[1])
        total += reward
        assert rewards[1] == np.float32(reward) and dones.tolist() == [step == 2] * 2
        assert infos[1]["reward_terms"] == info["reward_terms"]
        assert infos[1]["TimeLimit.truncated"] == ("terminal_observation" in infos[1]) == (step == 2)
    same(infos[1]["terminal_observation"], last)
    info.pop("lifetime_step", None)  # Summed over the robots.
    same(infos[1].get("critic_obs"), info.pop("critic_obs", None))
    assert {key: infos[1][key] for key in info} == info
    assert (infos[1]["episode"]["r"], infos[1]["episode"]["l"]) == (pytest.approx(total), 3)
    same(map_obs(lambda batch: batch[1], obs), env.reset()[0])


def test_a_fall_is_no_time_out_in_either_library():
    venv, rsl = make_sb3_vec_env("H1Velocity-v0", 1, seed=0), make_rsl_rl_vec_env("H1Velocity-v0", 1, seed=0)
    venv.reset()
    done = False
    while not done:
        _, _, (done,), (info,) = venv.step(np.ones((1, 19)))
        _, _, ended, extras = rsl.step(torch.ones(1, 19))
    assert not info["TimeLimit.truncated"] and info["reward_terms"]["termination_penalty"] == -4
    assert ended.item() and not extras["time_outs"].item()
    same(extras["final_obs"]["policy"][0].numpy(), info["terminal_observation"])


def test_sb3_reaches_options_methods_and_whole_episodes():
    venv = make_sb3_vec_env("humanoid_envs:H1Velocity-v0", 3, max_episode_steps=5)
    venv.set_options({"command": (0.5, 0.0, 0.25)})
    assert venv.reset()[:, 9:12].tolist() == [[0.5, 0, 0.25]] * 3
    venv.env_method("set_reward_weights", {"feet_slide": -2.0})
    assert [weights["feet_slide"] for weights in venv.get_attr("reward_weights", [0, 2])] == [-2, -2]
    with pytest.raises(InputError, match="leave out `indices`"):
        venv.env_method("set_command", (0, 0, 0), indices=1)

    class Still:
        def predict(self, obs, **_):
            return np.zeros((len(obs), 19)), None

    assert evaluate_policy(Still(), venv, 6, return_episode_rewards=True)[1] == [5] * 6


def test_rsl_rl_gets_groups_time_outs_and_a_live_episode_count():
    env = make_rsl_rl_vec_env("H1Velocity-v0", 2, seed=0, critic_observation=True)
    first = env.get_observations()
    kept = first.clone()
    env.episode_length_buf = torch.tensor([0, 999])
    obs, reward, ended, extras = env.step(torch.zeros(2, 19))
    assert set(obs.keys()) == {"policy", "critic"} and (first == kept).all()
    assert ended.tolist() == extras["time_outs"].tolist() == [False, True]
    assert env.episode_length_buf.tolist() == [1, 0] and env.max_episode_length == 1000
    assert sum(extras["log"].values()) == pytest.approx(reward.mean().item())
    for group in ("policy", "critic"):
        assert (extras["final_obs"][group][1] != obs[group][1]).any()
    house = make_rsl_rl_vec_env("H1House-v0", 2, house="loop", max_episode_steps=1)
    assert house.step(torch.zeros(2, 2))[3]["final_obs"]["scan"].shape == (2, 64)


def test_runs_with_neighbouring_seeds_share_no_robot():
    sb3 = [PPO("MlpPolicy", make_sb3_vec_env("H1Velocity-v0", 3), seed=seed).env.reset() for seed in (0, 1)]
    rsl = [make_rsl_rl_vec_env("H1Velocity-v0", 3, seed).get_observations()["policy"] for seed in (0, 1)]
    assert len(np.unique(np.concatenate(sb3), axis=0)) == len(torch.cat(rsl).unique(dim=0)) == 6


def test_sb3_records_video_at_the_envs_rate(tmp_path):
    venv = make_sb3_vec_env("H1Velocity-v0", render_mode="rgb_array")
    assert VecVideoRecorder(venv, str(tmp_path), lambda _: False).frames_per_sec == 50


def test_next_step_wrappers_under_an_adapter_see_every_transition_once():
    inner = vector.RecordEpisodeStatistics(
        gym.make_vec("H1Velocity-v0", 2, max_episode_steps=3), stats_key="in"
    )
    normalized = vector.NormalizeObservation(inner)
    scaled = vector.NormalizeReward(normalized, gamma=1.0)
    outer = vector.RecordEpisodeStatistics(scaled)
    venv, twin = make_sb3_vec_env(outer, seed=0), make_sb3_vec_env("H1Velocity-v0", 2, 0, max_episode_steps=3)
    for one in (venv, twin):
        one.reset()
        one.env.unwrapped.elapsed_steps[0] = 1
    for step in range(4):
        (obs, _, ended, infos), (raw, _, _, raw_infos) = (one.step(np.zeros((2, 19))) for one in (venv, twin))
        mean, std = normalized.obs_rms.mean, np.sqrt(normalized.obs_rms.var + 1e-8)
        np.testing.assert_allclose(obs * std + mean, raw, atol=1e-4)
        assert ["episode" in info for info in infos] == ended.tolist() == [step == 1, step == 2]
        if step == 1:
            last = infos[0]["terminal_observation"] * std + mean
            np.testing.assert_allclose(last, raw_infos[0]["terminal_observation"], atol=1e-4)
            assert scaled.accumulated_reward.astype(bool).tolist() == [False, True]
    assert list(inner.length_queue) == list(outer.length_queue) == [2, 3]
    assert normalized.obs_rms.count == pytest.approx(2 * 5, abs=0.01)


@pytest.mark.parametrize("env_id", TASKS)
def test_recurrent_ppo_and_rsl_rls_extensions_learn_across_episode_ends(env_id):
    options = {"max_episode_steps": 3} | ({"house": "loop"} if "House" in env_id else {})
    name = "MultiInputLstmPolicy" if "House" in env_id else "MlpLstmPolicy"
    small = {"n_steps": 4, "batch_size": 8, "n_epochs": 1, "policy_kwargs": {"lstm_hidden_size": 4}}
    model = RecurrentPPO(name, make_sb3_vec_env(env_id, 2, **options), **small).learn(8)
    assert [episode["l"] for episode in model.ep_info_buffer] == [3, 3]

    def doubled(env, obs, actions):
        assert env.unwrapped.describe()["env_id"] == env_id
        return [None if part is None else torch.cat([part, part]) for part in (obs, actions)]

    env = make_rsl_rl_vec_env(env_id, 2, **options)
    groups, network = list(env.get_observations().keys()), {"class_name": "MLPModel", "hidden_dims": [4]}
    algorithm = {
        "class_name": "PPO",
        "num_learning_epochs": 1,
        "rnd_cfg": {"weight": 1.0, "num_outputs": 2, "predictor_hidden_dims": [4], "target_hidden_dims": [4]},
        "symmetry_cfg": {"data_augmentation_func": doubled, "use_data_augmentation": True},
    }
    settings = {
        "num_steps_per_env": 4,
        "obs_groups": dict.fromkeys(("actor", "critic", "rnd_state"), groups),
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": dict(network),
        "algorithm": algorithm,
    }
    runner = OnPolicyRunner(env, settings)
    runner.learn(1)
    assert runner.alg.rnd.weight == pytest.approx(0.1 if env_id == "H1House-v0" else 0.02)
    assert env.episode_length_buf.tolist() == [1, 1]


@pytest.mark.parametrize("make", [make_sb3_vec_env, make_rsl_rl_vec_env])
def test_an_env_that_is_single_or_does_not_exist_is_refused(make):
    with pytest.raises(InputError, match="a vector env from make_vec"):
        make(gym.make("H1Velocity-v0"))
    with pytest.raises(InputError, match="Did you mean 'H1Velocity-v0'"):
        make("H1Velocity-v1")
