"""What the board needs of a track's result, and when two results agree."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from humanoid_envs.errors import InputError
from humanoid_envs.scoring.velocity import WALKING_AT_LEAST, WALKING_AT_MOST

STANDARD_ERRORS = 5
FLOOR = {"velocity": 0.1, "house": 0.1, "continual": 2.0}  # For agents whose episodes hardly differ.
LONE_SPREAD = 2.0  # Taken for an agent that lives one lifetime: it does not learn, so it varies little.
RANKED = {"velocity": ("score", "return"), "house": ("score",), "continual": ("score",)}
_NEEDED = {
    "velocity": ("score", "return", "episodes", "gait_steps", "swings"),
    "house": ("score", "episodes", "uses_map", "success_rate", "spl", "collisions"),
    "continual": ("score", "falls"),
}
_MAY_BE_NULL = {
    "velocity": (*WALKING_AT_MOST, *WALKING_AT_LEAST),
    "house": (),
    "continual": ("forgetting", "plasticity"),
}


def check_result(track: str, result: Any, source: str) -> None:
    """Refuse a result that the board could not show, or must not rank."""
    if result.get("ranked", True) is not True:  # Results of release 0.1.0 do not say.
        raise InputError(f"{source}: its result is unranked, so it cannot go on the board.")
    for key in (*_NEEDED[track], *_MAY_BE_NULL[track]):
        value = result.get(key, "")
        if not (isinstance(value, int | float) and abs(value) < 1e12) and not (
            value is None and key in _MAY_BE_NULL[track]
        ):
            raise InputError(f"{source}: its result has no number for {key!r}.")
    if not 0 <= result["score"] <= 100:
        raise InputError(f"{source}: a score is from 0 to 100, got {result['score']}.")


def disagreement(
    track: str, claimed: Sequence[Any], public: Sequence[Any], fresh: Sequence[Any]
) -> str | None:
    """The first ranked measure that is further from its claim than chance allows.

    The spread is always the recomputed one, so an entry cannot widen its own tolerance.
    """
    # A lifetime has no spread of its own, so on the continual track the seeds are judged together.
    groups = [range(len(claimed))] if track == "continual" else [[index] for index in range(len(claimed))]
    for key in RANKED[track]:
        for where, found in (("public", public), ("fresh", fresh)):
            for group in groups:
                claim, mean = (fmean(side[i][key] for i in group) for side in (claimed, found))
                if track == "continual":
                    spread = max(_between_lifetimes(side, key) for side in (public, fresh))
                else:
                    spread = max(side[group[0]][f"{key}_std"] for side in (public, fresh))
                counts = [sum(side[i].get("episodes", 1) for i in group) for side in (public, found)]
                tolerance = STANDARD_ERRORS * spread * math.sqrt(1 / counts[0] + 1 / counts[1]) + FLOOR[track]
                if not abs(claim - mean) <= tolerance:
                    who = "it" if len(groups) == 1 else f"agent {group[0] + 1} of {len(groups)}"
                    return (
                        f"{who} claims a {key} of {claim:.2f}, but gets {mean:.2f} on {where} seeds "
                        f"(tolerance {tolerance:.2f})"
                    )
    return None


def _between_lifetimes(results: Sequence[Any], key: str) -> float:
    return stdev(result[key] for result in results) if len(results) > 1 else LONE_SPREAD
