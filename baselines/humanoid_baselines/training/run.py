"""One training run, from a recipe to a folder with a policy in it."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from humanoid_baselines import machine
from humanoid_baselines.training.checkpoints import (
    global_generators,
    restore_global_generators,
    run_with_checkpoints,
)
from humanoid_baselines.training.envs import describe, facts, members
from humanoid_baselines.training.inputs import unedited_digests
from humanoid_baselines.training.interrupts import stop_requests
from humanoid_baselines.training.recipe import Recipe
from humanoid_baselines.training.rounds import check_can_be_tried, raised_weights, trial
from humanoid_baselines.training.run_folder import RunFolder, core_seconds
from humanoid_baselines.training.trainers import Trainer, make_trainer
from humanoid_envs.archive import read_arrays, write_arrays
from humanoid_envs.errors import InputError
from humanoid_envs.policies import load_weights
from humanoid_envs.stateful import prefixed, section

FREE_ON_RESUME = {"steps", "rounds", "threads", "checkpoint_seconds"}


def train(
    recipe: Recipe,
    out: Path,
    resume: bool = False,
    notes: Mapping[str, Any] | None = None,
    progress: Callable[[int, Mapping[str, float]], None] | None = None,
    started: float | None = None,
) -> dict[str, Any]:
    """Train until the steps are spent, a round ends in a walk or Ctrl-C is pressed. Returns what `run.json` says.

    `notes` go into `run.json`. `started` is the `time.monotonic()` from which the run's seconds count.
    """
    started, core_started = started or time.monotonic(), time.process_time()
    folder = RunFolder(out)
    record = _record_to_go_on(folder, recipe, notes or {}, resume)
    if record["finished"]:
        return record
    if recipe.needs_init and not recipe.init:
        raise InputError(
            "This recipe goes on from an earlier stage: give that run's folder with --init, or add --all-stages."
        )
    trainer, envs = make_trainer(recipe, record.get("robot"))  # Mistakes show before anything is written.
    record |= facts(envs, recipe.env_id)
    description, walking = describe(envs, recipe.env_id), False
    check_can_be_tried(recipe, description)
    first_weights = [(env, env.reward_weights) for env in members(envs) or [envs.unwrapped] if recipe.rounds]
    if resume and folder.checkpoint.exists():
        saved, header = read_arrays(folder.checkpoint, "training checkpoint")
        trainer.set_state(saved)
        for index, env in enumerate(members(envs)):
            if state := section(f"member.{index}", saved):
                env.set_state(state)
        restore_global_generators(saved)
        started -= header["seconds"]
        walking = bool(recipe.rounds) and header.get("walking", False)
        core_started -= core_seconds(record)
    elif recipe.init:
        _start_from(trainer, recipe.init)

    from humanoid_baselines.training.log import TrainingLog

    def advance() -> None:
        nonlocal walking
        this_round = recipe.round_at(trainer.steps)
        metrics = trainer.iterate((trainer.steps - this_round.start) / len(this_round))
        if recipe.rounds and trainer.steps >= this_round.stop:
            tried = trial(trainer, recipe, description, out)
            walking, metrics = not tried.failed, metrics | tried.metrics
            for env, first in first_weights:
                env.set_reward_weights(raised_weights(tried.factors, env.reward_weights, first))
        log.add(trainer.steps, {"seconds": time.monotonic() - started, **metrics})
        if progress and not stop.is_set():  # The terminal may be gone.
            progress(trainer.steps, metrics)

    def save() -> None:
        state = trainer.get_state() | global_generators()
        for index, env in enumerate(members(envs)):
            state |= prefixed(f"member.{index}", env.get_state())
        header = {"seconds": time.monotonic() - started, "walking": walking}
        write_arrays(folder.checkpoint, "training checkpoint", state, header)
        write_record(finished=False)

    def write_record(finished: bool) -> None:
        record.update(finished=finished, steps=trainer.steps, seconds=round(time.monotonic() - started, 2))
        record["core_seconds"] = round(time.process_time() - core_started, 2)
        record["walking"] = walking if recipe.rounds else None
        folder.write_record(record)

    def over() -> bool:
        return walking or trainer.steps >= recipe.steps

    with folder.claimed(), stop_requests() as stop:
        if not resume:
            folder.check_unused()  # Again, now that no other process can get in between.
        folder.write_record(record)
        with closing(TrainingLog(folder, trainer.steps)) as log:
            run_with_checkpoints(advance, over, save, recipe.checkpoint_seconds, stop)
        if over():
            write_arrays(folder.weights, "weights", trainer.weights(), description)
            trainer.export(folder.policy, description)
            write_record(finished=True)
    return record


def _record_to_go_on(
    folder: RunFolder, recipe: Recipe, notes: Mapping[str, Any], resume: bool
) -> dict[str, Any]:
    config = recipe.as_json()
    # The checkpoint takes the place of the first weights, and the run keeps its own description of the robot.
    watched = config | {"init": None, "env": config["env"] | {"robot": None}}
    if not resume:
        folder.check_unused()
        fresh = {"finished": False, "steps": 0, "seconds": 0.0, "config": config}
        fresh["files"] = unedited_digests(watched, notes, folder.path)
        return {**notes, **fresh, "versions": machine.versions(), "hardware": machine.hardware()}
    record = folder.read_record()
    stored = Recipe.parse(record.get("config"), str(folder.record)).as_json()
    if changed := [key for key in config if config[key] != stored[key] and key not in FREE_ON_RESUME]:
        raise InputError(
            f"{folder.path} was started with another {changed[0]}. Resume it unchanged, "
            "or go on from its weights in a new folder with --init."
        )
    if record["finished"] and (record["steps"] >= recipe.steps or (recipe.rounds and record.get("walking"))):
        return record
    if record["steps"] and not folder.checkpoint.exists():
        raise InputError(
            f"{folder.checkpoint} is missing. Go on from the run's weights in a new folder with --init."
        )
    # Until there is a checkpoint nothing can be mixed, so code that failed at the start may be put right.
    begun = record if folder.checkpoint.exists() else {}
    files = unedited_digests(watched, {**notes, **begun}, folder.path)
    return record | {"finished": False, "config": config, "files": files}


def _start_from(trainer: Trainer, source: str) -> None:
    weights = load_weights(source)
    shapes = [{name: array.shape for name, array in side.items()} for side in (weights, trainer.weights())]
    for name in sorted(shapes[0].keys() | shapes[1].keys()):
        # A streaming learner with contexts can start from one without, and the other way round.
        if shapes[0].get(name) != shapes[1].get(name) and not name.startswith("recall."):
            raise InputError(
                f"{source} does not fit this recipe's robot or networks: its {name} has shape "
                f"{shapes[0].get(name)}, and the recipe's {shapes[1].get(name)}."
            )
    trainer.set_weights(weights)
