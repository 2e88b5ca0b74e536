"""Exporting a policy that another library trained. See `docs/guides/your-algorithm.md`."""

from humanoid_agents.export.policy import export_policy

__all__ = ["export_policy"]
