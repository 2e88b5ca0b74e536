"""A run folder for an algorithm that is not ours."""

import json
import math
import shlex
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from humanoid_baselines import machine
from humanoid_baselines.reports.cells import as_csv
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.errors import InputError
from humanoid_envs.files import write_atomic

COLUMNS = ("steps", "seconds", "episodes", "return", "episode_length")
ROW_STEPS = 5000


class RunRecorder(RecordEpisodeStatistics):
    """Counts the steps, time and episodes of the vector env that it wraps. Put it inside all other wrappers."""

    def __init__(self, envs: VectorEnv) -> None:
        if not isinstance(envs.unwrapped, HumanoidVectorEnv):
            raise InputError(
                "RunRecorder needs one of our vector envs, as `gymnasium.make_vec` makes by default."
            )
        super().__init__(envs, stats_key="recorded")
        self.steps = 0  # Transitions: a step that only resets a robot does not count.
        self._started = time.monotonic(), time.process_time()
        self._rows: list[tuple[Any, ...]] = []
        self._episodes: list[tuple[float, int]] = []
        native: Any = envs.unwrapped
        self._weights, self._reweighted = native.reward_weights, False

    def step(self, actions: Any) -> Any:
        resetting = self.prev_dones.sum() if self.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP else 0
        *result, info = super().step(actions)
        before, self.steps = self.steps, self.steps + self.num_envs - int(resetting)
        if stats := info.pop("recorded", None):
            ended = info.pop("_recorded")
            self._episodes += zip(stats["r"][ended], stats["l"][ended], strict=True)
        if self.steps // ROW_STEPS > before // ROW_STEPS:
            self._add_row()
        return *result, info

    def save(self, out: str | Path, seed: int, settings: Mapping[str, Any]) -> None:
        """Write `run.json` and `progress.csv` for the run so far. `settings` are the algorithm's."""
        folder = RunFolder(Path(out))
        if folder.record.exists():
            raise InputError(f"{folder.path} already holds a run. Choose another folder.")
        if not self._rows or self._rows[-1][0] < self.steps:
            self._add_row()
        write_atomic(folder.log, as_csv(COLUMNS, self._rows))
        native: Any = self.unwrapped
        folder.write_record(
            {
                "command": shlex.join(["python", *sys.argv]),
                "finished": True,
                "steps": self.steps,
                "seconds": self._rows[-1][1],
                "core_seconds": round(time.process_time() - self._started[1], 2),
                "config": {
                    "env_id": native.env_id,
                    "env": self._changes(),
                    "seed": int(seed),
                    "settings": json.loads(json.dumps(dict(settings), default=str)),
                },
                "versions": machine.versions(),
                "hardware": machine.hardware(),
            }
        )

    def _add_row(self) -> None:
        native: Any = self.unwrapped
        self._reweighted |= native.reward_weights != self._weights
        means = np.mean(self._episodes, axis=0).round(3).tolist() if self._episodes else [math.nan] * 2
        seconds = round(time.monotonic() - self._started[0], 2)
        self._rows.append((self.steps, seconds, len(self._episodes), *means))
        self._episodes = []

    def _changes(self) -> dict[str, Any]:
        """The env's options that are not at their defaults. Those that may hold code are only named."""
        native: Any = self.unwrapped
        config = native.task.config
        usual = HumanoidVectorEnv(native.env_id, num_threads=1).task.config
        changes = {
            name: value if isinstance(value, bool | int | float | str) else "changed"
            for name in type(config).model_fields
            if np.any((value := getattr(config, name)) != getattr(usual, name))
        }
        if native.max_episode_steps != gym.spec(native.env_id).max_episode_steps:
            changes["max_episode_steps"] = native.max_episode_steps
        return changes | ({"rewards": "changed"} if self._reweighted else {})
