"""The Walk view: one robot, a following camera, and its commanded and actual velocity."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.rendering.camera import Camera, Mark
from humanoid_envs.rendering.video import caption
from humanoid_envs.scoring.agents import Progress, no_progress

FPS = 25
COMMANDED, ACTUAL = (0.05, 0.5, 0.2, 1.0), (0.1, 0.3, 0.85, 1.0)


def walk(env: HumanoidEnv, policy: Any, seed: int, command: Sequence[float] | None) -> Iterator[float]:
    """Run a policy for ever, starting again after a fall. Yields the seconds passed after each step."""
    ended = True
    for step in itertools.count(1):
        if ended:
            obs, _ = env.reset(
                seed=seed if step == 1 else None, options={"command": command} if command else None
            )
            if hasattr(policy, "reset"):
                policy.reset(np.ones(1, bool))
        obs, _, terminated, truncated, _ = env.step(np.ravel(policy(obs[None])))
        ended = terminated or truncated
        yield step * env.dt


def walk_frames(
    env: HumanoidEnv, steps: Iterator[float], camera: Camera, seconds: float, progress: Progress = no_progress
) -> Iterator[np.ndarray]:
    """Frames of the robot as `steps` moves it. The camera swings round slowly, to keep it side on."""
    state, total = env.state, max(round(seconds * FPS), 1)
    for index, _ in enumerate(itertools.islice(steps, 0, None, round(1 / (FPS * env.dt)))):
        if index == total:
            return
        yaw, (x, y, _) = state.yaw[0], state.base_pos[0]
        swing = (math.degrees(yaw) + 115 - camera.view.azimuth + 180) % 360 - 180
        camera.view.azimuth += swing * (0.03 if index else 1.0)
        to_world = np.array([[math.cos(yaw), math.sin(yaw), 0], [-math.sin(yaw), math.cos(yaw), 0]])
        shown = {
            "command": (state.command[0], COMMANDED, 0.02),
            "actual": (np.append(state.lin_vel_level[0, :2], state.ang_vel_world[0, 2]), ACTUAL, 0.06),
        }
        marks, lines = [], []
        for name, (velocity, colour, height) in shown.items():
            start = np.array([x, y, height])
            marks.append(Mark(start, start + 2 * velocity[:2] @ to_world, colour, arrow=True))
            lines.append((f"{velocity[0]:.2f} m/s   {velocity[2]:+.2f} rad/s   {name}", colour))
        yield caption(camera.show(env.task.snapshot(), marks), lines)
        progress(index + 1, total)
