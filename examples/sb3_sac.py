"""Stable-Baselines3's SAC on H1Velocity-v0. It writes a run folder that is ready to submit."""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import VecNormalize

import humanoid_envs
from humanoid_agents import export_policy
from humanoid_baselines.recorder import RunRecorder
from humanoid_envs.adapters import make_sb3_vec_env

ENV_ID, NUM_ENVS = "H1Velocity-v0", 40
REACH = 0.5  # rad. SAC explores all of its action space, and a gait needs only the middle of ours.
SETTINGS = {
    "learning_starts": 2000,
    "batch_size": 256,
    "gradient_steps": 1,  # For each step of all the robots.
    "learning_rate": 1e-3,
    "tau": 0.02,
    "gamma": 0.97,
    "n_steps": 3,
    "ent_coef": "auto_0.002",
    "target_entropy": -5.0,
    "buffer_size": 400_000,
}
NETWORK = {"net_arch": {"pi": [128, 128], "qf": [256, 128]}}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/sb3-sac"))
args = parser.parse_args()
out = args.out / str(args.steps) / f"seed-{args.seed}"
if out.exists():
    parser.error(f"{out} exists already: choose another --out or --seed")
torch.set_num_threads(1)  # More would spin beside the physics.
torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # Quicker matmuls, on a CPU that has bfloat16.

envs = RunRecorder(gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode="SameStep"))
envs.single_action_space = gym.spaces.Box(-REACH, REACH, envs.single_action_space.shape)
venv = VecNormalize(make_sb3_vec_env(envs), norm_reward=False)
model = SAC("MlpPolicy", venv, seed=args.seed, device="cpu", policy_kwargs=dict(NETWORK), **SETTINGS)
model.learn(args.steps)

settings = {"num_envs": NUM_ENVS, "action_reach": REACH, "VecNormalize": "observations", **SETTINGS}
policy = export_policy(model, out / "policy.onnx")
envs.save(out, args.seed, settings | NETWORK)
result = humanoid_envs.evaluate("velocity", policy, episodes=16)
print(f"{out}: return {result['return']:.1f}, score {result['score']:.1f}")
