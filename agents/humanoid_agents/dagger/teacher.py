"""Unitree's G1 walking controller, as a policy for G1Continual-v0. Users get its file themselves."""

import hashlib
import io
import warnings
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes

SOURCE = "deploy/pre_train/g1/motion.pt of github.com/unitreerobotics/unitree_rl_gym, at commit 276801e"
SHA256 = "cf668f75b90d1abf73d2b87612a6e76bccc61ff7e083b63582d3f6aaa3c1759d"
MAX_BYTES = 10_000_000
ACTION_UNIT = 0.25  # rad
INPUT_SCALES: dict[str, float | tuple[float, ...]] = {
    "ang_vel": 0.25,
    "gravity": 1.0,
    "command": (2.0, 2.0, 0.25),
    "joint_offset": 1.0,
    "joint_vel": 0.05,
    "action": 1 / ACTION_UNIT,
    "gait_clock": 1.0,
}


class Teacher(nn.Module):
    """An LSTM and a small head. `layout` is the env's observation: field names and their sizes."""

    def __init__(self, path: Path, layout: Mapping[str, int]) -> None:
        super().__init__()
        if missing := INPUT_SCALES.keys() - layout.keys():
            raise InputError(
                f"Unitree's controller needs the G1's observation, but this one has no {min(missing)}."
            )
        self.memory = nn.LSTM(47, 64)
        self.actor = nn.Sequential(nn.Linear(64, 32), nn.ELU(), nn.Linear(32, 12))
        found = _read_tensors(path)
        for name, tensor in self.state_dict().items():
            if name not in found or found[name].shape != tensor.shape:
                shape = tuple(found[name].shape) if name in found else "nothing"
                raise InputError(
                    f"{path}: not Unitree's G1 controller: {name} must have shape {tuple(tensor.shape)}, found {shape}."
                )
            tensor.copy_(found[name])
        ends = dict(zip(layout, accumulate(layout.values()), strict=True))
        self._columns = np.concatenate(
            [np.arange(ends[name] - layout[name], ends[name]) for name in INPUT_SCALES]
        )
        self._scales = np.concatenate(
            [np.broadcast_to(scale, layout[name]) for name, scale in INPUT_SCALES.items()]
        )
        self._memory: tuple[Tensor, Tensor] | None = None

    def reset(self, mask: np.ndarray) -> None:
        """Clear the memory of the robots that begin an episode."""
        if self._memory is None or self._memory[0].shape[1] != len(mask):
            self._memory = None
            return
        for part in self._memory:
            part[0, mask] = 0

    @torch.no_grad()
    def step(self, inputs: Tensor) -> Tensor:
        """One step in the controller's own units, for a batch."""
        hidden, self._memory = self.memory(inputs[None], self._memory)
        return self.actor(hidden[0])

    def forward(self, obs: np.ndarray) -> np.ndarray:
        """The env's actions for a batch of its observations."""
        inputs = torch.tensor(obs[:, self._columns] * self._scales, dtype=torch.float32)
        return (ACTION_UNIT * self.step(inputs)).clamp(-1, 1).numpy()


def _read_tensors(path: Path) -> Mapping[str, Tensor]:
    content = read_bytes(path, MAX_BYTES)
    if path.suffix.lower() == ".safetensors":
        try:
            return safetensors.torch.load(content)
        except safetensors.SafetensorError as error:
            raise InputError(f"{path}: damaged or cut off: {error}.") from None
    if (found := hashlib.sha256(content).hexdigest()) != SHA256:
        raise InputError(
            f"{path}: its sha256 hash is {found}, not {SHA256}. TorchScript can run code, "
            f"so only this file is opened: {SOURCE}."
        )
    # Unitree publishes no other format, and torch 2.16 has dropped the public name `torch.jit.load`.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return torch.jit._serialization.load(io.BytesIO(content), map_location="cpu").state_dict()
