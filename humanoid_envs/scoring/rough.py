"""The rough track: how often a policy crosses a tile, by terrain and level."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.errors import InputError
from humanoid_envs.registry import with_options
from humanoid_envs.robots import load_robot
from humanoid_envs.scoring.agents import Progress, loaded, make_agent, no_progress
from humanoid_envs.scoring.calling import batch_policy
from humanoid_envs.scoring.setting import ROUGH, options_for, ranking, why_unranked
from humanoid_envs.seeds import evaluation_seed
from humanoid_envs.terrain.tiles import MIX

ENV_ID = ROUGH
LEVELS = (1, 3, 5, 7, 9)
SPEED = 0.6  # m/s, for the H1.
SECONDS = 20.0
MAX_EPISODES = 1024


def score(
    agent: Any,
    episodes: int = 32,
    seed: int = 0,
    num_threads: int | None = None,
    progress: Progress = no_progress,
    env_options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Send a policy outward over `episodes` new tiles of each terrain and level. Success is in percent."""
    for key in (env_options or {}).keys() & {"terrain", "cell_size", "level", "curriculum"}:
        raise InputError(f"The rough track has its own terrains and levels, and takes no {key}.")
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(
            f"The rough track has 1 to {MAX_EPISODES} episodes a terrain and level, got {episodes}."
        )
    agent = loaded(agent)
    options = options_for(agent, ENV_ID, env_options)
    options["robot"] = robot = load_robot(options.get("robot", "h1"))
    speed, seconds = SPEED * (1 if options.get("scale_to_robot") else robot.scale), SECONDS * robot.scale
    commands = {"crossing_share": 1.0, "crossing_speed": (speed, speed), "seconds": (2 * seconds,) * 2}
    cells = [(name, level) for name in MIX for level in LEVELS]
    env = HumanoidVectorEnv(
        ENV_ID, episodes * len(cells), num_threads, **with_options({"commands": commands}, options)
    )
    policy = make_agent(agent, env, seed)
    names, levels = zip(*cells * episodes, strict=True)
    obs, _ = env.reset(seed=evaluation_seed(seed), options={"terrain": names, "level": levels})
    going, fell, steps = np.ones(env.num_envs, bool), np.zeros(env.num_envs, bool), round(seconds / env.dt)
    act, crossed = batch_policy(policy, env), env.task.info()["crossed"]  # That array is live.
    for index in range(steps):
        step = env.task.step(act(obs), going)
        obs, fell = step.obs, fell | step.terminated
        going = going & ~(step.terminated | step.truncated | crossed)
        progress(index + 1, steps)
        if not going.any():
            break
    success = 100 * crossed.reshape(episodes, len(MIX), len(LEVELS)).mean(axis=0)
    return {
        "track": "rough",
        "env_id": ENV_ID,
        "episodes": episodes,
        "seed": seed,
        "score": float(success.mean()),
        "fall_rate": float(fell.mean()),
        "success": {
            name: dict(zip(LEVELS, row.tolist(), strict=True)) for name, row in zip(MIX, success, strict=True)
        },
        "height_scan": env.describe().get("height_scan"),
        **ranking(why_unranked(agent, env, env_options)),
    }
