"""Scoring the agents of entries, one process for each, on all cores."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from humanoid_baselines.leaderboard.entry import Entry, Seed
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_baselines.workers import Worker
from humanoid_envs.errors import InputError
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.scoring.house import JOINTS_ENV_ID

ANSWER_SECONDS = 10.0  # For a policy file to load, and to give one action.


@dataclass(frozen=True)
class Job:
    """One agent of an entry on its track. The first is also compared with the others, and with `rivals`."""

    folder: Path
    entry: Entry
    index: int
    track_seed: int | None  # With none, a policy file is only tried once.
    rivals: Sequence[Path] = ()

    @property
    def seeds(self) -> Sequence[Seed]:
        """The one that is scored, and those that it is compared with. Lifetimes all have one agent."""
        compares = self.index == 0 and self.entry.track != "continual"
        return self.entry.seeds if compares else [self.entry.seeds[self.index]]

    def message(self, copy: Path) -> dict[str, Any]:
        """What the worker reads. Code runs in `copy`."""
        entry, folder = self.entry, self.folder.resolve()
        options = TRACKS[entry.track].options | {"seed": self.track_seed}
        options |= {"joints": True} if entry.env_id == JOINTS_ENV_ID else {}
        options |= {"walker": str(folder / entry.walker)} if entry.walker else {}
        rivals = [path.resolve() for path in self.rivals if self.seeds[1:] and self.seeds[0].is_data]
        files = [folder / name for name in (entry.walker, *(seed.file for seed in self.seeds)) if name]
        return {
            "track": entry.track,
            "env_id": entry.env_id,
            "budget": entry.budget,
            "agents": [
                {
                    "source": str(folder / seed.agent) if seed.is_data else seed.agent,
                    "is_data": seed.is_data,
                    "folder": str(copy) if seed.is_code else None,
                    "seed": seed.seed,
                }
                for seed in self.seeds
            ],
            "rivals": [str(path) for path in rivals],
            "file_bytes": sum(path.stat().st_size for path in (*files, *rivals)),
            "options": None if self.track_seed is None else options,
        }


def score_all(
    jobs: Sequence[Job],
    progress: Callable[[float, float], None],
    time_limit: float = threading.TIMEOUT_MAX,
    at_a_time: int | None = None,
) -> Generator[tuple[Job, dict[str, Any]]]:
    """Each job as it ends, with its worker's reply. The first agent that is refused ends the work."""
    workers: list[Worker] = []
    futures: dict[Future[Any], Job] = {}
    pool = ThreadPoolExecutor(at_a_time or available_cores())
    try:
        futures.update((pool.submit(_score, job, time_limit, workers), job) for job in jobs)
        for done, future in enumerate(as_completed(futures), start=1):
            job, reply = futures[future], future.result()
            seeds = job.seeds
            if "error" in reply:
                who = f"{job.entry.name}, seed {seeds[0].seed} ({seeds[0].agent})"
                raise InputError(f"{who}: {reply['error']}")
            for one, other in reply["alike"]:
                if other < len(seeds):
                    raise InputError(
                        f"{job.entry.name}: seeds {seeds[one].seed} and {seeds[other].seed} act alike, so they "
                        "are one seed. Train each from random weights of its own."
                    )
            progress(done, len(jobs))
            yield job, reply
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while running := [future for future in futures if not future.done()]:
            for worker in workers:  # A job that has just begun may have no worker yet.
                worker.process.kill()
            wait(running, timeout=0.05)


def _score(job: Job, time_limit: float, workers: list[Worker]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy, tempfile.TemporaryFile() as log:
        # Code runs among copies of the hashed files, so that nothing else is run, and what it writes does not stay.
        for name in job.entry.files if job.entry.is_code else ():
            shutil.copyfile(job.folder / name, Path(copy, name))
        # No folder of an entry's is on the scorer's import path.
        worker = Worker("-P", "-m", f"{__package__}.worker", cwd=Path(__file__).parent, stderr=log)
        workers.append(worker)
        reply = _ask(worker, job.message(Path(copy)), time_limit)
        log.seek(0)
        last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    return reply or {"error": f"ended without a score: {last or f'status {worker.process.returncode}':.300}"}


def _ask(worker: Worker, message: dict[str, Any], time_limit: float) -> dict[str, Any] | None:
    """The deadlines are kept here, where they work even while native code holds the worker's interpreter."""
    timers, missed = list[threading.Timer](), list[dict[str, str]]()

    def expire(cause: str) -> None:
        missed.append({"error": cause})
        worker.process.kill()

    def start(seconds: float, cause: str) -> None:
        timers.append(threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire, [cause]))
        timers[-1].start()

    def hurry(begins: bool) -> None:
        if begins:
            start(ANSWER_SECONDS, f"did not return an action within {ANSWER_SECONDS:g} s.")
        else:
            timers.pop().cancel()

    start(time_limit, f"did not finish within the time limit of {time_limit:g} s.")
    try:
        return worker.ask(message, hurry) or next(iter(missed), None)
    finally:
        for timer in timers:
            timer.cancel()
        worker.close()
