"""`humanoid train h1-walk` on five seeds, timed from outside until it exits, then scored.

python benchmarks/time_to_walk.py [SEED ...]
"""

import subprocess
import sys
import tempfile
import time

import gymnasium as gym

from humanoid_baselines.commands.output import print_table
from humanoid_envs import load_policy
from humanoid_envs.scoring.velocity import ENV_ID, WALKING_AT_LEAST, WALKING_AT_MOST, run_episodes
from humanoid_envs.seeds import evaluation_seed

KEYS = ("walks", "score", *WALKING_AT_MOST, *WALKING_AT_LEAST)


def train(seed, out):
    """The seconds that the command takes."""
    command = [sys.executable, "-m", "humanoid_baselines", "train", "h1-walk"]
    start = time.perf_counter()
    subprocess.run([*command, "--seed", seed, "--out", out], check=True, capture_output=True)
    return time.perf_counter() - start


def trial(seed):
    with tempfile.TemporaryDirectory() as out:
        seconds = train(seed, out)
        result = run_episodes(gym.make_vec(ENV_ID, 256), load_policy(out), evaluation_seed(0))
    return seed, seconds, *(result[key] for key in KEYS)


if __name__ == "__main__":
    print_table(("seed", "seconds", *KEYS), map(trial, sys.argv[1:] or ["201", "202", "203", "204", "205"]))
