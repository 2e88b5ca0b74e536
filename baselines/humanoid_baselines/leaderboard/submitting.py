"""From agents to a complete entry."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from humanoid_baselines import machine
from humanoid_baselines.leaderboard.curves import thinned, write_curve
from humanoid_baselines.leaderboard.entry import MANIFEST, Entry
from humanoid_baselines.leaderboard.folders import digest, write_entry
from humanoid_baselines.leaderboard.scoring import Job, score_all
from humanoid_baselines.leaderboard.sources import Source
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes
from humanoid_envs.policies.onnx_files import MAX_BYTES, as_one_file


def submit(
    sources: Sequence[Source],
    fields: Mapping[str, Any],
    files: Mapping[str, Path],
    out: Path,
    progress: Callable[[float, float], None],
    scores: bool = True,
) -> Entry:
    """Score the agents and write the entry's folder, whole or not at all.

    `fields` are those of `Entry` that the user gave, and `files` are further ones to take along, by name.
    """
    if out.exists():
        raise InputError(f"{out} exists already. Remove it, or choose another --name.")
    _check_alike(sources, fields)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        folder = Path(scratch, out.name)
        folder.mkdir()
        for name, path in files.items():
            _copy(path, folder / name)
        seeds = [_take_in(source, folder) for source in sources]
        env_ids = TRACKS[fields["track"]].env_ids
        content = {
            "env_id": env_ids[0] if len(env_ids) == 1 else sources[0].env_id or env_ids[0],
            **{"versions": machine.versions(), "hardware": machine.hardware(), **_in_common(sources)},
            **fields,
            "files": {path.name: digest(path) for path in sorted(folder.iterdir())},
            "seeds": seeds,
        }
        draft = Entry.parse(content, "The entry")  # Before the time is spent on scoring it.
        continual = draft.track == "continual"
        jobs = [
            Job(folder, draft, index, seed.seed * continual if scores else None)
            for index, seed in enumerate(draft.seeds)
        ]
        for job, reply in score_all(jobs, progress):
            seed = seeds[job.index]
            seed["result"] = result = reply["result"]
            if continual and scores:
                seed |= _of_lifetime(result, folder / f"seed-{seed['seed']}.csv")
                content["files"][seed["curve"]] = digest(folder / seed["curve"])
        entry = Entry.parse(content, "The entry")
        write_entry(folder, entry)
        folder.rename(out)
    return entry


def _in_common(sources: Sequence[Source]) -> dict[str, Any]:
    """The settings, versions and hardware on which all the runs agree."""
    runs = [source.shared for source in sources if source.shared]
    return {
        field: {key: value for key, value in own.items() if all(run[field].get(key) == value for run in runs)}
        for first in runs[:1]
        for field, own in first.items()
    }


def _check_alike(sources: Sequence[Source], fields: Mapping[str, Any]) -> None:
    first = sources[0]
    for source in sources:
        if source.env_id and first.env_id and source.env_id != first.env_id:
            raise InputError(f"{source.label} is for {source.env_id}, but {first.label} for {first.env_id}.")
        ours, theirs = (each.shared.get("settings", {}) for each in (source, first))
        if differing := [key for key in ours.keys() & theirs.keys() - {"init"} if ours[key] != theirs[key]]:
            raise InputError(
                f"{source.label} and {first.label} differ in {min(differing)}, and not only in seed."
            )
        elsewhere = source.own_env_id not in (None, *TRACKS[fields["track"]].env_ids)
        departure = source.departure or (elsewhere and f"was trained on {source.own_env_id}")
        if fields.get("budget") and departure:
            raise InputError(
                f"{source.label} {departure}. The algorithm division is for runs from scratch "
                "on the default task: leave out --budget to enter the open one."
            )
        if not fields["trained"] and source.shared and fields["track"] != "continual":
            raise InputError(f"{source.label} is a training run: leave out --untrained, and give five seeds.")
        if fields["trained"] and fields["track"] != "continual" and not source.facts.get("steps"):
            raise InputError(
                f"{source.label} has no record of all its training. Give --steps and --core-seconds, "
                "or --untrained if nothing was trained."
            )


def _take_in(source: Source, folder: Path) -> dict[str, Any]:
    """Copy an agent and its curve into the folder, and return the fields of its `Seed`."""
    stem = f"seed-{source.facts['seed']}"
    seed = source.facts | {"agent": source.code or f"{stem}.onnx"}
    seed |= {field: source.shared[field] for field in ("versions", "hardware") if source.shared}
    if not source.code and (folder / seed["agent"]).exists():
        raise InputError(f"The entry: seed {seed['seed']} is repeated, by {source.label}.")
    if source.file:
        _copy(source.file, folder / seed["agent"].partition(":")[0])
    if source.curve:
        seed["curve"] = f"{stem}.csv"
        write_curve(folder / seed["curve"], "return", thinned(source.curve))
    return seed


def _copy(source: Path, target: Path) -> None:
    content = as_one_file(source) if target.suffix.lower() == ".onnx" else read_bytes(source, MAX_BYTES)
    if target.name == MANIFEST or (target.exists() and target.read_bytes() != content):
        raise InputError(f"{source}: the entry has another file of the name {target.name}. Rename this one.")
    target.write_bytes(content)


def _of_lifetime(result: dict[str, Any], curve: Path) -> dict[str, Any]:
    """Take a lifetime's curve and cost out of its result, as fields of its `Seed`."""
    points = result.pop("curve")
    write_curve(curve, "good_share", points)
    return {"curve": curve.name, "steps": points[-1][0], "core_seconds": result.pop("core_seconds")}
