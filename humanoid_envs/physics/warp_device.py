"""One control step of a batch on MuJoCo Warp, as a function from host arrays to host arrays."""

import copy
import dataclasses
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

from humanoid_envs.errors import InputError
from humanoid_envs.physics.scene import SUBSTEPS
from humanoid_envs.stateful import Arrays

wp.config.log_level = wp.LOG_WARNING  # It would greet, and list its kernels, on standard output.

OPTIONS = [f"opt.{name}" for name in ("gravity", "wind", "magnetic", "density", "viscosity")]
FIELDS = [
    field.name for field in dataclasses.fields(mjw.Model) if getattr(field.type, "shape", ())[:1] == ("*",)
]
_FLAGS = mjw.OverflowType
_NOT_BUFFERS = _FLAGS.ITERATIONS | _FLAGS.LS_ITERATIONS | _FLAGS.BADQACC


def find_device(name: str | None) -> str:
    """The device of this name. With none, a GPU if there is one, and else the CPU."""
    known = [device.alias for device in wp.get_devices()]
    if name not in (None, *known) and not (name == "cuda" and wp.is_cuda_available()):
        raise InputError(
            f"Warp finds no device {name!r} here, only {', '.join(known)}. Check the GPU's driver."
        )
    device = wp.get_preferred_device() if name is None else wp.get_device(name)
    if device.is_cuda and not wp.is_conditional_graph_supported():  # The solver's loop is such a graph node.
        raise InputError(
            'MuJoCo Warp needs CUDA 12.4 or later on a GPU. Upgrade the NVIDIA driver, or use the device "cpu".'
        )
    return device.alias


def buffer_sizes(model: mujoco.MjModel) -> dict[str, int]:
    """Room for every geom to lie flat on the floor while every joint has friction and is at a limit."""
    kinds = model.geom_type[model.geom_contype > 0].tolist()
    points = {mujoco.mjtGeom.mjGEOM_SPHERE.value: 1, mujoco.mjtGeom.mjGEOM_CAPSULE.value: 2}
    contacts = sum(points.get(kind, 4) for kind in kinds)
    contacts += 2 * int(np.count_nonzero(model.geom_contype & model.geom_conaffinity))  # With other links.
    return {"nconmax": contacts, "njmax": 4 * contacts + model.njnt + model.nv}


class WarpDevice:
    """`own_fields` are the model fields that each robot has its own values of."""

    def __init__(self, model: mujoco.MjModel, num_envs: int, own_fields: list[str], device: str) -> None:
        self.own_fields, self._device = own_fields, wp.get_device(device)
        self._graph: Any = None
        model = copy.copy(model)
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)  # Warp has no such phase.
        with wp.ScopedDevice(self._device):
            self._model = mjw.put_model(model, {name: num_envs for name in own_fields if name in FIELDS})
            for name in (name.removeprefix("opt.") for name in own_fields if name in OPTIONS):
                setattr(self._model.opt, name, wp.zeros(num_envs, getattr(self._model.opt, name).dtype))
            self._control = wp.zeros((SUBSTEPS, num_envs, model.nu), float)
            self._model.opt.warn_overflow = False  # `step` raises instead.
            self._data = mjw.make_data(model, num_envs, **buffer_sizes(model))
            self._sensors = wp.zeros((num_envs, SUBSTEPS, model.nsensordata), float)
            self._qvel = wp.zeros((num_envs, SUBSTEPS, model.nv), float)

    def set_fields(self, fields: Mapping[str, np.ndarray]) -> None:
        for name, values in fields.items():
            attrgetter(name)(self._model).assign(values.astype(np.float32))

    def set_geom_poses(self, positions: np.ndarray, quats: np.ndarray) -> None:
        """Warp's steps compute those of moving geoms, but never the floor's."""
        self._data.geom_xpos.assign(positions.astype(np.float32))
        self._data.geom_xquat.assign(quats.astype(np.float32))

    def step(self, inputs: Mapping[str, np.ndarray], control: np.ndarray) -> Arrays:
        """From inputs of MjData and each substep's control, in float32, to the next state and its traces."""
        data = self._data
        with wp.ScopedDevice(self._device):
            for name, values in inputs.items():
                getattr(data, name).assign(values)
            self._control.assign(control)
            if self._graph is None:
                with wp.ScopedCapture() as capture:  # Replaying saves launching each kernel from Python.
                    self._substeps()
                self._graph = capture.graph
            wp.capture_launch(self._graph)
        flags = data.overflow.numpy()
        if full := _FLAGS(int(np.bitwise_or.reduce(flags))) & ~_NOT_BUFFERS:
            raise RuntimeError(f"MuJoCo Warp's buffers overflowed ({full.name}), so contacts were lost.")
        return {
            **{name: getattr(data, name).numpy() for name in ("qpos", "qacc_warmstart", "actuator_force")},
            "sensor_trace": self._sensors.numpy(),
            "qvel_trace": self._qvel.numpy(),
            "diverged": flags & int(_FLAGS.BADQACC) != 0,
        }

    def _substeps(self) -> None:
        self._data.overflow.zero_()
        for k in range(SUBSTEPS):
            wp.copy(self._data.ctrl, self._control[k])
            mjw.step(self._model, self._data)
            for values, trace in ((self._data.sensordata, self._sensors), (self._data.qvel, self._qvel)):
                wp.launch(_record, values.shape, [values, k, trace])


@wp.kernel(enable_backward=False)
def _record(values: wp.array2d[float], substep: int, trace: wp.array3d[float]) -> None:
    robot, column = wp.tid()  # type: ignore[misc]
    trace[robot, substep, column] = values[robot, column]  # type: ignore[index]
