"""rsl_rl's PPO on H1Velocity-v0. It writes a run folder, ready to submit, at each of --steps."""

import argparse
import copy
from pathlib import Path

import gymnasium as gym
import torch
from gymnasium.wrappers.vector import TransformReward
from rsl_rl.runners import OnPolicyRunner

import humanoid_envs
from humanoid_agents import export_policy
from humanoid_baselines.recorder import RunRecorder
from humanoid_envs.adapters import make_rsl_rl_vec_env

ENV_ID, NUM_ENVS, REWARD_SCALE = "H1Velocity-v0", 100, 5.0
NETWORK = {"class_name": "MLPModel", "hidden_dims": [128, 128, 128], "obs_normalization": True}
SETTINGS = {
    "num_steps_per_env": 25,
    "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
    "actor": NETWORK | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.2}},
    "critic": NETWORK,
    "algorithm": {
        "class_name": "PPO",
        "num_learning_epochs": 3,
        "num_mini_batches": 4,
        "gamma": 0.97,
        "lam": 0.85,
        "entropy_coef": 0.001,
        "desired_kl": 0.04,
        "use_clipped_value_loss": False,
    },
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, nargs="+", default=[1_000_000])
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/rsl-rl-ppo"))
args = parser.parse_args()
torch.manual_seed(args.seed)
torch.set_num_threads(1)  # More would spin beside the physics.
torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # Quicker matmuls, on a CPU that has bfloat16.

envs = RunRecorder(gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode="SameStep", critic_observation=True))
scaled = TransformReward(envs, lambda reward: REWARD_SCALE * reward)
runner = OnPolicyRunner(make_rsl_rl_vec_env(scaled, seed=args.seed), copy.deepcopy(SETTINGS))

for steps in sorted(args.steps):
    out = args.out / str(steps) / f"seed-{args.seed}"
    if out.exists():
        parser.error(f"{out} exists already: choose another --out or --seed")
    runner.learn((steps - envs.steps) // (NUM_ENVS * SETTINGS["num_steps_per_env"]))
    policy = export_policy(runner, out / "policy.onnx")
    envs.save(out, args.seed, {"num_envs": NUM_ENVS, "reward_scale": REWARD_SCALE, **SETTINGS})
    result = humanoid_envs.evaluate("velocity", policy, episodes=16)
    print(f"{out}: return {result['return']:.1f}, score {result['score']:.1f}")
