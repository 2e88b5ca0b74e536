"""Keeps Mesa, which draws on servers, from crashing the CUDA build of torch."""

import ctypes
import importlib
import importlib.util
import sys


def load_triton_first() -> None:
    """Call it before Mesa is loaded, which makes its LLVM's symbols global.

    Triton has an LLVM of its own, and crashes the process if it is imported after that, as torch's optimizers do.
    """
    if sys.platform == "linux" and "triton" not in sys.modules and importlib.util.find_spec("triton"):
        too_late = hasattr(ctypes.CDLL(None), "LLVMContextCreate")
        if not too_late:
            importlib.import_module("triton")
