"""What happens to the robots between steps, and at a reset: the table of events, and the world's condition."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from humanoid_envs.locomotion.calls import Table
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.tables import EventTerm, as_curve
from humanoid_envs.locomotion.world import World
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.stateful import Arrays, prefixed, restore, section

KEEP_THE_MODEL = ("push", "terrain", "start", "command")  # Built-in events that leave nothing to undo.


class Events(Table):
    """Runs a table of events in its order. At a reset, the condition goes on top of what they did."""

    def __init__(
        self, terms: Mapping[str, EventTerm], physics: Physics, world: World, skip_schedules: bool
    ) -> None:
        super().__init__(terms, physics.robots)
        self.physics, self.world = physics, world
        self.timers = {name: np.zeros(physics.num_envs, np.int64) for name in terms if terms[name].every}
        self._stepwise = [name for name in terms if terms[name].on == "step"]
        self._curves = {
            name: as_curve(term.schedule, skip_schedules) for name, term in terms.items() if term.schedule
        }
        self._change_models = any(name not in KEEP_THE_MODEL or not terms[name].is_ours for name in terms)

    def prepare(self) -> None:
        """Before a step or a reset: commit what a script has written, and follow the schedule."""
        if self.physics.watched or self.physics.inputs:
            self.physics.commit()
        self.world.follow_schedule()

    def reset(self, mask: np.ndarray) -> None:
        """Begin an episode for the robots in `mask`, and measure them."""
        physics, world = self.physics, self.world
        self.prepare()
        afresh = self._change_models or not world.outlasts_resets
        physics.reset(mask, model_too=afresh)
        measured = False
        for name, call in self.calls.items():
            term = self.terms[name]
            if not measured and (name == "command" or not call.is_ours):  # These may read the state.
                self.robots.sense(mask)
                measured = True
            if call.has_history:
                call.reset(mask)
            if term.every:
                self._restart_timer(name, mask)
            elif term.on == "reset":
                self._run(name, mask)
                measured = False
        if afresh and world.apply(mask):
            measured = False
        if not measured:
            self.robots.sense(mask)

    def advance(self, active: np.ndarray) -> None:
        """After a control step: run the events of every step, and then those whose time has come."""
        for name in self._stepwise:
            self._run(name, active)
        for name, timer in self.timers.items():
            timer -= active
            due = active & (timer <= 0)
            if due.any():
                self._run(name, due)
                self._restart_timer(name, due)

    def has_only(self, function: Any) -> bool:
        """Whether this is all that runs between two steps."""
        stepwise = [self.calls[name].function for name in self._stepwise]
        return not self.timers and not self._curves and stepwise == [function]

    def _run(self, name: str, mask: np.ndarray) -> None:
        call = self.calls[name]
        if name in self._curves:
            probability, mask = np.interp(self.robots.transitions[0], *self._curves[name]), mask.copy()
            mask[mask] = self.physics.uniform(mask, 0, 1) < probability
        if call.is_ours:
            call.function(self.physics, mask, **call.params)
            self.physics.commit_rows(mask, call.label)
        elif mask.any():
            try:
                call(self.physics, mask.copy())
            finally:
                self.physics.commit(call.label)

    def _restart_timer(self, name: str, mask: np.ndarray) -> None:
        self.timers[name][mask] = np.rint(self.physics.uniform(mask, *self.terms[name].every) / CONTROL_DT)

    def get_state(self) -> Arrays:
        return super().get_state() | prefixed(
            "timers", {name: each.copy() for name, each in self.timers.items()}
        )

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        for name, timer in self.timers.items():
            restore(timer, section("timers", saved), name)
