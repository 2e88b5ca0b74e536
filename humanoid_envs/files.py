"""Reading users' files within a size limit, and writing ours whole or not at all."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from humanoid_envs.errors import InputError

MAX_DEPTH = 16  # Of tables and lists within each other.


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """A file's content, refused if it is missing or larger than `max_bytes`."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes:,} bytes.")
    return content


def read_text(path: Path, max_bytes: int) -> str:
    """A UTF-8 file's text, with or without a byte order mark."""
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


@contextmanager
def reading_toml(path: Path, max_bytes: int = 100_000) -> Iterator[dict[str, Any]]:
    """A TOML file's content, within the limits of size and nesting."""
    try:
        content = tomllib.loads(read_text(path, max_bytes))
        _check_depth(content, 0)
        yield content
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply: more than {MAX_DEPTH} levels deep.") from None


def _check_depth(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomic(path: Path, content: bytes | str) -> None:
    """Write a file so that a crash or a full disk leaves the previous one as it was."""
    with atomic(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
