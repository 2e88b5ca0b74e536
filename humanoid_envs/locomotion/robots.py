"""From an action to the next state: joint targets, their delay, the physics, and measuring what came of it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.state import SETTINGS, Fields, State, record_dtype, select_joints, state_dtype
from humanoid_envs.locomotion.streams import Streams
from humanoid_envs.physics.scene import (
    CONTROL_DT,
    FOOT_FORCE,
    FOOT_POS,
    FOOT_VEL,
    SOLE_POS,
    SUBSTEPS,
    TIMESTEP,
)
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.stateful import Stateful

ACTION_SCALE = 1.0  # rad
MAX_DELAY = 0.2  # s
CONTACT_FORCE = 1.0  # N; a foot that presses harder in any substep is down.
RUNAWAY = 1e5  # A speed past this means that the simulation has diverged.


class Robots(Stateful):
    """A batch of one kind of robot, with a random stream each.

    `state` has one record a robot. `records` is the same memory for kernels, and `view` for NumPy terms.
    """

    STATE = ("simulator", "state", "streams", "targets")

    def __init__(self, simulator: Simulator, action_joints: Any = None, extra_fields: Fields = ()) -> None:
        self.simulator, self.robot, self.num_envs = simulator, simulator.scene.robot, simulator.num_envs
        robot, joints = self.robot, len(self.robot.joint_names)
        self.driven = np.arange(joints) if action_joints is None else select_joints(robot, action_joints)
        if not len(self.driven):
            raise InputError(f"action_joints: {robot.name} has no joints in the group {action_joints!r}.")
        self.records = np.zeros(self.num_envs, record_dtype(joints, extra_fields))
        self.state = self.records.view(state_dtype(joints, extra_fields))
        self.state["down_world"][:, 2] = -1
        self.view = State(self.state, robot, self.records)
        self.numbers = self.records.view(np.float64).reshape(self.num_envs, -1)
        self.streams = Streams(self.num_envs)
        self.transitions = np.zeros(1, np.int64)  # Summed over the robots: the clock of every schedule.
        self.targets: np.ndarray | None = None  # Under a delay, those of the latest steps, newest first.
        self.gait_period: float | None = None  # s
        self._cycles_a_step = 0.0
        self._cleared = self.numbers[:, : self.column(SETTINGS[0])]
        model = simulator.model
        self._sole_radius = float(model.geom_size[model.body(robot.feet[0]).geomadr[0], 0])
        touches = simulator.sensors.dtype["touches"].shape[0]  # The last may be the robot's with itself.
        self._sensed = (
            len(robot.soles[0]),
            touches,
            touches - 1 if simulator.scene.collisions == "self" else -1,
        )

    def column(self, field: str) -> int:
        """Where a field of floats begins in a row of `numbers`."""
        fields: Any = self.records.dtype.fields
        return fields[field][1] // 8

    def run_gait_clock(self, period: float) -> None:
        """Keep `gait_clock` going, from each episode's start."""
        if self.gait_period not in (None, period):
            raise InputError(
                f"There is one gait_clock, not one of {self.gait_period} s and one of {period} s."
            )
        self.gait_period, self._cycles_a_step = period, CONTROL_DT / period

    def follow_delays(self) -> None:
        """Call it after a change to `action_delay`. Past targets are kept until no robot needs them."""
        if self.targets is None and self.state["action_delay"].any():
            self.targets = np.repeat(self.simulator.ctrl[:, None], round(MAX_DELAY / CONTROL_DT) + 1, axis=1)

    def clear(self, mask: np.ndarray) -> None:
        """Put the robots in `mask` at rest in their default pose, with nothing left of their last episode."""
        self.simulator.reset(mask)
        self._cleared[mask] = 0
        if self.targets is not None:
            self.targets[mask] = self.robot.default_pose

    def place(self, mask: np.ndarray, pose: np.ndarray, jitter: np.ndarray | None = None) -> None:
        """Move cleared robots to their rows of `pose`: x, y and yaw.

        A row of `jitter` is the base's six velocities, then each joint's offset from the default pose.
        """
        qpos, qvel = self.simulator.qpos, self.simulator.qvel
        _place(qpos, qvel, mask, pose, np.zeros((len(pose), qvel.shape[1])) if jitter is None else jitter)

    def sense(self, mask: np.ndarray) -> None:
        """Measure robots that have been placed, without moving them."""
        self.simulator.sense(mask)
        measure(*self.measure_arguments(mask, 0))

    def step(self, action: np.ndarray, active: np.ndarray) -> None:
        """Hold the joint targets of `action`, clipped to [-1, 1], for one control step."""
        moving, control = set_targets(*self.target_arguments(action, active)), None
        if moving < 0:
            raise not_finite(action, active)
        if self.targets is not None:
            control = _delayed(self.records, active, moving, self.simulator.ctrl, self.targets)
            if not self.state["action_delay"].any():
                self.targets = None
        if moving:
            self.simulator.step(active, moving, control)
            measure(*self.measure_arguments(active, 1))

    def target_arguments(self, action: np.ndarray, active: np.ndarray) -> tuple[Any, ...]:
        return self.records, action, active, self.driven, self.robot.default_pose, self.simulator.ctrl

    def measure_arguments(self, mask: np.ndarray, steps: int) -> tuple[Any, ...]:
        sim = self.simulator
        outputs = sim.qpos, sim.qvel_trace, sim.torque, sim.sensor_trace, sim.warnings
        constants = self.robot.default_pose, self._sole_radius, *self._sensed, self._cycles_a_step
        return self.records, mask, steps, *outputs, *constants

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        self.targets = saved["targets"].copy() if "targets" in saved else None
        if "state.joint_offset" in saved and "state.encoder_offset" not in saved:  # From release 0.1.0.
            added = {name: np.zeros_like(self.state[name]) for name in (*SETTINGS, "self_contacts")}
            added["down_world"][:, 2], added["encoder_offset"] = -1, saved["state.joint_offset"]
            saved = {**saved, **{f"state.{name}": values for name, values in added.items()}}
        super().set_state(saved)


def not_finite(action: np.ndarray, active: np.ndarray) -> InputError:
    """The error for a batch of actions that holds NaN or infinity."""
    robot, entry = np.argwhere(~np.isfinite(action) & active[:, None])[0]
    return InputError(
        f"The action must be finite, but entry {entry} of robot {robot} is {action[robot, entry]}."
    )


@kernel
def _place(
    qpos: np.ndarray, qvel: np.ndarray, mask: np.ndarray, pose: np.ndarray, jitter: np.ndarray
) -> None:
    row = -1
    for i in range(len(mask)):
        if not mask[i]:
            continue
        row += 1
        qpos[i, 0], qpos[i, 1] = pose[row, 0], pose[row, 1]
        qpos[i, 3], qpos[i, 6] = math.cos(pose[row, 2] / 2), math.sin(pose[row, 2] / 2)
        for k in range(6):
            qvel[i, k] = jitter[row, k]
        for k in range(6, qvel.shape[1]):
            qpos[i, 1 + k] += jitter[row, k]


@kernel
def set_targets(
    state: np.ndarray,
    action: np.ndarray,
    active: np.ndarray,
    driven: np.ndarray,
    pose: np.ndarray,
    ctrl: np.ndarray,
) -> int:
    """The number of active robots; or -1, with nothing changed, if one's action is not finite."""
    finite = True
    for i in range(len(state)):
        for k in range(len(driven) if active[i] else 0):
            finite &= math.isfinite(action[i, k])
    if not finite:
        return -1
    moving = 0
    for i in range(len(state)):
        if active[i]:
            moving += 1
            now, before, bias = state[i]["action"], state[i]["last_action"], state[i]["encoder_bias"]
            for k in range(len(driven)):
                before[driven[k]] = now[driven[k]]
                now[driven[k]] = min(max(action[i, k], -1.0), 1.0)
            for j in range(len(pose)):  # A motor brings its encoder's reading to the target.
                ctrl[i, j] = pose[j] + ACTION_SCALE * now[j] - bias[j]
    return moving


@kernel
def _delayed(
    state: np.ndarray, active: np.ndarray, moving: int, ctrl: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Remember the new targets, and return those that reach the motors: (moving, substeps, joints)."""
    control, row = np.empty((moving, SUBSTEPS, ctrl.shape[1])), -1
    for i in range(len(state)):
        if not active[i]:
            continue
        row += 1
        delay = round(state[i]["action_delay"] / TIMESTEP)
        for age in range(targets.shape[1] - 1, -1, -1):
            # A robot with no delay keeps no past, as if it were alone in its batch.
            newer = targets[i, age - 1] if age and delay else ctrl[i]
            for j in range(ctrl.shape[1]):
                targets[i, age, j] = newer[j]
        for substep in range(SUBSTEPS):
            age = (delay - substep + SUBSTEPS - 1) // SUBSTEPS
            for j in range(ctrl.shape[1]):
                control[row, substep, j] = targets[i, age, j]
    return control


@kernel
def measure(
    state: np.ndarray,
    mask: np.ndarray,
    steps: int,
    qpos: np.ndarray,
    qvel_trace: np.ndarray,
    torque: np.ndarray,
    sensors: np.ndarray,
    warnings: np.ndarray,
    pose: np.ndarray,
    sole_radius: float,
    spheres: int,
    touches: int,
    own_touches: int,
    cycles_a_step: float,
) -> None:
    """Bring the records in `mask` up to date, `steps` control steps on: 1 after a step, 0 after a reset.

    `qvel_trace` and `sensors` hold the substeps, and have rows only for the robots in `mask`.
    """
    row = -1
    for i in range(len(state)):
        if not mask[i]:
            continue
        row += 1
        robot, qvel, qvel_before = state[i], qvel_trace[row, -1], qvel_trace[row, -2]
        robot["episode_steps"] += steps
        if cycles_a_step:
            phase = 2 * math.pi * cycles_a_step * robot["episode_steps"]
            robot["gait_clock"][0], robot["gait_clock"][1] = math.sin(phase), math.cos(phase)
        if _diverged(qpos[i], qvel, warnings[i]):
            robot["diverged"] = True  # The rest of the record keeps its last sound values.
            continue
        _measure_base(robot, qpos[i], qvel)
        for j in range(len(pose)):
            robot["joint_pos"][j] = qpos[i, 7 + j]
            robot["joint_offset"][j] = qpos[i, 7 + j] - pose[j]
            robot["encoder_offset"][j] = robot["joint_offset"][j] + robot["encoder_bias"][j]
            robot["joint_vel"][j] = qvel[6 + j]
            robot["joint_acc"][j] = (qvel[6 + j] - qvel_before[6 + j]) / TIMESTEP
            robot["joint_torque"][j] = torque[i, j]
        _measure_contacts(robot, sensors[row], steps, sole_radius, spheres, touches, own_touches)


@kernel(inline="always")
def _diverged(qpos: np.ndarray, qvel: np.ndarray, warnings: np.ndarray) -> bool:
    """MuJoCo puts a diverged robot back at its first pose, and says so only in its warning counters."""
    sound = True
    for kind in range(len(warnings)):
        sound &= warnings[kind, 1] == 0
    for j in range(len(qvel)):
        sound &= abs(qvel[j]) < RUNAWAY
    return not (sound and math.isfinite(qpos[0] + qpos[1] + qpos[2]))


@kernel(inline="always")
def _measure_base(robot: np.void, qpos: np.ndarray, qvel: np.ndarray) -> None:
    w, x, y, z = qpos[3], qpos[4], qpos[5], qpos[6]
    rotation = (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )
    down = robot["down_world"]
    for k in range(4):
        robot["base_quat"][k] = qpos[3 + k]
    # A free joint's linear velocity is in the world's frame, its angular one in the link's.
    for k in range(3):
        robot["base_pos"][k] = qpos[k]
        robot["lin_vel_world"][k] = qvel[k]
        robot["lin_vel"][k] = rotation[0][k] * qvel[0] + rotation[1][k] * qvel[1] + rotation[2][k] * qvel[2]
        robot["ang_vel"][k] = qvel[3 + k]
        robot["ang_vel_world"][k] = (
            rotation[k][0] * qvel[3] + rotation[k][1] * qvel[4] + rotation[k][2] * qvel[5]
        )
        robot["gravity"][k] = rotation[0][k] * down[0] + rotation[1][k] * down[1] + rotation[2][k] * down[2]
    robot["yaw"] = yaw = math.atan2(rotation[1][0], rotation[0][0])
    level, command = robot["lin_vel_level"], robot["command"]
    cos, sin = math.cos(yaw), math.sin(yaw)
    level[0], level[1], level[2] = cos * qvel[0] + sin * qvel[1], cos * qvel[1] - sin * qvel[0], qvel[2]
    robot["velocity_error"] = math.sqrt((level[0] - command[0]) ** 2 + (level[1] - command[1]) ** 2)
    robot["turn_error"] = abs(robot["ang_vel_world"][2] - command[2])


@kernel(inline="always")
def _measure_contacts(
    robot: np.void,
    substeps: np.ndarray,
    steps: int,
    sole_radius: float,
    spheres: int,
    touches: int,
    own_touches: int,
) -> None:
    """Sensors are read by offset, so that a robot with other soles or links needs no new kernel."""
    last = substeps[-1]
    for foot in range(2):
        force, height = 0.0, math.inf
        for k in range(len(substeps)):
            force = max(force, abs(substeps[k, FOOT_FORCE + 3 * foot + 2]))
        for sphere in range(spheres):
            height = min(height, last[SOLE_POS + 3 * (foot * spheres + sphere) + 2] - sole_radius)
        for k in range(3):
            robot["foot_pos_world"][foot, k] = last[FOOT_POS + 3 * foot + k]
            robot["foot_vel_world"][foot, k] = last[FOOT_VEL + 3 * foot + k]
        down = force > CONTACT_FORCE
        robot["foot_force"][foot], robot["foot_height"][foot], robot["foot_down"][foot] = force, height, down
        robot["swing_time"][foot] = robot["air_time"][foot] if down else 0.0
        robot["air_steps"][foot] = 0 if down else robot["air_steps"][foot] + steps
        robot["contact_steps"][foot] = robot["contact_steps"][foot] + steps if down else 0
        robot["air_time"][foot] = robot["air_steps"][foot] * CONTROL_DT
        robot["contact_time"][foot] = robot["contact_steps"][foot] * CONTROL_DT
    robot["links_down"] = robot["self_contacts"] = 0
    for sensor in range(touches):
        contacts = 0.0
        for k in range(len(substeps)):
            contacts = max(contacts, substeps[k, SOLE_POS + 6 * spheres + sensor])
        if sensor == own_touches:
            robot["self_contacts"] = contacts
        else:
            robot["links_down"] += contacts > 0
        if sensor == 0:
            robot["trunk_down"] = contacts > 0
