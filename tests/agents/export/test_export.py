import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn

from humanoid_agents import export_policy
from humanoid_envs import InputError, load_policy
from humanoid_envs.adapters import make_sb3_vec_env

H1 = "H1Velocity-v0"


def test_sb3_model_is_one_quiet_file_with_its_normaliser_inside(tmp_path, capfd):
    venv = VecNormalize(
        make_sb3_vec_env("H1House-v0", 2, house="loop"), norm_obs_keys=["scan", "goal"], clip_obs=1.5
    )
    model = SAC("MultiInputPolicy", venv, buffer_size=50, seed=0, policy_kwargs={"net_arch": [8]}).learn(20)
    capfd.readouterr()
    policy = load_policy(export_policy(model, "H1House-v0", tmp_path / "policy.onnx"))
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
        (lambda _: np.zeros, "an SB3 model or a torch module"),
        (lambda _: PPO("MlpPolicy", VecFrameStack(make_sb3_vec_env(H1), 2)), "observes"),
        (without_its_normaliser, "VecNormalize"),
    ],
)
def test_a_model_that_would_give_other_actions_is_refused_and_the_old_file_stays(tmp_path, make, cause):
    (path := tmp_path / "policy.onnx").write_bytes(b"old")
    with pytest.raises(InputError, match=cause):
        export_policy(make(tmp_path), H1, path)
    assert path.read_bytes() == b"old"
