"""Entries on disk, and the record of which were recomputed."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import model_validator

from humanoid_baselines.leaderboard.entry import MANIFEST, TEXTS, Entry, Result
from humanoid_envs.archive import parse_header, stamp
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes, read_text, write_atomic
from humanoid_envs.policies.onnx_files import MAX_BYTES, external_names

CHECKS = "checks.json"


def digest(path: Path) -> str:
    """A file's SHA-256."""
    return hashlib.sha256(read_bytes(path, MAX_BYTES)).hexdigest()


def entry_folders(path: Path) -> list[Path]:
    """The entries of a board's folder, or the one that `path` is."""
    if not path.is_dir():
        raise InputError(f"{path}: no such folder. Name an entry's folder, or the leaderboard's.")
    folders = sorted(child for child in path.glob("[!.]*") if child.is_dir())
    if (path / MANIFEST).exists():
        return [path]
    if not folders:
        raise InputError(f"{path} has neither an {MANIFEST} nor entries in folders.")
    return folders


def write_entry(folder: Path, entry: Entry) -> None:
    _write(folder / MANIFEST, "entry", entry.model_dump(mode="json") | {"checksum": entry.checksum()})


def read_entry(folder: Path) -> Entry:
    """An entry that keeps the rules, and whose files and scores are as they were submitted."""
    for path in (folder, *folder.iterdir()):
        if path.is_symlink():
            raise InputError(f"{path} is a link: no path may leave the entry's folder.")
    content = _read(folder / MANIFEST, "entry")
    checksum = content.pop("checksum", None)
    entry = Entry.parse(content, str(folder / MANIFEST))
    for name, expected in entry.files.items():
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing.")
        if digest(folder / name) != expected:
            raise InputError(f"{folder / name} has changed since it was submitted: its hash differs.")
        if external_names(read_bytes(folder / name, MAX_BYTES)):
            raise InputError(f"{folder / name} uses external data. `humanoid submit` moves that inside.")
    for path in folder.glob("[!.]*"):
        if path.name not in (MANIFEST, "__pycache__", *entry.files):
            raise InputError(f"{path} is not among the files of {MANIFEST}. Submit it with --include.")
    if checksum != entry.checksum():
        raise InputError(
            f"{folder / MANIFEST}: a score or another fact was edited after submitting: the checksum differs. "
            f"Only these may be: {', '.join(TEXTS)}."
        )
    return entry


class Check(Config):
    """What a verifier found."""

    checksum: str
    fresh_seed: int | None = None  # The track's, for the first agent. Release 0.1.0 took the public one.
    results: tuple[Result, ...]
    repeats: str | None = None  # The folder of an earlier entry that has one of its agents.
    versions: Mapping[str, str]
    hardware: Mapping[str, str | int]

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, values: Any) -> Any:
        """It also held the scores of a few more episodes."""
        if isinstance(values, Mapping):
            return {key: value for key, value in values.items() if key not in ("fresh_seeds", "fresh_scores")}
        return values

    def holds_for(self, entry: Entry) -> bool:
        """Whether the board may rank this entry by these results."""
        return self.fresh_seed is not None and self.checksum == entry.checksum()


class _Checks(Config):
    entries: Mapping[str, Check]


def read_checks(board: Path) -> dict[str, Check]:
    """The recorded checks, by the name of the entry's folder."""
    path = board / CHECKS
    return dict(_Checks.parse(_read(path, "checks"), str(path)).entries) if path.exists() else {}


def write_checks(board: Path, checks: Mapping[str, Check]) -> None:
    _write(board / CHECKS, "checks", _Checks(entries=dict(sorted(checks.items()))).model_dump(mode="json"))


def _read(path: Path, kind: str) -> dict[str, Any]:
    content = parse_header(read_text(path, 20_000_000), kind, path)
    return {key: value for key, value in content.items() if key not in stamp(kind)}


def _write(path: Path, kind: str, content: dict[str, Any]) -> None:
    write_atomic(path, json.dumps(stamp(kind) | content, indent=1, ensure_ascii=False) + "\n")
