"""The velocity track: how well a policy follows commands, and whether it walks."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.locomotion.gait import GaitMeter
from humanoid_envs.robots import Robot
from humanoid_envs.scoring.agents import Progress, loaded, make_agent, no_progress
from humanoid_envs.scoring.calling import batch_policy
from humanoid_envs.scoring.setting import ANY_ROBOT, command_scale, options_for, ranking, why_unranked
from humanoid_envs.seeds import evaluation_seed
from humanoid_envs.tasks.walk import unit_factors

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
SCALED = ("velocity_error", "turn_error", "foot_slide")  # Speeds, which go with the robot's scale.


def score_on(
    track: str,
    env_id: str,
    agent: Any,
    episodes: int = 256,
    seed: int = 0,
    num_threads: int | None = None,
    progress: Progress = no_progress,
    disturbed: bool = True,
    env_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score a policy on a task as it is, then on a quarter as many episodes of each disturbed one."""
    agent = loaded(agent)
    options = options_for(agent, env_id, env_options)
    env = HumanoidVectorEnv(env_id, episodes, num_threads, **options)
    robot = env.state.robot
    few, others = max(episodes // 4, 1), disturbances(robot) if disturbed else {}
    total, done = (episodes + few * len(others)) * STEPS, 0

    def run(env: HumanoidVectorEnv, purpose: int) -> dict[str, Any]:
        nonlocal done
        result = run_episodes(
            env,
            make_agent(agent, env, seed),
            evaluation_seed(seed, purpose),
            lambda step, _: progress(done + step * env.num_envs, total),
        )
        done += env.num_envs * STEPS
        return result

    result = run(env, 0) | ranking(why_unranked(agent, env, env_options))
    for purpose, (name, changes) in enumerate(others.items(), start=1):
        changes["robot"] = robot  # It is read once.
        other = HumanoidVectorEnv(env_id, few, num_threads, **options | changes)
        result[f"score_{name}"] = run(other, purpose)["score"]
    return {"track": track, "env_id": env_id, "episodes": episodes, "seed": seed, **result}


score = partial(score_on, "velocity", ENV_ID)


def disturbances(robot: Robot) -> dict[str, dict[str, Any]]:
    """The options of each disturbed score, in proportion to the robot."""
    units = unit_factors(robot)
    mass = 5.0 * units["trunk_mass"]
    return {
        "shoves": {"shoves": True, "shove_speed": 0.5 * units["shove_speed"]},
        "low_friction": {"friction": (0.3, 0.3)},
        "added_mass": {"trunk_mass": (mass, mass)},
        "delay": {"action_delay": (0.02, 0.02)},
    }


def limits(scale: float = 1.0) -> tuple[dict[str, float], dict[str, float]]:
    """The most and the least that a walk may have of each measure, for a robot of this scale."""
    most = {key: limit * (scale if key in SCALED else 1) for key, limit in WALKING_AT_MOST.items()}
    return most, {key: limit * scale for key, limit in WALKING_AT_LEAST.items()}


def failed_limits(measures: Mapping[str, Any], marks: Callable[[float], Any] = limits) -> list[str]:
    """The measures that keep a policy from walking, or from other `marks`. One that has no value fails."""
    at_most, at_least = marks(measures.get("scale", 1.0))
    high = [key for key, most in at_most.items() if measures[key] is None or measures[key] > most]
    return high + [key for key, least in at_least.items() if (measures[key] or 0) < least]


def pooled(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The measures that decide walking, over all the episodes of several results."""
    measures = {}
    for key in (*WALKING_AT_MOST, *WALKING_AT_LEAST):
        weight = {"fall_rate": "episodes", "swing_time": "swings"}.get(key, "gait_steps")
        total = sum(result[weight] for result in results)
        measures[key] = (
            sum((result[key] or 0) * result[weight] for result in results) / total if total else None
        )
    return measures


def tracking_score(velocity_error: np.ndarray, turn_error: np.ndarray, scale: float) -> np.ndarray:
    """What a step adds to the score, from 0 to 1."""
    return np.exp(-(velocity_error**2 + turn_error**2) / (0.1 * scale**2))


class Episodes(NamedTuple):
    """One episode for each robot. The arrays have an entry for each."""

    score: np.ndarray
    reward: np.ndarray
    fell: np.ndarray
    gait: GaitMeter


def run_episodes(
    env: HumanoidVectorEnv, policy: Any, seed: int, progress: Progress = no_progress
) -> dict[str, Any]:
    """The measures of one episode for each robot of the env."""
    return summary(env, play_episodes(env, policy, seed, progress))


def play_episodes(
    env: HumanoidVectorEnv,
    policy: Any,
    seed: int | Sequence[int],
    progress: Progress = no_progress,
    withheld: Container[str] = (),
) -> Episodes:
    """The policy gets zeros for the observation terms that are `withheld`."""
    obs, _ = env.reset(seed=seed)
    act = batch_policy(policy, env)
    state, alive = env.state, np.ones(env.num_envs, bool)
    gait, layout = GaitMeter(state), env.task.layout
    frame = np.repeat([name in withheld for name in layout], list(layout.values()))
    zeroed = np.flatnonzero(np.resize(frame, obs.shape[1]))
    scale = command_scale(env)
    up, tracking, reward = alive, *np.zeros((2, env.num_envs))
    for index in range(STEPS):
        obs[:, zeroed] = 0
        step = env.task.step(act(obs), alive)
        obs, up, alive = step.obs, up & ~step.terminated, alive & ~step.terminated & ~step.truncated
        reward += step.reward
        tracking += alive * tracking_score(state.velocity_error, state.turn_error, scale) * (100 / STEPS)
        gait.add(alive & (index >= SETTLING_STEPS))
        progress(index + 1, STEPS)
        if not alive.any():
            break
    return Episodes(tracking, reward, ~up, gait)


def summary(env: HumanoidVectorEnv, episodes: Episodes) -> dict[str, Any]:
    """The track's measures."""
    tracking, reward, fell, gait = episodes
    measures: dict[str, Any] = {"fall_rate": float(fell.mean()), **gait.means()}
    if env.base_env_id == ANY_ROBOT:
        measures |= {"robot": env.state.robot.name, "scale": command_scale(env)}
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
