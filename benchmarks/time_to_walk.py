"""`humanoid train RECIPE` on several seeds, timed from outside until it exits, then scored.

python benchmarks/time_to_walk.py [--recipe walk] [--robot FILE] [--threads N] [--keep FOLDER] [SEED ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from humanoid_baselines.commands.output import print_table
from humanoid_envs import evaluate
from humanoid_envs.scoring.velocity import WALKING_AT_LEAST, WALKING_AT_MOST

KEYS = ("walks", "score", *WALKING_AT_MOST, *WALKING_AT_LEAST)


def trial(args, seed, folder):
    """The H1 is scored on the velocity track, and any other robot on the walk track."""
    out, robot = Path(folder, f"seed-{seed}"), ["--env.robot", args.robot] if args.robot else []
    command = [sys.executable, "-m", "humanoid_baselines", "train", args.recipe, *robot]
    command += ["--threads", str(args.threads)] if args.threads else []
    start = time.perf_counter()
    subprocess.run([*command, "--seed", seed, "--out", out], check=True, capture_output=True)
    seconds = time.perf_counter() - start
    result = evaluate("walk" if args.robot else "velocity", out, num_threads=args.threads, disturbed=False)
    record = json.loads((out / "run.json").read_text())
    return seed, record["steps"], seconds, record["core_seconds"], *(result[key] for key in KEYS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", default=["201", "202", "203", "204", "205"])
    parser.add_argument("--recipe", default="h1-walk")
    parser.add_argument("--robot")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--keep", help="a folder for the runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ("seed", "steps", "seconds", "CPU seconds", *KEYS),
            [trial(args, seed, args.keep or scratch) for seed in args.seeds],
        )
