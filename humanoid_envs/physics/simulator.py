"""A batch of one scene on `mujoco.batch`: one native call a control step."""

import ctypes
import os
import weakref
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import MODEL_FIELDS, Batch

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.physics.scene import SUBSTEPS, Scene, sensor_dtype
from humanoid_envs.stateful import Arrays, Stateful, prefixed, restore, section

INPUTS = ("qpos", "qvel", "ctrl", "qacc_warmstart", "xfrc_applied", "qfrc_applied", "time")  # Of MjData.
POOL_FIELDS = ("geom_pos", "geom_quat", "geom_size", "geom_aabb", "geom_rbound", "geom_conaffinity")
SET_CONST_READS = frozenset(mujoco.MjModel._setconst_inputs)  # `Batch.expand` documents this name.
# `Batch.rollout` and `Batch.reset` check their arguments for 10 us and more, a seventh of one robot's physics.
# So they are called one level down, at `Batch._b`, and pyproject.toml holds MuJoCo to one minor version.
_CTRL, _NO_STAGE = int(mujoco.mjtState.mjSTATE_CTRL), int(mujoco.mjtStage.mjSTAGE_NONE)

# A fork inherits a thread pool without its threads, and would hang when it used or freed it. These are the
# native batches that have one: a view of their arrays can keep them after their Simulator has gone.
_threaded: weakref.WeakSet[Any] = weakref.WeakSet()
_forking: list[Any] = []  # Held from before a fork, since the child may collect garbage at once.
_orphans: set[int] = set()  # In a child, the ids of those that it inherited.


def _abandon_threads() -> None:
    for native in _forking:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(native))
        _orphans.add(id(native))
    _forking.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _forking.extend(_threaded),
        after_in_parent=_forking.clear,
        after_in_child=_abandon_threads,
    )


def keep_log_file_away() -> None:
    log = mujoco.MjLogConfig.get()
    if log.logfile == "MUJOCO_LOG.TXT":  # A file that the user has named stays.
        log.logto_file = False
        log.set()


def _chosen(mask: np.ndarray) -> tuple[np.ndarray | None, Any]:
    """A mask as MuJoCo's ids, and as the quickest index for NumPy."""
    rows = mask.nonzero()[0]
    return (None, slice(None)) if len(rows) == len(mask) else (rows.astype(np.int32), rows)


def _is_structural(field: str) -> bool:
    """Whether the env relies on a model field's staying as it was compiled."""
    is_index = field.endswith(("adr", "num", "id", "type")) and field not in ("geom_contype", "geom_fluid")
    return (
        is_index or field == "opt.timestep" or field.startswith(("sensor_", "name", "M_", "D_", "B_", "map"))
    )


def available_cores() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


class Simulator(Stateful):
    """MuJoCo's state for `num_envs` robots, each in a world of its own.

    `qpos`, `qvel` and `ctrl` are live. After `step` or `sense`, row k of `sensors` and `qvel_trace` holds
    every substep of the k-th robot that the call covered.
    """

    def __init__(self, scene: Scene, num_envs: int, threads: int) -> None:
        keep_log_file_away()
        self.scene, self.num_envs, self.threads = scene, num_envs, min(threads, num_envs)
        self.model = scene.spec().compile()  # Nominal: nothing changes it.
        self.changes: Arrays = {}  # The model fields that each robot has its own values of.
        self._stale: np.ndarray | None = None  # The robots whose derived constants are out of date.
        self._batch = batch = Batch(self.model, num_envs, self.threads)
        if self.threads > 1:
            _threaded.add(batch._b)
        self.qpos, self.qvel, self.ctrl = batch.bind("qpos"), batch.bind("qvel"), batch.bind("ctrl")
        self.torque, self.warnings = batch.bind("actuator_force"), batch.warning
        self.geom_centres = batch.bind("geom_xpos") if scene.obstacles else np.zeros((num_envs, 0, 3))
        self.first_obstacle = self.model.ngeom - scene.obstacles  # They are the last geoms.
        self._sensordata = batch.bind("sensordata")
        self.qvel_trace = np.zeros((num_envs, SUBSTEPS, self.model.nv))
        self.sensor_trace = np.zeros((num_envs, SUBSTEPS, self.model.nsensordata))
        self.sensors = self.sensor_trace.view(sensor_dtype(self.model))[..., 0]  # The same, by name.
        self._records = [("sensordata", 0, self.sensor_trace), ("qvel", 0, self.qvel_trace)]

    @property
    def batch(self) -> Batch:
        """The batch, with its constants up to date; unless using it would hang."""
        if _orphans and id(self._batch._b) in _orphans:
            raise RuntimeError(
                "This env runs on threads, which do not survive a fork. "
                "Make it in the child process, or with num_threads=1."
            )
        if self._stale is not None:
            self._set_const()
        return self._batch

    def reset(self, mask: np.ndarray) -> None:
        """Put robots in the default pose, clearing all else, the solver's warm start included."""
        ids, rows = _chosen(mask)
        self.batch._b.reset(ids, np.zeros(self.num_envs if ids is None else len(ids), np.int32), _NO_STAGE)
        self.ctrl[rows] = self.scene.robot.default_pose

    def sense(self, mask: np.ndarray) -> None:
        """Read the sensors without moving."""
        ids, rows = _chosen(mask)
        self.batch.forward(ids)
        sensed = slice(None if ids is None else len(ids))
        self.sensor_trace[sensed] = self._sensordata[rows, None]
        self.qvel_trace[sensed] = self.qvel[rows, None]

    def step(self, active: np.ndarray, moving: int, control: np.ndarray | None) -> None:
        """Advance the active robots, `moving` of them, by one control step: under `ctrl`, or each substep's own."""
        ids, records = None, self._records
        if moving < self.num_envs:
            ids, records = _chosen(active)[0], [(name, 0, array[:moving]) for name, _, array in records]
        if self.batch._b.rollout(ids, SUBSTEPS, control, _CTRL, records):
            raised = active & (self._batch.status != 0)
            self.warnings[raised] = 1  # They count as diverged.

    def input(self, name: str) -> np.ndarray:
        """Every robot's live values of one of `INPUTS`."""
        return self._batch.bind(name)

    def nominal(self, name: str) -> Any:
        return attrgetter(name)(self.model)

    def field(self, name: str, also_valid: Iterable[str] = ()) -> np.ndarray:
        """Every robot's own, live values of a model field. Call `changed` after a write."""
        if name not in self.changes:
            if name not in MODEL_FIELDS:
                error = unknown("field of physics", name, [*INPUTS, *also_valid, *MODEL_FIELDS], listed=False)
                raise InputError(
                    f'{error} Valid: fields of MjModel, "opt.NAME", {", ".join([*INPUTS, *also_valid])}.'
                )
            if _is_structural(name):
                raise InputError(f"{name!r} is part of the env's structure. Read it from `physics.model`.")
            self.changes[name] = self._batch.expand(name)
        return self.changes[name]

    def changed(self, name: str, mask: np.ndarray) -> None:
        """Have the constants that MuJoCo derives from a field follow it, before they are next used."""
        if name in SET_CONST_READS or name.startswith("opt."):
            self._stale = mask.copy() if self._stale is None else self._stale | mask

    def _set_const(self) -> None:
        """Obstacles come and go without this call, so it must see them as they were compiled."""
        mask, self._stale, first = self._stale, None, self.first_obstacle
        pool = {
            name: self.changes[name] for name in POOL_FIELDS if self.scene.obstacles and name in self.changes
        }
        placed = {name: values[mask, first:] for name, values in pool.items()}
        for name, values in pool.items():
            values[mask, first:] = self.nominal(name)[first:]
        self._batch.set_const(mask)
        for name, values in pool.items():
            values[mask, first:] = placed[name]

    def own_rows(self, name: str, values: np.ndarray) -> np.ndarray:
        """A view of a field without the obstacles, which follow from the rest and whose number may change."""
        return values[:, : self.first_obstacle] if name.startswith("geom_") else values

    def get_state(self) -> Arrays:
        changes = {name: self.own_rows(name, values).copy() for name, values in self.changes.items()}
        return {"state": self._batch.state.copy(), **prefixed("model", changes)}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        restore(self.batch.state, saved, "state")
        self.warnings[:] = 0
        fields = section("model", saved)
        for name in self.changes | fields:
            live = self.own_rows(name, self.field(name))
            nominal = self.own_rows(name, np.asarray(self.nominal(name))[None])
            before, live[...] = live.copy(), nominal
            if name in fields:
                restore(live, fields, name)
            if (before != live).any():
                self.changed(name, np.ones(self.num_envs, bool))
        self.batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS)  # For `geom_centres`.

    def with_scene(self, scene: Scene) -> Simulator:
        """The same robots, as they are now, in a scene that has more obstacles."""
        other = Simulator(scene, self.num_envs, self.threads)
        other.set_state(self.get_state())
        for name in self.changes.keys() & POOL_FIELDS:
            other.changes[name][:, : self.model.ngeom] = self.changes[name]
        return other
