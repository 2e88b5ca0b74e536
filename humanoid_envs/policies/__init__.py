"""Policies as data: ONNX files to run, and safetensors files to learn on from. See `docs/reference/policies.md`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from humanoid_envs.archive import read_arrays
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.policies.commands import command_range as command_range
from humanoid_envs.policies.onnx_policy import OnnxPolicy

POLICY_FILE = "policy.onnx"
WEIGHTS_FILE = "weights.safetensors"
SHIPPED = Path(__file__).with_name("shipped")


def shipped_policies() -> list[str]:
    """The names that `load_policy` and `load_weights` know."""
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{POLICY_FILE}"))


def locate(source: str | Path, file_name: str, also_valid: Iterable[str] = ()) -> Path:
    """A file of a shipped policy or of a run folder, or the one that `source` itself names."""
    if isinstance(source, str) and source.lower() in shipped_policies():
        return SHIPPED / source.lower() / file_name
    path = Path(source).expanduser()
    if path.is_dir():
        return path / file_name
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("name", str(source), [*shipped_policies(), *also_valid])
    return path


def load_policy(source: str | Path, also_valid: Iterable[str] = ()) -> OnnxPolicy:
    """A shipped policy, a run folder's, or an `.onnx` file. Needs no torch."""
    policy = OnnxPolicy(locate(source, POLICY_FILE, also_valid))
    if policy.path.parent == Path(source).expanduser():
        policy.run = policy.path.parent
    return policy


def load_weights(source: str | Path) -> dict[str, np.ndarray]:
    """The actor, critic and normalisers of a shipped policy, a run folder or a `.safetensors` file."""
    path = locate(source, WEIGHTS_FILE)
    if path.suffix.lower() == ".onnx":
        raise InputError(
            f"{path}: weights are not read from ONNX. Give the run's folder or its {WEIGHTS_FILE}."
        )
    return read_arrays(path, "weights")[0]
