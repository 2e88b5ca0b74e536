"""Running an ONNX policy."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from humanoid_envs.archive import HEADER_KEY, parse_header
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes

MAX_BYTES = 100_000_000
_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


class OnnxPolicy:
    """`policy(obs)` gives the action for one observation, or the actions for a batch.

    A graph with one input needs no metadata. With several, observations are dicts keyed by input name.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # More would spin beside the physics.
        options.log_severity_level = 4
        # Given bytes, onnxruntime would look for external data in the working folder. Here it finds none.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        content = read_bytes(path, MAX_BYTES)
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(
                f"{path}: not a whole ONNX model. It is cut off, damaged or keeps its weights in another file "
                f"({_one_line(error)})."
            ) from None
        header = self._session.get_modelmeta().custom_metadata_map.get(HEADER_KEY)
        self.metadata: dict[str, Any] = parse_header(header, "policy", path) if header else {}
        inputs = self._session.get_inputs()
        if not inputs or any(node.type not in _DTYPES or len(node.shape) not in (1, 2) for node in inputs):
            raise InputError(f"{path}: a policy's inputs are floats of shape (batch, size) or (size,).")
        self._inputs = {node.name: (node.shape[-1], _DTYPES[node.type]) for node in inputs}
        self._output = [self._session.get_outputs()[0].name]
        self._batch_axis = inputs[0].shape[:-1]

    def __call__(self, obs: ArrayLike | Mapping[str, ArrayLike]) -> np.ndarray:
        feed, single = {}, False
        for name, (size, dtype) in self._inputs.items():
            if isinstance(obs, Mapping) and name not in obs:
                raise InputError(f"{self.path}: needs the observation {name!r}, but got {', '.join(obs)}.")
            part = np.asarray(obs[name] if isinstance(obs, Mapping) else obs, dtype)
            if part.ndim not in (1, 2) or (isinstance(size, int) and part.shape[-1] != size):
                made_for = f", as {self.metadata['env_id']} gives" if "env_id" in self.metadata else ""
                raise InputError(
                    f"{self.path}: takes observations of size {size}{made_for}; got shape {part.shape}."
                )
            single = part.ndim == 1
            feed[name] = part[None] if single else part
        free_batch = self._batch_axis and not isinstance(self._batch_axis[0], int)
        action = self._run(feed) if free_batch else self._run_in_pieces(feed)
        return action[0] if single else action

    def check_fits(self, description: Mapping[str, Any]) -> None:
        """Refuse an env, given by its `describe()`, other than the kind that this policy was made for."""
        for key in ("robot", "joint_names", "observation_layout"):
            if key in self.metadata and self.metadata[key] != description[key]:
                raise InputError(
                    f"{self.path}: made for {self.metadata.get('env_id')}, whose {key} ({self.metadata[key]}) "
                    f"differs from that of {description['env_id']} ({description[key]})."
                )

    def _run(self, feed: dict[str, np.ndarray]) -> np.ndarray:
        try:
            return self._session.run(self._output, feed)[0]
        except Exception as error:
            raise InputError(f"{self.path}: failed to run ({_one_line(error)}).") from None

    def _run_in_pieces(self, feed: dict[str, np.ndarray]) -> np.ndarray:
        """For graphs that were exported with a fixed batch size, or with no batch axis."""
        count, piece = len(next(iter(feed.values()))), int(np.prod(self._batch_axis))
        actions = []
        for start in range(0, count, piece):
            filled = {
                name: np.resize(part[start : start + piece], (*self._batch_axis, part.shape[1]))
                for name, part in feed.items()
            }
            actions.append(self._run(filled).reshape(piece, -1))
        return np.concatenate(actions)[:count]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxPolicy, (self.path,)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[-160:]
