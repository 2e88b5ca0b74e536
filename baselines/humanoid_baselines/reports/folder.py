"""The folder that a report is written to. It overwrites and deletes only what a report wrote."""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

import pydantic

from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes, write_atomic

MANIFEST = "report-files.json"
_ADVICE = "Move it away, or choose another --out."


class _Manifest(pydantic.BaseModel):
    format: Literal["report"]
    version: Literal[1]
    files: dict[str, list[str]]  # The hashes that a file of ours may have: two while it is being replaced.


class ReportFolder:
    """Refuses, as soon as it is made, a folder of other things or a report that has been edited."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, list[str]] = {}
        if (path / MANIFEST).exists():
            try:
                listed = _Manifest.model_validate_json(read_bytes(path / MANIFEST, 1_000_000)).files
            except pydantic.ValidationError:
                raise InputError(f"{path / MANIFEST}: damaged, or from another release. {_ADVICE}") from None
            self._files = {file.name: listed[file.name] for file in path.iterdir() if file.name in listed}
            self._check_ours(self._files)
        elif path.exists() and (not path.is_dir() or any(path.glob("[!.]*"))):
            raise InputError(
                f"{path} exists, and is neither an empty folder nor an earlier report. {_ADVICE}"
            )

    def earlier(self, name: str) -> bytes | None:
        """The content of a file that a report left here."""
        return (self.path / name).read_bytes() if name in self._files else None

    def write(self, files: Mapping[str, bytes]) -> None:
        """List the files first, so that they are known as ours wherever a crash comes."""
        self._check_ours(files)
        new = {name: [_digest(content)] for name, content in files.items()}
        self._list(self._files | {name: new[name] + self._files.get(name, []) for name in files})
        for name, content in files.items():
            write_atomic(self.path / name, content)
        self._list(self._files | new)

    def tidy(self, kept: Collection[str], kept_suffixes: Collection[str]) -> None:
        """Delete what earlier reports left and this one has no use for."""
        stale = [name for name in self._files if name not in kept and Path(name).suffix not in kept_suffixes]
        self._check_ours(stale)
        for name in stale:
            (self.path / name).unlink(missing_ok=True)
        self._list({name: hashes for name, hashes in self._files.items() if name not in stale})

    def _check_ours(self, names: Collection[str]) -> None:
        for name in names:
            file = self.path / name
            if file.exists() and not (
                file.is_file() and _digest(file.read_bytes()) in self._files.get(name, [])
            ):
                raise InputError(f"{file} is not as a report wrote it, and would be overwritten. {_ADVICE}")

    def _list(self, files: dict[str, list[str]]) -> None:
        self._files = files
        manifest = _Manifest(format="report", version=1, files=files)
        write_atomic(self.path / MANIFEST, manifest.model_dump_json(indent=2) + "\n")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
