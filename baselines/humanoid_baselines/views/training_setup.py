"""What the views need to know of the run behind a policy. Reading it runs none of the run's code."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from humanoid_baselines.training.migrations import table
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.config import Config
from humanoid_envs.locomotion.commands import CommandConfig
from humanoid_envs.policies import POLICY_FILE, OnnxPolicy


class TrainingSetup(NamedTuple):
    """The defaults stand for a policy that comes without a run."""

    rewards: Mapping[str, Any] = {}  # The run's changes to the task's terms.
    steps: float = math.inf  # Where its schedules stood at the end.
    top_turn_rate: float = CommandConfig().max_turn_rate  # The fastest turn that it was asked for, rad/s.


class _Stored(Config):
    rewards: Mapping[str, Any]
    commands: CommandConfig
    steps: int


def training_setup(policy: Any, scale: float = 1.0) -> TrainingSetup:
    """From the `run.json` beside a run's or a shipped policy. `scale` is that of its env's default commands."""
    stated = policy.commands if isinstance(policy, OnnxPolicy) else None
    default = TrainingSetup(top_turn_rate=stated.turn[1] if stated else CommandConfig().max_turn_rate * scale)
    if not isinstance(policy, OnnxPolicy) or policy.path.name != POLICY_FILE:
        return default
    folder = RunFolder(policy.path.parent)
    if not folder.record.exists():
        return default
    record = folder.read_record()
    config = table(record, "config")
    env = table(config, "env")
    given = {
        "rewards": env.get("rewards", {}),
        "commands": env.get("commands", {}),
        "steps": record.get("steps"),
    }
    stored = _Stored.parse(given, str(folder.record))
    steps = math.inf if config.get("skip_schedules") else stored.steps
    given_rate = not stated and "max_turn_rate" in stored.commands.model_fields_set
    return TrainingSetup(
        stored.rewards, steps, stored.commands.max_turn_rate if given_rate else default.top_turn_rate
    )
