"""The velocity track: how well a policy follows commands, and whether it walks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from humanoid_envs.adapters.shared import as_action
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.gait import GaitMeter
from humanoid_envs.scoring.agents import Progress, make_agent, no_progress
from humanoid_envs.scoring.calling import either_way
from humanoid_envs.seeds import evaluation_seed

ENV_ID = "H1Velocity-v0"
STEPS = 1000
SETTLING_STEPS = 50  # Gait measures leave out the first second.
WALKING_AT_MOST = {
    "fall_rate": 0.02,
    "velocity_error": 0.11,
    "turn_error": 0.12,
    "tilt_deg": 5.0,
    "foot_slide": 0.15,
}
WALKING_AT_LEAST = {"swing_time": 0.2}
DISTURBED: dict[str, dict[str, Any]] = {
    "shoves": {"shoves": True},
    "low_friction": {"friction": (0.3, 0.3)},
    "added_mass": {"trunk_mass": (5.0, 5.0)},
}


def score(
    agent: Any,
    episodes: int = 256,
    seed: int = 0,
    num_threads: int | None = None,
    progress: Progress = no_progress,
    disturbed: bool = True,
) -> dict[str, Any]:
    """Score a policy on the default task, then on a quarter as many episodes of each disturbed one."""
    few, others = max(episodes // 4, 1), DISTURBED if disturbed else {}
    total, done = (episodes + few * len(others)) * STEPS, 0

    def run(count: int, purpose: int, options: dict[str, Any]) -> dict[str, Any]:
        nonlocal done
        env = HumanoidVectorEnv(ENV_ID, count, num_threads, **options)
        result = run_episodes(
            env,
            make_agent(agent, env, seed),
            evaluation_seed(seed, purpose),
            lambda step, _: progress(done + step * count, total),
        )
        done += count * STEPS
        return result

    result = run(episodes, 0, {})
    for purpose, (name, options) in enumerate(others.items(), start=1):
        result[f"score_{name}"] = run(few, purpose, options)["score"]
    return {"track": "velocity", "env_id": ENV_ID, "episodes": episodes, "seed": seed, **result}


def failed_limits(measures: dict[str, Any]) -> list[str]:
    """The measures that keep a policy from walking. One that has no value fails."""
    high = [key for key, most in WALKING_AT_MOST.items() if measures[key] is None or measures[key] > most]
    return high + [key for key, least in WALKING_AT_LEAST.items() if (measures[key] or 0) < least]


def pooled(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The measures that decide walking, over all the episodes of several results."""
    measures = {}
    for key in (*WALKING_AT_MOST, *WALKING_AT_LEAST):
        count = {"fall_rate": "episodes", "swing_time": "swings"}.get(key, "gait_steps")
        total = sum(result[count] for result in results)
        measures[key] = (
            sum((result[key] or 0) * result[count] for result in results) / total if total else None
        )
    return measures


def run_episodes(
    env: HumanoidVectorEnv, policy: Any, seed: int, progress: Progress = no_progress
) -> dict[str, Any]:
    """One episode for each robot of the env."""
    if not callable(policy):
        raise InputError(
            f"The velocity track needs a policy, called as policy(obs); got {type(policy).__name__}."
        )
    policy = either_way(policy, env.task.action_space.shape)
    obs, _ = env.reset(seed=seed)
    state, alive = env.state, np.ones(env.num_envs, bool)
    gait = GaitMeter(env.task.robots.state, state.robot)
    if hasattr(policy, "reset"):
        policy.reset(alive.copy())
    tracking, reward = np.zeros((2, env.num_envs))
    for index in range(STEPS):
        step = env.task.step(as_action(policy(obs), (env.num_envs, *env.task.action_space.shape)), alive)
        obs, alive = step.obs, alive & ~step.terminated
        reward += step.reward
        tracking += alive * np.exp(-(state.velocity_error**2 + state.turn_error**2) / 0.1) * (100 / STEPS)
        gait.add(alive & (index >= SETTLING_STEPS))
        progress(index + 1, STEPS)
        if not alive.any():
            break
    measures = {"fall_rate": float(1 - alive.mean()), **gait.means()}
    return {
        "score": float(tracking.mean()),
        "walks": not failed_limits(measures),
        "return": float(reward.mean()),
        **measures,
        "score_std": float(tracking.std()),
        "return_std": float(reward.std()),
        "gait_steps": gait.samples("tilt_deg"),
        "swings": gait.samples("swing_time"),
    }
