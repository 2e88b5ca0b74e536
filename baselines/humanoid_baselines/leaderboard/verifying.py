"""Recomputing the scores of entries."""

import secrets
from collections.abc import Callable, Mapping
from pathlib import Path

from humanoid_baselines import machine
from humanoid_baselines.leaderboard.entry import Entry
from humanoid_baselines.leaderboard.folders import Check
from humanoid_baselines.leaderboard.results import disagreement
from humanoid_baselines.leaderboard.scoring import Job, score_all
from humanoid_envs.errors import InputError

TIME_LIMIT = 1200.0  # s, for one agent on the public and the fresh seeds.


def recompute(
    entries: Mapping[Path, Entry],
    progress: Callable[[float, float], None],
    time_limit: float = TIME_LIMIT,
    fresh_seed: int | None = None,
) -> dict[Path, Check]:
    """Score each agent again, whether it is data or code, and refuse an entry whose claims do not hold."""
    first = 2**32 + secrets.randbits(48) if fresh_seed is None else fresh_seed
    jobs = [
        Job(folder, entry, seed, first + index)
        for folder, entry in entries.items()
        for index, seed in enumerate(entry.seeds)
    ]
    results, checks = iter(score_all(jobs, time_limit, progress)), {}
    for folder, entry in entries.items():
        public, fresh = zip(*(next(results) for _ in entry.seeds), strict=True)
        if cause := disagreement(entry.track, [seed.result for seed in entry.seeds], public, fresh):
            raise InputError(f"{folder}: {cause}. Repeat this check with --fresh-seed {first}.")
        checks[folder] = Check(
            checksum=entry.checksum(),
            results=tuple(
                {key: value for key, value in result.items() if key != "curve"} for result in public
            ),
            fresh_seeds=tuple(result["seed"] for result in fresh),
            fresh_scores=tuple(result["score"] for result in fresh),
            versions=machine.versions(),
            hardware=machine.hardware(),
        )
    return checks
