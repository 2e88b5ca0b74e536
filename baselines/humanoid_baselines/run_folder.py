"""The files of one training run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from humanoid_envs.archive import parse_header, stamp
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes, write_atomic
from humanoid_envs.policies import POLICY_FILE, WEIGHTS_FILE


class RunFolder:
    """`run.json` is written first, and says `"finished": true` only once all else is there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "run.json"
        self.checkpoint = path / "checkpoint.safetensors"
        self.log = path / "progress.csv"
        self.tensorboard = path / "tensorboard"
        self.policy = path / POLICY_FILE
        self.weights = path / WEIGHTS_FILE

    def check_unused(self) -> None:
        """Refuse to start where something would be overwritten."""
        for file in (self.record, self.checkpoint, self.log, self.policy, self.weights):
            if file.exists():
                raise InputError(
                    f"{self.path} already holds a run ({file.name}). Continue it with --resume, or choose another --out."
                )

    def read_record(self) -> dict[str, Any]:
        if not self.record.exists():
            raise InputError(f"{self.path} holds no run: it has no {self.record.name}.")
        return parse_header(read_bytes(self.record, 1_000_000), "run", self.record)

    def write_record(self, record: Mapping[str, Any]) -> None:
        write_atomic(self.record, json.dumps(stamp("run") | dict(record), indent=2) + "\n")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes out. The system drops the lock if this one is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{self.path} already holds a run, which another process is working on."
            ) from None
        try:
            for leftover in self.path.glob(".*.partial.*"):
                leftover.unlink()
            yield
        finally:
            lock.release()


def core_seconds(record: Mapping[str, Any]) -> float:
    """A run's processor time. Where a `run.json` does not have it, its threads count as busy throughout."""
    if "core_seconds" in record:
        return record["core_seconds"]
    return record["seconds"] * (record["config"]["threads"] or record["hardware"]["cores"])
