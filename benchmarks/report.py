"""How long the report of a sweep takes, videos aside, from the start of the command to its end.

python benchmarks/report.py SWEEP_FOLDER [--repeats N]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from humanoid_baselines.reports.sweep_runs import read_sweep

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    variants = read_sweep(args.sweep)[1]
    scored = sum(run.score is not None for variant in variants for run in variant.runs)
    print(f"{len(variants)} variants, {scored} scored runs")
    for _ in range(args.repeats):
        with tempfile.TemporaryDirectory() as out:
            command = [
                sys.executable,
                "-m",
                "humanoid_baselines",
                "report",
                args.sweep,
                "--no-videos",
                "--out",
                out,
            ]
            start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            wall, cpu = (
                time.perf_counter() - start,
                sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before,
            )
            print(
                f"{wall:.1f} s, {cpu:.1f} core-seconds, page of {Path(out, 'report.html').stat().st_size / 1e6:.1f} MB"
            )
