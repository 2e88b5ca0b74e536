"""The robust track: the velocity track's measures on H1Robust-v0, and the score against each factor alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.locomotion import randomisation
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.tables import EventTerm
from humanoid_envs.registry import ROBUST, with_options
from humanoid_envs.scoring import velocity
from humanoid_envs.scoring.agents import Progress, loaded, make_agent, no_progress
from humanoid_envs.scoring.setting import options_for, ranking, why_unranked
from humanoid_envs.seeds import evaluation_seed
from humanoid_envs.tasks.walk import unit_factors

ENV_ID = "H1Robust-v0"
WITHHELD = ("lin_vel",)
FEWER = 32  # Each value of a factor gets this fraction of the episodes.


class Factor(NamedTuple):
    """An option of the env, and the values at which it is tried. They are for the H1."""

    unit: str
    nominal: float
    within: tuple[float, ...]  # The ends of the env's range.
    beyond: tuple[float, ...]


FACTORS = {
    "action_delay": Factor("s", 0.0, (0.02, 0.04), (0.06, 0.08)),
    "shove_speed": Factor("m/s, up to", 0.0, (0.5,), (1.0, 1.5)),
    "friction": Factor("coefficient", 0.8, (0.4, 1.2), (0.2,)),
    "gains": Factor("factor", 1.0, (0.8, 1.2), (0.6, 1.5)),
    "motor_strength": Factor("factor", 1.0, (0.8,), (0.6,)),
    "trunk_mass": Factor("kg added", 0.0, (-3.0, 5.0), (10.0, 20.0)),
    "trunk_com": Factor("m, up to", 0.0, (0.05,), (0.15,)),
    "link_mass": Factor("factor", 1.0, (0.9, 1.1), (1.3,)),
    "armature": Factor("factor", 1.0, (0.5, 1.5), (4.0,)),
    "joint_friction": Factor("N m", 0.0, (1.0,), (4.0,)),
    "encoder_bias": Factor("rad, up to", 0.0, (0.015,), (0.08,)),
}

Levels = list[tuple[str, float]]


def score(
    agent: Any,
    episodes: int = 256,
    seed: int = 0,
    num_threads: int | None = None,
    progress: Progress = no_progress,
    disturbed: bool = True,
    env_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score a policy with all the factors at once and then, if `disturbed`, with each alone."""
    agent = loaded(agent)
    options: dict[str, Any] = {"collisions": "self"} | options_for(agent, ENV_ID, env_options)
    env = HumanoidVectorEnv(ENV_ID, episodes, num_threads, **options)
    robot, few = env.state.robot, max(episodes // FEWER, 1)
    units = unit_factors(robot)
    levels = [("nothing", 0.0)] + [
        (name, value * units.get(name, 1.0))
        for name, factor in FACTORS.items()
        for value in (*factor.within, *factor.beyond)
    ]
    total = (episodes + disturbed * few * len(levels)) * velocity.STEPS

    def play(env: HumanoidVectorEnv, seeds: int | list[int], before: int) -> velocity.Episodes:
        def report(step: float, steps: float) -> None:
            progress(before * steps + step * env.num_envs, total)

        return velocity.play_episodes(env, make_agent(agent, env, seed), seeds, report, WITHHELD)

    result = velocity.summary(env, play(env, evaluation_seed(seed), 0))
    result |= {"passes": not velocity.failed_limits(result, pass_mark)}
    result |= {"lin_vel_zeroed": "lin_vel" in env.task.layout}
    result |= ranking(why_unranked(agent, env, env_options))
    if disturbed:
        options = with_options(options | {"robot": robot}, _each_alone(levels, few))
        env = HumanoidVectorEnv(ENV_ID, few * len(levels), num_threads, **options)
        seeds = [evaluation_seed(seed, 1) + episode for episode in range(few)] * len(levels)
        result |= {"factor_episodes": few, "factors": _by_factor(levels, play(env, seeds, episodes), units)}
    return {"track": "robust", "env_id": ENV_ID, "episodes": episodes, "seed": seed, **result}


def pass_mark(scale: float = 1.0) -> tuple[dict[str, float], dict[str, float]]:
    """The most and the least that a policy may have of each measure, for a robot of this scale."""
    most, least = velocity.limits(scale)
    return {"fall_rate": most["fall_rate"], "velocity_error": 0.18 * scale}, least


def _each_alone(levels: Levels, few: int) -> dict[str, Any]:
    """The options of one batch that has `few` robots at each level, and no other randomisation."""
    shoves = {i: level for i, level in enumerate(levels) if level[0] == "shove_speed"}
    drawn = {i: level for i, level in enumerate(levels) if i and i not in shoves}
    events = {
        "factors": EventTerm(_apply, "reset", params={"levels": drawn, "few": few}),
        "shoves": EventTerm(_apply, every=ROBUST["shove_seconds"], params={"levels": shoves, "few": few}),
    }
    return dict.fromkeys(each.__name__ for each in randomisation.DRAWN) | {"shoves": False, "events": events}


def _apply(physics: Physics, mask: np.ndarray, levels: Mapping[int, tuple[str, float]], few: int) -> None:
    for index, (name, value) in levels.items():
        chosen = mask & (np.arange(len(mask)) // few == index)
        if name == "shove_speed":
            randomisation.push(physics, chosen, value)
        else:
            uneven = {"trunk_com": (value, value, 0.4 * value), "encoder_bias": (-value, value)}
            getattr(randomisation, name)(physics, chosen, uneven.get(name, (value, value)))


def _by_factor(levels: Levels, episodes: velocity.Episodes, units: Mapping[str, float]) -> dict[str, Any]:
    scores, falls = (each.reshape(len(levels), -1).mean(axis=1) for each in (episodes.score, episodes.fell))
    table = {}
    for name, factor in FACTORS.items():
        values = {0: factor.nominal} | {i: value for i, (its, value) in enumerate(levels) if its == name}
        beyond = [value * units.get(name, 1.0) for value in factor.beyond]
        table[name] = [
            {
                "value": value,
                "beyond": value in beyond,
                "score": float(scores[i]),
                "fall_rate": float(falls[i]),
            }
            for i, value in sorted(values.items(), key=lambda item: item[1])
        ]
    return table
