"""Humanoid tasks for Gymnasium, on MuJoCo. Importing this package registers the env ids."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from humanoid_envs.errors import InputError
from humanoid_envs.mesa import load_triton_first
from humanoid_envs.registry import register, register_built_in

if TYPE_CHECKING:
    from humanoid_envs.locomotion.conditions import Condition, Load
    from humanoid_envs.locomotion.tables import EventTerm, ObservationTerm, RewardTerm, TerminationTerm
    from humanoid_envs.policies import load_policy, load_weights
    from humanoid_envs.scoring import evaluate
    from humanoid_envs.tasks.task import Task

__all__ = [
    "Condition",
    "EventTerm",
    "InputError",
    "Load",
    "ObservationTerm",
    "RewardTerm",
    "Task",
    "TerminationTerm",
    "evaluate",
    "load_policy",
    "load_weights",
    "register",
]

_HOMES = {
    **dict.fromkeys(("Condition", "Load"), "locomotion.conditions"),
    **dict.fromkeys(("EventTerm", "ObservationTerm", "RewardTerm", "TerminationTerm"), "locomotion.tables"),
    **dict.fromkeys(("load_policy", "load_weights"), "policies"),
    "Task": "tasks.task",
    "evaluate": "scoring",
}


def __getattr__(name: str) -> Any:
    """Public names are imported on use, to keep `import humanoid_envs` quick."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


# onnxruntime sends usage data to its makers, unless it is told not to before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
if os.environ.get("MUJOCO_GL"):  # MuJoCo then loads that backend as it is imported.
    load_triton_first()
register_built_in()
