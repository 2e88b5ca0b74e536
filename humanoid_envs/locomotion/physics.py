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
from humanoid_envs.physics.simulator import INPUTS, POOL_FIELDS, Simulator
from humanoid_envs.stateful import Arrays, Stateful, prefixed, section

OWN = ("action_delay", "encoder_bias")  # Ours, beside MuJoCo's fields: in s, and in rad for each joint.
FORCES = ("xfrc_applied", "qfrc_applied")
_NOT_NEGATIVE = (
    *("body_mass", "body_inertia", "dof_armature", "dof_damping", "dof_frictionloss", "geom_friction"),
    *("geom_size", "jnt_stiffness", "opt.density", "opt.viscosity", "action_delay"),
)


class _Watched:
    """A field that has been handed out, and so may be written to at any time."""

    def __init__(self, live: np.ndarray, base: np.ndarray) -> None:
        self.live = live
        self.base = base  # What an episode begins with: the nominal values, and what scripts have written.
        self.bytes = bytearray(live.tobytes())  # Comparing bytes is several times as quick as NumPy.
        self.memory = live.data if live.flags.c_contiguous else None
        self.seen = np.frombuffer(self.bytes, live.dtype).reshape(live.shape)


class Physics(Stateful):
    """`physics[name]` is a live array, robots first: a field of MjModel, "opt.<field>", or an input of MjData.

    What an event writes lasts until that robot's episode ends. What a script writes to the model stays.
    """

    def __init__(self, robots: Robots) -> None:
        self.robots, self.robot, self.num_envs = robots, robots.robot, robots.num_envs
        self.watched: dict[str, _Watched] = {}
        self.inputs: Arrays = {}
        self.asked_for: set[str] = set()  # Since the last `take_in`.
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
        if name in OWN:
            live, nominal = self.robots.state[name].copy(), 0.0
        elif name in FORCES:
            live, nominal = simulator.input(name), 0.0
        elif name in POOL_FIELDS and simulator.scene.obstacles:
            raise InputError(f"In a house, {name!r} holds the walls near each robot, and cannot be changed.")
        else:
            live, nominal = simulator.field(name, also_valid=OWN), simulator.nominal(name)
        self.watched[name] = _Watched(live, np.full_like(live, nominal, order="C"))
        return self[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        live = self[name]
        try:
            live[...] = values
        except (TypeError, ValueError):
            raise InputError(
                f"physics[{name!r}] takes numbers of shape {live.shape}, got {values!r:.80}."
            ) from None

    def take_in(self, author: str | None = None) -> None:
        """Check what has been written, and make it count. With no `author`, it was a script, and it stays."""
        self.asked_for.clear()
        for name, live in self.inputs.items():
            if not math.isfinite(live.sum()):
                raise _refusal(author, name, live, ~np.isfinite(live), "finite")
        for name, field in self.watched.items():
            if field.bytes != (field.memory or field.live.tobytes()):
                edited = field.live != field.seen
                self._take_in(name, edited.reshape(self.num_envs, -1).any(axis=1), author)
                if author is None and name not in FORCES:
                    np.copyto(field.base, field.live, where=edited)

    def take_in_rows(self, mask: np.ndarray, author: str) -> None:
        """The same, far quicker, for our own events: they ask for each field anew, and keep to their mask."""
        while self.asked_for:
            self._take_in(self.asked_for.pop(), mask, author)

    def _take_in(self, name: str, mask: np.ndarray, author: str | None) -> None:
        field = self.watched[name]
        values = field.live[mask]
        lowest = 0 if name in _NOT_NEGATIVE else -1e300
        highest = MAX_DELAY + 1e-9 if name == "action_delay" else 1e300
        if values.size and not lowest <= values.min() <= values.max() <= highest:
            rule = f"from 0 to {MAX_DELAY} s" if highest < 1 else "finite" + (lowest == 0) * ", and 0 or more"
            error = _refusal(
                author, name, field.live, ~((field.live >= lowest) & (field.live <= highest)), rule
            )
            field.live[...] = field.seen
            raise error
        self._apply(name, mask, values)

    def _apply(self, name: str, mask: np.ndarray, values: np.ndarray) -> None:
        robots, self.watched[name].seen[mask] = self.robots, values
        if name in OWN:
            robots.state[name][mask] = values
            robots.follow_delays()
        elif name not in FORCES:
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
                field.seen[mask] = 0
            elif model_too and (base := field.base[mask]).tobytes() != field.live[mask].tobytes():
                field.live[mask] = base
                self._apply(name, mask, base)

    def move_to(self, simulator: Simulator) -> None:
        """Go on in another simulator of the same robots. Arrays of the old one become read-only, not dead."""
        bases = self.get_state()
        for live in (*self.inputs.values(), *(field.live for field in self.watched.values())):
            live.flags.writeable = False
        self.robots.simulator, self.watched, self.inputs, self._model = simulator, {}, {}, None
        self.set_state(bases)

    def get_state(self) -> Arrays:
        own = self.robots.simulator.own_rows
        bases = {
            name: own(name, field.base).copy() for name, field in self.watched.items() if name not in FORCES
        }
        return prefixed("base", bases)

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Call it once the robots' state has been set."""
        simulator, bases = self.robots.simulator, section("base", saved)
        # States of release 0.1.0 have no bases. All that they changed was changed from the nominal model.
        for name in {**bases, **self.watched, **({} if simulator.scene.obstacles else simulator.changes)}:
            live = self[name]
            field = self.watched[name]
            if name in OWN:
                live[...] = self.robots.state[name]
            field.seen[...], field.base[...] = live, 0 if name in OWN + FORCES else simulator.nominal(name)
            if name in bases:
                simulator.own_rows(name, field.base)[...] = bases[name]
        self.asked_for.clear()


def _refusal(author: str | None, name: str, values: np.ndarray, wrong: np.ndarray, rule: str) -> InputError:
    where = tuple(np.argwhere(wrong)[0].tolist())
    return InputError(
        f"{author or 'A script'} set physics[{name!r}]{list(where)} to {values[where]}: it must be {rule}."
    )
