"""Workers on a Ray cluster. Nodes share no files: a run's go out with it, and come back at each checkpoint."""

import json
import logging
import os
import queue
import re
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from humanoid_baselines.sweeps.job import Job, Outcome, work
from humanoid_baselines.training.inputs import MAX_BYTES, Input, find_inputs, map_files
from humanoid_baselines.training.recipe import Recipe
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.files import read_bytes, write_atomic

RECORD = RunFolder(Path()).record.name
RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is what keeps Ray, on any system, from probing a public address to learn its own.
    # A driver has no need to: the node that it joins tells it.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}

Files = dict[str, bytes]  # By their paths within the run's folder.


class Update(NamedTuple):
    """What a node sends back: the files that changed, and in the end the outcome."""

    steps: int
    files: Files
    outcome: Outcome | None = None


class RayWorkers:
    """Joins a cluster that is running, and never starts one. Each run asks for one CPU."""

    slots = 512  # Runs handed to Ray at once. It queues those that have no CPU yet.

    def __init__(self, address: str) -> None:
        require_extra("cluster", "ray")
        _check_reachable(address)
        os.environ.update(RAY_SETTINGS)  # Ray reads them on import.
        import ray

        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise InputError(
                f"Cannot join Ray at {address}: {error.__cause__ or error} "
                "Run the sweep on one of the cluster's nodes, with the cluster's token."
            ) from None
        self._task = ray.remote(num_cpus=1, max_retries=0)(_run_on_node)  # A retry must get the newer files.
        self._stopped = False

    def run(self, job: Job, progress: Callable[[int], None]) -> Outcome:
        import ray

        if self._stopped:
            return Outcome("stopped")
        inputs = {key: file for key, file in find_inputs(job.recipe.as_json()).items() if not file.installed}
        contents = {path: read_bytes(path, MAX_BYTES) for path, _ in inputs.values()}
        with RunFolder(job.folder).claimed():
            updates: Any = self._task.remote(job, inputs, contents, _changed_files(job.folder, {}))
            try:
                while not self._stopped:
                    if ray.wait([updates], timeout=0.5)[0]:
                        update: Any = ray.get(next(updates))
                        _store(job, update.files)
                        if update.outcome:
                            return update.outcome
                        progress(update.steps)
            except ray.exceptions.RayTaskError as error:
                return Outcome("failed", str(error))
            except ray.exceptions.RayError as error:
                return Outcome("lost", f"its worker died ({type(error).__name__})")
        return Outcome("stopped")

    def stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        import ray

        self._stopped = True
        ray.shutdown()  # Ray then ends the tasks that are left.


def _check_reachable(address: str) -> None:
    """Ray itself would retry a wrong address for minutes, and take some words as an order to start a cluster."""
    parts = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)
    if not parts or int(parts[2]) > 65535:
        raise InputError(f"--ray takes the HOST:PORT of a running cluster's head, got {address!r}.")
    try:
        socket.create_connection((parts[1], int(parts[2])), timeout=10).close()
    except OSError as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}. Start it first.") from None


def _changed_files(folder: Path, sent: Files) -> Files:
    """The files that differ from those in `sent`, which is brought up to date."""
    paths = [path for path in folder.rglob("[!.]*") if path.is_file()]
    now = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    changed = {name: content for name, content in now.items() if sent.get(name) != content}
    sent.update(changed)
    return changed


def _store(job: Job, files: Files) -> None:
    """Write in training's own order: the record opens a run, and from then on follows what it speaks of."""
    folder = RunFolder(job.folder)
    begun = folder.record.exists()
    for name in sorted(files, key=lambda name: ((name == RECORD) == begun, name != folder.log.name)):
        if name == RECORD:  # With the user's paths in place of the node's.
            folder.write_record(json.loads(files[name]) | {"config": job.recipe.as_json()})
        else:
            write_atomic(job.folder / name, files[name])


@contextmanager
def _importing_from(roots: list[str], scratch: str) -> Iterator[None]:
    """Ray keeps a worker for later runs, which must not find this one's modules once their files are gone."""
    before, sys.path[:0] = list(sys.path), roots
    try:
        yield
    finally:
        sys.path[:] = before
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(scratch):
                del sys.modules[name]


def _run_on_node(
    job: Job, inputs: Mapping[str, Input], contents: Mapping[Path, bytes], files: Files
) -> Iterator[Update]:
    with tempfile.TemporaryDirectory(prefix="humanoid-sweep-") as scratch:
        folder = RunFolder(Path(scratch, "run"))
        tree = Path(scratch, "files").resolve()

        def copy_of(path: Path) -> Path:
            return tree.joinpath(*path.parts[1:])  # Files keep their places, and so find each other.

        for path, content in contents.items():
            write_atomic(copy_of(path), content)
        for name, content in files.items():
            write_atomic(folder.path / name, content)
        copies = {key: str(copy_of(file.path)) for key, file in inputs.items()}
        recipe = Recipe.parse(map_files(job.recipe.as_json(), copies.get))
        roots = list(dict.fromkeys(str(copy_of(root)) for _, root in inputs.values() if root))
        updates: queue.SimpleQueue[Update] = queue.SimpleQueue()
        sent = dict(files)

        def progress(steps: int) -> None:
            if folder.record.read_bytes() != sent.get(RECORD):  # There is a new checkpoint.
                updates.put(Update(steps, _changed_files(folder.path, sent)))

        def run() -> None:
            with _importing_from(roots, str(tree)):
                status, reason = work(
                    job.model_copy(update={"folder": folder.path, "recipe": recipe}), progress
                )
            reason = reason.replace(str(tree), "").replace(str(folder.path), str(job.folder))
            updates.put(Update(recipe.steps, _changed_files(folder.path, sent), Outcome(status, reason)))

        # Training reports through a callback, which cannot yield.
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        while thread.is_alive() or not updates.empty():
            try:
                update = updates.get(timeout=1)
            except queue.Empty:
                continue
            yield update
            if update.outcome:
                return
        raise RuntimeError("The run's files could not be read back on its node.")
