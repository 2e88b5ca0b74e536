"""The hardware and versions that go with a measurement."""

import platform
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from humanoid_envs.physics.simulator import available_cores

PACKAGES = ("humanoid-envs", "gymnasium", "mujoco", "numba", "numpy", "onnxruntime", "torch")
PEERS = {"stable_baselines3": "stable-baselines3", "rsl_rl": "rsl-rl-lib"}  # By the name that is imported.
VECTOR_INSTRUCTIONS = ("sse4.2", "avx", "avx2", "fma", "avx512f", "avx512bf16", "amx-bf16", "neon", "sve")


def versions() -> dict[str, str]:
    """Of Python, of those packages that are installed, and of the peers that are in use."""
    names = [*PACKAGES, *(name for module, name in PEERS.items() if module in sys.modules)]
    found = {name: found.version for name in names for found in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}


def hardware() -> dict[str, Any]:
    """The processor, its vector instructions and usable cores, and the system."""
    features = get_host_cpu_features()
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "processor": models[0] if models else platform.processor(),
        "architecture": platform.machine(),
        "microarchitecture": get_host_cpu_name(),  # A virtual machine may name no more than the brand.
        "vector_instructions": " ".join(name for name in VECTOR_INSTRUCTIONS if features.get(name)),
        "cores": available_cores(),
        "system": platform.system(),
    }


def processor_line() -> str:
    """To print under a table of timings."""
    return "{processor} ({microarchitecture}), {cores} cores, with {vector_instructions}".format(**hardware())
