"""A batch of robots: actions go into the simulator, and the state is measured from what comes out."""

import math
from dataclasses import replace

import numpy as np

from humanoid_envs.errors import InputError
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.measuring import measure
from humanoid_envs.locomotion.state import Fields, state_dtype
from humanoid_envs.locomotion.streams import Streams
from humanoid_envs.physics.scene import CONTROL_DT, TIMESTEP
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.stateful import Stateful

ACTION_SCALE = 1.0  # rad


class Robots(Stateful):
    """`count` robots of one kind, with a random stream each. `state` has one record a robot."""

    STATE = ("simulator", "state", "streams")

    def __init__(self, simulator: Simulator, extra_fields: Fields = ()) -> None:
        self.simulator, self.robot, self.count = simulator, simulator.scene.robot, simulator.count
        self.state = np.zeros(self.count, state_dtype(len(self.robot.joint_names), extra_fields))
        self.streams = Streams(self.count)
        model = self.simulator.model
        self._sole_radius = float(model.geom_size[model.body(self.robot.feet[0]).geomadr[0], 0])

    def let_limbs_touch_floor(self) -> None:
        """Make every link collide with the floor from now on."""
        if not self.simulator.scene.limbs_on_floor:
            self.simulator = self.simulator.with_scene(replace(self.simulator.scene, limbs_on_floor=True))

    def reset(self, mask: np.ndarray, pose: np.ndarray, jitter: np.ndarray | None = None) -> None:
        """Start the robots in `mask` afresh. Each has a row of `pose`: x, y and yaw.

        A row of `jitter` is the base's six velocities, then each joint's offset from the default pose.
        """
        simulator = self.simulator
        simulator.reset(mask)
        if jitter is None:
            jitter = np.zeros((len(pose), simulator.qvel.shape[1]))
        _place(simulator.qpos, simulator.qvel, simulator.ctrl, mask, pose, jitter, self.robot.default_pose)
        simulator.sense(mask)
        self.state.view(np.float64).reshape(self.count, -1)[mask] = 0  # Far quicker than field by field.
        self._measure(mask, 0)

    def drive(self, action: np.ndarray, active: np.ndarray) -> None:
        """Hold the joint targets of `action`, clipped to [-1, 1], for one control step."""
        simulator = self.simulator
        count = _set_targets(
            self.state, action, active, self.robot.default_pose, ACTION_SCALE, simulator.ctrl
        )
        if count < 0:
            raise not_finite(action, active)
        if count:
            simulator.step(active, count)
            self._measure(active, 1)

    def _measure(self, mask: np.ndarray, steps: int) -> None:
        sim = self.simulator
        measure(
            self.state,
            mask,
            steps,
            sim.qpos,
            sim.qvel_trace,
            sim.torque,
            sim.sensors,
            sim.warnings,
            self.robot.default_pose,
            self._sole_radius,
            TIMESTEP,
            CONTROL_DT,
        )


def not_finite(action: np.ndarray, active: np.ndarray) -> InputError:
    """The error for a batch of actions that holds NaN or infinity."""
    robot, entry = np.argwhere(~np.isfinite(action) & active[:, None])[0]
    return InputError(
        f"The action must be finite, but entry {entry} of robot {robot} is {action[robot, entry]}."
    )


@kernel
def _place(
    qpos: np.ndarray,
    qvel: np.ndarray,
    ctrl: np.ndarray,
    mask: np.ndarray,
    pose: np.ndarray,
    jitter: np.ndarray,
    default_pose: np.ndarray,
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
        for j in range(len(default_pose)):
            qpos[i, 7 + j] += jitter[row, 6 + j]
            ctrl[i, j] = default_pose[j]


@kernel
def _set_targets(
    state: np.ndarray,
    action: np.ndarray,
    active: np.ndarray,
    pose: np.ndarray,
    scale: float,
    ctrl: np.ndarray,
) -> int:
    """The number of active robots; or -1, with nothing changed, if one's action is not finite."""
    finite = True
    for i in range(len(state)):
        for j in range(len(pose) if active[i] else 0):
            finite &= math.isfinite(action[i, j])
    if not finite:
        return -1
    count = 0
    for i in range(len(state)):
        if active[i]:
            count += 1
            now, before = state[i]["action"], state[i]["last_action"]
            for j in range(len(pose)):
                before[j] = now[j]
                now[j] = min(max(action[i, j], -1.0), 1.0)
                ctrl[i, j] = pose[j] + scale * now[j]
    return count
