"""Stable-Baselines3's PPO on H1Velocity-v0. It writes a run folder, ready to submit, at each of --steps."""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import humanoid_envs
from humanoid_agents import export_policy
from humanoid_baselines.recorder import RunRecorder
from humanoid_envs.adapters import make_sb3_vec_env

ENV_ID, NUM_ENVS = "H1Velocity-v0", 100
SETTINGS = {
    "n_steps": 25,
    "batch_size": 625,
    "n_epochs": 3,
    "learning_rate": 3e-4,
    "gamma": 0.97,
    "gae_lambda": 0.85,
    "ent_coef": 0.001,
    "max_grad_norm": 1.0,
}
NETWORK = {"net_arch": [128, 128, 128], "log_std_init": -1.6}  # A std of 1 rad only throws the robot over.

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, nargs="+", default=[1_000_000])
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/sb3-ppo"))
args = parser.parse_args()
torch.set_num_threads(1)  # More would spin beside the physics.
torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # Quicker matmuls, on a CPU that has bfloat16.

envs = RunRecorder(gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode="SameStep"))
venv = VecNormalize(make_sb3_vec_env(envs), gamma=SETTINGS["gamma"])
network = NETWORK | {"activation_fn": torch.nn.ELU}
model = PPO("MlpPolicy", venv, seed=args.seed, device="cpu", policy_kwargs=network, **SETTINGS)

for steps in sorted(args.steps):
    out = args.out / str(steps) / f"seed-{args.seed}"
    if out.exists():
        parser.error(f"{out} exists already: choose another --out or --seed")
    model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
    policy = export_policy(model, out / "policy.onnx")
    envs.save(out, args.seed, {"num_envs": NUM_ENVS, "VecNormalize": True, **SETTINGS, **NETWORK})
    result = humanoid_envs.evaluate("velocity", policy, episodes=16)
    print(f"{out}: return {result['return']:.1f}, score {result['score']:.1f}")
