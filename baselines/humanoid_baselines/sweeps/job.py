"""One run of a sweep, as a worker carries it out."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from humanoid_baselines.sweeps.scores import write_score
from humanoid_baselines.training.inputs import edited, find_inputs
from humanoid_baselines.training.recipe import Recipe
from humanoid_baselines.training.run import train
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError


class Job(Config):
    """A run to train, from its checkpoint if it has one, and then to score."""

    model_config = Recipe.model_config

    variant: str
    folder: Path
    recipe: Recipe
    episodes: int | None  # None for an env that has none of the velocity, walk and robust tracks.
    notes: dict[str, Any]  # For `run.json`. "files" has the inputs' hashes, and "robot" what was read of one.

    @property
    def label(self) -> str:
        return f"{self.variant}, seed {self.recipe.seed}"


class Outcome(NamedTuple):
    """How an attempt ended: "refused" is a user's mistake, "failed" any other error, "lost" a dead worker."""

    status: Literal["finished", "stopped", "refused", "failed", "lost"]
    reason: str = ""


def work(job: Job, progress: Callable[[int], None]) -> Outcome:
    """Do what is left of a job. `progress` gets the steps so far, at moments when no file is being written."""
    folder = RunFolder(job.folder)
    try:
        if file := edited(find_inputs(job.recipe.as_json()), job.notes["files"]):
            raise InputError(f"{file} changed while the sweep ran. Put it back as it was.")
        if resume := folder.record.exists():
            record = folder.read_record()
            # The plan has found the settings equal, but for where their files lie.
            record["config"] = job.recipe.as_json()
            record.setdefault("base_env_id", job.notes.get("base_env_id"))  # Version 1 did not record it.
            record["finished"] = record["finished"] and is_exported(folder)
            folder.write_record(record)
        if not train(job.recipe, job.folder, resume, job.notes, lambda steps, _: progress(steps))["finished"]:
            return Outcome("stopped")
        if job.episodes:
            write_score(folder, job.episodes)
    except (InputError, OSError) as error:
        return Outcome("refused", " ".join(str(error).splitlines()))
    except Exception, SystemExit:
        return Outcome("failed", traceback.format_exc().strip())
    return Outcome("finished")


def is_exported(folder: RunFolder) -> bool:
    """Whether the files that training ends with are there. If not, the last checkpoint gives them again."""
    return folder.policy.exists() and folder.weights.exists()
