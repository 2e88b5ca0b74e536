"""The condition in force: an event on a schedule, which is taken back exactly when its phase ends."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.calls import Call
from humanoid_envs.locomotion.conditions import CONDITIONS, Condition, as_condition, load_function
from humanoid_envs.locomotion.memory import Memory
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.randomisation import floor_of, trunk_of
from humanoid_envs.locomotion.schedule import FOR_EVER, Schedule
from humanoid_envs.locomotion.tables import EventTerm, configure
from humanoid_envs.stateful import Arrays, Stateful, as_bytes, prefixed, section

_BODY_FIELDS = ("body_mass", "body_ipos", "body_iquat", "body_inertia")


class World(Stateful):
    """Follows a schedule of conditions, by the count of transitions. All robots share the condition."""

    def __init__(self, schedule: Any, physics: Physics) -> None:
        self.physics, self._friction = physics, physics.robots.simulator.scene.friction
        self.condition = CONDITIONS["normal"]
        self.outlasts_resets = True  # Whether the condition is still in place after MuJoCo's own reset.
        self.names = np.full(physics.num_envs, self.condition.name)
        self.calls: dict[Any, Call] = {}  # Users' functions.
        self._clock = physics.robots.transitions.data  # A memoryview gives an int quickest.
        self._all = np.ones(physics.num_envs, bool)
        self._under: Arrays = {}  # The fields that the condition has changed, as they were before
        self._over: Arrays = {}  # and after.
        self._known: dict[str, Schedule] = {}  # Those with code, which no saved state holds, by their JSON.
        self.own_schedule = self.schedule = self._parse("normal" if schedule is None else schedule)
        self.settled = range(0)  # The transitions for which the condition holds.
        self.held: Condition | None = None

    def hold(self, condition: Any) -> None:
        """Put one condition in place of the schedule. None brings the schedule back."""
        held = None if condition is None else as_condition(condition)
        schedule = self.own_schedule if held is None else self._parse(held)
        before = self.schedule, self.held
        self.physics.commit()
        self.schedule, self.held, self.settled = schedule, held, range(0)
        try:
            self.follow_schedule()
        except InputError:
            self.schedule, self.held = before
            self.follow_schedule()
            raise

    def _parse(self, given: Any) -> Schedule:
        schedule = Schedule(given, self.physics.robot, self._friction)
        for phase in schedule.phases:
            for function, _ in phase.condition.functions:
                if function not in self.calls:
                    name = phase.condition.name
                    term = configure(EventTerm, {}, {name: {"function": load_function(function)}})[name]
                    self.calls[function] = Call(name, term, self.physics.robots)
        if any(phase.condition.functions for phase in schedule.phases):
            self._known[json.dumps(schedule.as_json())] = schedule
        return schedule

    def follow_schedule(self) -> None:
        """Change the condition, if its time has come."""
        clock = self._clock[0]
        if clock in self.settled:
            return
        condition, until = self.schedule.at(clock)
        if condition != self.condition:
            self._undo()
            self._set_condition(condition)
            try:
                self.apply(self._all)
            except InputError:  # Half a condition must not pass for the whole.
                self._undo()
                self._set_condition(CONDITIONS["normal"])
                self.settled = range(0)
                raise
        self.settled = range(clock, until)

    def _set_condition(self, condition: Condition) -> None:
        self.condition, self.names = condition, np.full(len(self._all), condition.name)
        self.outlasts_resets = not condition.functions and not any(condition.wind)

    def _undo(self) -> None:
        """Take back what the condition changed, but not what others have written since."""
        for name, under in self._under.items():
            live = self.physics[name]
            np.copyto(live, under, where=live == self._over[name])
        self._under, self._over = {}, {}
        self.physics.commit("The schedule")

    def apply(self, mask: np.ndarray) -> bool:
        """Put the condition on robots that do not have it. False if it changes nothing."""
        physics, condition = self.physics, self.condition
        if condition.is_neutral:
            return False
        before = {name: field.live[mask] for name, field in physics.watched.items()}
        try:
            self._write(condition, mask)
        finally:
            for name, field in physics.watched.items():
                under, over = before.get(name, field.seen[mask]), field.live[mask]
                if name in self._under or not np.array_equal(under, over):
                    if name not in self._under:
                        self._under[name], self._over[name] = field.live.copy(), field.live.copy()
                    self._under[name][mask], self._over[name][mask] = under, over
            physics.commit(f"Condition {condition.name!r}")
        return True

    def _write(self, condition: Condition, mask: np.ndarray) -> None:
        physics, trunk = self.physics, trunk_of(self.physics)
        if condition.friction is not None:
            physics["geom_friction"][mask, floor_of(physics), 0] = condition.friction
        if condition.torque_share:
            physics["actuator_forcerange"][mask] *= condition.torque_fractions(physics.robot)[:, None]
        if any(load.mass for load in condition.loads):
            bodies = np.column_stack([physics[name][mask, trunk] for name in _BODY_FIELDS])
            kinds, kind_of = np.unique(bodies, axis=0, return_inverse=True)
            loaded = [condition.loaded(body[0], body[1:4], body[4:8], body[8:]) for body in kinds]
            for name, values in zip(_BODY_FIELDS, zip(*loaded, strict=True), strict=True):
                physics[name][mask, trunk] = np.array(values)[kind_of.ravel()]
        if condition.slope:  # The floor rises along x. Seen from the floor, gravity leans the other way.
            gravity, cos = physics["opt.gravity"], 1 / np.hypot(1, condition.slope)
            x, z, sin = gravity[mask, 0], gravity[mask, 2], condition.slope * cos
            gravity[mask, 0], gravity[mask, 2] = cos * x + sin * z, cos * z - sin * x
        if any(condition.wind):
            physics["xfrc_applied"][mask, trunk, :3] += condition.wind
        if condition.delay:
            physics["action_delay"][mask] += condition.delay
        for function, strength in condition.functions:
            before = {name: field.live.copy() for name, field in physics.watched.items() if strength < 1}
            self.calls[function](physics, mask.copy())
            for name, field in physics.watched.items() if strength < 1 else ():
                if field.live.dtype.kind == "f":
                    old = before.get(name, field.seen)
                    field.live[...] = old + strength * (field.live - old)

    def _memories(self) -> dict[str, Memory]:
        """Of the functions that may still run."""
        phases = (*self.own_schedule.phases, *self.schedule.phases)
        calls = dict.fromkeys(self.calls[each] for phase in phases for each, _ in phase.condition.functions)
        return {f"history.{index}": call.memory for index, call in enumerate(calls) if call.memory}

    def get_state(self) -> Arrays:
        world = {"schedule": self.schedule.as_json(), "condition": self.condition.model_dump(mode="json")}
        saved = {"json": as_bytes(world | {"settled": [self.settled.start, self.settled.stop]})}
        for side, fields in (("under", self._under), ("over", self._over)):
            saved |= prefixed(side, {name: values.copy() for name, values in fields.items()})
        for name, memory in self._memories().items():
            saved |= prefixed(name, memory.get_state())
        return saved

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Call it once the physics' state has been set."""
        world = json.loads(saved["json"].tobytes())
        schedule = self._known.get(json.dumps(world["schedule"]))
        if schedule is None and any(condition.get("function") for condition, *_ in world["schedule"]):
            raise InputError(
                "The saved state has a condition with a function of yours: give it to this env first."
            )
        self.schedule = schedule or Schedule(world["schedule"], self.physics.robot, self._friction)
        self.settled = range(*world.get("settled", [0]))
        self._set_condition(
            self.schedule.at(self.settled.start)[0] if self.settled else as_condition(world["condition"])
        )
        for_ever = self.schedule.steps == FOR_EVER and world["schedule"] != self.own_schedule.as_json()
        self.held = self.schedule.phases[0].condition if for_ever else None
        under, over = section("under", saved), section("over", saved)
        if "settled" not in world:  # Release 0.1.0 derived each condition from the nominal model.
            under = {name: field.base for name, field in self.physics.watched.items()}
            over = {name: field.live for name, field in self.physics.watched.items()}
        self._under, self._over = ({name: side[name].copy() for name in side} for side in (under, over))
        for name in under:
            self.physics[name]  # From here on it is watched.
        for name, memory in self._memories().items():
            memory.set_state(section(name, saved))
