"""What a user's term remembers between calls, as plain arrays: so that a resumed run equals an unbroken one.

A term can keep things in its object's attributes, its closure, its module's globals, its default arguments
and its parameters. Plain data is saved from all of these. Anything else must stay as it was.
"""

import dis
import functools
import hashlib
import inspect
import io
import json
import pickle
import random
import uuid
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, repeat
from operator import delitem, setitem
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.stateful import Arrays, as_bytes

MAX_DEPTH = 12  # Of containers and objects within each other.
_TREE = "#tree"  # The JSON that says how the arrays fit together.
_SCALARS = (type(None), bool, int, float, str)
_SEQUENCES: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, deque)}
_UNSET = object()  # What a variable holds before it is first assigned.
_CODE = (ModuleType, FunctionType, type)


class _Place(NamedTuple):
    """A variable: a key of a dict, or an attribute of a closure's cell or of an object with slots."""

    scope: Any
    name: str

    def get(self) -> Any:
        with suppress(KeyError, AttributeError, ValueError):
            return self.scope[self.name] if isinstance(self.scope, dict) else getattr(self.scope, self.name)
        return _UNSET

    def set(self, value: Any) -> None:
        is_key = isinstance(self.scope, dict)
        if value is not _UNSET:
            (setitem if is_key else setattr)(self.scope, self.name, value)
        elif self.get() is not _UNSET:
            (delitem if is_key else delattr)(self.scope, self.name)


class Memory:
    """The state of one function or callable object."""

    def __init__(self, label: str, function: Any, params: Mapping[str, Any]) -> None:
        self._label = label
        owner = function.func if isinstance(function, functools.partial) else function
        self.owner = owner = getattr(owner, "py_func", getattr(owner, "__self__", owner))
        self._attributes: dict[str, Any] = (
            {} if isinstance(owner, ModuleType | type) else getattr(owner, "__dict__", {})
        )
        held = {**params, **getattr(function, "keywords", {})}
        held |= {str(index): each for index, each in enumerate(getattr(function, "args", ()))}
        self._places: dict[str, _Place] = {
            f"#param {name}": _Place(held, name) for name in held if _is_mutable(held[name])
        }
        for member in [owner] if inspect.isfunction(owner) else _methods(type(owner)):
            self._find_places(member, set())
        for name in getattr(type(owner), "__slots__", ()):
            self._places[f"#slot {name}"] = _Place(owner, name)
        self._unset = {key for key, place in self._places.items() if place.get() is _UNSET}
        self._objects: dict[str, Any] | None = None  # Those that were there at the start, by path.
        self._fixed: dict[str, str] = {}  # Fingerprints of what cannot be saved.
        self._objects, self._fixed = self._encode_all()[2:]

    def _find_places(self, function: FunctionType, seen: set[Any]) -> None:
        """The variables that a function, and those of its module that it calls, may change."""
        seen.add(function)
        found: dict[str, _Place] = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            found[f"#closure {function.__qualname__} {name}"] = _Place(cell, "cell_contents")
        defaults = {str(index): each for index, each in enumerate(function.__defaults__ or ())}
        for name, default in (defaults | (function.__kwdefaults__ or {})).items():
            if _is_mutable(default):
                found[f"#default {function.__qualname__} {name}"] = _Place({name: default}, name)
        for step in dis.get_instructions(function):
            value = function.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
            if step.opname == "STORE_GLOBAL" or _is_mutable(value) or inspect.isfunction(value):
                found[f"#global {step.argval}"] = _Place(function.__globals__, step.argval)
        for key, place in found.items():
            value = place.get()
            if not inspect.isfunction(value):
                self._places[key] = place
            elif value.__globals__ is function.__globals__ and value not in seen:
                self._find_places(value, seen)

    @property
    def is_all_data(self) -> bool:
        """Whether it keeps something, and nothing but data."""
        tree = self._encode_all()[0]
        return bool(tree) and '{"kept": null}' not in json.dumps(tree)

    def check(self) -> None:
        """Refuse a term that has changed something that cannot be saved."""
        for path, fingerprint in self._encode_all()[3].items():
            if self._fixed.get(path) != fingerprint:
                raise InputError(
                    f"{self._label} changes {path.lstrip('#')!r}, which cannot be saved. Keep what changes in "
                    "NumPy arrays, numbers, lists, dicts or a Generator, and make other objects in __init__."
                )

    def get_state(self) -> Arrays:
        tree, arrays, _, _ = self._encode_all()
        return arrays | {_TREE: as_bytes(tree)}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        if _TREE not in saved:  # Release 0.1.0 kept the attributes that are arrays.
            self._attributes.update({name: array.copy() for name, array in saved.items()})
            return
        tree = json.loads(saved[_TREE].tobytes())
        restoring = _Restoring(saved)
        restoring.fill(self._attributes, {key: node for key, node in tree.items() if key[0] != "#"})
        for key, place in self._places.items():
            if key in tree or key in self._unset:
                place.set(restoring.value(tree[key], place.get()) if key in tree else _UNSET)

    def _encode_all(self) -> tuple[dict[str, Any], Arrays, dict[str, Any], dict[str, str]]:
        arrays: Arrays = {}
        objects: dict[str, Any] = {}
        fixed: dict[str, str] = {}

        def encode(value: Any, path: str, depth: int) -> Any:
            def parts(items: Any) -> list[Any]:
                return [encode(item, f"{path}/{index}", depth + 1) for index, item in enumerate(items)]

            if type(value) in _SCALARS:
                return value
            if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fbiu":
                arrays[path] = np.array(value)
                return {"array" if isinstance(value, np.ndarray) else "scalar": path}
            if isinstance(value, _CODE) or type(value).__module__.startswith(
                ("humanoid_envs.", "gymnasium.")
            ):
                return {"kept": None}  # A term may hold its env, whose state is saved anyway.
            if depth < MAX_DEPTH:
                if _SEQUENCES.get(type(value).__name__) is type(value):
                    return {type(value).__name__: parts(value), "most": getattr(value, "maxlen", None)}
                if isinstance(value, dict):
                    return {"dict": parts(each for pair in value.items() for each in pair)}
                if isinstance(value, np.random.Generator):
                    return {"generator": encode(value.bit_generator.state, path, 0)}
                if isinstance(value, np.random.RandomState | random.Random):
                    state = value.getstate() if isinstance(value, random.Random) else value.get_state()
                    return {"random": encode(state, path, 0)}
                there = self._objects is None or self._objects.get(path) is value
                if (
                    there
                    and type(value).__reduce_ex__ is object.__reduce_ex__
                    and getattr(value, "__dict__", None)
                ):
                    objects[path] = value
                    return {
                        "object": {k: encode(v, f"{path}.{k}", depth + 1) for k, v in vars(value).items()}
                    }
            fixed[path] = _fingerprint(value)
            return {"kept": None}

        held = {key: value for key, place in self._places.items() if (value := place.get()) is not _UNSET}
        tree = {key: encode(value, key, 0) for key, value in (self._attributes | held).items()}
        return tree, arrays, objects, fixed


class _Restoring:
    """Turns nodes back into values. What is mutable and present is refilled, since others may refer to it."""

    def __init__(self, saved: Mapping[str, np.ndarray]) -> None:
        self._saved = saved
        self._filled: list[np.ndarray] = []

    def fill(self, attributes: dict[str, Any], nodes: dict[str, Any]) -> None:
        for name in attributes.keys() - nodes.keys():
            del attributes[name]  # It was made later.
        for name, node in nodes.items():
            attributes[name] = self.value(node, attributes.get(name))

    def value(self, node: Any, present: Any) -> Any:
        if not isinstance(node, dict):
            return node
        kind, content = next(iter(node.items()))
        if kind == "scalar":
            return self._saved[content].reshape(())[()]
        if kind == "array":
            return self._array(self._saved[content], present)
        if kind == "generator":
            present = present if isinstance(present, np.random.Generator) else np.random.default_rng()
            present.bit_generator.state = self.value(content, None)
        elif kind == "random":
            state = self.value(content, None)
            if not isinstance(present, np.random.RandomState | random.Random):
                present = np.random.RandomState() if state[0] == "MT19937" else random.Random()
            (present.setstate if isinstance(present, random.Random) else present.set_state)(state)
        elif kind == "object":
            self.fill(vars(present), content)
        elif kind != "kept":
            return self._container(kind, node, present)
        return present

    def _array(self, array: np.ndarray, present: Any) -> np.ndarray:
        if not isinstance(present, np.ndarray) or (present.shape, present.dtype) != (
            array.shape,
            array.dtype,
        ):
            return array.copy()
        # One array may stand at several places now, and not when it was saved.
        if not present.flags.writeable or any(np.shares_memory(present, each) for each in self._filled):
            return present if np.array_equal(present, array, equal_nan=True) else array.copy()
        present[...] = array
        self._filled.append(present)
        return present

    def _container(self, kind: str, node: dict[str, Any], present: Any) -> Any:
        made = dict if kind == "dict" else _SEQUENCES[kind]
        if not isinstance(present, made):
            present = deque(maxlen=node["most"]) if made is deque else made()
        old = [each for pair in present.items() for each in pair] if made is dict else list(present)
        if made in (list, deque):  # These may be long logs, and their arrays may have been handed out.
            old = [None if isinstance(each, np.ndarray) else each for each in old]
        items = [
            self.value(part, each) for part, each in zip(node[kind], chain(old, repeat(None)), strict=False)
        ]
        if made is tuple:
            return tuple(items)
        present.clear()
        if made is dict:
            present.update(dict(zip(items[::2], items[1::2], strict=True)))
        else:
            (present.update if made is set else present.extend)(items)
        return present


def _methods(kind: type) -> list[FunctionType]:
    called = getattr(inspect.getattr_static(kind, "__call__", None), "__globals__", None)
    # The function behind a class's annotations holds the class's own dict. Python crashes if that is written to.
    members = [
        each
        for name, each in inspect.getmembers_static(kind, inspect.isfunction)
        if name != "__annotate_func__"
    ]
    return [member for member in members if called is None or member.__globals__ is called]


def _is_mutable(value: Any) -> bool:
    return not isinstance(value, (*_SCALARS, *_CODE, tuple)) and not callable(value)


def _fingerprint(value: Any) -> str:
    try:
        return hashlib.sha256(pickle.dumps(value)).hexdigest()
    except Exception:  # An open file, a lock, a session of some library: nothing to compare.
        # An iterator is kept in order to be advanced, so it counts as changed.
        advances = isinstance(value, Iterator) and not isinstance(value, io.IOBase)
        return uuid.uuid4().hex if advances else type(value).__name__
