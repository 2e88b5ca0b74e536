"""The G1's figures. Each part runs one process a core.

python benchmarks/continual.py frozen | recovery | ranked | memory
"""

import itertools
import resource
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from humanoid_baselines.commands.output import print_phases, print_table
from humanoid_envs.locomotion.schedule import DEFAULT_SCHEDULE
from humanoid_envs.scoring.continual import control_scores, ranked_schedule, summarize
from humanoid_envs.scoring.lifetime import Frozen, Lifetime

AGENT = "stream-fast"
CHANGES = ("ice", "injured_leg", "backpack")
SEEDS = range(5)
RANKED_SEEDS = range(2)


def lived(life):
    while not life.over:
        life.live_episode()
    return summarize(life.episodes, life.schedule)


def median_steps(steps):
    """Never recovering counts as infinitely slow."""
    return statistics.median(np.inf if each is None else each for each in steps)


def without_learning(case):
    condition, sampling = case
    life = Lifetime(AGENT, condition, 0)
    life.learner = Frozen(life.learner.act if sampling else life.learner.frozen())
    for _ in range(200 if condition == "normal" else 100):
        life.live_episode()
    episodes = life.episodes
    to_fall = episodes["steps"][episodes["fell"]] * life.env.unwrapped.dt
    return (
        condition,
        sampling,
        len(episodes),
        1 - episodes["fell"].mean(),
        np.median(to_fall) if len(to_fall) else None,
    )


def frozen(pool):
    rows = pool.map(without_learning, itertools.product(("normal", *CHANGES), (True, False)))
    print_table(("condition", "with noise", "episodes", "finished", "median s to a fall"), rows)


def in_order(case):
    order, seed = case
    return lived(Lifetime(AGENT, [(name, 60_000) for name in order], seed))["phases"]


def recovery(pool):
    """Each change straight after the other, with no rest on the normal floor, in all six orders."""
    rows = []
    for order in itertools.permutations(CHANGES):
        lives = list(pool.map(in_order, [(order, seed) for seed in SEEDS]))
        medians = [median_steps(phases[place]["recovery_steps"] for phases in lives) for place in range(3)]
        never = sum(phase["recovery_steps"] is None for phases in lives for phase in phases)
        rows.append((", ".join(order), *medians, never))
    print_table(("order", "first", "second", "third", "not in 60,000"), rows, "Median steps to walk again")


def ranked_life(seed):
    life = Lifetime(AGENT, ranked_schedule(seed), seed)
    return control_scores(AGENT, life.schedule, seed) | lived(life)


def ranked(pool):
    results = list(pool.map(ranked_life, RANKED_SEEDS))
    keys = ("score", "score_frozen_sampling", "score_frozen_mean", "plasticity", "falls")
    print_table(("seed", *keys), [(seed, *(each[key] for key in keys)) for seed, each in enumerate(results)])
    rows = []
    for name in CHANGES:
        rounds = [
            [row["recovery_steps"] for row in each["phases"] if row["condition"] == name] for each in results
        ]
        rows.append((name, *map(median_steps, zip(*rounds, strict=True))))
    print_table(("condition", "first round", "second round"), rows, "Median steps to walk again")


def memory(pool):
    """The default schedule in this process: speed, peak memory at each phase's end, and any late collapse."""
    life, rows = Lifetime(AGENT, DEFAULT_SCHEDULE, 0), []
    for end in life.schedule.starts[1:]:
        while life.steps < end:
            life.live_episode()
        episodes = life.episodes[life.episodes["start"] >= end - 700_000]
        stretch = (episodes["start"] - (end - 700_000)) // 100_000
        worst = min(
            np.bincount(stretch, episodes["steps"] * episodes["good"])
            / np.bincount(stretch, episodes["steps"])
        )
        rows.append((end, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, 100 * worst))
    result = lived(life)
    print_phases(result["phases"])
    print_table(("steps", "peak MB", "worst score of 100,000 steps, after the first"), rows)
    print(f"Score {result['score']:.1f}, at {life.steps_per_second:,.0f} steps a second.")


if __name__ == "__main__":
    with ProcessPoolExecutor() as processes:
        {"frozen": frozen, "recovery": recovery, "ranked": ranked, "memory": memory}[sys.argv[1]](processes)
