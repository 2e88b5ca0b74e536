"""How long the report of a sweep takes, videos aside, from the start of the command to its end.

    python benchmarks/report.py [RUN] [--seeds N...]

The sweep is h1-ablation, with copies of one run of full length in place of its own. RUN is a finished run of
`h1-walk`; without it, one is trained.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from humanoid_baselines.commands.output import print_table
from humanoid_baselines.sweeps import load_sweep
from humanoid_baselines.sweeps.plan import write_index
from humanoid_baselines.sweeps.scores import write_score
from humanoid_baselines.sweeps.sweep_file import folder_name
from humanoid_baselines.training.run_folder import RunFolder

SWEEP = "h1-ablation"


def humanoid(*words):
    command = [sys.executable, "-m", "humanoid_baselines", *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def report(run, seeds, out):
    sweep = load_sweep(SWEEP, {"seeds": list(range(seeds))})
    for variant, seed in product(sweep.variants, sweep.seeds):
        shutil.copytree(run, out / folder_name(variant) / f"seed-{seed}")
    write_index(sweep, SWEEP, out)
    start = time.perf_counter()
    humanoid("report", out, "--no-videos", "--out", out / "report")
    seconds = time.perf_counter() - start
    return len(sweep.variants) * seeds, seconds, (out / "report/report.html").stat().st_size / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[3, 31], help="of each variant, in each sweep"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        if args.run:
            shutil.copytree(args.run, run)
        else:
            humanoid("train", "h1-walk", "--out", run)
        write_score(
            RunFolder(run), episodes=4
        )  # A report reads scores, and takes no longer for more episodes.
        rows = [report(run, seeds, Path(scratch, str(seeds))) for seeds in args.seeds]
    print_table(("runs", "seconds", "page, MB"), rows)
