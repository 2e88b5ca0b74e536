"""Saving and restoring everything that changes, as a flat dict of plain arrays."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from humanoid_envs.errors import InputError

Arrays = dict[str, np.ndarray]


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays, named `prefix.name`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The inverse of `prefixed`; other arrays are left out."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def as_bytes(value: Any) -> np.ndarray:
    """Plain values as an array of their JSON."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def restore(target: np.ndarray, arrays: Mapping[str, np.ndarray], name: str) -> None:
    """Copy `arrays[name]` into `target`, which it must fit exactly."""
    if name not in arrays or arrays[name].shape != target.shape:
        raise InputError(
            f"The saved state has no {name!r} of shape {target.shape}: it is for another task, robot or size."
        )
    target[...] = arrays[name]


class Stateful:
    """A part whose changing attributes are named in `STATE`: arrays, record arrays or other parts."""

    STATE: ClassVar[tuple[str, ...]] = ()

    def get_state(self) -> Arrays:
        """Copies of all that is needed to go on exactly from here."""
        saved = {name: array.copy() for name, array in self._arrays().items()}
        for name, part in self._parts().items():
            saved |= prefixed(name, part.get_state())
        return saved

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Go on from `get_state()` of an object made with the same settings."""
        for name, array in self._arrays().items():
            restore(array, saved, name)
        for name, part in self._parts().items():
            part.set_state(section(name, saved))

    def _parts(self) -> dict[str, Stateful]:
        return {name: part for name in self.STATE if isinstance(part := getattr(self, name), Stateful)}

    def _arrays(self) -> Arrays:
        arrays: Arrays = {}
        for name in self.STATE:
            if isinstance(value := getattr(self, name), np.ndarray):
                fields = value.dtype.names
                arrays |= prefixed(name, {f: value[f] for f in fields}) if fields else {name: value}
        return arrays
