"""Training and a lifetime, each killed at 20 random moments and twice refused disk space, against unbroken ones.

    python benchmarks/kills.py

Linux only. A limit on file size, set while the process runs, fails its writes as a full disk does.
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import safetensors.numpy

from humanoid_baselines.commands.output import print_table
from humanoid_baselines.training.run_folder import RunFolder

KILLS = 20
JOBS = {
    "training": ["train", "h1-walk", "--steps", "200000", "--threads", "1"],
    "lifetime": ["continual", "--schedule", "normal:20000,ice:70000,backpack:70000"],
}


def start(words, folder):
    resume = ["--resume"] if folder.record.exists() else []
    command = [sys.executable, "-m", "humanoid_baselines", *words, "--out", folder.path, *resume]
    return subprocess.Popen(
        [*command, "--checkpoint-seconds", "0.05"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_checkpoint(process, folder):
    def written():
        return folder.checkpoint.exists() and folder.checkpoint.stat().st_mtime_ns

    before = written()
    while written() == before:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def saved_steps(folder):
    return folder.read_record()["steps"] if folder.record.exists() else 0


def broken(words, folder, rng):
    """Returns the step of the last save after each break."""
    steps = []
    for kill in range(KILLS):
        process = start(words, folder)
        if kill % 5:
            wait_for_checkpoint(process, folder)
        time.sleep(rng.uniform(0, 0.3 if kill % 5 else 2.0))  # Every fifth may come during start-up.
        assert process.poll() is None, "It ended before it could be killed: give it more steps."
        process.kill()
        process.communicate()
        steps.append(saved_steps(folder))
    for room in (folder.checkpoint.stat().st_size // 2, 0):
        process = start(words, folder)
        wait_for_checkpoint(process, folder)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        error = process.communicate(timeout=60)[1]
        assert process.returncode == 2 and "Traceback" not in error, error
        steps.append(saved_steps(folder))
    return steps


def outcome(words, folder):
    """Finish the job. Returns its checkpoint's arrays, and the first cell of each row of its log."""
    process = start(words, folder)
    error = process.communicate()[1]
    assert process.returncode == 0, error
    arrays = safetensors.numpy.load_file(folder.checkpoint)
    arrays.pop("seconds", None)
    return arrays | {"log": [line.partition(",")[0] for line in folder.log.read_text().splitlines()]}


def trial(name, top):
    words, folder = JOBS[name], RunFolder(top / name)
    steps = broken(words, folder, random.Random(0))
    assert steps == sorted(steps), steps
    np.testing.assert_equal(outcome(words, folder), outcome(words, RunFolder(top / f"{name}-unbroken")))
    return name, len(steps), f"{steps[0]:,} to {steps[-1]:,}", "the same bits"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ("job", "breaks", "after steps", "ends with"), [trial(name, Path(scratch)) for name in JOBS]
        )
