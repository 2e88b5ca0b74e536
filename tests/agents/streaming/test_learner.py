import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.nn import functional

from humanoid_agents.streaming import kernels
from humanoid_agents.streaming.config import StreamConfig
from humanoid_agents.streaming.export import export_actor
from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.symmetry import mirrors_of
from humanoid_agents.streaming.trainer import StreamTrainer
from humanoid_envs import InputError, load_policy

OBS, ACTIONS = gym.spaces.Box(-9, 9, (5,)), gym.spaces.Box(-0.4, 0.4, (3,))


def small(**settings):
    return StreamAC(OBS, ACTIONS, 0, StreamConfig(**{"layers": (17, 9), "sparsity": 0.0, **settings}))


class Reference:
    """The paper's equations on torch's autograd, in float64."""

    def __init__(self, learner):
        self.config, weights = learner.config, learner.weights()
        self.w = {
            k: torch.tensor(v, dtype=torch.float64, requires_grad=True)
            for k, v in weights.items()
            if k[-4:] in ("ight", "bias")
        }
        self.start = {k: w.detach().clone() for k, w in self.w.items()}
        self.z, self.v = ({k: torch.zeros_like(w) for k, w in self.w.items()} for _ in range(2))
        self.seen, self.sums, self.discounted = [], [], 0.0

    def net(self, name, x):
        for layer in range(3):
            x = functional.linear(x, self.w[f"{name}.{layer}.weight"], self.w[f"{name}.{layer}.bias"])
            x = functional.leaky_relu(functional.layer_norm(x, x.shape)) if layer < 2 else x
        return x

    @staticmethod
    def moments(rows):
        """With one imagined first sample of mean 0 and variance 1."""
        mean = sum(rows) / (len(rows) + 1)
        return mean, np.sqrt((1 + sum(row**2 for row in rows)) / (len(rows) + 1) - mean**2 + 1e-8)

    def update(self, obs, action, reward, next_obs, terminated, truncated):
        config, (mean, std) = self.config, self.moments(self.seen)
        x, next_x = (torch.tensor((each.astype(float) - mean) / std) for each in (obs, next_obs))
        self.discounted = config.gamma * self.discounted + reward
        self.seen.append(obs.astype(float)), self.sums.append(self.discounted)
        value = self.net("critic", x)[0]
        target = (
            reward / self.moments(self.sums)[1]
            + config.gamma * (not terminated) * self.net("critic", next_x)[0]
        )
        delta = (target - value).item()
        mean, head = self.net("actor", x).chunk(2)
        std = config.fixed_std or config.action_unit * functional.softplus(head)
        policy = torch.distributions.Normal(config.action_unit * mean, std)
        objective = (
            policy.log_prob(torch.tensor(action)) + config.entropy_weight * np.sign(delta) * policy.entropy()
        ).sum()
        gradients, pushes = torch.autograd.grad(value + objective, list(self.w.values())), []
        with torch.no_grad():
            for (k, w), gradient in zip(self.w.items(), gradients, strict=True):
                self.z[k] = config.gamma * config.trace_lambda * self.z[k] + gradient
                self.v[k] = torch.maximum(config.beta * self.v[k], (delta * self.z[k]).abs())
                move = delta * self.z[k] / (self.v[k] + 1e-8)
                w += (config.actor_step if "actor" in k else config.critic_step) * move
                w += config.pull * (self.start[k] - w)
                pushes.append(move.abs().ravel())
                self.z[k] *= not (terminated or truncated)
        self.discounted *= not (terminated or truncated)
        return delta, torch.cat(pushes).mean().item()


def transitions(count):
    rng = np.random.default_rng(0)
    for step in range(count):
        obs, next_obs = rng.normal(1, 2, (2, 5)).astype(np.float32)
        yield obs, rng.normal(), next_obs, step % 13 == 12, step % 17 == 16


def test_gradients_match_autograd():
    learner = small()
    reference, (obs, reward, next_obs, *_) = Reference(learner), next(transitions(1))
    for each in (learner, reference):
        each.update(obs, np.float32([0.3, -0.2, 0.1]), reward, next_obs, False, False)
    traces = np.concatenate([learner.get_state()[name][kernels.TRACE] for name in ("actor", "critic")])
    assert traces == pytest.approx(
        torch.cat([z.ravel() for z in reference.z.values()]).numpy(), rel=1e-3, abs=1e-5
    )


@pytest.mark.parametrize("settings", [{}, {"fixed_std": 0.2, "action_unit": 0.25, "pull": 0.01, "beta": 0.9}])
def test_run_of_updates_matches_autograd(settings):
    learner = small(**settings)
    reference, clipped = Reference(learner), 0
    for obs, reward, next_obs, terminated, truncated in transitions(80):
        action = learner.act(obs)
        assert ACTIONS.contains(action)
        clipped += (action != learner._drawn).sum()
        expected = reference.update(obs, learner._drawn.copy(), reward, next_obs, terminated, truncated)
        learner.update(obs, action, reward, next_obs, terminated, truncated)
        assert (learner.td_error, learner.optimizer_push) == pytest.approx(expected, abs=1e-3)
    assert clipped
    for name, weight in reference.w.items():
        assert learner.weights()[name] == pytest.approx(weight.detach().numpy(), abs=3e-6)
    assert (reference.w["actor.1.weight"] - reference.start["actor.1.weight"]).abs().mean() > 1e-4


def test_no_weight_moves_by_more_than_the_step_size():
    learner = small()
    for obs, reward, next_obs, *ends in transitions(20):
        before = learner.actor.values[kernels.WEIGHT].copy()
        learner.update(obs, learner.act(obs), 1e6 * reward, next_obs, *ends)
        assert 0 < np.abs(learner.actor.values[kernels.WEIGHT] - before).max() <= 1.001e-4


def test_step_factors_scale_each_layer_and_the_output_biases():
    learner = small(actor_step_factors=(2, 0, 0.5), actor_bias_factor=10)
    before, (obs, reward, next_obs, *_) = learner.weights(), next(transitions(1))
    learner.update(obs, learner.act(obs), reward, next_obs, False, False)
    names = [f"actor.{layer}.{part}" for layer in range(3) for part in ("weight", "bias")]
    moves = [np.abs(learner.weights()[name] - before[name]).max() for name in names]
    assert moves == pytest.approx([2e-4, 2e-4, 0, 0, 0.5e-4, 5e-4], rel=0.01)


def test_tied_weights_give_mirrored_actions_for_mirrored_observations():
    env = gym.make("G1Continual-v0")
    learner = StreamAC(env.observation_space, env.action_space, 0, StreamConfig(layers=(8, 8), sparsity=0.0))
    (observation, action), obs = mirrors_of(env), np.random.default_rng(0).normal(size=50)

    def asymmetry():
        image = learner.mean_action(observation.sign * obs[observation.source])
        return np.abs(image - action.sign * learner.mean_action(obs)[action.source]).max()

    assert asymmetry() > 0.1
    learner.tie_weights(observation, action)
    assert asymmetry() < 1e-5


def test_sparse_start_shares_one_budget_by_layer_shape():
    learner = StreamAC(gym.spaces.Box(-1, 1, (50,)), gym.spaces.Box(-1, 1, (12,)))
    matrices = [array for name, array in learner.weights().items() if name.endswith("weight")]
    assert sum(map(np.count_nonzero, matrices)) / sum(matrix.size for matrix in matrices) == pytest.approx(
        0.05, abs=1e-4
    )
    shares = [np.count_nonzero(matrix) / sum(matrix.shape) for matrix in matrices[:5]]
    assert shares == pytest.approx([shares[0]] * 5, rel=0.01)
    assert matrices[5].all()  # The critic's last layer is too small for its share.
    assert all(np.abs(matrix).max() <= matrix.shape[1] ** -0.5 for matrix in matrices)


def test_learns_the_inverted_pendulum_from_scratch():
    env = gym.make("InvertedPendulum-v5")
    trainer = StreamTrainer(env, StreamAC(env.observation_space, env.action_space))
    first, second = (trainer.iterate()["return"] for _ in range(2))
    assert second > first > 50  # Random actions keep it up for under 10 steps.


def test_frozen_copy_stays_put_and_matches_the_export(tmp_path):
    learner, batch = small(), np.random.default_rng(1).normal(size=(4, 5)).astype(np.float32)
    for index, (obs, reward, next_obs, *ends) in enumerate(transitions(60)):
        if index == 30:
            frozen = learner.frozen()
            export_actor(learner, tmp_path / "policy.onnx", {})
        learner.update(obs, learner.act(obs), reward, next_obs, *ends)
    assert frozen(batch) == pytest.approx(load_policy(tmp_path / "policy.onnx")(batch), abs=1e-5)
    assert frozen(batch) != pytest.approx(learner.frozen()(batch), abs=1e-3)


def test_bad_transition_is_refused_and_learns_nothing():
    learner, obs = small(), np.zeros(5)
    before = learner.get_state()
    with pytest.raises(InputError, match="NaN"):
        learner.update(obs, np.zeros(3), np.nan, obs, False, False)
    with pytest.raises(InputError, match=r"shape \(5,\)"):
        learner.update(np.zeros(50), np.zeros(3), 0, obs, False, False)
    assert all(np.array_equal(array, before[name]) for name, array in learner.get_state().items())
    with pytest.raises(InputError, match="Box spaces"):
        StreamAC(OBS, gym.spaces.Discrete(2))


def test_correlated_noise_keeps_its_std():
    space = gym.spaces.Box(-9, 9, (1,))
    learner = StreamAC(space, space, 0, StreamConfig(fixed_std=0.5, noise_correlation=0.6))
    actions = np.ravel([learner.act(np.zeros(1)) for _ in range(5000)])
    assert actions.std() == pytest.approx(0.5, abs=0.03)
    assert np.corrcoef(actions[1:], actions[:-1])[0, 1] == pytest.approx(0.6, abs=0.05)


LEARN = """
import gymnasium as gym, numpy as np
from humanoid_agents.streaming.learner import StreamAC

learner = StreamAC(gym.spaces.Box(-9, 9, (50,)), gym.spaces.Box(-1, 1, (12,)))
for obs in np.random.default_rng(0).normal(size=(300, 50)):
    learner.update(obs, learner.act(obs), 1.0, -obs, False, False)
print([array.sum().item() for array in learner.weights().values()], learner.td_error)
"""


def test_kernels_from_the_cache_are_bit_identical_to_those_just_compiled(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, cached = (subprocess.check_output([sys.executable, "-c", LEARN], env=env) for _ in range(2))
    assert compiled == cached and list(tmp_path.iterdir())
