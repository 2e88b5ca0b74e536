"""What terrain costs: steps a second beside the flat task's, with the scan and the resets; and memory.

    python benchmarks/rough.py [--threads N] [--policy h1-rough] [--terrains stairs_up bumps ...]

The policy drives both tasks, and its own time is left out. The rough task computes its whole scan whatever the
policy observes.
"""

import argparse
import json
import resource
import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np

import humanoid_envs
from humanoid_envs.locomotion.scan import height_scan
from humanoid_envs.terrain.tiles import MIX

LEVEL = 5


class Run:
    """An env under a policy, and the time that its steps have taken."""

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
        self.seconds, self.core_seconds, self.episodes = 0.0, 0.0, 0

    def step(self, steps: int) -> None:
        for _ in range(steps):
            action = self.policy(self.obs[:, : self.size])
            started, core_started = time.perf_counter(), time.process_time()
            self.obs, _, terminated, truncated, _ = self.envs.step(action)
            self.seconds += time.perf_counter() - started
            self.core_seconds += time.process_time() - core_started
            self.episodes += int((terminated | truncated).sum())


def speed(args: argparse.Namespace) -> dict[str, Any]:
    runs = {"flat_task": Run("HumanoidWalk-v0", args)}
    runs |= {
        name: Run("H1Rough-v0", args, terrain=MIX if name == "mix" else name, level=LEVEL)
        for name in args.terrains
    }
    for run in runs.values():
        run.step(50)  # Compiling, and the walk to the platform's edge.
        run.seconds, run.core_seconds, run.episodes = 0.0, 0.0, 0
    for _ in range(args.steps // 10):  # In turns, so that a busy moment slows all alike.
        for run in runs.values():
            run.step(10)
    flat, steps = runs["flat_task"], args.steps // 10 * 10 * args.robots
    return {
        name: {
            "steps_per_second": round(steps / run.seconds),
            "ratio": round(flat.seconds / run.seconds, 3),
            "core_us_per_step": round(1e6 * run.core_seconds / steps, 1),
            "episodes": run.episodes,
        }
        for name, run in runs.items()
    }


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
    print(json.dumps({"megabytes_at_4096_robots": memory(args.threads), **speed(args)}, indent=2))
