"""A policy on someone else's MJCF, in a plain MuJoCo loop that shares no step with the envs.

`examples/deploy.py` is the same loop without the checks, and the tests hold the two equal.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from pydantic import Field, PositiveFloat

from humanoid_envs.config import Config
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.observations import BODY
from humanoid_envs.locomotion.robots import MAX_DELAY
from humanoid_envs.locomotion.state import select_joints
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.simulator import keep_log_file_away
from humanoid_envs.policies import OnnxPolicy
from humanoid_envs.policies.commands import CommandRange
from humanoid_envs.registry import find
from humanoid_envs.robots import load_robot
from humanoid_envs.robots.mjcf import checksum, compile_file, rotation
from humanoid_envs.robots.reading import torque_limit_of
from humanoid_envs.robots.skeleton import Skeleton
from humanoid_envs.scoring.agents import Progress, no_progress
from humanoid_envs.scoring.velocity import SETTLING_STEPS, failed_limits, tracking_score
from humanoid_envs.seeds import evaluation_seed
from humanoid_envs.tasks.task import MAX_HISTORY

TERMS = (*BODY, "gait_clock")
COMMAND_SECONDS, STAND_SHARE = 10.0, 0.1
MAX_SECONDS = 3600.0
MAX_SUBSTEPS = 1000
LIFT, MAX_HEIGHT = 0.005, 10.0  # m; the robot is raised by so much at a time, until it is clear of the floor.
_GROUNDS = (mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtGeom.mjGEOM_HFIELD)


class _Controller(Config):
    """The metadata that the loop needs beside the robot. The defaults are for files of release 0.1.0."""

    observation_layout: dict[str, int]
    action_scale: float
    default_pose: list[float]
    kp: list[float]
    kd: list[float]
    history: int = Field(default=1, ge=1, le=MAX_HISTORY)
    gait_period: PositiveFloat = 0.8


def pass_mark(scale: float = 1.0) -> tuple[dict[str, float], dict[str, float]]:
    """The most and the least that a policy may have of each measure, for a robot of this scale."""
    return {"fall_rate": 1 / 32, "velocity_error": 0.15 * scale}, {}


class Simulation:
    """One robot in the file's own `model`, with its joints driven as the policy's metadata says."""

    def __init__(self, policy: OnnxPolicy, path: Path, delay: float = 0.0) -> None:
        if not 0 <= delay <= MAX_DELAY:
            raise InputError(f"The delay is in seconds, from 0 to {MAX_DELAY}; got {delay}.")
        self.policy, self.path, self.controller = policy, path, _controller_of(policy)
        options = policy.env_options
        self.robot = robot = load_robot(options["robot"])
        motors = self.controller.default_pose, self.controller.kp, self.controller.kd
        if any(len(each) != len(robot.joint_names) for each in motors):
            raise InputError(f"{policy.path}: default_pose, kp and kd need a number for each joint.")
        self._default, self._kp, self._kd = np.array(motors)
        keep_log_file_away()
        checksum(path)  # It names what is wrong with the file, or with those that it includes.
        self.model = model = compile_file(path, _furnish)
        self.data = mujoco.MjData(model)
        try:
            skeleton = Skeleton(model)
            joints = skeleton.joint_ids[_matched(robot.joint_names, skeleton.joint_names)]
            self.substeps = _substeps(model.opt.timestep)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION
        self.base, self.delay_substeps = skeleton.base, round(delay / model.opt.timestep)
        self._qpos, self._dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        free = model.body_jntadr[self.base]
        self._pose = self.data.qpos[model.jnt_qposadr[free] :][:7]
        self._twist = self.data.qvel[model.jnt_dofadr[free] :][:6]
        self._limit = np.minimum(robot.torque_limit, [torque_limit_of(model, j) or np.inf for j in joints])
        self._driven = select_joints(robot, options["action_joints"])
        # Reading a robot may have turned its base's frame, and moved its origin. The policy knows that frame.
        source = robot.description.source
        self._upright, self._turned = np.array(source.base_quat), rotation(np.array(source.base_quat)).T
        self._origin = -np.array(source.base_pos)
        self._stand()

    def reset(self) -> None:
        """At rest on the floor in the default pose, with nothing remembered."""
        mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        self.policy.reset()
        self.steps, self._action = 0, np.zeros(len(self._driven))
        self._frames: deque[np.ndarray] = deque(maxlen=self.controller.history)
        self._on_the_way = deque([self._default] * self.delay_substeps)

    def observe(self, command: np.ndarray) -> np.ndarray:
        """Add a frame to the history, and return the observation."""
        to_world, velocity, spin = self._motion()
        phase = 2 * math.pi * self.steps * CONTROL_DT / self.controller.gait_period
        terms = {
            "lin_vel": velocity @ to_world,
            "ang_vel": spin @ to_world,
            "gravity": -to_world[2],
            "command": command,
            "joint_offset": (self.data.qpos[self._qpos] - self._default)[self._driven],
            "joint_vel": self.data.qvel[self._dofs][self._driven],
            "action": self._action,
            "gait_clock": (math.sin(phase), math.cos(phase)),
        }
        frame = np.concatenate([terms[name] for name in self.controller.observation_layout])
        self._frames.extend([frame] * (1 if self._frames else self.controller.history))
        return np.concatenate(self._frames).astype(np.float32)

    def step(self, action: np.ndarray) -> None:
        """One control step, with the PD torques computed anew at each of the file's own steps."""
        if action.shape != self._action.shape or not np.isfinite(action).all():
            raise InputError(
                f"{self.policy.path}: must return {len(self._action)} finite numbers, one a joint."
            )
        data = self.data
        self._action, target = action.clip(-1, 1), self._default.copy()
        target[self._driven] += self.controller.action_scale * self._action
        for _ in range(self.substeps):
            self._on_the_way.append(target)
            error = self._on_the_way.popleft() - data.qpos[self._qpos]
            torque = self._kp * error - self._kd * data.qvel[self._dofs]
            data.qfrc_applied[self._dofs] = np.minimum(np.maximum(torque, -self._limit), self._limit)
            mujoco.mj_step(self.model, data)
        self.steps += 1

    def episode(self, commands: np.ndarray) -> Iterator[np.ndarray]:
        """A step for each command, until a fall. Yields the velocity, in the terms of a command."""
        self.reset()
        for command in commands:
            self.step(self.policy(self.observe(command)).astype(float))
            to_world, (x, y, _), spin = self._motion()
            low = self._pose[2] < self._lowest
            if low or to_world[2, 2] < math.cos(math.radians(60)) or self.diverged:
                return
            yaw = math.atan2(to_world[1, 0], to_world[0, 0])
            cos, sin = math.cos(yaw), math.sin(yaw)
            yield np.array([cos * x + sin * y, cos * y - sin * x, spin[2]])

    @property
    def diverged(self) -> bool:
        """MuJoCo puts a diverged robot back at its first pose, and says so only in its warning counters."""
        return bool(self.data.warning.number.any())

    def _motion(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The base's rotation matrix, and its linear and angular velocity in the world's frame."""
        own = rotation(self._pose[3:])
        to_world, spin = own @ self._turned, own @ self._twist[3:]
        shift = np.cross(spin, to_world @ self._origin) if self._origin.any() else 0.0
        return to_world, self._twist[:3] + shift, spin

    def _stand(self) -> None:
        """Make keyframe 0 the default pose, just clear of the floor."""
        model, data = self.model, self.data
        data.qpos[self._qpos], self._pose[3:] = self._default, self._upright
        floor = model.geom_pos[np.isin(model.geom_type, _GROUNDS), 2].min()
        for lifts in range(round(MAX_HEIGHT / LIFT)):
            self._pose[2] = floor + lifts * LIFT
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            bodies = model.geom_bodyid[data.contact.geom]
            ours, fixed = model.body_rootid[bodies] == self.base, model.body_weldid[bodies] == 0
            if not (ours.any(axis=1) & fixed.any(axis=1)).any():
                break
        if not lifts:
            raise InputError(
                f"{self.path}: no geom of the robot collides with a floor. Give the scene that has its contact pairs."
            )
        model.key_qpos[0], self._lowest = data.qpos, self._pose[2] - 0.4 * self.robot.height


def sim2sim(
    simulation: Simulation, commands: Sequence[np.ndarray], progress: Progress = no_progress
) -> dict[str, Any]:
    """Falls and tracking errors in an episode for each array of commands, against the pass mark."""
    scale, errors, scores, falls, divergences = simulation.robot.scale, [], [], 0, 0
    for done, told in enumerate(commands, start=1):
        velocities = np.reshape(list(simulation.episode(told)), (-1, 3))
        gaps = velocities - told[: len(velocities)]
        both = np.column_stack([np.hypot(gaps[:, 0], gaps[:, 1]), np.abs(gaps[:, 2])])
        errors.append(both[SETTLING_STEPS:])
        scores.append(100 * tracking_score(both[:, 0], both[:, 1], scale).sum() / len(told))
        falls, divergences = falls + (len(velocities) < len(told)), divergences + simulation.diverged
        progress(done, len(commands))
    settled = np.concatenate(errors)
    velocity_error, turn_error = settled.mean(axis=0).tolist() if len(settled) else (None, None)
    result = {
        "episodes": len(commands),
        "score": float(np.mean(scores)),
        "falls": falls,
        "fall_rate": falls / len(commands),
        "velocity_error": velocity_error,
        "turn_error": turn_error,
        "divergences": divergences,
        "delay": round(simulation.delay_substeps * simulation.model.opt.timestep, 9),
        "timestep": simulation.model.opt.timestep,
        "observes_lin_vel": "lin_vel" in simulation.controller.observation_layout,
        "scale": scale,
    }
    return {"passes": not failed_limits(result, pass_mark), **result}


def draw_commands(
    policy: OnnxPolicy, episodes: int, seconds: float = 20.0, seed: int = 0
) -> list[np.ndarray]:
    """Each episode's command at each step, from the range that the policy states, or else its task's."""
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"An episode lasts up to {MAX_SECONDS:g} seconds, got {seconds:g}.")
    stated = policy.commands
    if stated is None:
        task = find(str(policy.base_env_id)).load().CONFIG().commands
        turn = -task.max_turn_rate, task.max_turn_rate
        stated = CommandRange(
            forward=task.forward, sideways=task.sideways, turn=turn, stand=task.stand_share > 0
        )
    which = np.arange(max(round(seconds / CONTROL_DT), 1)) // round(COMMAND_SECONDS / CONTROL_DT)
    rng, plans = np.random.default_rng(evaluation_seed(seed)), []
    for _ in range(episodes):
        drawn = rng.uniform(stated.bounds[0], stated.bounds[1], (which[-1] + 1, 3))
        drawn[rng.random(len(drawn)) < STAND_SHARE * stated.stand] = 0
        plans.append(drawn[which])
    return plans


def _controller_of(policy: OnnxPolicy) -> _Controller:
    if "robot" not in policy.metadata:
        raise InputError(
            f"{policy.path}: has no metadata that says what it observes and drives. "
            "Write it with humanoid_agents.export_policy."
        )
    own = policy.own_terms
    if others := [name for name in policy.metadata["observation_layout"] if name not in TERMS or name in own]:
        raise InputError(
            f"{policy.path}: observes {', '.join(others)}, which only its env can give. "
            f"Give a policy that observes some of {', '.join(TERMS)}."
        )
    given = {
        key: value for key in _Controller.model_fields if (value := policy.metadata.get(key)) is not None
    }
    return _Controller.parse(given, str(policy.path))


def _matched(wanted: Sequence[str], found: Sequence[str]) -> list[int]:
    """Where each of the policy's joints is among the model's. A name may have or lack `_joint` at its end."""
    places = {name.removesuffix("_joint"): i for i, name in enumerate(found)}
    places |= {name: i for i, name in enumerate(found)}
    order = [places.get(name, places.get(name.removesuffix("_joint"), -1)) for name in wanted]
    missing = [name for name, place in zip(wanted, order, strict=True) if place < 0]
    extra = [name for i, name in enumerate(found) if i not in order]
    if missing or extra:
        raise InputError(
            f"Its joints do not match the policy's. Only in the policy: {', '.join(missing) or 'none'}. "
            f"Only in the model: {', '.join(extra) or 'none'}. Give a model of the same robot, or rename its joints."
        )
    return order


def _substeps(timestep: float) -> int:
    substeps = round(CONTROL_DT / timestep) if timestep >= CONTROL_DT / MAX_SUBSTEPS else 0
    if not math.isclose(substeps * timestep, CONTROL_DT, rel_tol=1e-4):
        raise InputError(
            f"Its time step of {timestep:g} s does not divide the control step of {CONTROL_DT:g} s into 1 to "
            f'{MAX_SUBSTEPS:,} steps. Set one that does, such as <option timestep="0.002"/>.'
        )
    return substeps


def _furnish(spec: mujoco.MjSpec) -> None:
    """A keyframe to start from, in place of the file's; and a floor, for a robot that comes without a scene."""
    for key in list(spec.keys):
        spec.delete(key)
    spec.add_key()
    if not any(geom.type in _GROUNDS for geom in spec.geoms):
        name, checker = "sim2sim floor", mujoco.mjtBuiltin.mjBUILTIN_CHECKER
        flat = mujoco.mjtTexture.mjTEXTURE_2D
        spec.add_texture(
            name=name, type=flat, builtin=checker, rgb1=[1] * 3, rgb2=[0.8] * 3, width=64, height=64
        )
        spec.add_material(name=name, texuniform=True).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        spec.worldbody.add_geom(type=_GROUNDS[0], size=[0, 0, 1], material=name, contype=1, conaffinity=1)
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False)
