import gymnasium as gym
import pytest
import torch

from humanoid_agents.ppo.algorithm import PPO
from humanoid_agents.ppo.config import PPOConfig
from humanoid_agents.ppo.optimizer import orthogonalize, orthogonalize_tied
from humanoid_envs import InputError, load_policy

TIED = {
    "mirror": True,
    "tie_weights": True,
    "optimizer": "muon",
    "normalize_observations": True,
    "horizon": 4,
}


@pytest.mark.parametrize(("critic", "estimator"), [(False, ()), (True, ()), (True, (8, 8))])
def test_tied_networks_stay_symmetric_as_they_learn_and_export_so(critic, estimator, tmp_path):
    envs = gym.make_vec("HumanoidWalk-v0", 4, num_threads=1, history=2, critic_observation=critic)
    ppo = PPO(envs, PPOConfig(**TIED, actor_layers=(8, 8), critic_layers=(8, 8), estimator_layers=estimator))
    before = ppo.weights()["actor.2.weight"]
    ppo.iterate(), ppo.iterate()
    model, mirrors = ppo.model, ppo.model.mirrors
    assert abs(ppo.weights()["actor.2.weight"] - before).max() > 1e-4
    obs, view = torch.tensor(ppo.collector.obs), torch.tensor(ppo.collector.critic_obs)
    action, mirrored = (
        model.mean(model.obs_norm(each)).detach() for each in (obs, mirrors["observation"](obs))
    )
    torch.testing.assert_close(mirrored, mirrors["action"](action))
    torch.testing.assert_close(
        *(model.value(model.critic_norm(each)) for each in (view, mirrors["critic"](view)))
    )
    ppo.export(tmp_path / "tied.onnx")
    assert load_policy(tmp_path / "tied.onnx")(obs.numpy()) == pytest.approx(
        action.clamp(-1, 1).numpy(), abs=1e-5
    )


def test_orthogonalizing_in_halves_gives_the_whole_matrix_result():
    a, b = torch.randn(2, 1, 4, 6, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    b *= 0  # Both halves then have one norm, and only the scaling by it differs from the whole's.
    whole = torch.cat([torch.cat([a, b], 2), torch.cat([b, a], 2)], 1)
    torch.testing.assert_close(orthogonalize_tied(whole)[:, :4, :6], orthogonalize(a))
    crossed = whole.roll(6, 2)
    torch.testing.assert_close(orthogonalize_tied(crossed), orthogonalize_tied(whole).roll(6, 2))


def test_odd_layers_cannot_be_tied():
    with pytest.raises(InputError, match="even"):
        PPO(gym.make_vec("HumanoidWalk-v0", 2, num_threads=1), PPOConfig(**TIED, actor_layers=(7,)))


def test_the_estimator_learns_what_only_the_critic_sees():
    config = PPOConfig(**TIED, estimator_layers=(32,), actor_layers=(8,), critic_layers=(8,), kl_target=10)
    ppo = PPO(gym.make_vec("H1Robust-v0", 64, num_threads=1, history=2), config)
    for _ in range(20):
        ppo.iterate()
    model, obs, view = ppo.model, torch.tensor(ppo.collector.obs), torch.tensor(ppo.collector.critic_obs)
    hidden = model.critic_norm(view)[:, -11:]  # The base's velocity, and four terms of each foot.
    assert (model.estimator(model.obs_norm(obs)) - hidden).square().mean() < 0.6 * hidden.square().mean()
    with pytest.raises(InputError, match="only the critic sees"):
        PPO(gym.make_vec("HumanoidWalk-v0", 2, num_threads=1), config)
