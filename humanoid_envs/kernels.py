"""Compiling with Numba, into a cache that cannot serve the wrong code.

Numba's own cache can, in three ways. It names a record type by a counter of the process, so kernels over two
layouts can share a symbol. It numbers a function's files as they come, so two processes can write two
signatures to one file. And it sees an edit to a function's own file, but not to a callee or constant elsewhere.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.experimental import structref
from numba.extending import is_jitted

from humanoid_envs.files import write_atomic


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` with these options. The result is cached, if there is a folder to write to."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(**options)(function)
    if compiled is not function:  # It is the same under NUMBA_DISABLE_JIT.
        with suppress(RuntimeError):  # Numba finds no folder.
            compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """One file for each signature, named after everything that went into it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = self
        _file_digest(inspect.getfile(function))  # Of the code that runs, even if a pull comes later.

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except OSError:
            return None

    def save(self, key: Any, data: Any) -> None:
        path = self._path(key)
        with suppress(OSError):  # A full disk costs the next process a compilation, and no more.
            write_atomic(path, dumps(data))
            current = path.name.rsplit(".", 2)[0]
            for other in path.parent.glob(f"{self._impl.filename_base}.*.kernel"):
                if not other.name.startswith(current):
                    other.unlink()

    def _path(self, key: Any) -> Path:
        sources = _digest(numba.__version__, np.__version__, *_ingredients(self._py_func, set()))
        signature, processor, _ = key
        name = f"{self._impl.filename_base}.{sources}.{_digest(repr(signature), repr(processor))}.kernel"
        return Path(self.cache_path, name)


def _ingredients(function: Any, seen: set[Any]) -> Iterator[str]:
    """What Numba freezes into a function: its file, and the constants and other kernels that it names."""
    seen.add(function)
    yield _file_digest(inspect.getfile(function))
    names = _names(function.__code__)
    modules = [each for name in names if isinstance(each := function.__globals__.get(name), ModuleType)]
    for scope in (function.__globals__, *map(vars, modules)):
        for value in (scope[name] for name in names if name in scope):
            if is_jitted(value) and value.py_func not in seen:
                yield from _ingredients(value.py_func, seen)
            elif isinstance(value, np.ndarray):
                yield repr(value.tolist())
            elif isinstance(value, int | float | str | tuple | np.generic | np.dtype):
                yield repr(value)


def _names(code: CodeType) -> list[str]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part)]
    return [*code.co_names, *inner]


@cache
def _file_digest(path: str) -> str:
    return _digest(Path(path).read_text(encoding="utf-8"))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


@structref.register
class _BoundType(numba.types.StructRef):
    pass


class _Bound(structref.StructRefProxy):
    """Arguments that stay on Numba's side."""


structref.define_proxy(_Bound, _BoundType, ["arguments"])


@kernel
def _hold(arguments: Any) -> Any:
    return _Bound(arguments)


def bind(function: Any, arguments: tuple[Any, ...], *examples: Any) -> Callable[..., Any]:
    """A kernel whose first parameter is filled in for good, with an object that has these `arguments`.

    That spares each call the unboxing of arrays and the search for an overload. Its other parameters are not
    checked, and must have the very types of `examples`. The result cannot be copied or pickled.
    """
    if not is_jitted(function):
        return partial(function, SimpleNamespace(arguments=arguments))
    bound = _hold(arguments)
    return partial(function.compile(tuple(map(numba.typeof, (bound, *examples)))), bound)


def without_cache(owner: Any) -> dict[str, Any]:
    """The `__getstate__` of an object that keeps its bound kernels in cached properties."""
    is_cached = lambda name: isinstance(getattr(type(owner), name, None), cached_property)  # noqa: E731
    return {name: value for name, value in vars(owner).items() if not is_cached(name)}


# For every record, since users' own cached terms get the state too.
numba.types.Record.mangling_args = property(lambda record: (f"Record_{_digest(record.name)}", ()))  # type: ignore
