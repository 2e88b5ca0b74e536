"""The house track: how surely, quickly and cleanly an agent gets to a room of a house it has never seen."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from humanoid_envs.adapters.shared import TaskAdapter, as_action
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.errors import InputError
from humanoid_envs.houses import TIERS
from humanoid_envs.scoring.agents import Progress, loaded, make_agent, no_progress
from humanoid_envs.scoring.calling import either_way
from humanoid_envs.scoring.setting import options_for, ranking, why_unranked
from humanoid_envs.seeds import evaluation_seed
from humanoid_envs.tasks.house.referee import STILL_SECONDS

ENV_ID, JOINTS_ENV_ID = "H1House-v0", "H1HouseJoints-v0"
PAR_SPEED = 1.0  # m/s along the shortest path, for full marks.
COLLISION_FACTOR = 0.5
MEASURES = ("score", "success_rate", "spl", "collisions", "fall_rate", "timeout_rate")


def score(
    agent: Any,
    episodes: int = 300,
    seed: int = 0,
    num_threads: int | None = None,
    progress: Progress = no_progress,
    walker: Any = None,
    joints: bool = False,
    env_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score a Navigator or a Policy in generated test houses, a third of them in each tier.

    `walker` replaces the default one. `joints` scores on H1HouseJoints-v0, as a file made for it is anyway.
    """
    if not isinstance(episodes, int | np.integer) or episodes < 1:
        raise InputError(f"episodes must be a whole number from 1 up, got {episodes!r}.")
    agent = loaded(agent)
    env_id, options = choose_env(agent, walker, joints, env_options)
    by_tier, done, uses_map = {}, 0, False

    def report(ended: float, _: float) -> None:
        progress(done + ended, episodes)

    for index, tier in enumerate(TIERS):
        if num_envs := len(range(index, episodes, len(TIERS))):
            houses: dict[str, Any] = {"tier": tier, "split": "test"}
            env = HumanoidVectorEnv(env_id, num_envs, num_threads, **houses | options)
            batched = BatchedAgent(agent, env, seed)
            by_tier[tier] = run_episodes(env, batched, evaluation_seed(seed, tier), report)
            done, uses_map = done + num_envs, uses_map or batched.uses_map
    result = {
        "track": "house",
        "env_id": env_id,
        "episodes": episodes,
        "seed": seed,
        "uses_map": uses_map,
        **ranking(why_unranked(agent, env, env_options)),
    }
    for key in MEASURES:
        result[key] = float(np.concatenate([measures[key] for measures in by_tier.values()]).mean())
    result["score_std"] = float(np.concatenate([measures["score"] for measures in by_tier.values()]).std())
    for tier in TIERS:
        for key in MEASURES:
            result[f"{key}_tier{tier}"] = float(by_tier[tier][key].mean()) if tier in by_tier else None
    return result


def choose_env(
    agent: Any, walker: Any = None, joints: bool = False, env_options: Mapping[str, Any] | None = None
) -> tuple[str, dict[str, Any]]:
    """The id of the house env that an agent runs in, and the options that give it its walker and observations."""
    agent = loaded(agent)
    joints = joints or getattr(agent, "base_env_id", None) == JOINTS_ENV_ID
    if joints and walker is not None:
        raise InputError(f"An agent for {JOINTS_ENV_ID} moves the joints itself, so it takes no walker.")
    env_id = JOINTS_ENV_ID if joints else ENV_ID
    return env_id, options_for(agent, env_id, env_options) | ({} if walker is None else {"walker": walker})


class BatchedAgent:
    """An agent at work on all the robots of an env: one Navigator each, or one Policy for the batch."""

    def __init__(self, agent: Any, env: TaskAdapter, seed: int) -> None:
        self._env, first = env, make_agent(agent, env, seed)
        self._shape = env.task.robots.num_envs, *env.task.action_space.shape
        if not callable(first) or isinstance(first, type):
            raise InputError(
                f"A house needs a navigator or a policy, called as agent(obs); got {first!r:.80}."
            )
        self.uses_map = hasattr(first, "begin")
        self.agents = [first if self.uses_map else either_way(first, self._shape[1:])]
        for _ in range(self._shape[0] - 1 if self.uses_map else 0):
            self.agents.append(copy.deepcopy(agent) if first is agent else make_agent(agent, env, seed))

    def begin(self) -> None:
        """Call it after a reset. A Navigator gets a copy of its map, and its room or (x, y) point."""
        if self.uses_map:
            copies = {house: copy.deepcopy(house) for house in set(self._env.houses)}  # One for each house.
            for agent, house, goal in zip(self.agents, self._env.houses, self._env.goals, strict=True):
                agent.begin(copies[house], goal.target)
        elif hasattr(self.agents[0], "reset"):
            self.agents[0].reset(np.ones(self._shape[0], bool))

    def __call__(self, obs: Mapping[str, np.ndarray], active: np.ndarray) -> np.ndarray:
        """The actions for a batch of observations."""
        if not self.uses_map:
            return as_action(self.agents[0](obs), self._shape)
        actions = np.zeros(self._shape)
        for i in np.flatnonzero(active).tolist():
            action = self.agents[i]({key: rows[i].copy() for key, rows in obs.items()})
            actions[i] = as_action(action, self._shape[1:])
        return actions


def run_episodes(
    env: HumanoidVectorEnv, batched: BatchedAgent, seed: int, progress: Progress = no_progress
) -> dict[str, np.ndarray]:
    """One episode for each robot of the env, and the measures of each."""
    obs, _ = env.reset(seed=seed)
    batched.begin()
    active = np.ones(env.num_envs, bool)
    while active.any():
        step = env.task.step(batched(obs, active), active)
        obs, active = step.obs, active & ~step.terminated & ~step.truncated
        progress(env.num_envs - int(active.sum()), env.num_envs)
    return measure(env.task.info())


def measure(info: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """`MEASURES` of episodes that have ended, from their last `info`."""
    outcome, shortest = np.asarray(info["outcome"]), np.asarray(info["shortest_path"])
    success = outcome == "success"
    pace = _efficiency(shortest / PAR_SPEED, info["seconds"] - STILL_SECONDS)
    return {
        "score": 100 * success * pace * COLLISION_FACTOR ** info["collisions"],
        "success_rate": success,
        "spl": success * _efficiency(shortest, info["path_length"]),
        "collisions": np.asarray(info["collisions"]),
        "fall_rate": outcome == "fell",
        "timeout_rate": outcome == "timeout",
    }


def _efficiency(best: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """best / max(taken, best). A robot that starts in its goal has nothing to lose."""
    return np.divide(best, np.maximum(taken, best), out=np.ones(np.shape(best)), where=best > 0)
