"""The tracks on which agents are scored. See `docs/reference/scoring.md`."""

from collections.abc import Callable
from typing import Any

from humanoid_envs.errors import unknown
from humanoid_envs.loading import load_object

TRACKS = ("velocity", "walk", "robust", "rough", "continual", "house")


def scorer(track: str) -> Callable[..., dict[str, Any]]:
    """The `score` function of a track."""
    if track not in TRACKS:
        raise unknown("track", track, TRACKS)
    return load_object(f"{__name__}.{track}:score")


def evaluate(track: str, agent: Any, **options: Any) -> dict[str, Any]:
    """Score an agent, as `humanoid evaluate` does. Options go to the track's `score`."""
    return scorer(track)(agent, **options)
