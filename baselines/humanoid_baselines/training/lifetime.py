"""A lifetime in a folder, where it survives being killed."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from humanoid_baselines import machine
from humanoid_baselines.training.checkpoints import (
    global_generators,
    restore_global_generators,
    run_with_checkpoints,
    seed_global_generators,
)
from humanoid_baselines.training.inputs import unedited_digests
from humanoid_baselines.training.interrupts import stop_requests
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.archive import read_arrays, write_arrays
from humanoid_envs.errors import InputError
from humanoid_envs.files import write_atomic
from humanoid_envs.robots import Robot
from humanoid_envs.scoring.agents import Progress
from humanoid_envs.scoring.continual import summarize
from humanoid_envs.scoring.lifetime import ENV_ID, Lifetime

KIND = "lifetime checkpoint"


def run_lifetime(
    config: Mapping[str, Any],
    folder: RunFolder,
    resume: bool,
    checkpoint_seconds: float,
    progress: Progress,
    robot: Robot,
) -> Lifetime:
    """Run until the schedule ends or Ctrl-C is pressed.

    `config` holds `agent`, `schedule`, `seed` and the env's options, `env`. `robot` is the one that those name.
    """
    begun = folder.read_record() if resume and folder.checkpoint.exists() else {}
    options = config["env"]
    files = unedited_digests({**config, "env": options | {"robot": None}}, begun, folder.path)
    seed_global_generators(config["seed"], 10)
    options = options | {"robot": robot}
    life = Lifetime(config["agent"], config["schedule"], config["seed"], env_options=options)
    seed_global_generators(config["seed"], 11)  # Making the learner may have imported torch.
    if resume:
        _restore(life, folder)
    record = {
        "config": {"env_id": ENV_ID, **config},
        "robot": life.env_options["robot"].as_json(),
        "files": files,
        "versions": machine.versions(),
        "hardware": machine.hardware(),
    }

    def advance() -> None:
        life.live_episode()
        if not stop.is_set():  # The terminal may be gone.
            progress(life.steps, life.schedule.steps)

    def save() -> None:
        if life.can_be_saved:
            write_arrays(folder.checkpoint, KIND, life.get_state() | global_generators(), {"env_id": ENV_ID})
        write_atomic(folder.log, _as_csv(life))
        result = {"result": summarize(life.episodes, life.schedule)} if life.over else {}
        folder.write_record(
            {"finished": life.over, "steps": life.steps, "seconds": life.seconds, **record, **result}
        )

    with folder.claimed(), stop_requests() as stop:
        if not resume:
            folder.check_unused()
            folder.write_record({"finished": False, "steps": 0, "seconds": 0.0, **record})
        run_with_checkpoints(advance, lambda: life.over, save, checkpoint_seconds, stop)
    return life


def _restore(life: Lifetime, folder: RunFolder) -> None:
    if not life.can_be_saved:
        raise InputError("This learner has no get_state and set_state, so its lifetime cannot be resumed.")
    if not folder.checkpoint.exists() and not folder.read_record()["steps"]:
        return  # It was killed before its first checkpoint.
    saved, header = read_arrays(folder.checkpoint, KIND)
    if header.get("env_id") != ENV_ID:
        raise InputError(f"{folder.checkpoint}: a checkpoint for {header.get('env_id')}, not for {ENV_ID}.")
    life.set_state(saved)
    restore_global_generators(saved)


def _as_csv(life: Lifetime) -> str:
    text, episodes = io.StringIO(), life.episodes
    csv.writer(text, lineterminator="\n").writerows([episodes.dtype.names or (), *episodes.tolist()])
    return text.getvalue()
