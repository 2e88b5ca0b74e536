"""Variants of a recipe, trained over seeds and scored. See `docs/guides/sweeps.md`."""

from humanoid_baselines.sweeps.sweep_file import Sweep, load_sweep, shipped_sweeps

__all__ = ["Sweep", "load_sweep", "shipped_sweeps"]
