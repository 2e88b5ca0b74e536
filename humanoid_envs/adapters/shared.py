"""What the single and the vector env have in common: the task inside, and the ways to reach it."""

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.loading import ByValue
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.tables import per_robot
from humanoid_envs.mirror import Mirror
from humanoid_envs.physics.guards import read_only, read_only_data
from humanoid_envs.registry import Entry, find, with_options
from humanoid_envs.stateful import Arrays, Stateful
from humanoid_envs.tasks.task import Task

if TYPE_CHECKING:
    from humanoid_envs.rendering.screen import Screen

RENDER_MODES = ["rgb_array", "human"]


def map_obs(function: Callable[..., Any], *observations: Any) -> Any:
    """Apply a function to observations that are arrays, or to each entry of those that are dicts."""
    if isinstance(observations[0], dict):
        if len(observations) == 1:  # Every step comes here, and this is three times as quick.
            return {key: function(part) for key, part in observations[0].items()}
        return {key: function(*(obs[key] for obs in observations)) for key in observations[0]}
    return function(*observations)


def final_observations(obs: Any, ended: np.ndarray) -> np.ndarray:
    """Gymnasium's `final_obs`: a copy of each ended robot's observation, and None for the others."""
    final = np.full(len(ended), None, object)
    for i in np.flatnonzero(ended):
        final[i] = map_obs(lambda batch, i=i: batch[i].copy(), obs)
    return final


def as_action(action: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A user's action as a float64 array, if it has the right shape."""
    try:
        array = np.ascontiguousarray(action, np.float64)
    except TypeError, ValueError:
        raise InputError(f"The action must be numbers of shape {shape}, got {action!r:.80}.") from None
    if array.shape != shape:
        raise InputError(f"The action must have shape {shape}, got {array.shape}.")
    return array


class TaskAdapter(Stateful):
    """The part of an env that users reach through `env.unwrapped`."""

    metadata: dict[str, Any]
    render_mode: str | None

    def __init__(
        self,
        env_id: str,
        num_envs: int,
        threads: int,
        render_mode: str | None = None,
        width: int = 640,
        height: int = 480,
        registered: Entry | None = None,
        **options: Any,
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise unknown("render_mode", render_mode, RENDER_MODES)
        self.env_id, self.render_mode, self._frame_size = env_id, render_mode, (width, height)
        entry = registered or find(env_id)
        kind, self.base_env_id = entry.load(), entry.built_in_id()
        config = kind.CONFIG.parse(with_options(entry.options, options), env_id)
        self.task: Task = kind(config, num_envs, threads)
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": round(1 / self.task.dt)}
        self.divergences = 0  # Episodes that ended because the simulation blew up.
        self._screen: Screen | None = None

    def __getattr__(self, name: str) -> Any:
        if "task" in vars(self) and name in self.task.CONTROLS:
            return getattr(self.task, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __getstate__(self) -> dict[str, Any]:
        """Gymnasium's `spec` holds the options as they were given, with the user's functions."""
        return vars(self) | {"_screen": None, "spec": ByValue(vars(self).get("spec"))}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, spec=saved["spec"].value)

    @property
    def dt(self) -> float:
        """Seconds a step."""
        return self.task.dt

    @property
    def physics(self) -> Physics:
        """Each robot's live model fields and inputs: the same object that events get."""
        return self.task.physics

    @property
    def model(self) -> mujoco.MjModel:
        """A read-only copy of the (first) robot's model as it is now."""
        return read_only(self.task.snapshot().model)

    @property
    def data(self) -> mujoco.MjData:
        """A read-only copy of the (first) robot's data as it is now, with the derived fields computed."""
        snapshot = self.task.snapshot()
        return read_only_data(snapshot.model, snapshot.data)

    @property
    def state(self) -> State:
        """The live, read-only state that reward terms see."""
        return self.task.robots.view

    @property
    def mirrors(self) -> dict[str, Mirror]:
        """Left-right maps of the "observation", the "critic" view and the "action"; none for an asymmetric robot."""
        return {} if self.task.robots.robot.mirror_joint is None else self.task.mirrors()

    @property
    def reward_weights(self) -> dict[str, float]:
        """Each term's weight, before its schedule."""
        return dict(zip(self.task.rewards.names, self.task.rewards.weights.tolist(), strict=True))

    def set_reward_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of some terms, from the next step on."""
        self.task.rewards.set_weights(weights)

    def shove(self, velocity: ArrayLike) -> None:
        """Add (x, y) in m/s, in the world's frame, to the base's velocity: of all robots, or of each."""
        qvel = self.task.robots.simulator.qvel
        qvel[:, :2] += per_robot(velocity, (len(qvel), 2), "A shove is two finite numbers")

    def describe(self) -> dict[str, Any]:
        """What a policy file records, so that it can be run elsewhere."""
        commands = getattr(self.task, "commands", None)
        return {
            "env_id": self.env_id,
            "base_env_id": self.base_env_id,
            **self.task.observations.describe(),
            "observation_layout": self.task.layout,
            "unobserved_terms": self.task.unobserved,
            "action_scale": self.task.action_scale,
            "control_dt": self.task.dt,
            **({"commands": commands.describe()} if commands else {}),
        }

    def get_state(self) -> Arrays:
        self.task.check_can_be_saved()
        return super().get_state()

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """A state that is refused changes nothing."""
        before = super().get_state()
        try:
            super().set_state(saved)
        except InputError:
            super().set_state(before)
            raise

    def _report_divergence(self, terminated: np.ndarray) -> np.ndarray:
        diverged = terminated & self.task.robots.state["diverged"]
        if diverged.any():
            self.divergences += int(diverged.sum())
            message = "A robot's simulation diverged, and its episode ended: see info['diverged']."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return diverged

    def _draw(self, robot: int = 0) -> np.ndarray | None:
        if self.render_mode is None:
            return None
        if self._screen is None:
            from humanoid_envs.rendering.screen import open_screen

            self._screen = open_screen(self.render_mode, *self._frame_size, self.task.dt)
        return self._screen.show(self.task.snapshot(robot))

    def _close_screen(self) -> None:
        if screen := vars(self).get("_screen"):
            self._screen = None
            screen.close()
