"""Training in rounds, until the policy walks: robots and seeds differ too much for one number of steps."""

import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from humanoid_baselines.training.recipe import Recipe
from humanoid_baselines.training.trainers import Trainer
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.errors import InputError
from humanoid_envs.policies import POLICY_FILE, OnnxPolicy
from humanoid_envs.registry import origin_of, with_options
from humanoid_envs.scoring import robust
from humanoid_envs.scoring.setting import WALKING_TRACKS, options_for
from humanoid_envs.scoring.velocity import (
    WALKING_AT_LEAST,
    WALKING_AT_MOST,
    failed_limits,
    limits,
    run_episodes,
)
from humanoid_envs.seeds import training_seed

EPISODES = 64  # None may end in a fall.
ROBUST_EPISODES = 192  # Two may.
MARGIN = 0.05  # Of each upper limit, since the track's own episodes are others.
# Robots fall when a command changes. These episodes have as many changes as the track's 256, and one may end in a fall.
HURRIED_EPISODES, HURRIED = 32, {"commands": {"seconds": (2.0, 2.0)}}
TERMS = {
    "fall_rate": "termination_penalty",
    "velocity_error": "velocity_error",
    "turn_error": "turn_error",
    "tilt_deg": "flat_orientation_l2",
    "foot_slide": "feet_slide",
}
MOST_RAISED = 4.0  # Times the recipe's own weight.


def check_can_be_tried(recipe: Recipe, description: Mapping[str, Any]) -> None:
    if recipe.rounds and description.get("base_env_id") not in WALKING_TRACKS:
        raise InputError(
            f"`rounds` needs one of {', '.join(WALKING_TRACKS)}, unwrapped. Give `steps` instead."
        )


class Trial(NamedTuple):
    """How a policy did in episodes that no score uses."""

    failed: list[str]  # The track's limits that it does not keep well within.
    metrics: dict[str, float]
    factors: dict[str, float]  # For the next round, on the reward terms that stand for those limits.


def trial(trainer: Trainer, recipe: Recipe, description: Mapping[str, Any], run: Path) -> Trial:
    """Try the policy on the track of the env that it trains in."""
    with tempfile.TemporaryDirectory() as folder:
        trainer.export(Path(folder, POLICY_FILE), description)
        policy = OnnxPolicy(Path(folder, POLICY_FILE))
    policy.run, env_id = run, str(origin_of(description["env_id"]))

    def measured(episodes: int, changes: Mapping[str, Any]) -> dict[str, Any]:
        options = with_options(options_for(policy, env_id), changes)
        env = HumanoidVectorEnv(env_id, episodes, recipe.threads, **options)
        return run_episodes(env, policy, training_seed(recipe.seed, 100 + trainer.steps))

    if env_id == robust.ENV_ID:
        result = measured(ROBUST_EPISODES, {"collisions": "self"})
        failed = failed_limits(result, partial(_well_within, robust.pass_mark, 2 / ROBUST_EPISODES))
        factor = 1.4  # Its limits pull against each other.
    else:
        result = measured(EPISODES, {})
        failed = failed_limits(result, partial(_well_within, limits, 0.0))
        if not failed and measured(HURRIED_EPISODES, HURRIED)["fall_rate"] > 1 / HURRIED_EPISODES:
            failed = ["fall_rate"]
        factor = 2.0
    keys = (*WALKING_AT_MOST, *WALKING_AT_LEAST)
    metrics = {f"trial/{key}": result[key] for key in keys if result[key] is not None}
    return Trial(failed, metrics, {name: factor for key, name in TERMS.items() if key in failed})


def _well_within(
    marks: Callable[[float], Any], fall_rate: float, scale: float
) -> tuple[dict[str, float], dict[str, float]]:
    most, least = marks(scale)
    return {key: (1 - MARGIN) * limit for key, limit in most.items()} | {"fall_rate": fall_rate}, least


def raised_weights(
    factors: Mapping[str, float], now: Mapping[str, float], first: Mapping[str, float]
) -> dict[str, float]:
    """The next round's weights of those of these reward terms that the env has."""
    return {
        name: min(factor * now[name], MOST_RAISED * first[name], key=abs)
        for name, factor in factors.items()
        if name in now
    }
