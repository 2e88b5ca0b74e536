"""The measures of a `score.json`, as reports name them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from humanoid_baselines.sweeps.scores import SCORE_FILE, measure_idle, read_score
from humanoid_envs.errors import InputError

MAX_IDLE_EPISODES = 256
MEASURES = {
    "score": "score",
    "return": "return",
    "fall_rate": "fall rate",
    "training_fall_rate": "training fall rate",
    "velocity_error": "velocity error (m/s)",
    "turn_error": "turn error (rad/s)",
    "tilt_deg": "tilt (degrees)",
    "wobble": "wobble (rad/s)",
    "swing_time": "swing time (s)",
    "foot_slide": "foot slide (m/s)",
    "action_change": "action change",
    "arm_deviation": "arm deviation (rad)",
    "hip_deviation": "hip deviation (rad)",
    "torso_deviation": "torso deviation (rad)",
    "ankle_deviation": "ankle deviation (rad)",
}
HIGHER_IS_BETTER = ("score", "return", "swing_time")  # Of the others, lower is.


def checked_score(run: Path) -> dict[str, Any]:
    """A run's score, in which each of `MEASURES` is a float or None."""
    if not (run / SCORE_FILE).exists():
        raise InputError("not scored yet.")
    score = read_score(run) or {}
    numbers = [score.get("score"), *(score[key] for key in MEASURES if score.get(key) is not None)]
    episodes = score.get("episodes")
    if not all(map(_is_number, numbers)) or not isinstance(episodes, int) or episodes < 1:
        raise InputError(f"its {SCORE_FILE} is damaged, or from another release.")
    return _measures_of(score) | {"episodes": episodes}


def idle_score(record: Mapping[str, Any], episodes: int) -> dict[str, Any]:
    """The do-nothing agent's score, on the same episodes and robot as the run of this record."""
    episodes = min(episodes, MAX_IDLE_EPISODES)
    return _measures_of(measure_idle(record, episodes)) | {"episodes": episodes}


def _measures_of(result: Mapping[str, Any]) -> dict[str, Any]:
    numbers = {key: None if result.get(key) is None else float(result[key]) for key in MEASURES}
    return {"walks": result.get("walks") is True, **numbers}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e100  # NaN fails this too.
