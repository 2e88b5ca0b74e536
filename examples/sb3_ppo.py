"""Stable-Baselines3's PPO, behind VecNormalize. It writes a run folder, ready to submit."""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from gymnasium.wrappers.vector import TransformAction
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import humanoid_envs
from humanoid_agents import export_policy
from humanoid_baselines.recorder import RunRecorder
from humanoid_envs.adapters import make_sb3_vec_env

SETTINGS = {  # Each is a flag too.
    "num_envs": 100,
    "horizon": 16,
    "epochs": 5,
    "minibatches": 4,
    "gamma": 0.95,
    "gae_lambda": 0.75,
    "ent_coef": 0.002,
    "learning_rate": 1e-3,
    "anneal_share": 0.7,  # Over this last fraction of the run, the learning rate falls to 0.
    "action_unit": 0.25,  # rad for an output of 1, and so the first std. One of 1 rad throws the robot over.
    "width": 128,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env-id", default="HumanoidWalk-v0")
parser.add_argument("--track", default="walk", help="on which to score it")
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--device", default="cpu", help="of the networks: cpu or cuda")
parser.add_argument("--threads", type=int, help="of the physics (default: all cores)")
parser.add_argument("--out", type=Path, default=Path("runs/sb3-ppo"))
for name, value in SETTINGS.items():
    parser.add_argument(f"--{name.replace('_', '-')}", type=type(value), default=value, help=str(value))
args = parser.parse_args()
out = args.out / str(args.steps) / f"seed-{args.seed}"
if (out / "run.json").exists():
    parser.error(f"{out} holds a run already: choose another --out or --seed")
torch.set_num_threads(1)  # More would spin beside the physics.

options = {"num_threads": args.threads, "autoreset_mode": "SameStep"}
recorder = RunRecorder(gym.make_vec(args.env_id, args.num_envs, **options))
outputs = gym.spaces.Box(-1 / args.action_unit, 1 / args.action_unit, recorder.single_action_space.shape)
envs = TransformAction(recorder, lambda action: args.action_unit * action, single_action_space=outputs)
model = PPO(
    "MlpPolicy",
    VecNormalize(make_sb3_vec_env(envs), gamma=args.gamma),
    learning_rate=lambda remaining: args.learning_rate * min(max(remaining, 0) / args.anneal_share, 1),
    n_steps=args.horizon,
    batch_size=args.num_envs * args.horizon // args.minibatches,
    n_epochs=args.epochs,
    gamma=args.gamma,
    gae_lambda=args.gae_lambda,
    ent_coef=args.ent_coef,
    max_grad_norm=1.0,
    policy_kwargs={"net_arch": [args.width] * 3, "activation_fn": torch.nn.SiLU},
    seed=args.seed,
    device=args.device,
)
model.learn(args.steps)

policy = export_policy(model, out / "policy.onnx")
recorder.save(out, args.seed, {name: vars(args)[name] for name in SETTINGS})
result = humanoid_envs.evaluate(args.track, policy, episodes=16, num_threads=args.threads)
print(f"{out}: score {result['score']:.1f}")
