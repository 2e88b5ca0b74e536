"""Entries, their checks, and the board that is made of them. See `docs/guides/leaderboard.md`."""
