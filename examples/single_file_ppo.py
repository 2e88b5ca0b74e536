"""A plain PPO in one file, on Gymnasium's vector wrappers: a start for your own algorithm."""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from gymnasium.wrappers import vector
from torch import nn

import humanoid_envs
from humanoid_agents import export_policy
from humanoid_baselines.recorder import RunRecorder
from humanoid_envs.seeds import training_seed

ENV_ID, NUM_ENVS, HORIZON, EPOCHS, MINIBATCHES = "H1Velocity-v0", 100, 25, 3, 4
GAMMA, LAMBDA, CLIP, RATE = 0.97, 0.85, 0.2, 3e-4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/single-file-ppo"))
args = parser.parse_args()
out = args.out / f"seed-{args.seed}"
if out.exists():
    parser.error(f"{out} exists already: choose another --out or --seed")
torch.manual_seed(args.seed)
torch.set_num_threads(1)  # More would spin beside the physics.

recorder = RunRecorder(gym.make_vec(ENV_ID, NUM_ENVS))
envs = vector.NormalizeReward(vector.NormalizeObservation(recorder), gamma=GAMMA)
inputs, actions = envs.single_observation_space.shape[0], envs.single_action_space.shape[0]

actor, critic = (
    nn.Sequential(nn.Linear(inputs, 128), nn.ELU(), nn.Linear(128, 128), nn.ELU(), nn.Linear(128, size))
    for size in (actions, 1)
)
nn.init.zeros_(actor[-1].weight)
log_std = nn.Parameter(torch.full((actions,), -1.6))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters(), log_std], RATE)


def policy(obs):
    return torch.distributions.Independent(torch.distributions.Normal(actor(obs), log_std.exp()), 1)


@torch.no_grad()
def collect(obs, resetting):
    """One rollout. The step after an episode's end only resets, so it is left out."""
    rows = []
    for _ in range(HORIZON):
        action = policy(obs).sample()
        next_obs, reward, terminated, truncated, _ = (
            part if isinstance(part, dict) else torch.as_tensor(part) for part in envs.step(action.numpy())
        )
        rows.append((obs, action, next_obs, reward.float(), terminated, terminated | truncated, ~resetting))
        obs, resetting = next_obs, terminated | truncated
    seen, action, after, reward, terminated, ended, real = map(torch.stack, zip(*rows, strict=True))
    value = critic(seen)[..., 0]
    advantage = reward + GAMMA * critic(after)[..., 0] * ~terminated - value  # A time-out bootstraps.
    for t in reversed(range(HORIZON - 1)):
        advantage[t] += GAMMA * LAMBDA * ~ended[t] * advantage[t + 1]
    batch = seen, action, policy(seen).log_prob(action), advantage, value + advantage
    return obs, resetting, [column[real] for column in batch]


obs, resetting = (
    torch.as_tensor(envs.reset(seed=training_seed(args.seed))[0]),
    torch.zeros(NUM_ENVS, dtype=bool),
)
while recorder.steps < args.steps:
    obs, resetting, (seen, action, old_log_prob, advantage, target) = collect(obs, resetting)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(seen)).chunk(MINIBATCHES):
            ratio = (policy(seen[rows]).log_prob(action[rows]) - old_log_prob[rows]).exp()
            gain = torch.minimum(ratio * advantage[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantage[rows])
            optimizer.zero_grad()
            ((critic(seen[rows])[:, 0] - target[rows]).square() - gain).mean().backward()
            optimizer.step()

path = export_policy(actor, envs, out / "policy.onnx")  # With the normalisation of `envs` inside.
recorder.save(out, args.seed, {"gamma": GAMMA, "lambda": LAMBDA, "clip": CLIP, "learning_rate": RATE})
result = humanoid_envs.evaluate("velocity", path, episodes=16)
print(f"{out}: return {result['return']:.1f}, score {result['score']:.1f}")
