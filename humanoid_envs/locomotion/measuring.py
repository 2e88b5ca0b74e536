"""Filling in each robot's record from the simulator's arrays. `docs/rewards.md` gives the fields' meanings."""

import math

import numpy as np

from humanoid_envs.kernels import kernel

CONTACT_FORCE = 1.0  # N; a foot that presses harder in any substep is down.
RUNAWAY = 1e5  # A coordinate or speed past this means that the simulation has diverged.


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
    timestep: float,
    control_dt: float,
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
        if _diverged(qpos[i], qvel, warnings[i]):
            robot["diverged"] = True  # The rest of the record keeps its last sound values.
            continue
        _measure_base(robot, qpos[i], qvel)
        for j in range(len(pose)):
            robot["joint_pos"][j] = qpos[i, 7 + j]
            robot["joint_offset"][j] = qpos[i, 7 + j] - pose[j]
            robot["joint_vel"][j] = qvel[6 + j]
            robot["joint_acc"][j] = (qvel[6 + j] - qvel_before[6 + j]) / timestep
            robot["joint_torque"][j] = torque[i, j]
        _measure_contacts(robot, sensors[row], steps, sole_radius, control_dt)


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
        robot["gravity"][k] = -rotation[2][k]
    robot["yaw"] = yaw = math.atan2(rotation[1][0], rotation[0][0])
    level, command = robot["lin_vel_level"], robot["command"]
    cos, sin = math.cos(yaw), math.sin(yaw)
    level[0], level[1], level[2] = cos * qvel[0] + sin * qvel[1], cos * qvel[1] - sin * qvel[0], qvel[2]
    robot["velocity_error"] = math.sqrt((level[0] - command[0]) ** 2 + (level[1] - command[1]) ** 2)
    robot["turn_error"] = abs(robot["ang_vel_world"][2] - command[2])


@kernel(inline="always")
def _measure_contacts(
    robot: np.void, substeps: np.ndarray, steps: int, sole_radius: float, dt: float
) -> None:
    last = substeps[-1]
    spheres = len(last["sole_pos"]) // 2
    for foot in range(2):
        force, height = 0.0, math.inf
        for k in range(len(substeps)):
            force = max(force, abs(substeps[k]["foot_force"][foot, 2]))
        for sphere in range(spheres):
            height = min(height, last["sole_pos"][foot * spheres + sphere, 2] - sole_radius)
        for k in range(3):
            robot["foot_pos_world"][foot, k] = last["foot_pos"][foot, k]
            robot["foot_vel_world"][foot, k] = last["foot_vel"][foot, k]
        down = force > CONTACT_FORCE
        robot["foot_force"][foot], robot["foot_height"][foot], robot["foot_down"][foot] = force, height, down
        robot["swing_time"][foot] = robot["air_time"][foot] if down else 0.0
        robot["air_steps"][foot] = 0 if down else robot["air_steps"][foot] + steps
        robot["contact_steps"][foot] = robot["contact_steps"][foot] + steps if down else 0
        robot["air_time"][foot] = robot["air_steps"][foot] * dt
        robot["contact_time"][foot] = robot["contact_steps"][foot] * dt
    robot["links_down"] = 0
    for link in range(len(last["link_contacts"])):
        down = False
        for k in range(len(substeps)):
            down |= substeps[k]["link_contacts"][link, 0] > 0
        robot["links_down"] += down
        if link == 0:
            robot["trunk_down"] = down
