"""The simulator with its steps taken by MuJoCo Warp."""

from collections.abc import Iterable, Mapping

import numpy as np
from mujoco.batch import MODEL_FIELDS

from humanoid_envs.errors import InputError
from humanoid_envs.physics.scene import CONTROL_DT, SUBSTEPS, Scene
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.physics.warp_device import FIELDS, OPTIONS, WarpDevice, find_device

_POSE = ("geom_pos", "geom_quat")


class WarpSimulator(Simulator):
    """The state and each robot's model still live on the host, so resets, events and saving are the CPU's code."""

    def __init__(self, scene: Scene, num_envs: int, threads: int, device: str | None) -> None:
        self.device = find_device(device)
        super().__init__(scene, num_envs, threads)
        self._inputs = {name: self.batch.bind(name) for name in ("qpos", "qvel", "qacc_warmstart")}
        self._time = self.batch.bind("time")
        self.torque = np.zeros_like(self.torque)  # The batch's own is read-only.
        self._warp = WarpDevice(self.model, num_envs, [], self.device)
        self._model_changed = False

    def input(self, name: str) -> np.ndarray:
        """Forces go to the device only once somebody has asked for them."""
        return self._inputs.setdefault(name, super().input(name))

    def field(self, name: str, also_valid: Iterable[str] = ()) -> np.ndarray:
        if name in MODEL_FIELDS and name not in FIELDS + OPTIONS:
            raise InputError(
                f'MuJoCo Warp has one {name!r} for all robots, fixed at the start. Use backend="cpu".'
            )
        return super().field(name, also_valid)

    def changed(self, name: str, mask: np.ndarray) -> None:
        super().changed(name, mask)
        self._model_changed = True

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        for name in ("xfrc_applied", "qfrc_applied"):
            if self.batch.bind(name).any():
                self.input(name)

    def sense(self, mask: np.ndarray) -> None:
        super().sense(mask)
        self.torque[mask] = self.batch.bind("actuator_force")[mask]

    def step(self, active: np.ndarray, moving: int, control: np.ndarray | None) -> None:
        """All robots are stepped. The results of those that are not active, or that diverge, are dropped."""
        if self._model_changed:
            self._send_model()
        controls = np.repeat(self.ctrl.astype(np.float32)[None], SUBSTEPS, axis=0)
        if control is not None:
            controls[:, active] = control.swapaxes(0, 1)
        inputs = {name: values.astype(np.float32) for name, values in self._inputs.items()}
        result = self._warp.step(inputs, controls)
        diverged = result["diverged"] | ~np.isfinite(result["qpos"][:, 2])
        self.warnings[active & diverged] = 1
        sound = active & ~diverged
        where = True if sound.all() else sound[:, None]
        for name in ("qpos", "qacc_warmstart"):
            np.copyto(self._inputs[name], result[name], where=where)
        self._time[active] += CONTROL_DT
        np.copyto(self.qvel, result["qvel_trace"][:, -1], where=where)
        np.copyto(self.torque, result["actuator_force"], where=where)
        rows = slice(None) if moving == self.num_envs else active
        self.sensor_trace[:moving] = result["sensor_trace"][rows]
        self.qvel_trace[:moving, -2:] = result["qvel_trace"][rows, -2:]  # No more is read.

    def _send_model(self) -> None:
        """The changed fields, and the constants that MuJoCo has derived from them."""
        names = [name for name in FIELDS if isinstance(getattr(self.model, name, None), np.ndarray)] + OPTIONS
        own = {name: values for name in names if (values := self.batch.expanded(name)) is not None}
        if list(own) != self._warp.own_fields:
            self._warp = WarpDevice(self.model, self.num_envs, list(own), self.device)
        self._warp.set_fields(own)
        if own.keys() & _POSE:
            self._warp.set_geom_poses(
                *(own.get(name, np.repeat(self.nominal(name)[None], self.num_envs, 0)) for name in _POSE)
            )
        self._model_changed = False
