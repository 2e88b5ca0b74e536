"""Stable-Baselines3's SAC, with many envs and few updates. It writes a run folder, ready to submit."""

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

SETTINGS = {  # Each is a flag too.
    "num_envs": 40,
    "gradient_steps": 1,  # For each step of all the envs.
    "batch_size": 256,
    "buffer_size": 200_000,
    "gamma": 0.95,
    "n_steps": 3,
    "tau": 0.03,
    "target_entropy": -0.5,  # For each joint.
    "learning_rate": 1e-3,
    "anneal_share": 0.45,  # Over this last fraction of the run, the learning rate falls to 0.
    "reach": 0.6,  # rad. SAC explores all of its action space, and a gait needs only the middle of ours.
    "width": 128,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env-id", default="HumanoidWalk-v0")
parser.add_argument("--track", default="walk", help="on which to score it")
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--device", default="cpu", help="of the networks: cpu or cuda")
parser.add_argument("--threads", type=int, help="of the physics (default: all cores)")
parser.add_argument("--out", type=Path, default=Path("runs/sb3-sac"))
for name, value in SETTINGS.items():
    parser.add_argument(f"--{name.replace('_', '-')}", type=type(value), default=value, help=str(value))
args = parser.parse_args()
out = args.out / str(args.steps) / f"seed-{args.seed}"
if (out / "run.json").exists():
    parser.error(f"{out} holds a run already: choose another --out or --seed")
torch.set_num_threads(1)  # More would spin beside the physics.

options = {"num_threads": args.threads, "autoreset_mode": "SameStep"}
recorder = RunRecorder(gym.make_vec(args.env_id, args.num_envs, **options))
(joints,) = recorder.single_action_space.shape
recorder.single_action_space = gym.spaces.Box(-args.reach, args.reach, (joints,))
model = SAC(
    "MlpPolicy",
    VecNormalize(make_sb3_vec_env(recorder), norm_reward=False),
    learning_rate=lambda remaining: args.learning_rate * min(max(remaining, 0) / args.anneal_share, 1),
    buffer_size=args.buffer_size,
    learning_starts=2000,
    batch_size=args.batch_size,
    tau=args.tau,
    gamma=args.gamma,
    gradient_steps=args.gradient_steps,
    n_steps=args.n_steps,
    ent_coef="auto_0.005",
    target_entropy=args.target_entropy * joints,
    policy_kwargs={
        "net_arch": {"pi": [args.width] * 2, "qf": [2 * args.width, args.width]},
        "activation_fn": torch.nn.SiLU,
    },
    seed=args.seed,
    device=args.device,
)
model.learn(args.steps)

policy = export_policy(model, out / "policy.onnx")
recorder.save(out, args.seed, {name: vars(args)[name] for name in SETTINGS})
result = humanoid_envs.evaluate(args.track, policy, episodes=16, num_threads=args.threads)
print(f"{out}: score {result['score']:.1f}")
