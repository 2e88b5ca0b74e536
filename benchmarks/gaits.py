"""A search for a gait that beats a walk under HumanoidWalk-v0's reward.

    python benchmarks/gaits.py [--device cuda] [GAIT ...]

Each rival is trained as the walk is, with the stride's terms swapped for its own, and scored by the task's reward.
Then it is trained on that reward, in case a better gait lies near it.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from humanoid_baselines.commands.output import print_table
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.run import train
from humanoid_envs import evaluate

STEPS, MORE_STEPS = 400_000, 150_000
KEYS = ("return", "walks", "fall_rate", "velocity_error", "swing_time", "foot_slide")


def both_down(state):
    return state.foot_down.all(axis=1) - 0.5


def in_step(state):
    return (state.foot_down != (state.gait_clock[:, :1] > 0.5)).mean(axis=1) - 0.5


def lift(state):
    return state.foot_height.max(axis=1)


def own(function, weight):
    return {"function": f"{__file__}:{function.__name__}", "weight": weight}


NO_STRIDE = {"gait_contact": {"weight": 0.0}, "gait_height": {"weight": 0.0}}
GAITS = {
    "walk": {},
    "shuffle": {"gait_height": {"weight": 0.0}, "lift": own(lift, -20.0)},  # In time with the clock.
    "any": NO_STRIDE,  # Whatever tracks best.
    "stand": NO_STRIDE | {"both_down": own(both_down, 8.0)},
    "hop": NO_STRIDE | {"in_step": own(in_step, 12.0)},
}


def trained(out, changes):
    train(load_recipe("walk", {"steps": STEPS, "threads": 1} | changes), out)
    result = evaluate("walk", out, episodes=32, num_threads=1, disturbed=False)
    return [np.nan if result[key] is None else result[key] for key in KEYS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gaits", nargs="*", default=list(GAITS))
    parser.add_argument("--device", default="cpu")
    args, rows = parser.parse_args(), []
    for gait in args.gaits:
        with tempfile.TemporaryDirectory() as folder:
            first, second, device = Path(folder, "first"), Path(folder, "second"), {"device": args.device}
            rows.append((gait, "its own", *trained(first, device | {"env": {"rewards": GAITS[gait]}})))
            rows.append(
                (
                    gait,
                    "then the task's",
                    *trained(second, device | {"init": str(first), "steps": MORE_STEPS}),
                )
            )
    print_table(("gait", "reward", *KEYS), rows)
