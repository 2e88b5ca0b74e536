"""From a sweep to its jobs, and to the folder that holds them. Mistakes show here, before any run starts."""

import json
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from humanoid_baselines.sweeps.job import Job, is_exported
from humanoid_baselines.sweeps.scores import SCORE_FILE, read_score
from humanoid_baselines.sweeps.sweep_file import Sweep, folder_name
from humanoid_baselines.training.envs import facts, make_env
from humanoid_baselines.training.inputs import Input, digests, edited, find_inputs, map_files
from humanoid_baselines.training.recipe import Recipe, dotted
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.archive import read_arrays, stamp
from humanoid_envs.errors import InputError
from humanoid_envs.files import write_atomic
from humanoid_envs.loading import load_object
from humanoid_envs.policies import load_weights
from humanoid_envs.robots import SHIPPED
from humanoid_envs.scoring.setting import WALKING_TRACKS

SWEEP_FILE = "sweep.json"
WITHOUT_EFFECT = {"summary", "seed", "threads", "checkpoint_seconds"}  # On which variant a run belongs to.


def with_earlier_seeds(sweep: Sweep, out: Path) -> Sweep:
    """The sweep with the seeds that its folder already holds runs of, so that none drops out of the report."""
    runs = [
        run.parent for name in sweep.variants for run in (out / folder_name(name)).glob("seed-*/run.json")
    ]
    earlier = {int(found[1]) for run in runs if (found := re.fullmatch(r"seed-(\d+)", run.name))}
    return Sweep.parse(dict(sweep) | {"seeds": (*sorted(earlier - set(sweep.seeds)), *sweep.seeds)}, str(out))


def plan(sweep: Sweep, out: Path, command: str) -> list[Job]:
    """Every run of the sweep, seed by seed, so that one stopped early still compares all its variants."""
    jobs = []
    robots: dict[str, Any] = {}  # What has been read, so that no file is read twice.
    for variant in sweep.variants:
        folder = out / folder_name(variant)
        try:
            recipe = sweep.recipe_of(variant)
            begun, named = _begun_runs(folder), repr((recipe.env_id, recipe.env.get("robot")))
            stored = next((record["robot"] for record in begun.values() if "robot" in record), None)
            found = _try_out(recipe, stored or robots.get(named))
            robots.setdefault(named, found.get("robot"))
            inputs = find_inputs(recipe.as_json())
            files = digests(inputs)
            for run, record in begun.items():
                if recipe.init and "skip_schedules" not in recipe.model_fields_set:  # Its runs decide.
                    recipe = recipe.model_copy(update={"skip_schedules": record["config"]["skip_schedules"]})
                _check_unchanged(run, record, recipe, inputs)
        except InputError as error:
            raise InputError(f"Variant {variant!r}: {error}") from None
        notes = {"recipe": Path(sweep.recipe).stem.lower(), "command": command, "files": files, **found}
        jobs += [
            Job(
                variant=variant,
                folder=folder / f"seed-{seed}",
                recipe=recipe.model_copy(update={"seed": seed}),
                episodes=sweep.episodes if found.get("base_env_id") in WALKING_TRACKS else None,
                notes=notes,
            )
            for seed in sweep.seeds
        ]
    return sorted(jobs, key=lambda job: sweep.seeds.index(job.recipe.seed))


def write_index(sweep: Sweep, name: str, out: Path) -> None:
    """Write `sweep.json`, which tells a report where the runs are."""
    variants = sweep.model_dump(mode="json")["variants"]
    index = stamp("sweep") | {
        "name": name,
        "recipe": sweep.recipe,
        "baseline": sweep.baseline or next(iter(variants)),
        "seeds": sweep.seeds,
        "variants": [
            {"name": key, "folder": folder_name(key), "changes": own} for key, own in variants.items()
        ],
    }
    write_atomic(out / SWEEP_FILE, json.dumps(index, indent=2) + "\n")


def is_done(job: Job) -> bool:
    """Whether a run is trained and scored. An InputError if its folder is too damaged to go on from."""
    folder = RunFolder(job.folder)
    advice = f"Delete {folder.path} to train this run again."
    if not folder.record.exists():
        if any(file.exists() for file in (folder.checkpoint, folder.log, folder.policy, folder.weights)):
            raise InputError(f"{folder.record} is missing, so the run's settings are not known. {advice}")
        (job.folder / SCORE_FILE).unlink(missing_ok=True)
        return False
    try:
        record = _whole_record(folder)
        trained = record["finished"] and is_exported(folder)
        if not trained and record["steps"]:
            read_arrays(folder.checkpoint, "training checkpoint")
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    if trained and (read_score(job.folder) or {}).get("episodes") == job.episodes:
        return True
    # Left there, an old score might be reported beside scores of another size.
    (job.folder / SCORE_FILE).unlink(missing_ok=True)
    return False


def _try_out(recipe: Recipe, robot: Any) -> dict[str, Any]:
    """Build the env with one robot, which loads and checks the terms, and read the first weights. Returns its facts."""
    with closing(make_env(recipe.model_copy(update={"num_envs": 1, "backend": "cpu"}), 1, robot)) as env:
        found = facts(env, recipe.env_id)
    if ":" in recipe.algorithm:
        load_object(recipe.algorithm)
    if recipe.init:
        load_weights(recipe.init)
    elif recipe.needs_init:
        raise InputError("Its recipe goes on from an earlier stage: set `init` to that run's folder.")
    return found


def _whole_record(folder: RunFolder) -> dict[str, Any]:
    record = folder.read_record()
    if missing := [key for key in ("finished", "steps", "config") if key not in record]:
        raise InputError(f"{folder.record}: damaged: it has no {missing[0]!r}.")
    return record | {"config": Recipe.parse(record["config"], str(folder.record)).as_json()}


def _begun_runs(variant: Path) -> dict[Path, dict[str, Any]]:
    records = {}
    for folder in (RunFolder(file.parent) for file in sorted(variant.glob("seed-*/run.json"))):
        with suppress(InputError):  # `is_done` reports it, as the failure of that run alone.
            if (record := _whole_record(folder))["steps"] or folder.checkpoint.exists():
                records[folder.path] = record
    return records


def _check_unchanged(
    run: Path, record: Mapping[str, Any], recipe: Recipe, inputs: Mapping[str, Input]
) -> None:
    def placeless(key: str, text: str) -> str:
        """Files are compared by content, as the project may have moved. A robot's may be gone: runs hold it."""
        if key in inputs and not (key == "env.robot" and text in SHIPPED):
            return "FILE"
        return Path(text).name if key == "env.robot" else text

    old, new = (dotted(map_files(side, placeless)) for side in (record["config"], recipe.as_json()))
    changes = [
        f"{key} is {new.get(key, 'not set')} and was {old.get(key, 'not set')}"
        for key in new | old
        if key not in WITHOUT_EFFECT and old.get(key) != new.get(key)
    ]
    # A record from 0.1 has "inputs", where only the hashes of data are those of whole files.
    data = {key: digest for key, digest in record.get("inputs", {}).items() if not key.endswith(".function")}
    if file := edited(inputs, record.get("files", data)):
        changes.append(f"the file {file} differs")
    if changes:
        raise InputError(
            f"changed since {run} was trained: {changes[0]}. "
            f"Undo that, rename the variant, or delete {run.parent} to train it again."
        )
