import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from rsl_rl.runners import OnPolicyRunner
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize
from torch import nn

from humanoid_agents import export_policy
from humanoid_envs import InputError, evaluate, load_policy
from humanoid_envs.adapters import make_rsl_rl_vec_env, make_sb3_vec_env

H1 = "H1Velocity-v0"


def test_sb3_model_is_one_quiet_file_with_its_normaliser_inside(tmp_path, capfd):
    venv = VecNormalize(
        make_sb3_vec_env("H1House-v0", 2, house="loop"), norm_obs_keys=["scan", "goal"], clip_obs=1.5
    )
    model = SAC("MultiInputPolicy", venv, buffer_size=50, seed=0, policy_kwargs={"net_arch": [8]}).learn(20)
    capfd.readouterr()
    policy = load_policy(export_policy(model, tmp_path / "policy.onnx"))
    assert tuple(capfd.readouterr()) == ("", "") and [path.name for path in tmp_path.iterdir()] == [
        "policy.onnx"
    ]
    assert b".py" not in policy.path.read_bytes() and policy.metadata["env_id"] == "H1House-v0"
    obs, _ = gym.make_vec("H1House-v0", 7).reset(seed=5)
    np.testing.assert_allclose(
        policy(obs), model.predict(venv.normalize_obs(obs), deterministic=True)[0], atol=1e-5
    )


def test_module_is_exported_without_dropout_within_bounds_and_left_as_it_was(tmp_path):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Dropout(), nn.Linear(69, 19))
    policy = load_policy(export_policy(module, H1, tmp_path / "policy.onnx"))
    obs = 5 * torch.randn(3, 69)
    assert module.training and module[0].training
    np.testing.assert_allclose(policy(obs.numpy()), module[1](obs).clamp(-1, 1).detach(), atol=1e-5)


def test_off_policy_model_needs_no_normaliser_but_once_loaded_needs_its_env(tmp_path):
    venv = make_sb3_vec_env(H1)
    SAC("MlpPolicy", venv, buffer_size=9, seed=0, policy_kwargs={"net_arch": [8]}).learn(8).save(
        tmp_path / "model"
    )
    with pytest.raises(InputError, match="VecNormalize if it had one"):
        export_policy(SAC.load(tmp_path / "model"), H1, tmp_path / "policy.onnx")
    model, obs = SAC.load(tmp_path / "model", env=venv), venv.reset()
    policy = load_policy(export_policy(model, H1, tmp_path / "policy.onnx"))
    np.testing.assert_allclose(policy(obs), model.predict(obs, deterministic=True)[0], atol=1e-5)


def ppo(env, kind=PPO, name="MlpPolicy", **network):
    """Its actions are large and varied, unlike those of a new PPO."""
    network = {"net_arch": [8], "ortho_init": False} | network
    return kind(name, env, n_steps=4, batch_size=4, n_epochs=1, seed=0, policy_kwargs=network)


def test_rescaled_actions_and_stacked_frames_of_gymnasium_go_into_the_file(tmp_path):
    env = wrappers.RescaleAction(gym.make(H1), np.float32(-4), np.float32(4))
    model = ppo(wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 3)))
    policy = load_policy(export_policy(model, H1, tmp_path / "policy.onnx"))
    a, b = np.random.default_rng(0).normal(size=(2, 69)).astype(np.float32)
    for obs, frames in ((a, [a, a, a]), (b, [a, a, b])):
        expected = model.predict(np.concatenate(frames), deterministic=True)[0] / 4
        np.testing.assert_allclose(policy(obs), expected, atol=1e-5)


def test_recurrent_ppo_on_stacked_frames_acts_as_in_training_across_episodes_and_is_scored(tmp_path):
    inner = make_sb3_vec_env(H1, 2, max_episode_steps=4)
    venv = VecFrameStack(normalizer := VecNormalize(inner), 3)
    model = ppo(venv, RecurrentPPO, "MlpLstmPolicy", lstm_hidden_size=4).learn(8)
    before, count = inner.env.get_state(), normalizer.obs_rms.count
    policy = load_policy(export_policy(model, tmp_path / "policy.onnx"))
    np.testing.assert_equal(inner.env.get_state(), before)
    assert normalizer.training and normalizer.obs_rms.count == count
    normalizer.training = False
    obs, state, ended = venv.reset(), None, np.ones(2, bool)
    inner.env.elapsed_steps[0] = 2
    for _ in range(7):
        policy.reset(ended)
        action, state = model.predict(obs, state, ended, deterministic=True)
        np.testing.assert_allclose(policy(normalizer.get_original_obs()), action, atol=1e-4)
        obs, _, ended, _ = venv.step(action)
    assert evaluate("velocity", policy.path, episodes=2)["fall_rate"] == 1


def test_recurrent_rsl_rl_actor_brings_its_runners_wrappers_and_keeps_its_memory(tmp_path):
    normalized = wrappers.vector.NormalizeObservation(gym.make_vec(H1, 2))
    env = make_rsl_rl_vec_env(wrappers.vector.RescaleAction(normalized, np.float32(-2), np.float32(2)))
    network = {"class_name": "RNNModel", "hidden_dims": [8], "rnn_type": "gru", "rnn_hidden_dim": 4}
    settings = {
        "num_steps_per_env": 2,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": dict(network),
        "algorithm": {"class_name": "PPO", "num_mini_batches": 1, "num_learning_epochs": 1},
    }
    runner = OnPolicyRunner(env, settings)
    runner.learn(1)
    actor = runner.get_inference_policy()
    memory = actor.get_hidden_state().clone()
    policy = load_policy(export_policy(actor, H1, tmp_path / "policy.onnx"))
    assert torch.equal(actor.get_hidden_state(), memory)
    actor.reset()
    normalized.update_running_mean = False
    runner.export_policy_to_onnx(str(tmp_path), "own.onnx")
    own = load_policy(tmp_path / "own.onnx")
    for obs in np.random.default_rng(0).normal(size=(3, 2, 69)).astype(np.float32):
        expected = actor({"policy": torch.tensor(normalized.observations(obs))}).detach() / 2
        np.testing.assert_allclose(policy(obs), expected.clamp(-1, 1), atol=1e-4)
        np.testing.assert_allclose(own(normalized.observations(obs)), 2 * expected, atol=1e-4)


class ReturnsState(nn.Module):
    def forward(self, obs, total=None):
        total = obs[:, :19] / 8 + (0 if total is None else total)
        return total, total


class KeepsState(nn.Module):
    total = None

    def reset(self, mask):
        if self.total is not None:
            self.total[mask] = 0

    def forward(self, obs):
        self.total = obs[:, :19] / 8 + (0 if self.total is None else self.total)
        return self.total.clone()


@pytest.mark.parametrize("kind", [ReturnsState, KeepsState])
def test_module_is_exported_with_its_memory(kind, tmp_path):
    policy = load_policy(export_policy(kind(), H1, tmp_path / "policy.onnx"))
    policy(np.ones((2, 69)))
    policy.reset([True, False])
    assert policy(np.ones((2, 69)))[:, 0].tolist() == [0.125, 0.25]


def test_options_go_to_the_env_that_the_id_names(tmp_path):
    with pytest.raises(InputError, match="Unknown option 'nosie'"):
        export_policy(nn.Linear(69, 19), H1, tmp_path / "policy.onnx", nosie=False)


def test_wrapper_in_another_process_is_refused_without_a_stand_in(tmp_path, fork):
    def make():
        return wrappers.RescaleAction(gym.make(H1), np.float32(-4), np.float32(4))

    model = ppo(venv := SubprocVecEnv([make], fork))
    with pytest.raises(InputError, match="RescaleAction is in another process"):
        export_policy(model, H1, tmp_path / "policy.onnx")
    policy, obs = load_policy(export_policy(model, make(), tmp_path / "policy.onnx")), venv.reset()
    venv.close()
    np.testing.assert_allclose(policy(obs), model.predict(obs, deterministic=True)[0] / 4, atol=1e-5)


def without_its_rescaling(folder):
    ppo(wrappers.RescaleAction(gym.make(H1), np.float32(-4), np.float32(4))).save(folder / "model")
    return PPO.load(folder / "model")


class Sampling(nn.Module):
    def forward(self, obs):
        return torch.randn_like(obs[:, :19])


def without_its_normaliser(folder):
    PPO("MlpPolicy", VecNormalize(make_sb3_vec_env(H1)), n_steps=2, batch_size=2).learn(2).save(
        folder / "model"
    )
    return PPO.load(folder / "model")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: Sampling(), "differs from the model"),
        (lambda _: nn.Linear(69, 12), r"shape \(19,\)"),
        (lambda _: nn.Linear(47, 19), "cannot take observations"),
        (lambda _: nn.LSTM(69, 19), "one tensor"),
        (lambda _: np.zeros, "an rsl_rl runner or a torch module"),
        (
            lambda _: ppo(wrappers.TransformObservation(gym.make(H1), np.tanh, None)),
            "TransformObservation does",
        ),
        (lambda _: ppo(wrappers.RepeatAction(gym.make(H1), 2)), r"wrappers \(RepeatAction\)"),
        (lambda _: ppo(gym.make("G1Continual-v0")), "differs in"),
        (without_its_rescaling, "action space"),
        (without_its_normaliser, "VecNormalize"),
    ],
)
def test_a_model_that_would_give_other_actions_is_refused_and_the_old_file_stays(tmp_path, make, cause):
    (path := tmp_path / "policy.onnx").write_bytes(b"old")
    with pytest.raises(InputError, match=cause):
        export_policy(make(tmp_path), H1, path)
    assert path.read_bytes() == b"old"
