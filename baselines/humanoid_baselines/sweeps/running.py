"""Handing a sweep's jobs to workers, until each has an outcome."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Protocol

from humanoid_baselines.sweeps.job import Job, Outcome
from humanoid_baselines.sweeps.plan import is_done
from humanoid_baselines.training.interrupts import stop_requests
from humanoid_envs.errors import InputError

ATTEMPTS = 3  # For a run whose worker dies. One that raises would only raise again.


class Workers(Protocol):
    """Where runs are carried out."""

    slots: int  # Threads that may call `run` at once.

    def run(self, job: Job, progress: Callable[[int], None]) -> Outcome: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...


def run_jobs(
    jobs: Sequence[Job], workers: Workers, report: Callable[[float, float, str], None]
) -> list[Outcome]:
    """The outcome of each job. Ctrl-C stops those that are running, and starts no more."""
    steps: dict[int, int] = {}  # So far, for each job that has work left.

    def attempt(index: int) -> Outcome:
        job = jobs[index]
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                outcome = workers.run(job, lambda done: steps.update({index: done}))
            except (InputError, OSError) as error:
                outcome = Outcome("refused", str(error))
            if outcome.status != "lost" or not attempts_left:
                break
            sys.stderr.write(f"{job.label}: {outcome.reason}. Going on from its checkpoint.\n")
        if outcome.status != "stopped":
            steps[index] = job.recipe.steps
            sys.stderr.write(f"{job.label}: {': '.join(filter(None, outcome))}\n")
        return outcome

    outcomes = {}
    for index, job in enumerate(jobs):
        try:
            if is_done(job):
                outcomes[index] = Outcome("finished")
            else:
                steps[index] = 0
        except InputError as error:
            outcomes[index] = Outcome("refused", str(error))
    total = sum(jobs[index].recipe.steps for index in steps)
    pool = ThreadPoolExecutor(workers.slots)
    try:
        with stop_requests() as stop:
            futures = {index: pool.submit(attempt, index) for index in list(steps)}
            while (left := wait(futures.values(), timeout=0.25).not_done) and not stop.is_set():
                report(sum(steps.values()), total, f"{len(jobs) - len(left)} of {len(jobs)} runs")
            if stop.is_set():
                workers.stop()
            outcomes |= {index: future.result() for index, future in futures.items()}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [outcomes[index] for index in range(len(jobs))]
