"""The Walk view: one robot, a following camera, and its commanded and actual velocity."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from humanoid_baselines.views.recording import Command, episode
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.rendering.camera import Camera, Mark
from humanoid_envs.rendering.video import caption

FPS = 25
STEPS_A_FRAME = round(1 / (FPS * CONTROL_DT))
COMMANDED, ACTUAL = (0.05, 0.5, 0.2, 1.0), (0.1, 0.3, 0.85, 1.0)


def walk(env: HumanoidEnv, policy: Any, seed: int, command: Command | None) -> Iterator[float]:
    """Run a policy for ever, starting again after a fall. Yields the seconds passed after each step."""
    episodes = (episode(env, policy, None if count else seed, command) for count in itertools.count())
    for step, _ in enumerate(itertools.chain.from_iterable(episodes), start=1):
        yield step * env.dt


def walk_frames(env: HumanoidEnv, steps: Iterator[float], camera: Camera) -> Iterator[np.ndarray]:
    """Frames, `FPS` a second, for as long as `steps` moves the robot."""
    for index, _ in enumerate(itertools.islice(steps, 0, None, STEPS_A_FRAME)):
        yield walk_frame(camera, env.task.snapshot(), env.task.robots.state[0], first=not index)


def mark_size(snapshot: Snapshot) -> float:
    """Lines and arrows shrink with a robot whose base stands lower than the G1's."""
    return min(snapshot.model.key_qpos[0, 2] / 0.7, 1.0)


def walk_frame(
    camera: Camera, snapshot: Snapshot, robot: np.void, first: bool, more_marks: Sequence[Mark] = ()
) -> np.ndarray:
    """One frame of a robot, given with its record. The camera swings round slowly, to keep it side on."""
    yaw, (x, y, _) = robot["yaw"], robot["base_pos"]
    swing = math.remainder(math.degrees(yaw) + 115 - camera.view.azimuth, 360)
    camera.view.azimuth += swing * (1.0 if first else 0.03)
    to_world = np.array([[math.cos(yaw), math.sin(yaw), 0], [-math.sin(yaw), math.cos(yaw), 0]])
    shown = {
        "command": (robot["command"], COMMANDED, 0.02),
        "actual": (np.append(robot["lin_vel_level"][:2], robot["ang_vel_world"][2]), ACTUAL, 0.06),
    }
    marks, lines, size = list(more_marks), [], mark_size(snapshot)
    for name, (velocity, colour, height) in shown.items():
        start = np.array([x, y, snapshot.ground_height + height * size])
        marks.append(
            Mark(
                start, start + 2 * math.sqrt(size) * velocity[:2] @ to_world, colour, 0.012 * size, arrow=True
            )
        )
        lines.append((f"{velocity[0]:.2f} m/s   {velocity[2]:+.2f} rad/s   {name}", colour))
    return caption(camera.show(snapshot, marks), lines)
