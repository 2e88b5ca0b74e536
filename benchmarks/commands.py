"""Whether each shipped H1 policy stays up over the commands that it states.

python benchmarks/commands.py [POLICY...] [--robots N]

The corners are all commands whose parts are each at an end of their range, or zero. `held` starts on one, or on a quarter
of one, is told to stand after 8 s, and is given it again 6 s later. `jumps` goes from corner to corner at random, every
5 s. Half of the robots see no noise, as in the house.
"""

import argparse
import itertools

import gymnasium as gym
import numpy as np

from humanoid_baselines.commands.output import print_table
from humanoid_envs import load_policy
from humanoid_envs.policies import shipped_policies
from humanoid_envs.seeds import evaluation_seed

STEPS = 1000
STAGGER = 30  # Steps, about a stride, over which the robots' changes of command are spread.


def falls_at_corners(policy, robots, jumps, noise):
    """A line for each fall in one episode of each robot, on the undisturbed floor."""
    ends = [sorted({low, min(max(0.0, low), high), high}) for low, high in policy.commands.bounds.T.tolist()]
    corners, rng = np.array(list(itertools.product(*ends))), np.random.default_rng(int(noise))
    corners = corners if jumps else np.unique(policy.commands.clip([*corners, *corners / 4]), axis=0)
    first = corners[np.arange(robots) % len(corners)]
    if jumps:
        plan, starts = [first, *rng.choice(corners, (3, robots))], [250, 500, 750]
    else:
        plan, starts = [first, np.zeros_like(first), first], [400, 700]
    plan, starts = np.array(plan), np.add.outer(starts, rng.integers(STAGGER, size=robots))
    options = policy.env_options | {"observation_noise": noise}
    envs = gym.make_vec("H1Velocity-v0", robots, num_threads=1, **options).unwrapped
    obs, _ = envs.reset(seed=evaluation_seed(0), options={"command": first})
    up, falls = np.ones(robots, bool), []
    policy.reset()
    for index in range(STEPS):
        phase = (index >= starts).sum(axis=0)
        envs.set_command(plan[phase, np.arange(robots)])
        step = envs.task.step(policy(obs).astype(float), up)
        for robot in np.flatnonzero(up & step.terminated):
            told = " then ".join(map(str, plan[: phase[robot] + 1, robot][-2:].tolist()))
            falls.append(f"fell at {index * envs.dt:.1f} s, {'with' if noise else 'no'} noise, told {told}")
        obs, up = step.obs, up & ~step.terminated
    return falls


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("policies", nargs="*", default=[name for name in shipped_policies() if "h1" in name])
    parser.add_argument("--robots", type=int, default=44, help="for each test, with noise and without")
    args = parser.parse_args()
    rows = []
    for name in args.policies:
        policy, cells = load_policy(name), []
        for jumps in (False, True):
            falls = [
                fall
                for noise in (True, False)
                for fall in falls_at_corners(policy, args.robots, jumps, noise)
            ]
            cells.append(f"{len(falls)} of {2 * args.robots}")
            for fall in falls:
                print(f"{name}, {'jumps' if jumps else 'held'}: {fall}")
        rows.append((name, policy.commands, *cells))
    print_table(("policy", "states", "falls, held", "falls, jumps"), rows)
