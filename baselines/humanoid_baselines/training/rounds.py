"""Training in rounds, until the policy walks: robots and seeds differ too much for one number of steps."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from humanoid_baselines.training.recipe import Recipe
from humanoid_baselines.training.trainers import Trainer
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.errors import InputError
from humanoid_envs.policies import POLICY_FILE, OnnxPolicy
from humanoid_envs.scoring.setting import WALKING_TRACKS, options_for
from humanoid_envs.scoring.velocity import limits, run_episodes
from humanoid_envs.seeds import training_seed

EPISODES = 64  # None may end in a fall.
MARGIN = 0.05  # Of each limit, since the track's own episodes are others.


def check_can_be_tried(recipe: Recipe, description: Mapping[str, Any]) -> None:
    if recipe.rounds and description.get("base_env_id") not in WALKING_TRACKS:
        raise InputError(
            f"`rounds` needs one of {', '.join(WALKING_TRACKS)}, unwrapped. Give `steps` instead."
        )


def trial(
    trainer: Trainer, recipe: Recipe, description: Mapping[str, Any], run: Path
) -> tuple[bool, dict[str, float]]:
    """Whether the policy keeps well within its track's limits, in episodes that no score uses; and its measures."""
    with tempfile.TemporaryDirectory() as folder:
        trainer.export(Path(folder, POLICY_FILE), description)
        policy = OnnxPolicy(Path(folder, POLICY_FILE))
    policy.run, env_id = run, description["base_env_id"]
    env = HumanoidVectorEnv(env_id, EPISODES, recipe.threads, **options_for(policy, env_id))
    result = run_episodes(env, policy, training_seed(recipe.seed, 100 + trainer.steps))
    most, least = limits(result.get("scale", 1.0))
    walks = (
        result["walks"]
        and not result["fall_rate"]
        and all(result[key] <= (1 - MARGIN) * limit for key, limit in most.items())
        and all(result[key] >= (1 + MARGIN) * limit for key, limit in least.items())
    )
    return walks, {f"trial/{key}": result[key] for key in most | least if result[key] is not None}
