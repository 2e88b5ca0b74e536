"""Scoring the agents of entries, one process for each, on all cores."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from humanoid_baselines.leaderboard.entry import Entry, Seed
from humanoid_baselines.workers import Worker
from humanoid_envs.errors import InputError
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.scoring.house import JOINTS_ENV_ID

ANSWER_SECONDS = 10.0  # For a policy file to load and give one action.
PUBLIC_EPISODES = {"velocity": 256, "house": 300}
FRESH_EPISODES = {"velocity": 64, "house": 90}


@dataclass(frozen=True)
class Job:
    """One agent on the public seed, and on a fresh one if that is given."""

    folder: Path
    entry: Entry
    seed: Seed
    fresh_seed: int | None = None

    def message(self) -> dict[str, Any]:
        """What the worker reads."""
        track, folder = self.entry.track, self.folder.resolve()
        options: dict[str, Any] = {
            "velocity": {"num_threads": 1, "disturbed": False},
            "house": {"num_threads": 1, "joints": self.entry.env_id == JOINTS_ENV_ID},
            "continual": {"curve": True, "controls": False},  # On the board, the controls are entries.
        }
        rounds = [{"seed": self.seed.seed} if track == "continual" else {"episodes": PUBLIC_EPISODES[track]}]
        if self.fresh_seed is not None:
            few = {} if track == "continual" else {"episodes": FRESH_EPISODES[track]}
            rounds.append({"seed": self.fresh_seed, **few})
        return {
            "track": track,
            "env_id": self.entry.env_id,
            "agent": str(folder / self.seed.agent) if self.seed.file else self.seed.agent,
            "is_data": self.seed.is_data,
            "walker": self.entry.walker and str(folder / self.entry.walker),
            "options": options[track],
            "rounds": rounds,
            "answer_seconds": ANSWER_SECONDS,
        }


def score_all(
    jobs: Sequence[Job], time_limit: float | None, progress: Callable[[float, float], None]
) -> list[list[dict[str, Any]]]:
    """Each job's results. The first agent that is refused ends the work."""
    workers: list[Worker] = []
    pool = ThreadPoolExecutor(available_cores())
    try:
        futures = [pool.submit(_score, job, time_limit, workers) for job in jobs]
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            progress(done, len(jobs))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.process.kill()


def _score(job: Job, time_limit: float | None, workers: list[Worker]) -> list[dict[str, Any]]:
    if job.seed.is_data:  # No folder of an entry's is on the import path.
        return _run(job, ["-P"], Path(__file__).parent, time_limit, workers)
    # Code runs among copies of the hashed files, so that nothing else is run, and what it writes does not stay.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy:
        for name in job.entry.files:
            shutil.copyfile(job.folder / name, Path(copy, name))
        return _run(replace(job, folder=Path(copy)), [], Path(copy), time_limit, workers)


def _run(
    job: Job, flags: list[str], folder: Path, time_limit: float | None, workers: list[Worker]
) -> list[dict[str, Any]]:
    who = f"{job.entry.name}, seed {job.seed.seed} ({job.seed.agent})"
    with tempfile.TemporaryFile() as errors:
        worker = Worker(*flags, "-m", "humanoid_baselines.leaderboard.worker", cwd=folder, stderr=errors)
        workers.append(worker)
        limit, started = min(time_limit or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), time.monotonic()
        timer = threading.Timer(limit, worker.process.kill)
        timer.start()
        try:
            reply = worker.ask(job.message())
        finally:
            timer.cancel()
            worker.close()
        errors.seek(0)
        log = errors.read().decode(errors="replace")
    if not reply and time.monotonic() - started >= limit:
        raise InputError(f"{who}: did not finish within the time limit of {limit:g} s.")
    if not reply and "Timeout (" in log:
        raise InputError(f"{who}: did not return an action within {ANSWER_SECONDS:g} s.")
    if not reply:
        last = log.strip().rpartition("\n")[2] or f"status {worker.process.returncode}"
        raise InputError(f"{who}: ended without a score: {last:.300}")
    if "error" in reply:
        raise InputError(f"{who}: {reply['error']}")
    return reply["results"]
