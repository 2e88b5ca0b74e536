"""Learn to find a room in H1House-v0 from the range scan, with no map, by Stable-Baselines3's PPO."""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import humanoid_envs
from humanoid_agents import export_policy
from humanoid_baselines.recorder import RunRecorder
from humanoid_envs.adapters import make_sb3_vec_env

ENV_ID, NUM_ENVS = "H1House-v0", 50
SETTINGS = {
    "n_steps": 20,
    "batch_size": 250,
    "n_epochs": 5,
    "learning_rate": 1e-3,
    "gamma": 0.95,
    "gae_lambda": 0.85,
}
NETWORK = {"net_arch": [128, 64], "log_std_init": -1.0}


class Senses(BaseFeaturesExtractor):
    """Which way the goal lies, how near it and the walls are, and the robot's speed. Not its place on the map."""

    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=2 + 2 + 3 + 32)

    def forward(self, obs):
        distance = obs["goal"].norm(dim=1, keepdim=True)
        walls = torch.maximum(-obs["scan"][:, ::2], -obs["scan"][:, 1::2]).exp()
        goal = [obs["goal"] / (distance + 0.1), (-distance).exp(), distance / 10]
        return torch.cat([*goal, obs["velocity"], 3 * walls - 1], dim=1)


def resting_in_goal(state):
    """Success takes a whole second at rest, which random actions do not find."""
    return (state.goal_distance == 0) * (1 - state.command[:, 0]) * state.step_seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=400_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/scan-navigation"))
args = parser.parse_args()
out = args.out / f"seed-{args.seed}"
if out.exists():
    parser.error(f"{out} exists already: choose another --out or --seed")
torch.set_num_threads(1)  # More would spin beside the physics.

rewards = {"resting_in_goal": humanoid_envs.RewardTerm(resting_in_goal, weight=1.0), "collision": -1.0}
envs = RunRecorder(gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode="SameStep", rewards=rewards))
venv = make_sb3_vec_env(envs)
network = NETWORK | {"features_extractor_class": Senses, "activation_fn": torch.nn.ELU}
model = PPO("MultiInputPolicy", venv, seed=args.seed, device="cpu", policy_kwargs=network, **SETTINGS)
model.learn(args.steps)

policy = export_policy(model, out / "policy.onnx")
envs.save(out, args.seed, {"num_envs": NUM_ENVS, **SETTINGS, **NETWORK})
result = humanoid_envs.evaluate("house", policy, episodes=12)
print(f"{out}: success {result['success_rate']:.0%}, score {result['score']:.1f}")
