"""One robot's lifetime with a Learner: the loop, its record, and saving both."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.policies.modules import as_policy
from humanoid_envs.scoring.agents import loaded, make_agent
from humanoid_envs.scoring.calling import either_way
from humanoid_envs.scoring.setting import options_for
from humanoid_envs.seeds import evaluation_seed
from humanoid_envs.stateful import Arrays, prefixed, section

ENV_ID = "G1Continual-v0"
GOOD_SPEED_SHARE = 0.6
YAW_STEPS = 10  # The heading is read this often: too soon for half a turn.
EPISODE = np.dtype(
    [
        ("start", "i8"),  # The lifetime step before its first.
        ("steps", "i8"),
        ("fell", "?"),
        ("good", "?"),
        ("speed", "f8"),  # Mean forward speed, m/s.
        ("td_error", "f8"),  # Mean absolute value; NaN if the learner has no `td_error`.
        ("optimizer_push", "f8"),  # Likewise.
        ("turn_deg", "f8"),  # The change of heading, to the left. NaN in episodes from release 0.1.0.
    ]
)


def whole_episodes(episodes: np.ndarray) -> np.ndarray:
    """Without the last, if the lifetime ended before it did: that one is neither good nor a failure."""
    last, limit = episodes[-1:], gym.spec(ENV_ID).max_episode_steps
    return episodes[:-1] if (~last["fell"] & ~last["good"] & (last["steps"] < limit)).any() else episodes


class Learner(Protocol):
    """An agent that learns as it lives.

    To be saved and resumed, it also has `get_state() -> dict of arrays` and `set_state(state)`.
    Attributes `td_error` and `optimizer_push`, if it has them, are recorded after each update.
    """

    def act(self, obs: np.ndarray) -> np.ndarray: ...

    def update(
        self,
        obs: np.ndarray,
        action: np.ndarray,
        reward: float,
        next_obs: np.ndarray,
        terminated: bool,
        truncated: bool,
    ) -> None: ...

    def frozen(self) -> Any:
        """A policy that later updates do not change."""


class Frozen:
    """A policy as a Learner that learns nothing."""

    def __init__(self, policy: Any) -> None:
        self.act = policy
        self.begin_episode()

    def begin_episode(self) -> None:
        if hasattr(self.act, "reset"):
            self.act.reset(np.ones(1, bool))

    def update(
        self, obs: Any, action: Any, reward: float, next_obs: Any, terminated: bool, truncated: bool
    ) -> None:
        if terminated or truncated:
            self.begin_episode()

    def frozen(self) -> Any:
        return self.act

    def get_state(self) -> Arrays:
        return {}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """There is nothing to restore between episodes."""


class Lifetime:
    """Call `live_episode` until `over`. The learner sees transitions only, never the env or `info`."""

    def __init__(
        self,
        agent: Any,
        schedule: Any,
        seed: int,
        remember: int | None = None,
        env_options: Mapping[str, Any] | None = None,
    ) -> None:
        """A life without an end can `remember` only so many of its latest episodes, but cannot then be saved."""
        agent = loaded(agent)
        options = options_for(agent, ENV_ID, env_options)
        if "schedule" in options:
            raise InputError("A lifetime's schedule is no option of its env: give it as --schedule.")
        env: Any = gym.make(ENV_ID, schedule=schedule, disable_env_checker=True, **options)
        self.env_options = options | {"robot": env.unwrapped.state.robot}  # Make the same env again.
        self.env, self.schedule, self.seed = env, env.unwrapped.schedule, seed
        self.learner = _as_learner(make_agent(agent, env.unwrapped, seed), env.action_space.shape)
        self.steps, self.seconds = 0, 0.0
        self._rows: deque[bytes] = deque(maxlen=remember)

    @property
    def over(self) -> bool:
        return self.steps >= self.schedule.steps

    @property
    def episodes(self) -> np.ndarray:
        """One `EPISODE` record for each episode so far."""
        return np.frombuffer(b"".join(self._rows), EPISODE)

    @property
    def steps_per_second(self) -> float:
        return self.steps / self.seconds

    def frozen(self) -> Any:
        """The learner's policy as it is now, as a function of arrays."""
        return as_policy(self.learner.frozen())

    def live_episode(self) -> None:
        """One episode, or what is left of the lifetime."""
        started = time.perf_counter()
        for _ in self.episode():
            pass
        self.seconds += time.perf_counter() - started

    def episode(self) -> Iterator[int]:
        """The same, a step at a time: yields its steps so far. `learner` may be replaced between them."""
        env, state = self.env, self.env.unwrapped.state
        obs, _ = env.reset(seed=None if self.steps else evaluation_seed(self.seed))
        velocity, steps, left = state.lin_vel_level[0].data, 0, self.schedule.steps - self.steps
        speed = td_error = push = 0.0
        yaws = [state.yaw[0]]
        terminated = truncated = False
        while not (terminated or truncated) and steps < left:
            learner = self.learner
            action = learner.act(obs)
            try:
                next_obs, reward, terminated, truncated, _ = env.step(action)
            except InputError as error:
                raise InputError(
                    f"The learner's action at step {self.steps + steps:,} was refused. {error}"
                ) from None
            learner.update(obs, action, reward, next_obs, terminated, truncated)
            obs, steps = next_obs, steps + 1
            speed += velocity[0]
            td_error += abs(getattr(learner, "td_error", math.nan))
            push += getattr(learner, "optimizer_push", math.nan)
            if not steps % YAW_STEPS:
                yaws.append(state.yaw[0])
            yield steps
        good = truncated and not terminated and speed / steps >= GOOD_SPEED_SHARE * state.command[0, 0]
        turn = math.degrees(np.unwrap([*yaws, state.yaw[0]])[-1] - yaws[0])
        row = (self.steps, steps, terminated, good, speed / steps, td_error / steps, push / steps, turn)
        self._rows.append(np.array(row, EPISODE).tobytes())
        self.steps += steps

    @property
    def can_be_saved(self) -> bool:
        remembers_all = self._rows.maxlen is None
        return remembers_all and hasattr(self.learner, "get_state") and hasattr(self.learner, "set_state")

    def get_state(self) -> Arrays:
        """All that is needed to go on exactly. A learner that has gone NaN is refused, not saved."""
        learner = {name: np.asarray(array) for name, array in self.learner.get_state().items()}
        for name, array in learner.items():
            if np.isnan(array).any():
                raise InputError(
                    f"The learner's {name!r} holds NaN at step {self.steps:,}, so it was not saved."
                )
        episodes = self.episodes
        return {
            "seconds": np.array(self.seconds),
            **prefixed("episodes", {name: episodes[name] for name in EPISODE.names or ()}),
            **prefixed("env", self.env.unwrapped.get_state()),
            **prefixed("learner", learner),
        }

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Go on from `get_state()`."""
        self.env.unwrapped.set_state(section("env", saved))
        self.learner.set_state(section("learner", saved))
        episodes = np.zeros(len(saved["episodes.steps"]), EPISODE)
        episodes["turn_deg"] = np.nan
        for name, column in section("episodes", saved).items():
            episodes[name] = column
        self._rows, self.steps, self.seconds = (
            deque([episodes.tobytes()]),
            int(episodes["steps"].sum()),
            float(saved["seconds"]),
        )


def _as_learner(agent: Any, action_shape: tuple[int, ...]) -> Any:
    missing = [name for name in ("act", "update", "frozen") if not hasattr(agent, name)]
    if missing and not callable(agent):
        raise InputError(
            f"A Learner has act, update and frozen, but {type(agent).__name__} has no {missing[0]}."
        )
    return Frozen(either_way(agent, action_shape)) if missing else agent
