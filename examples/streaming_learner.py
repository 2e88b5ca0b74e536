"""A Learner for G1Continual-v0 in NumPy: a linear actor-critic that corrects the frozen g1-walk, step by step.

It shows the protocol. `humanoid evaluate continual examples/streaming_learner.py:Corrector` scores it in full.
"""

import argparse
import copy

import gymnasium as gym
import numpy as np

import humanoid_envs

GAMMA, LAMBDA, NOISE, CRITIC_RATE, ACTOR_RATE = 0.97, 0.8, 0.05, 0.01, 0.001


class Corrector:
    """The class is its own factory."""

    def __init__(self, observation_space, action_space, seed):
        size = observation_space.shape[0] + 1
        self.gait, self.rng = humanoid_envs.load_policy("g1-walk"), np.random.default_rng(seed)
        self.actor, self.actor_trace = np.zeros((2, action_space.shape[0], size))
        self.critic, self.critic_trace = np.zeros((2, size))

    def features(self, obs):
        return np.append(np.tanh(obs), 1.0) / np.sqrt(len(obs) + 1)

    def mean_action(self, obs):
        return self.gait(obs) + self.actor @ self.features(obs)

    def act(self, obs):
        self.noise = self.rng.standard_normal(len(self.actor))
        return self.mean_action(obs) + NOISE * self.noise

    def update(self, obs, action, reward, next_obs, terminated, truncated):
        now, after = self.features(obs), self.features(next_obs)
        error = reward + GAMMA * (not terminated) * self.critic @ after - self.critic @ now
        self.critic_trace = GAMMA * LAMBDA * self.critic_trace + now
        self.actor_trace = GAMMA * LAMBDA * self.actor_trace + np.outer(self.noise, now)
        self.critic += CRITIC_RATE * error * self.critic_trace
        self.actor += ACTOR_RATE * error * self.actor_trace
        if terminated or truncated:
            self.critic_trace[:], self.actor_trace[:] = 0, 0

    def frozen(self):
        return copy.deepcopy(self).mean_action


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50_000)
    schedule = [("backpack", parser.parse_args().steps)]

    env = gym.make("G1Continual-v0", schedule=schedule)  # Your own loop, to develop in.
    learner, (obs, _), falls = (
        Corrector(env.observation_space, env.action_space, seed=0),
        env.reset(seed=0),
        0,
    )
    for _ in range(schedule[0][1]):
        action = learner.act(obs)
        next_obs, reward, terminated, truncated, _ = env.step(action)
        learner.update(obs, action, reward, next_obs, terminated, truncated)
        obs, falls = env.reset()[0] if terminated or truncated else next_obs, falls + terminated
    print(f"{falls} falls while learning")

    result = humanoid_envs.evaluate("continual", Corrector, schedule=schedule)  # The scorer's.
    print(f"score {result['score']:.1f}, and {result['score_frozen_sampling']:.1f} with learning off")
