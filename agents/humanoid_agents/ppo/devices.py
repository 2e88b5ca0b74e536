"""Where torch runs, and settings that make it quick on a CPU. Each is put back afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from humanoid_envs.errors import InputError


def find_device(name: str) -> torch.device:
    """The CPU or a CUDA device, if it is there."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if name != "cpu" else []
    if name not in ("cpu", *gpus) and not (name == "cuda" and gpus):
        raise InputError(
            f"torch {torch.__version__} finds no device {name!r} here, only {', '.join(['cpu', *gpus])}. "
            "A GPU needs an NVIDIA driver and a CUDA build of torch."
        )
    return torch.device(name)


@contextmanager
def one_thread() -> Iterator[None]:
    """For acting: torch's idle workers spin, and would take the cores from the physics."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def fast_matmul() -> Iterator[None]:
    """Allow bfloat16 inside matmuls.

    On a CPU that has it, this hands them to oneDNN, which is twice as fast as the default on AMD cores
    even where it keeps float32. Other CPUs are unaffected.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before
