"""Writing a policy file: one ONNX graph with its weights inside, a free batch size and a pinned opset."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from humanoid_envs.archive import HEADER_KEY, stamp
from humanoid_envs.files import write_atomic

OPSET = 17
IR_VERSION = 8


def write_policy(path: Path, model: ModelProto, metadata: Mapping[str, Any]) -> None:
    """Write a model with our header."""
    helper.set_model_props(model, {HEADER_KEY: json.dumps(stamp("policy") | dict(metadata))})
    write_atomic(path, model.SerializeToString())


class Graph:
    """Collects operations. Values are passed around by name; arrays and numbers become constants."""

    def __init__(self, inputs: Mapping[str, int]) -> None:
        self._inputs = [
            helper.make_tensor_value_info(k, TensorProto.FLOAT, ["batch", n]) for k, n in inputs.items()
        ]
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *arguments: Any, **attributes: Any) -> str:
        """Add an operation, and return the name of its result."""
        names = [
            value if isinstance(value, str) else self._constant(np.asarray(value)) for value in arguments
        ]
        result = f"{kind.lower()}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def linear(self, x: str, weights: Mapping[str, np.ndarray], layer: str) -> str:
        """x W' + b, from `weights[layer + ".weight"]` and its bias."""
        return self.op("Gemm", x, weights[f"{layer}.weight"], weights[f"{layer}.bias"], transB=1)

    def clip(self, x: str, low: np.ndarray, high: np.ndarray) -> str:
        """x within bounds that may differ by column."""
        return self.op("Min", self.op("Max", x, low), high)

    def save(
        self, path: Path, action: str, action_shape: tuple[int, ...], metadata: Mapping[str, Any]
    ) -> None:
        """Write the graph with `action` as its output: floats, or one whole number where the shape is ()."""
        kind = TensorProto.FLOAT if action_shape else TensorProto.INT64
        output = helper.make_tensor_value_info("action", kind, ["batch", *action_shape])
        nodes = [*self._nodes, helper.make_node("Identity", [action], ["action"])]
        model = helper.make_model(
            helper.make_graph(nodes, "policy", self._inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="humanoid-envs",
        )
        write_policy(path, model, metadata)

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._constants)}"
        typed = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(typed, name))
        return name
