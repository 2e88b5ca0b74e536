"""The same tuning for each library on the leaderboard's walk table, and then its entry.

Each library gets three trials of 1M steps, on a seed that no entry has. The trial with the highest return on the
walk track wins, and its settings are trained on seeds 0 to 4. Run it again to go on: nothing is done twice.

python benchmarks/tuning.py [LIBRARY ...] [--until trials|seeds|entry] [--jobs N] [--device cuda] [--out FOLDER]
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from humanoid_baselines.commands.output import print_table
from humanoid_envs import evaluate
from humanoid_envs.files import write_atomic

ROOT = Path(__file__).parents[1]
TRIAL_SEED, TRIAL_EPISODES, SEEDS = 100, 128, range(5)


class Library(NamedTuple):
    name: str
    summary: str
    command: str
    trials: tuple[str, str, str]  # The flags of each.


# The trials: the walk recipe's settings, as far as the library has them; a longer view; more learning a sample.
LIBRARIES = {
    "sb3-sac": Library(
        "SB3 SAC",
        "Stable-Baselines3's SAC, with 3-step returns and actions in the middle of their range",
        "python examples/sb3_sac.py",
        ("", "--gamma 0.97 --n-steps 5", "--batch-size 512 --learning-rate 0.002 --target-entropy -1"),
    ),
    "rsl-rl-ppo": Library(
        "rsl_rl PPO",
        "rsl_rl's PPO, with mirror symmetry and an asymmetric critic",
        "python examples/rsl_rl_ppo.py",
        ("", "--gamma 0.97 --lam 0.85 --horizon 25", "--epochs 6 --desired-kl 0.05"),
    ),
    "sb3-ppo": Library(
        "SB3 PPO",
        "Stable-Baselines3's PPO, with VecNormalize",
        "python examples/sb3_ppo.py",
        ("", "--gamma 0.97 --gae-lambda 0.85 --horizon 25", "--epochs 8 --learning-rate 0.002"),
    ),
    "ppo": Library(
        "Our PPO",
        "The walk-default recipe: Muon, symmetric weights and an asymmetric critic",
        "humanoid train walk-default",
        ("", "--gamma 0.97 --gae-lambda 0.85 --horizon 25", "--epochs 5 --minibatches 4"),
    ),
}
PROGRAMS = {"python": [sys.executable], "humanoid": [sys.executable, "-m", "humanoid_baselines"]}


def run_folder(key, trial, seed):
    return args.out.resolve() / key / f"trial-{trial + 1}" / str(args.steps) / f"seed-{seed}"


def train(key, trial, seed):
    """Our PPO goes on from its checkpoint. An example that was stopped starts again."""
    out, library = run_folder(key, trial, seed), LIBRARIES[key]
    begun = (out / "run.json").exists()
    if begun and json.loads((out / "run.json").read_text())["finished"]:
        return
    program, *words = f"{library.command} {library.trials[trial]}".split()
    words += ["--seed", seed, "--steps", args.steps, "--threads", 1, "--device", args.device]
    words += ["--out", out.parents[1]] if program == "python" else ["--out", out, *["--resume"] * begun]
    subprocess.run([*PROGRAMS[program], *map(str, words)], check=True, cwd=ROOT, stdout=subprocess.DEVNULL)
    print(f"Trained {out}", file=sys.stderr)


def scored(key, trial):
    train(key, trial, TRIAL_SEED)
    out = run_folder(key, trial, TRIAL_SEED)
    if not (out / "trial.json").exists():
        options = {"episodes": TRIAL_EPISODES, "seed": TRIAL_SEED, "num_threads": 1, "disturbed": False}
        write_atomic(out / "trial.json", json.dumps(evaluate("walk", out, **options)))
    return json.loads((out / "trial.json").read_text())


def submit(key, trial):
    library, out = LIBRARIES[key], args.board / f"walk-{key}-1m"
    if not out.exists():
        words = ["submit", "walk", *(run_folder(key, trial, seed) for seed in SEEDS), "--budget", "1M"]
        words += ["--name", library.name, "--authors", "humanoid-envs", "--summary", library.summary]
        words += ["--command", " ".join(f"{library.command} {library.trials[trial]} --seed SEED".split())]
        words += ["--tuning", f"{len(library.trials)} trials", "--out", out]
        subprocess.run([*PROGRAMS["humanoid"], *map(str, words)], check=True)


def each(function, jobs):
    """A job that fails stops no other."""
    with ThreadPoolExecutor(args.jobs) as pool:
        futures = {job: pool.submit(function, *job) for job in jobs}
    return {job: future.result() for job, future in futures.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("libraries", nargs="*", default=list(LIBRARIES), help=", ".join(LIBRARIES))
    parser.add_argument("--until", choices=("trials", "seeds", "entry"), default="entry")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, of one thread each")
    parser.add_argument("--device", default="cpu", help="of the networks")
    parser.add_argument("--steps", type=int, default=1_000_000, help="fewer, to try this script")
    parser.add_argument("--out", type=Path, default=Path("runs/tuning"))
    parser.add_argument("--board", type=Path, default=Path("leaderboard"))
    args = parser.parse_args()
    if unknown := set(args.libraries) - set(LIBRARIES):
        parser.error(f"no library {unknown.pop()}: choose from {', '.join(LIBRARIES)}")

    results = each(scored, [(key, trial) for key in args.libraries for trial in range(3)])
    winners = {key: max(range(3), key=lambda trial: results[key, trial]["return"]) for key in args.libraries}
    measures = ("return", "score", "walks")
    rows = [
        (key, LIBRARIES[key].trials[trial], *(result[name] for name in measures), trial == winners[key])
        for (key, trial), result in results.items()
    ]
    print_table(("library", "flags", *measures, "wins"), rows)
    if args.until != "trials":
        each(train, [(key, trial, seed) for key, trial in winners.items() for seed in SEEDS])
    if args.until == "entry":
        for key, trial in winners.items():
            submit(key, trial)
