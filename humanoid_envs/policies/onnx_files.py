"""An ONNX model on disk: one file, or one with its weights in others beside it, as torch writes by default."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.files import read_bytes

MAX_BYTES = 100_000_000  # Of a model and its external data together.

# How protobuf writes the pair ("location", name), up to the name. It spares the benchmark the onnx package.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff]\x01)")


class ModelFiles(NamedTuple):
    """All that is needed to run a model, whatever becomes of its files."""

    model: bytes
    external: dict[str, bytes]


def external_names(model: bytes) -> set[str]:
    """The files in which a model says that its weights are."""
    return {
        model[found.end() : found.end() + found[1][0]].decode(errors="replace")
        for found in _LOCATION.finditer(model)
    }


def read_model(path: Path) -> ModelFiles:
    """A model, and the files of its own folder that it names."""
    files = ModelFiles(model := read_bytes(path, MAX_BYTES), {})
    room = MAX_BYTES - len(model)
    for name in sorted(external_names(model)):
        file = path.parent / name
        if Path(name).name != name or not file.is_file() or file.is_symlink():
            raise InputError(
                f"{path}: uses external data, and {name!r} is not a plain file in its folder. "
                "Put that file beside it, or export it with its weights inside."
            )
        if (room := room - file.stat().st_size) < 0:
            raise InputError(f"{path}: with its external data, larger than the limit of {MAX_BYTES:,} bytes.")
        files.external[name] = read_bytes(file, MAX_BYTES)
    return files


def as_one_file(path: Path) -> bytes:
    """A model with its external data, if it has any, moved inside."""
    files = read_model(path)
    if not files.external:
        return files.model
    open_session(files, path)  # It names what is wrong with a damaged one.
    require_extra("train", "onnx")
    import onnx

    return onnx.load(path, "protobuf").SerializeToString()


def open_session(files: ModelFiles, path: Path) -> onnxruntime.InferenceSession:
    """A session that reads nothing from disk. `path` is for the error."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # More would spin beside the physics.
    options.log_severity_level = 4
    # Given bytes, onnxruntime would look for external data in the working folder. Here it finds none.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    buffers = [np.frombuffer(content, np.uint8) for content in files.external.values()]
    if buffers:
        options.add_external_initializers_from_files_in_memory(
            list(files.external), buffers, [len(buffer) for buffer in buffers]
        )
    try:
        return onnxruntime.InferenceSession(files.model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise InputError(f"{path}: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    text, runtime = str(error), f"onnxruntime {onnxruntime.__version__}"
    for name, pattern in (
        ("opset", r"Opset (\d+) is under development.*till opset (\d+)"),
        ("IR version", r"IR version: (\d+), max supported IR version: (\d+)"),
    ):
        if found := re.search(pattern, text, re.DOTALL):
            return (
                f"its {name} is {found[1]}, and {runtime} runs up to {found[2]}. "
                f"Export it with a lower {name}, or upgrade onnxruntime"
            )
    if "external" in text.lower() or os.devnull in text:
        return f"its external data is cut off, or is another model's ({one_line(error)})"
    if re.search("protobuf|No graph|Missing opset", text, re.IGNORECASE):
        return f"not a whole ONNX model. It is cut off or damaged ({one_line(error)})"
    return f"{runtime} cannot load this graph ({one_line(error)})"


def one_line(error: Exception) -> str:
    """The end of one of onnxruntime's errors, which is where the cause is."""
    return " ".join(str(error).split())[-160:]
