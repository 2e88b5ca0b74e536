"""The interactive page of `humanoid live`. See `docs/guides/live.md`."""
