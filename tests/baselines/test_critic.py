import numpy as np
import pytest
import torch

from humanoid_agents.ppo import networks
from humanoid_baselines.training.critic import ACTIVATIONS, Critic
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.trainers import make_trainer
from humanoid_envs import InputError, load_weights


@pytest.mark.parametrize("name", ["h1-walk", "h1-stock"])
def test_matches_the_torch_critic(name):
    ppo, _ = make_trainer(load_recipe(name, {"num_envs": 3}))
    ppo.set_weights(load_weights(name))
    obs, view = ppo.collector.obs, ppo.collector.critic_obs
    expected = ppo.model.value(ppo.model.critic_norm(torch.tensor(view))) / ppo.config.reward_scale
    assert Critic(name)(obs, {"critic_obs": view}) == pytest.approx(expected.detach().numpy(), abs=1e-4)


@pytest.mark.parametrize("name", networks.ACTIVATIONS)
def test_every_activation_matches_torchs(name):
    x = np.linspace(-3, 3, 13)
    assert ACTIVATIONS[name](x) == pytest.approx(networks.ACTIVATIONS[name]()(torch.tensor(x)).numpy())


def test_streaming_run_is_refused():
    with pytest.raises(InputError, match="not trained by PPO"):
        Critic("g1-walk")
