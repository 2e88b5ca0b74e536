"""The Crowd view: the robots of a vector env on one floor. Each has its own world, so they never collide."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from humanoid_baselines.views.recording import Command, seen_from
from humanoid_baselines.views.walk import STEPS_A_FRAME
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.video import INK, caption

MAX_ROBOTS = 256
SPACING = 1.5  # Between neighbours at the start, in heights of the pelvis.


def crowd_frames(
    envs: HumanoidVectorEnv, policy: Any, seed: int, command: Command | None, camera: Camera
) -> Iterator[np.ndarray]:
    """Endless frames. The robots start on a grid, facing one way; one that falls starts again at its place."""
    records, snapshot, num_envs = envs.task.robots.state, envs.task.snapshot(), envs.num_envs
    height = snapshot.model.key_qpos[0, 2]
    places = (
        SPACING * height * np.column_stack(np.divmod(np.arange(num_envs), math.ceil(math.sqrt(num_envs))))
    )
    view, falls = camera.view, 0
    view.azimuth, view.elevation = 150, -24
    obs, _ = envs.reset(seed=seed, options={"command": command} if command else None)
    starts = records.copy()
    for step in itertools.count():
        fresh = records["episode_steps"] == 0
        if fresh.any():
            starts[fresh] = records[fresh]
            if hasattr(policy, "reset"):
                policy.reset(fresh)
            if command:
                envs.set_command(command)
        if step % STEPS_A_FRAME == 0:
            poses = seen_from(starts, records)
            poses[:, :2] += places
            middle = (poses[:, :2].min(axis=0) + poses[:, :2].max(axis=0)) / 2
            radius = np.linalg.norm(poses[:, :2] - middle, axis=1).max()
            distance = 3.5 * height + 1.45 * radius * max(camera.height / camera.width * 4 / 3, 1)
            ease = 0.1 if step else 1.0
            view.lookat[:] += ease * (np.append(middle, 0.7 * height - 0.08 * radius) - view.lookat)
            view.distance += ease * (distance - view.distance)
            text = f"{num_envs} robots   {step * envs.dt:.1f} s   falls: {falls}"
            yield caption(camera.show_crowd(snapshot, poses), [(text, INK)])
        obs, _, fell, _, _ = envs.step(policy(obs))
        falls += int(fell.sum())
