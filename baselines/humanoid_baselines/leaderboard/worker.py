"""Scores one agent in a process of its own, which can be stopped."""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from humanoid_baselines.workers import Progress, serve
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.errors import InputError
from humanoid_envs.scoring import evaluate
from humanoid_envs.scoring.agents import loaded, make_agent
from humanoid_envs.scoring.setting import options_for


def score(job: dict[str, Any]) -> list[dict[str, Any]]:
    agent, options = Path(job["agent"]) if job["is_data"] else job["agent"], job["options"]
    if job["walker"]:
        options["walker"] = Path(job["walker"])
    if job["is_data"]:
        _try_once(agent, job["env_id"], job["answer_seconds"])
    results = []
    for each in job["rounds"]:
        start = time.process_time()
        results.append(evaluate(job["track"], agent, **options, **each))
        if not results[-1]["ranked"]:
            raise InputError(f"its score is unranked, as {results[-1]['unranked_because']}.")
        if job["track"] == "continual":  # A lifetime is its own training, so its cost goes on the board.
            results[-1]["core_seconds"] = round(time.process_time() - start, 1)
    return results


def _try_once(policy: Path, env_id: str, seconds: float) -> None:
    """End the process if loading and one call take too long, and not only once the whole time limit is up."""
    with _deadline(seconds):
        agent = loaded(policy)
    env = HumanoidEnv(env_id, **options_for(agent, env_id))
    obs, _ = env.reset(seed=0)
    with _deadline(seconds):
        make_agent(agent, env, seed=0)(obs)


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    faulthandler.dump_traceback_later(
        seconds, exit=True
    )  # Works even while native code holds the interpreter.
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def reply(job: dict[str, Any], _: Progress) -> dict[str, Any]:
    try:
        return {"results": score(job)}
    except InputError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    serve(reply)
