"""The `score.json` of a sweep's run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from humanoid_baselines.training.run_folder import RunFolder, read_rows, track_env_id
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.archive import parse_header, stamp
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes, write_atomic
from humanoid_envs.scoring import robust
from humanoid_envs.scoring.agents import loaded, make_agent
from humanoid_envs.scoring.setting import options_for, ranking, why_unranked
from humanoid_envs.scoring.velocity import ENV_ID, run_episodes
from humanoid_envs.seeds import evaluation_seed

SCORE_FILE = "score.json"


def measure(agent: str | Path, episodes: int, env_id: str = ENV_ID, **changes: Any) -> dict[str, Any]:
    """The env's track without its disturbed scores. Every agent meets the same episodes and stock reward."""
    policy = loaded(agent)
    if env_id == robust.ENV_ID:
        return robust.score(policy, episodes, num_threads=1, disturbed=False, env_options=changes)
    env = HumanoidVectorEnv(env_id, episodes, num_threads=1, **options_for(policy, env_id, changes))
    result = run_episodes(env, make_agent(policy, env, seed=0), evaluation_seed(0))
    return result | ranking(why_unranked(policy, env, changes))


def measure_idle(record: Mapping[str, Any], episodes: int) -> dict[str, Any]:
    """The do-nothing agent, on the track and the robot of the run that has this `run.json`."""
    robot = record.get("robot", "h1")
    return measure(
        "do-nothing", episodes, track_env_id(record), **({} if robot == "h1" else {"robot": robot})
    )


def write_score(folder: RunFolder, episodes: int) -> None:
    """Score a finished run."""
    extra = {"episodes": episodes, "training_fall_rate": training_fall_rate(folder.log)}
    score = stamp("score") | measure(folder.path, episodes, track_env_id(folder.read_record())) | extra
    write_atomic(folder.path / SCORE_FILE, json.dumps(score, indent=2) + "\n")


def read_score(run: Path) -> dict[str, Any] | None:
    """A run's score, or None if it is missing or damaged."""
    try:
        return parse_header(read_bytes(run / SCORE_FILE, 1_000_000), "score", run / SCORE_FILE)
    except InputError:
        return None


def training_fall_rate(log: Path) -> float | None:
    """Of the episodes that ended in the last quarter of training, the fraction that fell. None if none ended."""
    rows = read_rows(log)
    late = [row for row in rows if int(row["steps"]) > 0.75 * int(rows[-1]["steps"]) and row.get("fall_rate")]
    episodes = sum(float(row["episodes"]) for row in late)
    return (
        sum(float(row["episodes"]) * float(row["fall_rate"]) for row in late) / episodes if episodes else None
    )
