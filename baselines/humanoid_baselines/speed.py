"""How fast an env steps, beside bare `mujoco.batch` doing the same physics."""

import time
from typing import Any

import gymnasium as gym
import numpy as np
from mujoco.batch import Batch

from humanoid_envs.physics.scene import CONTROL_DT, SUBSTEPS

MIN_STEPS = 100  # Enough for robots to land, fall and be reset.


def measure(env_id: str, robots: int | None, threads: int, seconds: float) -> dict[str, Any]:
    """Control steps a second under small random actions, resets included. `robots=None` is `gymnasium.make`.

    The bare batch makes one `step` call from each state that the env steps from, with the same targets,
    so both meet the same contacts and the same load on the machine.
    """
    single = robots is None
    env: Any = gym.make(env_id) if robots is None else gym.make_vec(env_id, robots, num_threads=threads)
    task = env.unwrapped.task
    simulator, repeat = task.robots.simulator, round(task.dt / CONTROL_DT)
    bare = Batch(simulator.model, simulator.count, simulator.threads)
    actions = np.random.default_rng(0).uniform(-0.2, 0.2, (16, *env.action_space.shape)).astype(np.float32)
    env.reset(seed=0)
    env.step(actions[0])
    calls, steps, env_time, bare_time = 0, 0, 0.0, 0.0
    while calls * repeat < MIN_STEPS or env_time < seconds:
        calls += 1
        bare.state[:] = simulator.batch.state
        for name, values in simulator.changes.items():
            bare.expand(name)[:] = values
        before = int(task.rewards.transitions[0])
        start = time.perf_counter()
        _, _, terminated, truncated, _ = env.step(actions[calls % len(actions)])
        if single and (terminated or truncated):
            env.reset()
        env_time += time.perf_counter() - start
        steps += (
            int(task.rewards.transitions[0]) - before
        ) * repeat  # A step that only resets does not count.
        bare.ctrl[:] = simulator.ctrl
        start = time.perf_counter()
        bare.step(nstep=SUBSTEPS * repeat)
        bare_time += time.perf_counter() - start
    env.close()
    rate, bare_rate = steps / env_time, calls * repeat * simulator.count / bare_time
    return {
        "env_id": env_id,
        "interface": "make" if single else "make_vec",
        "robots": simulator.count,
        "threads": simulator.threads,
        "steps_per_second": rate,
        "bare_steps_per_second": bare_rate,
        "share_of_bare": rate / bare_rate,
    }
