"""From a recipe or a lifetime to a run folder. See `docs/guides/training.md`."""
