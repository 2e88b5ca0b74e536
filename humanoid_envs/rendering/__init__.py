"""Frames and videos from snapshots. Nothing here is imported, and no GL is loaded, until something is drawn."""
