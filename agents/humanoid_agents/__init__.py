"""Algorithms. They see Gymnasium's interfaces, and not the insides of a task."""

from typing import TYPE_CHECKING, Any

from humanoid_envs.errors import require_extra

if TYPE_CHECKING:
    from humanoid_agents.export import export_policy

__all__ = ["export_policy"]


def __getattr__(name: str) -> Any:
    """Imported on use, since the navigator and the streaming learner need no torch."""
    if name != "export_policy":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", "torch", "onnx", "onnxscript")
    from humanoid_agents.export import export_policy

    return export_policy
