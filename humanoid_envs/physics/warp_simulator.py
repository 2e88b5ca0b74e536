"""The simulator with its steps taken by MuJoCo Warp."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from humanoid_envs.physics.scene import Scene
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.physics.warp_device import FIELDS, INPUTS, WarpDevice, find_device


class WarpSimulator(Simulator):
    """The state and each robot's model still live on the host, so resets, shoves and saving are the CPU's code."""

    def __init__(self, scene: Scene, count: int, threads: int, device: str | None) -> None:
        self.device = find_device(device)
        super().__init__(scene, count, threads)
        self._inputs = {name: self.batch.bind(name) for name in INPUTS}
        self.torque = np.zeros_like(self.torque)  # The batch's own is read-only.
        self._warp = WarpDevice(self.model, count, [], self.device)
        self._model_changed = False

    def change(self, mask: np.ndarray, fields: Mapping[str, np.ndarray]) -> None:
        super().change(mask, fields)
        self._model_changed |= bool(fields)

    def sense(self, mask: np.ndarray) -> None:
        super().sense(mask)
        self.torque[mask] = self.batch.bind("actuator_force")[mask]

    def step(self, active: np.ndarray, count: int) -> None:
        """All robots are stepped. The results of those that are not active, or that diverge, are dropped."""
        if self._model_changed:
            self._send_model()
        result = self._warp.step({name: values.astype(np.float32) for name, values in self._inputs.items()})
        diverged = result["diverged"] | ~np.isfinite(result["qpos"][:, 2])
        self.warnings[active & diverged] = 1
        sound = active & ~diverged
        where = True if sound.all() else sound[:, None]
        for name in ("qpos", "qacc_warmstart"):
            np.copyto(self._inputs[name], result[name], where=where)
        np.copyto(self.qvel, result["qvel_trace"][:, -1], where=where)
        np.copyto(self.torque, result["actuator_force"], where=where)
        rows = slice(None) if count == self.count else active
        self._trace["sensordata"][:count] = result["sensor_trace"][rows]
        self.qvel_trace[:count, -2:] = result["qvel_trace"][rows, -2:]  # No more is read.

    def _send_model(self) -> None:
        """The changed fields, and the constants that MuJoCo has derived from them."""
        names = [name for name in FIELDS if isinstance(getattr(self.model, name, None), np.ndarray)]
        own = {name: values for name in names if (values := self.batch.expanded(name)) is not None}
        if list(own) != self._warp.own_fields:
            self._warp = WarpDevice(self.model, self.count, list(own), self.device)
        self._warp.set_fields(own)
        self._model_changed = False

    def _settings(self) -> tuple[Any, ...]:
        return *super()._settings(), self.device
