"""Copies of an MjModel and an MjData that refuse edits, since an edit to a copy would be lost in silence.

MuJoCo's own functions take them as they are, and `copy.copy` gives an ordinary one.
"""

import copy
from typing import Any, NoReturn

import mujoco
import numpy as np

from humanoid_envs.errors import InputError


def _refuse(*_: Any) -> NoReturn:
    raise InputError(
        "This is a read-only copy. Change the env through `env.unwrapped.physics`, as in "
        'physics["opt.gravity"][:, 2] = -1.62, or take a `copy.copy` of your own to edit.'
    )


class _Array(np.ndarray):
    """Its views refuse too, and its copies do not. It is not flagged read-only, which SciPy could not even read."""

    locked = False

    def __array_finalize__(self, source: Any) -> None:
        self.locked = _is_locked(source) and np.may_share_memory(np.asarray(self), np.asarray(source))

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.locked:
            _refuse()
        super().__setitem__(key, value)

    def fill(self, value: Any) -> None:
        self[...] = value

    def copy(self, order: Any = "C") -> Any:
        return np.asarray(self).copy(order)

    @property  # type: ignore[misc]
    def flat(self) -> Any:
        """As in `data.qpos.flat[:] = ...`, which NumPy's own iterator would let through."""
        return self.reshape(-1) if self.locked else super().flat

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in (np.copyto, np.put, np.putmask, np.place) and _is_locked(args[0]):
            _refuse()
        return super().__array_function__(function, types, args, kwargs)

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        if method == "at" and _is_locked(inputs[0]):
            _refuse()
        if "out" in options:
            if any(map(_is_locked, options["out"])):
                _refuse()
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, inputs), **options)


def _is_locked(value: Any) -> bool:
    return isinstance(value, _Array) and value.locked


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, _Array) else value


class _Part:
    """A struct or a named view, such as `model.opt` or `data.joint("knee")`, or a method that returns one."""

    def __init__(self, part: Any) -> None:
        vars(self)["_part"] = part

    def __getattr__(self, name: str) -> Any:
        return _guarded(getattr(vars(self)["_part"], name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _guarded(self._part(*args, **kwargs))

    def __getitem__(self, key: Any) -> Any:
        return _guarded(self._part[key])

    def __len__(self) -> int:
        return len(self._part)

    def __repr__(self) -> str:
        return repr(self._part)

    def __dir__(self) -> Any:
        return dir(self._part)

    def __eq__(self, other: object) -> bool:
        return self._part == getattr(other, "_part", other)

    def __reduce__(self) -> tuple[Any, ...]:
        return copy.copy, (self._part,)

    __setattr__ = _refuse


def _guarded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        view = value.view(_Array)
        view.locked = True
        return view
    is_struct = type(value).__module__ == "mujoco._structs" and not isinstance(value, _Model | _Data)
    return _Part(value) if is_struct or callable(value) else value


def _attribute(self: Any, name: str) -> Any:
    value = object.__getattribute__(self, name)
    return value if name.startswith("_") else _guarded(value)


class _Model(mujoco.MjModel):
    __getattribute__, __setattr__ = _attribute, _refuse


class _Data(mujoco.MjData):
    __getattribute__, __setattr__ = _attribute, _refuse


def read_only(model: mujoco.MjModel) -> mujoco.MjModel:
    guarded = _Model.__new__(_Model)
    guarded.__setstate__(model.__getstate__())
    return guarded


def read_only_data(model: mujoco.MjModel, data: mujoco.MjData) -> mujoco.MjData:
    guarded = _Data(read_only(model))
    mujoco.mj_copyData(guarded, model, data)
    return guarded
