"""Train five seeds of our recipes, and make their leaderboard entries. Run it again to go on: nothing is done twice.

python benchmarks/entries.py [ENTRY ...] [--jobs N] [--device cuda] [--out FOLDER]
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
SEEDS = range(5)
PROGRAMS = {"python": [sys.executable], "humanoid": [sys.executable, "-m", "humanoid_baselines"]}

AT_5M = "walk-default --steps 5000000 --num-envs 128 --horizon 24 --gamma 0.97 --gae-lambda 0.85 --env-id"
UNTUNED = {"name": "Our PPO", "budget": "5M", "tuning": "no trials on this task"}
ENTRIES = {  # By folder: the track, the words of `humanoid train`, and the flags of `humanoid submit`.
    "walk": ("walk", "walk", {"name": "walk", "summary": "Our PPO, with locked arms and short episodes"}),
    "h1-robust": ("robust", "h1-robust", {"name": "h1-robust", "summary": "The h1-robust recipe"}),
    "h1-rough": ("rough", "h1-rough", {"name": "h1-rough", "summary": "The h1-rough recipe"}),
    "robust-ppo-5m": ("robust", f"{AT_5M} H1Robust-v0", UNTUNED),
    "rough-ppo-5m": ("rough", f"{AT_5M} H1Rough-v0", UNTUNED),
}


def train(command, seed, out, args):
    """Our PPO goes on from its checkpoint. An example that was stopped starts again."""
    begun = (out / "run.json").exists()
    if begun and json.loads((out / "run.json").read_text())["finished"]:
        return
    program, *words = command.split()
    words += ["--seed", seed, "--threads", 1, "--device", args.device]
    words += ["--steps", args.steps] if args.steps else []
    words += ["--out", out.parents[1]] if program == "python" else ["--out", out, *["--resume"] * begun]
    subprocess.run([*PROGRAMS[program], *map(str, words)], check=True, cwd=ROOT, stdout=subprocess.DEVNULL)
    print(f"Trained {out}", file=sys.stderr)


def submit(track, command, runs, out, **flags):
    """It claims no score, so that only the verifier spends time on one."""
    if not out.exists():
        command = " ".join(f"{command} --seed SEED".split())
        flags |= {"authors": "humanoid-envs", "command": command, "out": out}
        words = ["submit", track, *runs, "--no-score", *(f"--{key}={value}" for key, value in flags.items())]
        subprocess.run([*PROGRAMS["humanoid"], *map(str, words)], check=True)


def each(function, jobs, at_a_time):
    """A job that fails stops no other."""
    with ThreadPoolExecutor(at_a_time) as pool:
        futures = {job: pool.submit(function, *job) for job in jobs}
    return {job: future.result() for job, future in futures.items()}


def parse(parser, names, out, steps=None):
    parser.formatter_class = argparse.RawTextHelpFormatter
    parser.add_argument("names", nargs="*", default=list(names), help=", ".join(names))
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, of one thread each")
    parser.add_argument("--device", default="cpu", help="of the networks")
    parser.add_argument("--steps", type=int, default=steps, help="fewer, to try this script")
    parser.add_argument("--out", type=Path, default=Path(out))
    parser.add_argument("--board", type=Path, default=Path("leaderboard"))
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"no {unknown.pop()}: choose from {', '.join(names)}")
    return args


def train_seed(name, seed):
    out = args.out.resolve() / name / str(args.steps or "whole") / f"seed-{seed}"
    train(f"humanoid train {ENTRIES[name][1]}", seed, out, args)
    return out


if __name__ == "__main__":
    args = parse(argparse.ArgumentParser(description=__doc__), ENTRIES, "runs/entries")
    names = [name for name in args.names if not (args.board / name).exists()]
    runs = each(train_seed, [(name, seed) for name in names for seed in SEEDS], args.jobs)
    for name in names:
        track, words, flags = ENTRIES[name]
        own = [runs[name, seed] for seed in SEEDS]
        submit(track, f"humanoid train {words}", own, args.board / name, **flags)
