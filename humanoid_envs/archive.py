"""Named arrays and a JSON header in one safetensors file: our weights and checkpoints."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from humanoid_envs.errors import InputError
from humanoid_envs.files import write_atomic

VERSIONS = {
    "policy": 1,
    "weights": 1,
    "run": 2,
    "sweep": 1,
    "score": 1,
    "training checkpoint": 1,
    "lifetime checkpoint": 1,
    "entry": 2,
    "checks": 2,
}
HEADER_KEY = "humanoid_envs"


def stamp(kind: str) -> dict[str, Any]:
    """The fields that begin the header of every file that we write."""
    return {"format": kind, "version": VERSIONS[kind]}


def parse_header(text: str | bytes, kind: str, path: Path) -> dict[str, Any]:
    """A JSON header, if it is of this kind and of a version that we can read."""
    try:
        header = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged or cut off: {error}.") from None
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path}: not {'an' if kind[0] in 'aeiou' else 'a'} {kind} file of humanoid-envs.")
    if header.get("version") not in range(1, VERSIONS[kind] + 1):
        raise InputError(
            f"{path}: {kind} format {header.get('version')!r}, but this release reads up to {VERSIONS[kind]}. "
            "Upgrade humanoid-envs."
        )
    return header


def write_arrays(path: Path, kind: str, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> None:
    """Write a file of this kind, atomically."""
    dense = {name: np.array(array, order="C") for name, array in arrays.items()}
    write_atomic(path, safetensors.numpy.save(dense, {HEADER_KEY: json.dumps(stamp(kind) | dict(header))}))


def read_arrays(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the header of a file from `write_arrays`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = parse_header((file.metadata() or {}).get(HEADER_KEY, "{}"), kind, path)
            return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: damaged or cut off: {error}.") from None
