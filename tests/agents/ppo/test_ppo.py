import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode

from humanoid_agents.ppo.algorithm import PPO, advantages
from humanoid_agents.ppo.config import PPOConfig
from humanoid_agents.ppo.networks import Normalizer
from humanoid_agents.ppo.optimizer import orthogonalize
from humanoid_agents.ppo.rollout import Collector
from humanoid_envs import InputError, load_policy
from humanoid_envs.seeds import evaluation_seed, training_seed

SMALL = {"actor_layers": (16, 16), "critic_layers": (16, 16)}


class Counter(gym.Env):
    """Observes its step count, earns 1 a step, and ends after 3."""

    observation_space = gym.spaces.Dict(
        {"count": gym.spaces.Box(0, 9, (1,)), "a": gym.spaces.Box(0, 9, (1,))}
    )
    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, falls):
        self.falls = falls

    def observe(self):
        return {"count": np.float32([self.count]), "a": np.float32([7])}

    def reset(self, seed=None, options=None):
        self.count = 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.count += 1
        return self.observe(), 1.0, self.count == 3 and self.falls, self.count == 3 and not self.falls, {}


def counters(mode=AutoresetMode.NEXT_STEP):
    return gym.vector.SyncVectorEnv([lambda: Counter(True), lambda: Counter(False)], autoreset_mode=mode)


def test_advantages_stop_at_an_episodes_end():
    column = lambda *values: torch.tensor(values)[:, None]  # noqa: E731
    result = advantages(
        column(1.0, 2, 3), column(1.0, 1, 1), column(1.0, 4, 2), column(False, True, False), 0.5, 0.5
    )
    assert result[:, 0].tolist() == [0.5 + 0.25 * 3, 3, 3]


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_reset_steps_are_never_learned_from_and_only_time_outs_bootstrap(mode):
    ppo = PPO(counters(mode), PPOConfig(**SMALL, gamma=0.5, gae_lambda=0, initial_std=5))
    ppo.model.value = lambda obs: 10 * obs[..., 1]
    with torch.no_grad():
        rollout, figures = ppo.collector.collect(ppo._act, 12)
    samples = ppo._prepare(rollout)
    assert samples.obs[:6, 1].tolist() == [0, 0, 1, 1, 2, 2]
    assert samples.obs[:, 1].max() == 2
    assert samples.target[:6].tolist() == [6, 6, 11, 11, 1, 16]
    assert (figures["return"], figures["episode_length"], figures["fall_rate"]) == (3, 3, 0.5)


def test_critic_bootstraps_from_its_own_last_view_in_every_mode():
    finals = []
    for mode in AutoresetMode:
        envs = gym.make_vec(
            "H1Velocity-v0", 2, autoreset_mode=mode, max_episode_steps=3, critic_observation=True
        )
        finals.append(
            Collector(envs, 0, torch.device("cpu"))
            .collect(lambda obs: (torch.zeros(2, 19),) * 2, 3)[0]
            .final_critic_obs
        )
    assert finals[0].shape == (2, 77)
    assert all(torch.equal(final, finals[0]) for final in finals)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_learns_cartpole_and_exports_it(optimizer, tmp_path):
    config = PPOConfig(
        **SMALL,
        optimizer=optimizer,
        normalize_observations=True,
        clip_value=False,
        reward_scale=0.1,
        minibatches=2,
    )
    ppo = PPO(gym.make_vec("CartPole-v1", 32), config)
    for _ in range(30):
        ppo.iterate()
    ppo.export(tmp_path / "policy.onnx")
    policy, env = load_policy(tmp_path / "policy.onnx"), gym.make("CartPole-v1")
    obs, _ = env.reset(seed=0)
    for _ in range(120):
        obs, _, terminated, _, _ = env.step(policy(obs))
        assert not terminated


@pytest.mark.parametrize("activation", ["elu", "silu", "relu", "tanh"])
def test_exported_policy_is_the_actors_mean_and_is_mirror_symmetric(activation, tmp_path):
    envs = gym.make_vec("H1Velocity-v0", 4)
    ppo = PPO(
        envs, PPOConfig(**SMALL, activation=activation, mirror=True, normalize_observations=True, horizon=8)
    )
    ppo.iterate()
    ppo.export(tmp_path / "policy.onnx")
    policy, obs, mirrors = load_policy(tmp_path / "policy.onnx"), ppo.collector.obs, envs.unwrapped.mirrors
    expected = ppo.model.mean(ppo.model.obs_norm(torch.tensor(obs))).clamp(-1, 1).detach().numpy()
    assert policy(obs) == pytest.approx(expected, abs=1e-5)
    flip = lambda rows, name: mirrors[name].sign * rows[:, mirrors[name].source]  # noqa: E731
    assert policy(flip(obs, "observation")) == pytest.approx(flip(expected, "action"), abs=1e-5)
    assert [path.name for path in tmp_path.iterdir()] == ["policy.onnx"]


def test_dict_observations_are_exported_by_name(tmp_path):
    ppo = PPO(counters(), PPOConfig(**SMALL))
    ppo.export(tmp_path / "policy.onnx")
    action = load_policy(tmp_path / "policy.onnx")({"count": [2.0], "a": [7.0]})
    assert action == pytest.approx(ppo.model.mean(torch.tensor([7.0, 2.0])).detach().numpy(), abs=1e-6)


def test_learning_rate_follows_the_kl_within_its_range():
    ppo = PPO(counters(), PPOConfig(**SMALL))
    rates = []
    for kl in (0.03, 0.01, 0.001, *[0.001] * 9):
        ppo._adapt_learning_rate(kl, 0.01)
        rates.append(ppo.learning_rate)
    assert [*rates[:3], rates[-1]] == pytest.approx([1e-3 / 1.5, 1e-3 / 1.5, 1e-3, 1e-2])


def test_std_stays_positive_under_any_step():
    model = PPO(counters(), PPOConfig(**SMALL)).model
    assert model.distribution(torch.zeros(1, 1), model.log_std - 50).stddev > 0


def test_normalizer_matches_the_statistics_of_all_rows():
    rows, normalizer = torch.randn(100, 3, generator=torch.Generator().manual_seed(0)) * 4 + 2, Normalizer(3)
    for part in rows.split(30):
        normalizer.update(part)
    assert torch.allclose(normalizer.mean, rows.mean(0)) and torch.allclose(
        normalizer.var, rows.var(0, correction=0)
    )


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_direction_is_nearly_orthogonal(shape):
    values = torch.linalg.svdvals(
        orthogonalize(torch.randn(2, *shape, generator=torch.Generator().manual_seed(0)))
    )
    assert values.min() > 0.6 and values.max() < 1.25


def test_runs_share_no_streams_with_each_other_or_with_scoring():
    starts = sorted([*map(training_seed, range(50)), *map(evaluation_seed, range(50))])
    assert min(np.diff(starts)) > 1_000_000
    assert starts[49] < 2**62 <= starts[50]


def test_unsupported_envs_are_refused():
    with pytest.raises(InputError, match="mirror maps"):
        PPO(counters(), PPOConfig(mirror=True))
    with pytest.raises(InputError, match="Box observations"):
        PPO(gym.make_vec("FrozenLake-v1", 2), PPOConfig())
