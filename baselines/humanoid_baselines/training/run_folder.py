"""The files of one training run."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from humanoid_baselines.training.migrations import migrated_record, table
from humanoid_envs.archive import parse_header, stamp
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes, read_text, write_atomic
from humanoid_envs.policies import POLICY_FILE, WEIGHTS_FILE

MAX_RECORD_BYTES = 100_000_000  # The longest schedule, of the fullest conditions, takes under half.
MAX_LOG_BYTES = 2_000_000_000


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
        return migrated_record(parse_header(read_bytes(self.record, MAX_RECORD_BYTES), "run", self.record))

    def write_record(self, record: Mapping[str, Any]) -> None:
        text = json.dumps(stamp("run") | dict(record), indent=2) + "\n"
        if len(text) > MAX_RECORD_BYTES:
            raise InputError(f"{self.record}: the settings exceed the limit of {MAX_RECORD_BYTES:,} bytes.")
        write_atomic(self.record, text)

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


def read_rows(log: Path) -> list[dict[str, str]]:
    """The rows of a `progress.csv` as text, without a last one that a kill has cut short."""
    reader = csv.DictReader(io.StringIO(read_text(log, MAX_LOG_BYTES), newline=""))
    reader.fieldnames = [
        "steps" if name.strip().lower() == "steps" else name for name in reader.fieldnames or ()
    ]
    rows = [row for row in reader if any(row.values())]
    if rows and None in rows[-1].values():
        rows.pop()
    if not all(None not in row and (row.get("steps") or "").strip().isdecimal() for row in rows):
        raise InputError(
            f"{log}: not a training log, with commas between its columns and whole numbers under `steps`. "
            "Put it back as it was, or delete it."
        )
    return rows


def base_env_id(record: Mapping[str, Any]) -> Any:
    """The built-in env that a run's env is or derives from, or else its own id."""
    return record.get("base_env_id") or table(record, "config").get("env_id", "H1Velocity-v0")


def track_env_id(record: Mapping[str, Any]) -> Any:
    """The env in which a run is scored."""
    return record.get("track_env_id") or base_env_id(record)


def core_seconds(record: Mapping[str, Any]) -> float:
    """A run's processor time. Where a `run.json` does not have it, its threads count as busy throughout."""
    if "core_seconds" in record:
        return record["core_seconds"]
    return record["seconds"] * (record["config"]["threads"] or record["hardware"]["cores"])
