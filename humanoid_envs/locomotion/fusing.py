"""Many built-in reward terms in one compiled call. With few robots, a call for each costs more than the terms.

The calls are packed into a record: field "3 feet_slide" says whether the term of row 3 runs, and field
"0 track_lin_vel_xy_exp std" is a parameter. Numba compiles and caches a function for each type of record,
and `_write_calls` writes that function's lines from the names of the fields.
"""

import inspect
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba.extending import is_jitted, overload

from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion import terms as built_in

# Numba's cache does not see a change to another file, so the record's type carries a checksum of that file.
_VERSION = f"terms-{zlib.crc32(inspect.getsource(built_in).encode())}"


def can_fuse(function: Callable[..., Any], params: Mapping[str, Any]) -> bool:
    """Whether this is a built-in term, compiled, whose parameters are numbers or arrays of them."""
    numbers = all(isinstance(value, float) or getattr(value, "size", 0) for value in params.values())
    return is_jitted(function) and function.__module__ == built_in.__name__ and numbers


def pack(calls: Mapping[int, tuple[Callable[..., Any], Mapping[str, Any]]], runs: np.ndarray) -> np.ndarray:
    """The record of a function and its parameters for each row. Only the rows that are set in `runs` will run."""
    fields: dict[str, Any] = {_VERSION: False}
    for row, (function, params) in calls.items():
        call = f"{row} {function.__name__}"
        fields |= {call: runs[row], **{f"{call} {name}": value for name, value in params.items()}}
    layout = [(name, np.asarray(value).dtype, np.shape(value)) for name, value in fields.items()]
    return np.array([tuple(fields.values())], np.dtype(layout, align=True))


@kernel
def evaluate(packed: np.ndarray, state: np.ndarray, terms: np.ndarray) -> None:
    """Write the packed terms into their rows of `terms`."""
    _calls(packed[0], state, terms)


def _calls(record: Any, state: Any, terms: Any) -> None:
    raise NotImplementedError("Only compiled code can call this.")


@overload(_calls, strict=False)
def _write_calls(record: Any, state: Any, terms: Any) -> Callable[..., None]:
    lines = ["def calls(record, state, terms):"]
    for call in (field for field in record.fields if field.count(" ") == 1):
        row, function = call.split()
        params = [f"{key.split()[2]}=record[{key!r}]" for key in record.fields if key.startswith(f"{call} ")]
        lines.append(f"  if record[{call!r}]: store(terms, {row}, {function}(state, {', '.join(params)}))")
    scope = vars(built_in) | {"store": _store}
    exec("\n".join(lines), scope)
    return scope["calls"]


@kernel
def _store(terms: np.ndarray, row: int, values: np.ndarray) -> None:
    for i in range(len(values)):  # An assignment to the whole row would take a second longer to compile.
        terms[row, i] = values[i]
