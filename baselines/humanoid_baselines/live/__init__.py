"""The interactive page of `humanoid live`. See `docs/guides/views.md`."""
