"""`physics`: how events, conditions and users' scripts change each robot's model and inputs."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.robots import MAX_DELAY, Robots
from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.streams import repeated
from humanoid_envs.physics.guards import read_only
from humanoid_envs.physics.simulator import INPUTS, Simulator
from humanoid_envs.stateful import Arrays, Stateful, prefixed, restore, section

OWN = ("action_delay", "encoder_bias")  # Ours, beside MuJoCo's fields: in s, and in rad for each joint.
FORCES = ("xfrc_applied", "qfrc_applied")
_LARGE = np.float64(1e300)  # A Python float would overflow against a field of float32.
_MEASURED = {
    "qpos": ("base_pos", "base_quat", "joint_pos"),
    "qvel": ("lin_vel_world", "ang_vel", "joint_vel"),
}
_NOT_NEGATIVE = (
    *("body_mass", "body_inertia", "dof_armature", "dof_damping", "dof_frictionloss", "geom_friction"),
    *("geom_size", "jnt_stiffness", "opt.density", "opt.viscosity", "action_delay"),
)


class _Watched:
    """A field that has been handed out, and so may be written to at any time."""

    def __init__(self, live: np.ndarray, source: np.ndarray, base: np.ndarray) -> None:
        self.live, self.source = live, source  # What users hold, and what a step reads: often one array.
        self.base = base  # What an episode begins with: the nominal values, and what scripts have written.
        self.bytes = bytearray(live.tobytes())  # Comparing bytes is several times as quick as NumPy.
        self.memory = live.data if live.flags.c_contiguous else None
        self.seen = np.frombuffer(self.bytes, live.dtype).reshape(live.shape)


class Physics(Stateful):
    """`physics[name]` is a live array, robots first: a field of MjModel, "opt.<field>", or an input of MjData.

    In a house and on terrain, the fields of geoms leave out the boxes.
    What an event writes lasts until that robot's episode ends. What a script writes to the model stays.
    """

    def __init__(self, robots: Robots) -> None:
        self.robots, self.robot, self.num_envs = robots, robots.robot, robots.num_envs
        self.watched: dict[str, _Watched] = {}
        self.inputs: Arrays = {}
        self.asked_for: set[str] = set()  # Since the last `commit`.
        self._model: Any = None

    @property
    def model(self) -> mujoco.MjModel:
        """The nominal model, which is read-only."""
        if self._model is None:
            self._model = read_only(self.robots.simulator.model)
        return self._model

    @property
    def state(self) -> State:
        """The state that terms see."""
        return self.robots.view

    @property
    def transitions(self) -> int:
        """Steps since the last `reset(seed=...)`, summed over the robots."""
        return self.robots.transitions.item()

    def uniform(self, mask: np.ndarray, low: ArrayLike, high: ArrayLike, size: Any = None) -> np.ndarray:
        """Draws from the robots' own streams: shape (robots in mask,), then `size`, or that of the bounds."""
        mask, low, high = np.asarray(mask), np.asarray(low, float), np.asarray(high, float)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(f"A mask is {self.num_envs} booleans, got {mask.dtype} of shape {mask.shape}.")
        span = high - low
        shape = span.shape if size is None else (size,) if np.ndim(size) == 0 else tuple(size)
        draws = self.robots.streams.between(mask, repeated((0, 1, math.prod(shape))))
        return low + span * draws.reshape(len(draws), *shape)

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.watched:
            self.asked_for.add(name)
            return self.watched[name].live
        simulator = self.robots.simulator
        if name == "ctrl":  # Read-only, since each step overwrites it from the action.
            return np.broadcast_to(simulator.ctrl, simulator.ctrl.shape)
        if name in INPUTS and name not in FORCES:
            return self.inputs.setdefault(name, simulator.input(name))
        source = self._source(name)
        live = source.copy() if name in OWN else source
        self.watched[name] = _Watched(live, source, np.full_like(live, self._nominal(name), order="C"))
        return self[name]

    def _source(self, name: str) -> np.ndarray:
        simulator = self.robots.simulator
        if name in OWN:
            return self.robots.state[name]
        return (
            simulator.input(name) if name in FORCES else simulator.own_rows(name, simulator.field(name, OWN))
        )

    def _nominal(self, name: str) -> Any:
        simulator = self.robots.simulator
        return (
            0 if name in OWN + FORCES else simulator.own_rows(name, np.asarray(simulator.nominal(name))[None])
        )

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        live = self[name]
        if name == "ctrl":
            raise InputError("physics['ctrl'] is read-only, since each step sets it from the action.")
        try:
            live[...] = values
        except TypeError, ValueError:
            raise InputError(
                f"physics[{name!r}] takes numbers of shape {live.shape}, got {values!r:.80}."
            ) from None

    def commit(self, author: str | None = None) -> None:
        """Check what has been written, and apply it. With no `author`, it was a script, and it stays."""
        self.asked_for.clear()
        for name, live in self.inputs.items():
            if not math.isfinite(live.sum()):
                self._refuse_input(name, live, author)
        for name, field in self.watched.items():
            if field.bytes != (field.memory or field.live.tobytes()):
                edited = field.live != field.seen
                self._commit(name, edited.reshape(self.num_envs, -1).any(axis=1), author)
                if author is None and name not in FORCES:
                    np.copyto(field.base, field.live, where=edited)

    def _refuse_input(self, name: str, live: np.ndarray, author: str | None) -> None:
        """Put the last measured values in place of those that are not finite."""
        wrong, state = ~np.isfinite(live), self.robots.state
        wrong[state["diverged"]] = False  # Nobody wrote those.
        if wrong.any():
            error = _refusal(author, name, live, wrong, "finite")
            measured = np.hstack([state[part] for part in _MEASURED[name]]) if name in _MEASURED else 0
            np.copyto(live, measured, where=wrong)
            raise error

    def commit_rows(self, mask: np.ndarray, author: str) -> None:
        """The same, far quicker, for our own events: they ask for each field anew, and keep to their mask."""
        while self.asked_for:
            self._commit(self.asked_for.pop(), mask, author)

    def _commit(self, name: str, mask: np.ndarray, author: str | None) -> None:
        field = self.watched[name]
        values = field.live[mask]
        lowest = 0 if name in _NOT_NEGATIVE else -_LARGE
        highest = MAX_DELAY + 1e-9 if name == "action_delay" else _LARGE
        if values.size and not lowest <= values.min() <= values.max() <= highest:
            rule = (
                f"from 0 to {MAX_DELAY} s" if highest < 1 else "finite" if lowest else "finite, and 0 or more"
            )
            error = _refusal(
                author, name, field.live, ~((field.live >= lowest) & (field.live <= highest)), rule
            )
            field.live[...] = field.seen
            raise error
        self._apply(name, mask, values)

    def _apply(self, name: str, mask: np.ndarray, values: np.ndarray) -> None:
        robots, field = self.robots, self.watched[name]
        field.seen[mask] = values
        if field.source is not field.live:
            field.source[mask] = values
        if name == "action_delay":
            robots.follow_delays()
        elif name not in OWN + FORCES:
            robots.simulator.changed(name, mask)
        if name == "opt.gravity":
            size = np.linalg.norm(values, axis=1, keepdims=True)
            robots.state["down_world"][mask] = np.where(
                size > 0, values / np.maximum(size, 1e-300), (0, 0, -1)
            )

    def reset(self, mask: np.ndarray, model_too: bool) -> None:
        """Clear the robots in `mask`, and perhaps undo what events have done to their models."""
        self.robots.clear(mask)
        for name, field in self.watched.items():
            if name in FORCES:
                field.live[mask] = field.seen[mask] = 0
            elif model_too and (base := field.base[mask]).tobytes() != field.live[mask].tobytes():
                field.live[mask] = base
                self._apply(name, mask, base)

    def move_to(self, simulator: Simulator) -> None:
        """Go on in another simulator of the same robots. Its `qpos` and the like must be asked for anew."""
        for live in self.inputs.values():
            live.flags.writeable = False
        self.robots.simulator, self.inputs, self._model = simulator, {}, None
        for name, field in self.watched.items():
            field.source = self._source(name)

    def get_state(self) -> Arrays:
        bases = {name: field.base.copy() for name, field in self.watched.items() if name not in FORCES}
        return prefixed("base", bases)

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Call it once the robots' state has been set."""
        simulator, bases = self.robots.simulator, section("base", saved)
        # States of release 0.1.0 have no bases. All that they changed was changed from the nominal model.
        for name in {**bases, **self.watched, **({} if simulator.scene.obstacles else simulator.changes)}:
            live, field = self[name], self.watched[name]
            live[...] = field.seen[...] = field.source
            field.base[...] = self._nominal(name)
            if name in bases:
                restore(field.base, bases, name)
        self.asked_for.clear()


def _refusal(author: str | None, name: str, values: np.ndarray, wrong: np.ndarray, rule: str) -> InputError:
    where = tuple(np.argwhere(wrong)[0].tolist())
    return InputError(
        f"{author or 'A script'} set physics[{name!r}]{list(where)} to {values[where]}: it must be {rule}."
    )
