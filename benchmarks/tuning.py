"""The same tuning for each library on the leaderboard's walk table, and then its entry.

Each library gets three trials of 1M steps of the unchanged task, on a seed that no entry has. The trial with the
highest return on the walk track wins, and its settings are trained on seeds 0 to 4. Run it again to go on: nothing
is done twice.

python benchmarks/tuning.py [LIBRARY ...] [--until trials|seeds|entry] [--jobs N] [--device cuda] [--out FOLDER]
"""

import argparse
import json
from typing import NamedTuple

from entries import SEEDS, each, parse, submit, train

from humanoid_baselines.commands.output import print_table
from humanoid_envs import evaluate
from humanoid_envs.files import write_atomic

TRIAL_SEED, TRIAL_EPISODES = 100, 128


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


def run_folder(key, trial, seed):
    return args.out.resolve() / key / f"trial-{trial + 1}" / str(args.steps) / f"seed-{seed}"


def command(key, trial):
    return f"{LIBRARIES[key].command} {LIBRARIES[key].trials[trial]}"


def train_seed(key, trial, seed):
    train(command(key, trial), seed, run_folder(key, trial, seed), args)


def scored(key, trial):
    train_seed(key, trial, TRIAL_SEED)
    out = run_folder(key, trial, TRIAL_SEED)
    if not (out / "trial.json").exists():
        options = {"episodes": TRIAL_EPISODES, "seed": TRIAL_SEED, "num_threads": 1, "disturbed": False}
        write_atomic(out / "trial.json", json.dumps(evaluate("walk", out, **options)))
    return json.loads((out / "trial.json").read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--until", choices=("trials", "seeds", "entry"), default="entry")
    args = parse(parser, LIBRARIES, "runs/tuning", steps=1_000_000)

    results = each(scored, [(key, trial) for key in args.names for trial in range(3)], args.jobs)
    winners = {key: max(range(3), key=lambda trial: results[key, trial]["return"]) for key in args.names}
    measures = ("return", "score", "walks")
    rows = [
        (key, LIBRARIES[key].trials[trial], *(result[name] for name in measures), trial == winners[key])
        for (key, trial), result in results.items()
    ]
    print_table(("library", "flags", *measures, "wins"), rows)
    if args.until != "trials":
        each(train_seed, [(key, trial, seed) for key, trial in winners.items() for seed in SEEDS], args.jobs)
    for key, trial in winners.items() if args.until == "entry" else ():
        library, runs = LIBRARIES[key], [run_folder(key, trial, seed) for seed in SEEDS]
        about = {"name": library.name, "summary": library.summary, "tuning": f"{len(library.trials)} trials"}
        submit("walk", command(key, trial), runs, args.board / f"walk-{key}-1m", budget="1M", **about)
