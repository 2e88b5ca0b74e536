"""What terrain costs: steps a second beside the flat task's, with the scan and the resets; and memory.

    python benchmarks/rough.py [--threads N] [--robots N] [--policy h1-rough] [--terrains stairs_up bumps ...]

The policy drives both tasks, and its own time is left out. The rough task computes its whole scan whatever the
policy observes.
"""

import argparse
import resource
import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np

import humanoid_envs
from humanoid_baselines import machine
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import STRETCHES, spread
from humanoid_envs.locomotion.scan import height_scan
from humanoid_envs.terrain.tiles import MIX

LEVEL = 5


class Run:
    """An env under a policy."""

    def __init__(self, env_id: str, args: argparse.Namespace, **options: Any) -> None:
        self.policy = humanoid_envs.load_policy(args.policy)
        options |= self.policy.env_options
        if env_id == "H1Rough-v0":  # A second term, so that the policy keeps its own.
            scan = height_scan()["height_scan"]
            options["observations"] |= {"whole_scan": scan}
            options["max_episode_steps"] = 300  # It would go on to walk on the level ground outside.
        self.envs = gym.make_vec(
            env_id, args.robots, num_threads=args.threads, autoreset_mode="SameStep", **options
        )
        self.obs, _ = self.envs.reset(seed=0)
        self.size = sum(self.policy.metadata["observation_layout"].values())
        self.episodes = 0

    def step(self, steps: int) -> float:
        """Returns control steps a second."""
        seconds = 0.0
        for _ in range(steps):
            action = self.policy(self.obs[:, : self.size])
            started = time.perf_counter()
            self.obs, _, terminated, truncated, _ = self.envs.step(action)
            seconds += time.perf_counter() - started
            self.episodes += int((terminated | truncated).sum())
        return steps * self.envs.num_envs / seconds


def speed(args: argparse.Namespace) -> None:
    runs = {"the flat task": Run("HumanoidWalk-v0", args)}
    runs |= {
        name: Run("H1Rough-v0", args, terrain=MIX if name == "mix" else name, level=LEVEL)
        for name in args.terrains
    }
    for run in runs.values():
        run.step(50)  # Compiling, and the walk to the platform's edge.
        run.episodes = 0
    rates = np.transpose(
        [[run.step(args.steps // STRETCHES) for run in runs.values()] for _ in range(STRETCHES)]
    )
    rows = [
        (name, spread(rate, ",.0f"), spread(rate / rates[0], ".0%"), run.episodes)
        for (name, run), rate in zip(runs.items(), rates, strict=True)
    ]
    print_table(("ground", "steps/s", "of the flat task's", "episodes"), rows, machine.processor_line())


def memory(threads: int) -> int:
    """The whole process's peak in MB, with 4,096 robots on the default terrains."""
    envs = gym.make_vec("H1Rough-v0", 4096, num_threads=threads, critic_observation=True)
    envs.reset(seed=0)
    for _ in range(3):
        envs.step(np.zeros(envs.action_space.shape))
    return round(
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--robots", type=int, default=256)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--policy", default="h1-rough")
    parser.add_argument("--terrains", nargs="+", default=["stairs_up", "stairs_down", "bumps", "mix"])
    args = parser.parse_args()
    print(f"Peak memory with 4,096 robots: {memory(args.threads)} MB")
    speed(args)
