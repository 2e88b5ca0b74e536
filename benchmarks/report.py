"""How long the report of a sweep takes, videos aside, from the start of the command to its end.

    python benchmarks/report.py [RUN]

The sweep is h1-ablation, with copies of one run of full length in place of its own. RUN is a run of
`humanoid sweep h1-seeds`; without it, one is trained.
"""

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
from humanoid_baselines.sweeps.sweep_file import folder_name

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
    with tempfile.TemporaryDirectory() as scratch:
        if not sys.argv[1:]:
            humanoid("sweep", "h1-seeds", "--seeds", 0, "--out", scratch)
        run = Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/baseline/seed-0")
        rows = [report(run, seeds, Path(scratch, str(seeds))) for seeds in (3, 4, 31)]
    print_table(("runs", "seconds", "page, MB"), rows)
