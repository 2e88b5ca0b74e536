"""rsl_rl's PPO, with mirror symmetry and a critic that sees no noise. It writes a run folder, ready to submit."""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from gymnasium.wrappers.vector import TransformAction, TransformReward
from rsl_rl.runners import OnPolicyRunner

import humanoid_envs
from humanoid_agents import export_policy
from humanoid_baselines.recorder import RunRecorder
from humanoid_envs.adapters import make_rsl_rl_vec_env

SETTINGS = {  # Each is a flag too.
    "num_envs": 100,
    "horizon": 16,
    "epochs": 4,
    "minibatches": 4,
    "gamma": 0.95,
    "lam": 0.75,
    "entropy_coef": 0.002,
    "desired_kl": 0.03,
    "anneal_share": 0.45,  # Over this last fraction of the run, desired_kl falls to 0.
    "mirror_loss": 0.2,
    "reward_scale": 5.0,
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
parser.add_argument("--out", type=Path, default=Path("runs/rsl-rl-ppo"))
for name, value in SETTINGS.items():
    parser.add_argument(f"--{name.replace('_', '-')}", type=type(value), default=value, help=str(value))
args = parser.parse_args()
out = args.out / str(args.steps) / f"seed-{args.seed}"
if (out / "run.json").exists():
    parser.error(f"{out} holds a run already: choose another --out or --seed")
torch.manual_seed(args.seed)
torch.set_num_threads(1)  # More would spin beside the physics.

options = {"num_threads": args.threads, "autoreset_mode": "SameStep", "critic_observation": True}
recorder = RunRecorder(gym.make_vec(args.env_id, args.num_envs, **options))
envs = TransformAction(recorder, lambda action: args.action_unit * action)
envs = TransformReward(envs, lambda reward: args.reward_scale * reward)
mirrors = {
    name: [torch.as_tensor(part, device=args.device) for part in mirror]
    for name, mirror in envs.unwrapped.mirrors.items()
}


def with_mirror_images(env, obs, actions):
    def doubled(rows, name):
        source, sign = mirrors["observation" if name == "policy" else name]
        return torch.cat([rows, sign * rows[:, source]])

    if obs is not None:
        obs = obs.named_apply(lambda name, rows: doubled(rows, name), batch_size=[2 * len(obs)])
    return obs, None if actions is None else doubled(actions, "action")


network = {
    "class_name": "MLPModel",
    "hidden_dims": [args.width] * 3,
    "activation": "swish",
    "obs_normalization": True,
}
config = {
    "num_steps_per_env": args.horizon,
    "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
    "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "std_type": "log"}},
    "critic": network,
    "algorithm": {
        "class_name": "PPO",
        "num_learning_epochs": args.epochs,
        "num_mini_batches": args.minibatches,
        "gamma": args.gamma,
        "lam": args.lam,
        "entropy_coef": args.entropy_coef,
        "desired_kl": args.desired_kl,
        "use_clipped_value_loss": False,
        "symmetry_cfg": {
            "data_augmentation_func": with_mirror_images,
            "use_data_augmentation": True,
            "use_mirror_loss": True,
            "mirror_loss_coeff": args.mirror_loss,
        },
    },
}


def anneal(runner, *_):
    runner.alg.desired_kl = args.desired_kl * min((1 - recorder.steps / args.steps) / args.anneal_share, 1)


runner = OnPolicyRunner(make_rsl_rl_vec_env(envs, seed=args.seed), config, device=args.device)
runner.iteration_callbacks.append(anneal)
runner.learn(args.steps // (args.num_envs * args.horizon))

policy = export_policy(runner, out / "policy.onnx")
recorder.save(out, args.seed, {name: vars(args)[name] for name in SETTINGS})
result = humanoid_envs.evaluate(args.track, policy, episodes=16, num_threads=args.threads)
print(f"{out}: score {result['score']:.1f}")
