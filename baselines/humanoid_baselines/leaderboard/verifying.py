"""Recomputing the scores of entries, on episodes that nobody could know beforehand."""

import math
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

from humanoid_baselines import machine
from humanoid_baselines.leaderboard.entry import BUDGETS, Entry
from humanoid_baselines.leaderboard.folders import Check, read_checks, read_entry
from humanoid_baselines.leaderboard.scoring import Job, score_all
from humanoid_envs.errors import InputError

TIME_LIMIT = 3600.0  # s, for one agent.
STANDARD_ERRORS = 5
SLACK = 1.0  # An agent that rarely scores may show no spread at all.


def recompute(
    entries: Mapping[Path, Entry],
    progress: Callable[[float, float], None],
    time_limit: float = TIME_LIMIT,
    fresh_seed: int | None = None,
    at_a_time: int | None = None,
) -> Iterator[tuple[Path, Check]]:
    """Score each agent once, and give each entry's check as soon as it is whole. Code is run."""
    draws = {folder: secrets.randbits(62) if fresh_seed is None else fresh_seed for folder in entries}
    rivals, jobs = _rivals(entries), []
    for folder, entry in entries.items():
        files = [
            other / seed.agent for other, its in rivals[folder].items() for seed in its.seeds if seed.is_data
        ]
        jobs += [Job(folder, entry, index, draws[folder] + index, files) for index in range(len(entry.seeds))]
    replies: dict[Path, dict[int, Any]] = {folder: {} for folder in entries}
    with closing(score_all(jobs, progress, time_limit, at_a_time)) as scored:
        for job, reply in scored:
            folder, entry, own = job.folder, job.entry, replies[job.folder]
            own[job.index] = reply
            if len(own) < len(entry.seeds):
                continue
            results = [own[index]["result"] for index in sorted(own)]
            if cause := overclaim(entry.track, [seed.result for seed in entry.seeds], results):
                raise InputError(f"{folder}: {cause}. Repeat this check with --fresh-seed {draws[folder]}.")
            copied = [job.rivals[place - len(own)].parent for _, place in own[0]["alike"]]
            copied += [other for other, its in rivals[folder].items() if its.agents & entry.agents]
            check = Check(
                checksum=entry.checksum(),
                fresh_seed=draws[folder],
                results=tuple(results),
                repeats=copied[0].name if copied else None,
                versions=machine.versions(),
                hardware=machine.hardware(),
            )
            yield folder, check


def _rivals(entries: Mapping[Path, Entry]) -> dict[Path, dict[Path, Entry]]:
    """For each entry, those that came before it and that it must not repeat: of its table, or a laxer one."""
    earlier: dict[Path, Entry] = {}
    for board in {folder.resolve().parent for folder in entries}:
        for name, check in read_checks(board).items():
            with suppress(InputError, OSError):
                if check.holds_for(entry := read_entry(board / name)) and not check.repeats:
                    earlier[board / name] = entry
    rivals = {}
    for folder, entry in entries.items():
        own = folder.resolve()
        rivals[folder] = {
            other: its
            for other, its in earlier.items()
            if other != own
            and (other.parent, its.track, its.trained) == (own.parent, entry.track, entry.trained)
            and BUDGETS.get(its.budget or "", math.inf) >= BUDGETS.get(entry.budget or "", math.inf)
        }
        earlier[own] = entry
    return rivals


def overclaim(track: str, claimed: Sequence[Any], found: Sequence[Any]) -> str | None:
    """The first claim that is above what was found by more than chance allows. No rank rests on this."""
    if not all(claimed):
        return None
    if track == "continual":  # A lifetime has no spread of its own, so the seeds are judged together.
        scores = [[result["score"] for result in side] for side in (claimed, found)]
        # A few lifetimes can lie close together by chance, and one has no spread at all.
        spread = max(*map(pstdev, scores), 2.0)
        tests = [("it", "score", fmean(scores[0]), fmean(scores[1]), spread, len(found))]
    else:
        if track == "rough":  # An episode scores 0 or 100, and `episodes` are those of one terrain and level.
            cells = sum(map(len, found[0]["success"].values()))
            found = [own | {"score_std": 50, "episodes": cells * own["episodes"]} for own in found]
        tests = [
            (f"agent {index} of {len(found)}", key, claim[key], own[key], own[f"{key}_std"], own["episodes"])
            for index, (claim, own) in enumerate(zip(claimed, found, strict=True), start=1)
            for key in ("score", "return")
            if key in claim and f"{key}_std" in own
        ]
    for who, key, claim, value, spread, count in tests:
        if claim - value > (tolerance := STANDARD_ERRORS * spread * math.sqrt(2 / count) + SLACK):
            return f"{who} claims a {key} of {claim:.2f}, but gets {value:.2f} (tolerance {tolerance:.2f})"
    return None
