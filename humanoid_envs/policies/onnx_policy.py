"""Running an ONNX policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.archive import HEADER_KEY, parse_header
from humanoid_envs.errors import InputError
from humanoid_envs.policies import options
from humanoid_envs.policies.commands import CommandRange
from humanoid_envs.policies.onnx_files import ModelFiles, one_line, open_session, read_model
from humanoid_envs.stateful import Arrays, Stateful, restore

MAX_MEMORY = 100_000  # Numbers in one recurrent input, for one robot.
_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


class _Memory(NamedTuple):
    """A recurrent input. Between calls it is kept with the robots first."""

    output: str
    batch_axis: int
    shape: tuple[int, ...]  # Of one robot's.
    dtype: Any


class OnnxPolicy(Stateful):
    """`policy(obs)` gives the action for one observation, or the actions for a batch.

    A graph with one input needs no metadata. With several, observations are dicts keyed by input name.
    An input `x` or `x_in` with an output `x_out` is recurrent state, which starts at zero.
    """

    def __init__(self, path: Path, files: ModelFiles | None = None) -> None:
        self.path, self._files = path, files or read_model(path)
        self.run: Path | None = None  # The run folder by which a user named it, and whose code they so trust.
        self._session = open_session(self._files, path)
        header = self._session.get_modelmeta().custom_metadata_map.get(HEADER_KEY)
        self.metadata: dict[str, Any] = parse_header(header, "policy", path) if header else {}
        inputs, outputs = self._session.get_inputs(), [node.name for node in self._session.get_outputs()]
        self._memories = {
            node.name: self._memory(node, output)
            for node in inputs
            if len(inputs) > 1 and (output := node.name.removesuffix("_in") + "_out") in outputs
        }
        inputs = [node for node in inputs if node.name not in self._memories]
        if not inputs or any(node.type not in _DTYPES or len(node.shape) not in (1, 2) for node in inputs):
            raise InputError(f"{path}: a policy's inputs are floats of shape (batch, size) or (size,).")
        self._inputs = {node.name: (node.shape[-1], _DTYPES[node.type]) for node in inputs}
        carried = [memory.output for memory in self._memories.values()]
        self._outputs = [name for name in outputs if name not in carried][:1] + carried
        if len(self._outputs) == len(carried):
            raise InputError(f"{path}: has no output for the action.")
        self._batch_axis = inputs[0].shape[:-1]
        if self._memories and not self._batch_axis:
            raise InputError(f"{path}: a recurrent policy's inputs need a batch axis.")
        self._state: dict[str, np.ndarray] = {}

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
        if self._memories:
            feed |= self._state_of(len(feed[name]))
        free_batch = self._batch_axis and not isinstance(self._batch_axis[0], int)
        action, *state = self._run(feed) if free_batch else self._run_in_pieces(feed)
        if state:
            self._state = dict(zip(self._memories, state, strict=True))
        return action[0] if single else action

    def reset(self, mask: ArrayLike | None = None) -> None:
        """Clear the recurrent state, if there is any: of the robots in `mask`, or of all."""
        if mask is None or np.all(mask):
            self._state = {}
        for state in self._state.values():
            state[np.asarray(mask, bool)] = 0

    def get_state(self) -> Arrays:
        """Copies of the recurrent state by input name, robots first. Empty if there is none, or all is cleared."""
        return {name: state.copy() for name, state in self._state.items()}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Go on from `get_state()` of the same policy."""
        if saved and saved.keys() != self._memories.keys():
            raise InputError(
                f"{self.path}: has the state {list(self._memories)}, but the saved one is {list(saved)}."
            )
        state = self._zeros(len(next(iter(saved.values())))) if saved else {}
        for name, array in state.items():
            restore(array, saved, name)
        self._state = state

    @property
    def base_env_id(self) -> str | None:
        """The built-in env that it was trained on, or that its env derives from."""
        return self.metadata.get("base_env_id") or self.metadata.get("env_id")

    @property
    def commands(self) -> CommandRange | None:
        """The commands that it was trained for. Files of release 0.1.0, and other people's, do not say."""
        stated = self.metadata.get("commands")
        return None if stated is None else CommandRange.parse(stated, f"{self.path}: commands")

    @property
    def env_options(self) -> dict[str, Any]:
        """Keywords for `gymnasium.make` that give it its robot, observations, history and action joints."""
        return options.env_options(self.metadata, self.path, self.run)

    @property
    def own_terms(self) -> list[str]:
        """The terms of its observation that are not built in."""
        return options.own_terms(self.metadata, self.path)

    def check_fits(self, description: Mapping[str, Any]) -> None:
        """Refuse an env, given by its `describe()`, other than the kind that this policy was made for."""
        for key, needed, given in options.differences(self.metadata, description):
            raise InputError(
                f"{self.path}: made for {self.metadata.get('env_id')}, whose {key} ({needed}) "
                f"differs from that of {description['env_id']} ({given})."
            )

    def _memory(self, node: Any, output: str) -> _Memory:
        """The batch axis is the free one, or else the last but one, as in torch's recurrent layers."""
        free = [axis for axis, size in enumerate(node.shape) if not isinstance(size, int)]
        axis = free[0] if free else len(node.shape) - 2
        shape = tuple(size for index, size in enumerate(node.shape) if index != axis)
        if node.type not in _DTYPES or len(free) > 1 or axis < 0 or np.prod(shape, dtype=float) > MAX_MEMORY:
            raise InputError(
                f"{self.path}: the state {node.name!r} must be floats, with a batch axis "
                f"and a fixed size of up to {MAX_MEMORY:,} for each robot."
            )
        return _Memory(output, axis, shape, _DTYPES[node.type])

    def _state_of(self, num_envs: int) -> dict[str, np.ndarray]:
        if any(len(state) != num_envs for state in self._state.values()):
            raise InputError(f"{self.path}: has state for another number of robots. Call reset() first.")
        return self._state or self._zeros(num_envs)

    def _zeros(self, num_envs: int) -> Arrays:
        return {
            name: np.zeros((num_envs, *memory.shape), memory.dtype) for name, memory in self._memories.items()
        }

    def _run(self, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
        """The action, and then the next states. All have the robots first."""
        for name, memory in self._memories.items():
            feed[name] = np.moveaxis(feed[name], 0, memory.batch_axis)
        try:
            results = self._session.run(self._outputs, feed)
            for index, memory in enumerate(self._memories.values(), start=1):
                results[index] = np.moveaxis(results[index], memory.batch_axis, 0)
        except Exception as error:
            raise InputError(f"{self.path}: failed to run ({one_line(error)}).") from None
        return results

    def _run_in_pieces(self, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
        """For graphs that were exported with a fixed batch size, or with no batch axis."""
        num_envs, piece = len(next(iter(feed.values()))), int(np.prod(self._batch_axis))
        pieces = []
        for start in range(0, num_envs, piece):
            filled = {
                name: np.resize(part[start : start + piece], (*self._batch_axis, *part.shape[1:]))
                for name, part in feed.items()
            }
            action, *state = self._run(filled)
            pieces.append([np.reshape(action, (piece, -1)), *state])
        return [np.concatenate(column)[:num_envs] for column in zip(*pieces, strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxPolicy, (self.path, self._files), {"_state": self.get_state(), "run": self.run}
