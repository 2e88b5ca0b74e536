"""How fast an env steps through each interface, beside bare `mujoco.batch` doing the same physics."""

import importlib.util
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from mujoco.batch import Batch

from humanoid_envs.adapters import make_rsl_rl_vec_env, make_sb3_vec_env
from humanoid_envs.physics.scene import CONTROL_DT, SUBSTEPS
from humanoid_envs.stateful import Arrays

INTERFACES = {"make": "gymnasium", "make_vec": "gymnasium", "sb3": "stable_baselines3", "rsl_rl": "rsl_rl"}
SAMPLE = 61  # Robots whose states a batch starts from. No other axis of a state has this length.
SAMPLE_STEPS = 150  # Enough control steps for robots to land, fall and be reset.


def installed_interfaces() -> list[str]:
    return [name for name, module in INTERFACES.items() if importlib.util.find_spec(module)]


def measure(env_id: str, interface: str, robots: int, threads: int, seconds: float) -> dict[str, Any]:
    """Control steps a second under small random actions, resets included. "make" has one robot.

    The bare batch makes one `step` call from each state that the env steps from, with the same targets,
    so both meet the same contacts and the same load on the machine.
    """
    native, step = _open(env_id, interface, robots, threads)
    task, repeat = native.task, round(native.dt / CONTROL_DT)
    for n in range(SAMPLE_STEPS // repeat if task.robots.num_envs < SAMPLE else 0):
        step(n)  # A few robots use other compiled code than the sample did.
    calls, steps, env_time, bare_time, simulator = 0, 0, 0.0, 0.0, None
    while env_time < seconds:
        if task.robots.simulator is not simulator:  # A house's pool of boxes may grow.
            simulator = task.robots.simulator
            bare = Batch(simulator.model, simulator.num_envs, simulator.threads)
        bare.state[:] = simulator.batch.state
        for name, values in simulator.changes.items():
            bare.expand(name)[:] = values
        before, start = int(task.rewards.transitions[0]), time.perf_counter()
        step(calls := calls + 1)
        env_time += time.perf_counter() - start
        steps += int(task.rewards.transitions[0]) - before  # A step that only resets does not count.
        bare.ctrl[:] = simulator.ctrl
        start = time.perf_counter()
        bare.step(nstep=SUBSTEPS * repeat)
        bare_time += time.perf_counter() - start
    native.close()
    rate, bare_rate = steps * repeat / env_time, calls * repeat * bare.nsim / bare_time
    return {
        "env_id": env_id,
        "interface": interface,
        "robots": bare.nsim,
        "threads": task.robots.simulator.threads,
        "steps_per_second": rate,
        "bare_steps_per_second": bare_rate,
        "share_of_bare": rate / bare_rate,
    }


def _open(env_id: str, interface: str, robots: int, threads: int) -> tuple[Any, Callable[[int], Any]]:
    """The env inside, and a function that takes the n-th step through the interface."""
    sample = _sample(env_id)  # It also loads the compiled code.
    if interface == "make":
        env = gym.make(env_id)
        env.reset(seed=0)
        single = _actions(env)
        return env.unwrapped, lambda n: any(env.step(single[n % len(single)])[2:4]) and env.reset()
    mode = "NextStep" if interface == "make_vec" else "SameStep"
    envs: Any = gym.make_vec(env_id, robots, num_threads=threads, autoreset_mode=mode)
    native, actions = envs.unwrapped, _actions(envs)
    envs = _Underway(envs, sample)
    if interface == "rsl_rl":
        envs = make_rsl_rl_vec_env(envs)
        actions = importlib.import_module("torch").from_numpy(actions).unbind()
    else:
        envs = make_sb3_vec_env(envs) if interface == "sb3" else envs
        envs.reset()
    return native, lambda n: envs.step(actions[n % len(actions)])


def _actions(env: Any) -> Any:
    return np.random.default_rng(0).uniform(-0.2, 0.2, (16, *env.action_space.shape)).astype(np.float32)


@cache
def _sample(env_id: str) -> Arrays:
    """The state of a few robots at all stages of their episodes."""
    envs: Any = gym.make_vec(env_id, SAMPLE, num_threads=1, autoreset_mode="SameStep")
    envs.reset(seed=0)
    actions, steps = _actions(envs), round(SAMPLE_STEPS * CONTROL_DT / envs.unwrapped.dt)
    for n in range(steps):
        envs.step(actions[n % len(actions)])
        envs.reset(options={"reset_mask": np.arange(SAMPLE) * steps // SAMPLE == n})
    return envs.unwrapped.get_state()


class _Underway(gym.vector.VectorWrapper):
    """Starts from copies of a sample, so that even the first step of a huge batch is a typical one."""

    def __init__(self, envs: gym.vector.VectorEnv, sample: Arrays) -> None:
        super().__init__(envs)
        self.step = envs.step  # type: ignore[method-assign]
        rows = np.arange(self.num_envs) % SAMPLE
        self._state = {
            name: each[rows] if each.shape[:1] == (SAMPLE,) else each for name, each in sample.items()
        }

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        native: Any = self.unwrapped
        native.set_state(self._state)
        native.task.seed(range(self.num_envs))
        return native.reset(options={"reset_mask": np.zeros(self.num_envs, bool)})
