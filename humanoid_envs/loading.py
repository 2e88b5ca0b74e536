"""Finding a user's own code from `module:name` or `file.py:name`."""

import copy
import hashlib
import importlib
import importlib.util
import inspect
import pickle
import sys
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from humanoid_envs.errors import InputError, raised_in, unknown


def load_object(reference: str) -> Any:
    """Import and return what `module:name` or `path/to/file.py:name` refers to."""
    source, _, name = reference.rpartition(":")
    is_file = source.endswith(".py")
    if not source or not name or (source.startswith(".") and not is_file):
        raise InputError(f"{reference!r} must have the form module:name or file.py:name.")
    module = _run_file(Path(source).expanduser()) if is_file else _import(source)
    if not hasattr(module, name):
        own = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise unknown(f"name in {source},", name, own)
    return getattr(module, name)


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Of a user's function, whose annotations may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def anchored(reference: str, folder: Path = Path()) -> str:
    """A reference whose file, if it names one, no longer depends on the working folder."""
    source, _, name = reference.rpartition(":")
    if not source.endswith(".py"):
        return reference
    return f"{(folder / Path(source).expanduser()).resolve()}:{name}"


def pickled_whole(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """A `__reduce__` result that holds the code of lambdas and of users' files, which no other process can import."""
    return _call_unpickled, (function, cloudpickle.dumps(arguments))


class ByValue:
    """Holds something whose pickle must hold its code too."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_whole(ByValue, (self.value,))

    def __deepcopy__(self, memo: dict[int, Any]) -> ByValue:
        return ByValue(copy.deepcopy(self.value, memo))


def _call_unpickled(function: Callable[..., Any], arguments: bytes) -> Any:
    return function(*pickle.loads(arguments))


def _import(name: str) -> ModuleType:
    if "" not in sys.path:
        sys.path.append("")  # Unlike `python`, an installed command does not look in the working folder.
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"Cannot import {name!r}: {error}.") from None


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    name = f"{path.stem}_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise raised_in(f"Loading {path}", error) from error
    return module
