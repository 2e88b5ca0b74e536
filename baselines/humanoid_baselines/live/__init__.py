"""The interactive page of `humanoid live`. See `docs/live.md`."""
