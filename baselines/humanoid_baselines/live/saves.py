"""The folder of saved G1 agents. A file in it is never written twice."""

import itertools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_envs.archive import write_arrays
from humanoid_envs.errors import InputError

_NAME = re.compile(r"g1-(\d+)-\w+\.safetensors")


class Saves:
    """The folder is made by the first save, but checked at once: later would be too late."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser()
        path = self.folder.absolute()
        nearest = next(each for each in (path, *path.parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(
                f"{folder}: agents cannot be saved there. Give --out a folder that you may write to."
            )

    def names(self) -> list[str]:
        """The files, latest first."""
        return [name for _, name in self._numbered()]

    def add(self, weights: Mapping[str, np.ndarray], condition: str, header: Mapping[str, Any]) -> Path:
        """Write a weights file under the next number."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(max(self._numbered(), default=(0, ""))[0] + 1):
            path = self.folder / f"g1-{number:03}-{condition}.safetensors"
            try:
                path.touch(exist_ok=False)  # Claims the name against another page with the same folder.
                break
            except FileExistsError:
                continue
        try:
            write_arrays(path, "weights", weights, {**header, "condition": condition})
        except OSError:
            path.unlink()
            raise
        return path

    def _numbered(self) -> list[tuple[int, str]]:
        matches = (_NAME.fullmatch(path.name) for path in self.folder.glob("g1-*"))
        return sorted(((int(match[1]), match[0]) for match in matches if match), reverse=True)
