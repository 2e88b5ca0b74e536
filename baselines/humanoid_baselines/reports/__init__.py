"""HTML reports of a run, a sweep and the fine-tunes. See `docs/guides/sweeps.md`."""
