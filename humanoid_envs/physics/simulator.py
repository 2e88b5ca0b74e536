"""A batch of one scene on `mujoco.batch`: one native call a control step."""

import ctypes
import os
import weakref
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from humanoid_envs.physics.scene import SUBSTEPS, Scene, sensor_dtype
from humanoid_envs.stateful import Arrays, Stateful, prefixed, restore, section

_threaded: "weakref.WeakSet[Simulator]" = weakref.WeakSet()


def _abandon_threads() -> None:
    """A fork inherits a thread pool without its threads, and would hang when it used or freed it."""
    for simulator in _threaded:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(simulator._batch))
        simulator._forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_threads)


def _keep_log_file_away() -> None:
    log = mujoco.MjLogConfig.get()
    if log.logfile == "MUJOCO_LOG.TXT":  # A file that the user has named stays.
        log.logto_file = False
        log.set()


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Simulator(Stateful):
    """MuJoCo's state for `count` robots, each in a world of its own.

    `qpos`, `qvel` and `ctrl` are live. After `step` or `sense`, row k of `sensors` and `qvel_trace` holds
    every substep of the k-th robot that the call covered.
    """

    def __init__(self, scene: Scene, count: int, threads: int) -> None:
        _keep_log_file_away()
        self.scene, self.count, self.threads = scene, count, min(threads, count)
        self.model = scene.spec().compile()  # Nominal: `change` never touches it.
        self.changes: Arrays = {}  # The model fields that differ between robots.
        self._forked = False
        self._batch = batch = Batch(self.model, count, self.threads)
        if self.threads > 1:
            _threaded.add(self)
        self.qpos, self.qvel, self.ctrl = batch.bind("qpos"), batch.bind("qvel"), batch.bind("ctrl")
        self.torque, self.warnings = batch.bind("actuator_force"), batch.warning
        self.geom_centres = batch.bind("geom_xpos") if scene.obstacles else np.zeros((count, 0, 3))
        self.first_obstacle = self.model.ngeom - scene.obstacles  # They are the last geoms.
        self._sensordata = batch.bind("sensordata")
        self.qvel_trace = np.zeros((count, SUBSTEPS, self.model.nv))
        self._trace = {
            "sensordata": np.zeros((count, SUBSTEPS, self.model.nsensordata)),
            "qvel": self.qvel_trace,
        }
        self.sensors = self._trace["sensordata"].view(sensor_dtype(self.model))[..., 0]

    @property
    def batch(self) -> Batch:
        """The batch, unless using it would hang."""
        if self._forked:
            raise RuntimeError(
                "This env runs on threads, which do not survive a fork. "
                "Make it in the child process, or with num_threads=1."
            )
        return self._batch

    def reset(self, mask: np.ndarray) -> None:
        """Put robots in the default pose, clearing all else, the solver's warm start included."""
        self.batch.reset(mask, keyframe=0, stage=mujoco.mjtStage.mjSTAGE_NONE)

    def sense(self, mask: np.ndarray) -> None:
        """Read the sensors without moving."""
        self.batch.forward(mask)
        count = np.count_nonzero(mask)
        self._trace["sensordata"][:count] = self._sensordata[mask, None]
        self.qvel_trace[:count] = self.qvel[mask, None]

    def step(self, active: np.ndarray, count: int) -> None:
        """Advance the `count` active robots by one control step."""
        ids, out = None, self._trace
        if count < self.count:
            ids, out = active, {name: array[:count] for name, array in out.items()}
        try:
            self.batch.rollout(SUBSTEPS, record=("sensordata", "qvel"), ids=ids, out=out)
        except SimulationError as error:
            self.warnings[error.ids] = 1  # The others have finished their step; these count as diverged.

    def change(self, mask: np.ndarray, fields: Mapping[str, np.ndarray]) -> None:
        """Give robots their own values of model fields, and update the constants derived from masses."""
        for name, values in fields.items():
            self.field(name)[mask] = values
        if any(name.startswith("body_") for name in fields):
            self.batch.set_const(mask)

    def field(self, name: str) -> np.ndarray:
        """Every robot's own, live values of a model field. Masses must go through `change`."""
        if name not in self.changes:
            self.changes[name] = self.batch.expand(name)
        return self.changes[name]

    def get_state(self) -> Arrays:
        changes = {name: values.copy() for name, values in self.changes.items()}
        return {"state": self._batch.state.copy(), **prefixed("model", changes)}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        restore(self.batch.state, saved, "state")
        self.warnings[:] = 0
        nominal = {name: getattr(self.model, name) for name in self.changes}
        self.change(np.ones(self.count, bool), nominal | section("model", saved))
        self.batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS)  # For `geom_centres`.

    def with_scene(self, scene: Scene) -> "Simulator":
        """The same robots, as they are now, in a scene that has more geoms."""
        other = type(self)(scene, *self._settings())
        saved = self.get_state()
        for name, values in self.changes.items():
            saved[f"model.{name}"] = np.repeat(getattr(other.model, name)[None], self.count, axis=0)
            saved[f"model.{name}"][:, matching_rows(name, self.model, other.model)] = values
        other.set_state(saved)
        return other

    def _settings(self) -> tuple[Any, ...]:
        """The constructor's arguments after the scene."""
        return self.count, self.threads

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scene, *self._settings()), self.get_state()

    def __setstate__(self, saved: Arrays) -> None:
        self.set_state(saved)


def matching_rows(field: str, model: mujoco.MjModel, larger: mujoco.MjModel) -> list[int] | slice:
    """Where the rows of a field of `model` are in a model of the same robot with more geoms."""
    if not field.startswith("geom_"):
        return slice(len(getattr(model, field)))
    return [larger.geom(model.geom(i).name).id for i in range(model.ngeom)]
