"""A table's terms at work in one env: calling them, naming the one that fails, and saving what they remember."""

import copy
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numba.extending import is_jitted

from humanoid_envs.errors import InputError, raised_in
from humanoid_envs.locomotion.memory import Memory
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.locomotion.state import select_joints
from humanoid_envs.locomotion.tables import finite
from humanoid_envs.locomotion.terms import CALL, Compiled
from humanoid_envs.stateful import Arrays, Stateful, prefixed, section

_owners: weakref.WeakValueDictionary[int, Robots] = weakref.WeakValueDictionary()


class Call:
    """One term, bound to a batch of robots."""

    def __init__(self, name: str, term: Any, robots: Robots) -> None:
        self.label = f"{term.KIND.capitalize()} term {name!r}"
        self.function, self.params, self.is_ours = term.function, dict(term.params), term.is_ours
        self.has_history = hasattr(self.function, "reset")
        if (
            self.has_history
            and not self.is_ours
            and _owners.setdefault(id(self.function), robots) is not robots
        ):
            self.function = copy.deepcopy(self.function)  # Two envs must not write to one history.
        joints = self.params.get("joints")
        if isinstance(joints, str) or (joints is not None and self.is_ours):
            try:
                self.params["joints"] = select_joints(robots.robot, joints)
            except InputError as error:
                raise InputError(f"{self.label}: {error}") from None
        self.memory = None if self.is_ours else Memory(self.label, self.function, self.params)
        self._robots, self._state = robots, robots.state if is_jitted(self.function) else robots.view

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.function(*arguments, **self.params)
        except Exception as error:
            raise raised_in(self.label, error) from error

    def values(self, shape: tuple[int, ...] | None) -> np.ndarray:
        """The term's numbers for the present state, which must have this shape."""
        returned = self(self._state)
        try:
            values = np.asarray(returned)
        except ValueError:  # Rows of different lengths.
            values = np.array(None)
        if values.dtype.kind not in "fbiu":
            raise InputError(f"{self.label} must return an array of numbers, but returned {returned!r:.80}.")
        if shape is not None and values.shape != shape:
            raise InputError(
                f"{self.label} must return shape {shape}, with the robots first, but returned shape {values.shape}."
            )
        return values

    def reset(self, mask: np.ndarray) -> None:
        """Tell a term that keeps history which robots begin a new episode."""
        try:
            self.function.reset(mask.copy())
        except Exception as error:
            raise raised_in(f"{self.label}, in its reset,", error) from error

    def packed(self) -> np.ndarray:
        """A record from which a kernel can run the term, if it is compiled."""
        if not isinstance(self.function, Compiled):
            return np.array((-1, 0, 0, 0, 0, 0), CALL)
        for key in self.params.keys() - {"joints"}:
            finite(f"{self.label}: {key}", self.params[key])
        return self.function.pack(self.params, self._robots.robot)


class Table(Stateful):
    """What the four tables share."""

    def __init__(self, terms: Mapping[str, Any], robots: Robots) -> None:
        self.terms, self.names, self.robots = dict(terms), tuple(terms), robots
        self.calls = {name: Call(name, term, robots) for name, term in terms.items()}
        self.memories = {name: call.memory for name, call in self.calls.items() if call.memory}
        self._with_history = [call for call in self.calls.values() if call.has_history]

    def reset(self, mask: np.ndarray) -> None:
        """Tell the terms that keep history which robots begin a new episode."""
        for call in self._with_history:
            call.reset(mask)

    def packed(self) -> np.ndarray:
        return np.array([call.packed() for call in self.calls.values()], CALL)

    def get_state(self) -> Arrays:
        saved = super().get_state()
        for name, memory in self.memories.items():
            saved |= prefixed(f"history.{name}", memory.get_state())
        return saved

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        for name, memory in self.memories.items():
            memory.set_state(section(f"history.{name}", saved))
