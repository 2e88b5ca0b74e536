"""Scores one agent in a process of its own, which can be stopped."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from humanoid_baselines.leaderboard.likeness import Panel, PanelPolicy, alike
from humanoid_baselines.leaderboard.remote import Code, build, limit_memory
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_baselines.workers import Progress, serve
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.errors import InputError
from humanoid_envs.policies import OnnxPolicy
from humanoid_envs.scoring import evaluate
from humanoid_envs.scoring.agents import make_agent
from humanoid_envs.scoring.setting import options_for

WORKER_BYTES = 800_000_000  # Beyond what Python and our libraries hold at the start.
FIXED_BY_A_BUDGET = ("action_joints", "observation_layout", "gait_period", "height_scan")


def score(job: dict[str, Any], hurry: Progress = lambda _: None) -> dict[str, Any]:
    """The first agent's `result`, and which pairs of all the job's agents are `alike`. See `Job.message`.

    `hurry(True)` starts the parent's short deadline, and `hurry(False)` ends it.
    """
    agents = [_load(agent["source"], hurry) if agent["is_data"] else agent for agent in job["agents"]]
    first, interfaces = agents[0], [getattr(agent, "env_options", {}) for agent in agents]
    if any(interface != interfaces[0] for interface in interfaces):
        raise InputError("the entry's seeds differ in what they observe or drive, and not only in seed.")
    env = _env_for(first, job)
    if isinstance(first, OnnxPolicy):
        obs, _ = env.reset(seed=0)
        with _hurried(hurry):
            make_agent(first, env, seed=0)(obs)
    if job["options"] is None:
        return {"result": {}, "alike": []}

    rivals, samples, start = {}, list[Any](), sum(os.times()[:4])
    for index, source in enumerate(job["rivals"], start=len(agents)):
        with suppress(InputError):
            if (rival := OnnxPolicy(Path(source))).env_options == interfaces[0]:
                rivals[index] = rival
    with ExitStack() as stack:
        makers = [_maker(agent, stack) for agent in agents]

        def factory(observation_space: Any, action_space: Any, _: int) -> Any:
            """The track's seed stops here: each agent gets that of its own training."""
            made = [make(observation_space, action_space) for make in makers]
            if not made[1:]:
                return made[0]
            return Panel(made, list(rivals.values()), action_space, samples, job["options"]["seed"])

        agent: Any = first if isinstance(first, OnnxPolicy) else factory
        if isinstance(first, OnnxPolicy) and agents[1:]:
            agent = PanelPolicy(first, factory(env.observation_space, env.action_space, 0))
        result = evaluate(job["track"], agent, **job["options"])
    if not result["ranked"]:
        raise InputError(f"its score is unranked, as {result['unranked_because']}.")
    if job["track"] == "continual":  # A lifetime is its own training, so its cost goes on the board.
        result["core_seconds"] = round(sum(os.times()[:4]) - start, 1)
    places = [*range(len(agents)), *rivals]
    pairs = alike(samples, len(agents)) if agents[1:] else []
    return {"result": result, "alike": [(one, places[other]) for one, other in pairs]}


def _load(source: str, hurry: Progress) -> OnnxPolicy:
    with _hurried(hurry):
        return OnnxPolicy(Path(source))


@contextmanager
def _hurried(hurry: Progress) -> Iterator[None]:
    hurry(True)
    yield
    hurry(False)


def _env_for(agent: Any, job: dict[str, Any]) -> HumanoidEnv:
    """A policy file chooses what it observes. It does not choose its robot, nor with a budget its task."""
    options, robot = options_for(agent, job["env_id"]), TRACKS[job["track"]].robot
    if options.get("robot", robot) != robot:
        raise InputError(f"made for another robot than the shipped {robot}, on which this track is ranked.")
    env = HumanoidEnv(job["env_id"], **options)
    own, usual = (each.describe() for each in (env, HumanoidEnv(job["env_id"])))
    if own.get("height_scan") and not usual.get("height_scan"):
        raise InputError("observes a height scan, which this track does not give.")
    for key in FIXED_BY_A_BUDGET if job["budget"] else ():
        if own.get(key) != usual.get(key):
            raise InputError(f"its {key} is not the default task's: leave out --budget.")
    return env


def _maker(agent: Any, stack: ExitStack) -> Any:
    """A function from the two spaces to the agent."""
    if isinstance(agent, OnnxPolicy):
        return lambda *_: agent
    if not agent["folder"]:
        return lambda *spaces: build(agent["source"], agent["seed"], *spaces)
    code = Code(agent["folder"])
    stack.callback(code.worker.close)
    return lambda *spaces: code.call(0, "make", agent["source"], agent["seed"], *spaces)


def reply(job: dict[str, Any], hurry: Progress) -> dict[str, Any]:
    limit = WORKER_BYTES + 3 * job["file_bytes"]
    limit_memory(limit)
    try:
        return score(job, hurry)
    except (InputError, MemoryError) as error:
        if isinstance(error, MemoryError) or "bad_alloc" in str(error) or "to allocate" in str(error):
            return {"error": f"needs more memory than the limit of {limit / 1e9:.1f} GB."}
        return {"error": str(error)}


if __name__ == "__main__":
    serve(reply)
