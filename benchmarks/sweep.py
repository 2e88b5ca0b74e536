"""The time for five seeds trained, scored and reported, and a sweep's speed as a share of its runs' alone.

    python benchmarks/sweep.py [FLAGS OF THE RECIPE, such as --steps 20000 for a quick check]

Needs a quiet machine. On two cores it takes as long as four single-threaded runs and a report.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from humanoid_baselines import machine
from humanoid_baselines.sweeps import load_sweep
from humanoid_baselines.sweeps.scores import SCORE_FILE, measure

SWEEP = "h1-seeds"


def timed(*words: object) -> float:
    """Seconds that a `humanoid` command takes, from the start of its process."""
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "humanoid_baselines", *map(str, words)], check=True, stdout=sys.stderr
    )
    return time.perf_counter() - start


def main(folder: Path, flags: list[str]) -> None:
    sweep, hardware = load_sweep(SWEEP), machine.hardware()
    runs = len(sweep.seeds)
    workers = min(hardware["cores"], runs)
    print(hardware, machine.versions(), sep="\n")
    timed("train", sweep.recipe, "--steps", 1, "--out", folder / "warm")  # Fills the caches of compiled code.
    measure(folder / "warm", episodes=1)

    alone = timed("train", sweep.recipe, *flags, "--threads", 1, "--out", folder / "alone")
    start = time.perf_counter()
    measure(folder / "alone", sweep.episodes)
    alone += time.perf_counter() - start
    print(f"one run alone on one thread, trained and scored: {alone:.1f} s")

    began = time.time()
    swept = timed("sweep", SWEEP, *flags, "--out", folder / "sweep")
    ends = sorted(path.stat().st_mtime - began for path in (folder / "sweep").rglob(SCORE_FILE))
    full = runs - runs % workers  # The runs left over cannot fill the cores.
    print(f"{runs} seeds on {workers} cores, trained and scored: {swept:.1f} s")
    print(
        f"speed per core, first {full} runs: {full * alone / (workers * ends[full - 1]):.0%} of alone (target 90%)"
    )
    print(
        f"speed per core, all {runs} runs, idle cores counted: {runs * alone / (workers * swept):.0%} of alone"
    )

    reported = timed("report", folder / "sweep")
    print(f"report: {reported:.1f} s")
    print(f"{runs} seeds trained, scored and reported: {swept + reported:.1f} s (target 600 s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
