"""How fast an env steps through each interface, beside bare `mujoco.batch` doing the same physics."""

import importlib.util
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

import gymnasium as gym
import mujoco
import numpy as np
from mujoco.batch import MODEL_FIELDS, Batch

from humanoid_envs.adapters import make_rsl_rl_vec_env, make_sb3_vec_env
from humanoid_envs.physics.scene import CONTROL_DT, SUBSTEPS
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.stateful import Arrays

INTERFACES = {"make": "gymnasium", "make_vec": "gymnasium", "sb3": "stable_baselines3", "rsl_rl": "rsl_rl"}
STRETCHES = 5
LEAST_CALLS = 10  # In a stretch.
LEAST_STEPS = 200  # In a stretch, summed over the robots, so that even one robot falls and is reset in it.
SAMPLE = 61  # Robots whose states a batch starts from. No other axis of a state has this length.
SAMPLE_STEPS = 150  # Enough control steps for robots to land, fall and be reset.
MAX_LOG_BYTES = 50_000_000
_CTRL = int(mujoco.mjtState.mjSTATE_CTRL)


def installed_interfaces() -> list[str]:
    return [name for name, module in INTERFACES.items() if importlib.util.find_spec(module)]


class Workload:
    """An env and its options, under small random actions."""

    def __init__(self, env_id: str, **options: Any) -> None:
        self.env_id, self.options = env_id, options

    def open(self, interface: str, robots: int, threads: int) -> tuple[Any, Callable[[], Any]]:
        """The env inside, and a function that takes a step through the interface. "make" has one robot."""
        if interface == "make":
            env = gym.make(self.env_id, **self.options)
            env.reset(seed=0)
            single = cycle(_actions(env))
            return env.unwrapped, lambda: any(env.step(next(single))[2:4]) and env.reset()
        envs = self._make_vec(robots, threads, "NextStep" if interface == "make_vec" else "SameStep")
        native, actions = envs.unwrapped, _actions(envs)
        envs = _Underway(envs, self._sample)
        if interface == "rsl_rl":
            envs = make_rsl_rl_vec_env(envs)
            actions = importlib.import_module("torch").from_numpy(actions)
        else:
            envs = make_sb3_vec_env(envs) if interface == "sb3" else envs
            envs.reset()
        batches = cycle(actions)
        return native, lambda: envs.step(next(batches))

    def _make_vec(self, robots: int, threads: int, mode: str) -> Any:
        return gym.make_vec(self.env_id, robots, num_threads=threads, autoreset_mode=mode, **self.options)

    @cached_property
    def _sample(self) -> Arrays:
        """The state of a few robots at all stages of their episodes."""
        envs = self._make_vec(SAMPLE, 1, "SameStep")
        envs.reset(seed=0)
        actions, steps = _actions(envs), round(SAMPLE_STEPS * CONTROL_DT / envs.unwrapped.dt)
        for n in range(steps):
            envs.step(actions[n % len(actions)])
            envs.reset(options={"reset_mask": np.arange(SAMPLE) * steps // SAMPLE == n})
        return envs.unwrapped.get_state()


class Replay:
    """A bare `Batch` that takes the control steps which a simulator took, one straight after another.

    Each has the same robots, states, warm start, targets for each substep and model fields: terrain's and houses'
    boxes are among those. Only MuJoCo's call is timed. It computes the model's sensors, and copies nothing out.
    """

    def __init__(self) -> None:
        self.seconds, self.steps = 0.0, 0
        self._simulator: Any = None
        self._fields: Arrays = {}
        self._log: list[tuple[np.ndarray | None, np.ndarray | None, np.ndarray, Arrays]] = []

    @contextmanager
    def following(self, kind: type[Simulator]) -> Iterator[None]:
        """Time the steps that are taken within. It follows a class, since a house may replace its simulator."""
        step = kind.step

        def logged(simulator: Simulator, active: np.ndarray, moving: int, control: np.ndarray | None) -> None:
            self._note(simulator, active, control)
            step(simulator, active, moving, control)

        self.seconds, self.steps = 0.0, 0
        kind.step = logged  # type: ignore[method-assign, assignment]
        try:
            yield
        finally:
            kind.step = step  # type: ignore[method-assign]
        self._play()

    def _note(self, simulator: Simulator, active: np.ndarray, control: np.ndarray | None) -> None:
        batch = simulator.batch
        if simulator is not self._simulator:
            self._play()
            self._simulator = simulator
            self.batch = Batch(simulator.model, simulator.num_envs, simulator.threads)
        if not self._log or simulator.changes.keys() - self._fields.keys():
            # With the constants that MuJoCo has derived from the changes.
            self._fields = {name: own for name in MODEL_FIELDS if (own := batch.expanded(name)) is not None}
            self._bytes = batch.state.nbytes + sum(own.nbytes for own in self._fields.values())
        ids = None if active.all() else np.flatnonzero(active).astype(np.int32)
        fields = {name: own.copy() for name, own in self._fields.items()}
        self._log.append((ids, control, batch.state.copy(), fields))
        if len(self._log) * self._bytes > MAX_LOG_BYTES:
            self._play()

    def _play(self) -> None:
        for ids, control, state, fields in self._log:
            self.batch.state[:] = state
            for name, values in fields.items():
                self.batch.expand(name)[:] = values
            rollout = self.batch._b.rollout  # As the simulator does, without `Batch.rollout`'s slow checks.
            start = time.perf_counter()
            rollout(ids, SUBSTEPS, control, _CTRL, [])
            self.seconds += time.perf_counter() - start
            self.steps += len(state if ids is None else ids)
        self._log.clear()


class Stretch(NamedTuple):
    """Rates are control steps a second, summed over the robots. A step that only resets a robot is not one."""

    calls: int
    steps_per_second: float
    bare_steps_per_second: float
    share_of_bare: float


class Trial:
    """An env, and bare MuJoCo, timed in turn.

    The bare side gets its steps from a twin of the env, so that nothing comes between the calls of either side.
    Taking turns at every call would empty the env's caches, and train the branch predictor for whichever is second.
    """

    def __init__(self, workload: Workload, interface: str, robots: int, threads: int) -> None:
        self.env, self._step = workload.open(interface, robots, threads)
        self._twin, self._step_twin = workload.open(interface, robots, threads)
        self.replay, self._calls = Replay(), math.ceil(LEAST_STEPS / self.simulator.num_envs)
        self._run(self._calls, 0)  # It loads compiled code, and touches the memory.

    @property
    def simulator(self) -> Simulator:
        return self.env.task.robots.simulator

    def stretch(self, seconds: float) -> Stretch:
        """Step for at least this long, resets included."""
        return self._run(max(self._calls, LEAST_CALLS), seconds)

    def _run(self, least_calls: int, least_seconds: float) -> Stretch:
        calls, start = 0, time.perf_counter()
        while (seconds := time.perf_counter() - start) < least_seconds or calls < least_calls:
            self._step()
            calls += 1
        bare = self.replay
        with bare.following(type(self.simulator)):
            for _ in range(calls):
                self._step_twin()
        return Stretch(calls, bare.steps / seconds, bare.steps / bare.seconds, bare.seconds / seconds)

    def close(self) -> None:
        self.env.close()
        self._twin.close()


def measure(workload: Workload, interface: str, robots: int, threads: int, seconds: float) -> dict[str, Any]:
    """The median and the range of each figure, over stretches that last at least `seconds` together."""
    with closing(Trial(workload, interface, robots, threads)) as trial:
        calls, *columns = zip(*(trial.stretch(seconds / STRETCHES) for _ in range(STRETCHES)), strict=True)
    figures = dict(zip(Stretch._fields[1:], columns, strict=True))
    return {
        "env_id": workload.env_id,
        "interface": interface,
        "robots": trial.simulator.num_envs,
        "threads": trial.simulator.threads,
        **{name: statistics.median(values) for name, values in figures.items()},
        **{f"{name}_range": [min(values), max(values)] for name, values in figures.items()},
        "stretches": STRETCHES,
        "calls": sum(calls),
    }


def spread(values: Sequence[float], form: str) -> str:
    """The median and the range, such as "89% (86% to 95%)" in the format ".0%"."""
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def cells(result: dict[str, Any]) -> list[str]:
    """What `measure` found, for a table: the env's rate, the bare one, and the share."""
    forms = zip(Stretch._fields[1:], (",.0f", ",.0f", ".0%"), strict=True)
    return [spread([result[name], *result[f"{name}_range"]], form) for name, form in forms]


def _actions(env: Any) -> Any:
    return np.random.default_rng(0).uniform(-0.2, 0.2, (16, *env.action_space.shape)).astype(np.float32)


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
