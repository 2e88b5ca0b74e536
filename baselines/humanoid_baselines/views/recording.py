"""Running a policy in an ordinary env, and keeping what happened, to be drawn afterwards."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.locomotion.state import State
from humanoid_envs.physics.scene import CONTROL_DT

Command = Sequence[float]  # Forward and sideways in m/s, turn rate in rad/s.


@dataclass(frozen=True)
class Recording:
    """One robot's episode. Where a batch has robots on its first axis, this has steps."""

    records: np.ndarray
    state: State  # The same records, by name.
    terms: dict[str, np.ndarray]  # As in `info["reward_terms"]`.

    @property
    def seconds(self) -> np.ndarray:
        """The time at the end of each step."""
        return CONTROL_DT * np.arange(1, len(self.records) + 1)

    @property
    def fell(self) -> bool:
        return bool(self.state.fell[-1] or self.state.diverged[-1])


def episode(
    env: HumanoidEnv, policy: Any, seed: int | None, command: Command | None
) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """Yields the observation and the info after each step, until the robot falls."""
    obs, _ = env.reset(seed=seed, options={"command": command} if command else None)
    if hasattr(policy, "reset"):
        policy.reset(np.ones(1, bool))
    terminated = truncated = False
    while not (terminated or truncated):
        obs, _, terminated, truncated, info = env.step(np.ravel(policy(obs[None])))
        yield obs, info


def record(
    env: HumanoidEnv,
    policy: Any,
    seed: int,
    command: Command | None,
    seconds: float,
    after_step: Callable[[int, np.ndarray, dict[str, Any]], None] | None = None,
) -> Recording:
    """An episode, to a fall or for `seconds`. `after_step(steps so far, obs, info)` may act on the env."""
    live, terms = env.task.robots.state, []
    records = np.zeros(max(round(seconds / env.dt), 1), live.dtype)
    for step, (obs, info) in enumerate(itertools.islice(episode(env, policy, seed, command), len(records))):
        records[step] = live[0]
        terms.append(list(info["reward_terms"].values()))
        if after_step:
            after_step(step + 1, obs, info)
    records = records[: len(terms)]
    by_name = dict(zip(env.task.rewards.names, np.transpose(terms), strict=True))
    return Recording(records, State(records, env.state.robot), by_name)


def qpos_of(records: Any) -> np.ndarray:
    """MuJoCo's `qpos` for one record or for each of many."""
    return np.concatenate([records["base_pos"], records["base_quat"], records["joint_pos"]], axis=-1)


def seen_from(start: Any, records: np.ndarray) -> np.ndarray:
    """Each record's `qpos`, had its start, also a record, been at the origin and facing along x."""
    qpos = qpos_of(records)
    place = (qpos[:, :2] - start["base_pos"][..., :2]) @ [1, 1j] * np.exp(-1j * start["yaw"])
    qpos[:, 0], qpos[:, 1] = place.real, place.imag
    for pair in ([3, 6], [4, 5]):  # A turn about z mixes a quaternion's w with z, and its x with y.
        turned = qpos[:, pair] @ [1, 1j] * np.exp(-0.5j * start["yaw"])
        qpos[:, pair] = np.column_stack([turned.real, turned.imag])
    return qpos
