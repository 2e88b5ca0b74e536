"""A picture of trained robots side by side, and how often each one's links touch each other.

    python benchmarks/strides.py PICTURE RUN... [--rows N]

Each row is a quarter of a stride later than the one above.
"""

import argparse

import gymnasium as gym
import imageio.v3 as imageio
import numpy as np

from humanoid_baselines.commands.output import print_table
from humanoid_envs import load_policy
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.video import INK, caption

ROBOTS, STEPS, SPEED = 16, 500, 0.8


def walked(run, rows):
    policy = load_policy(run)
    envs = gym.make_vec("HumanoidWalk-v0", ROBOTS, collisions="self", num_threads=1, **policy.env_options)
    state, camera, frames = envs.state, Camera(250, 400), []
    obs, _ = envs.reset(seed=0, options={"command": (SPEED * state.robot.scale, 0, 0)})
    stride = policy.metadata["gait_period"] / envs.dt
    shown = np.rint((8 + np.arange(1, rows + 1) / 4) * stride)
    touches = falls = 0
    for step in range(1, STEPS + 1):
        obs, _, fell, _, _ = envs.step(policy(obs))
        touches, falls = touches + (state.self_contacts > 0).sum(), falls + fell.sum()
        if step in shown:
            camera.view.azimuth = np.degrees(state.yaw[0]) + 115
            camera.view.distance = 2.9 * state.robot.height * state.robot.scale**-0.6
            frames.append(caption(camera.show(envs.task.snapshot()), [(state.robot.name, INK)]))
    return np.vstack(frames), (state.robot.name, falls, 100 * touches / (ROBOTS * STEPS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--rows", type=int, default=1)
    args = parser.parse_args()
    columns, table = zip(*(walked(run, args.rows) for run in args.runs), strict=True)
    imageio.imwrite(args.picture, np.hstack(columns))
    print_table(("robot", "falls", "% of steps with links touching"), table)
