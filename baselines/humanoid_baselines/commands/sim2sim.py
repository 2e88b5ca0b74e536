"""Run a policy on someone else's MJCF, untouched, in a plain MuJoCo loop."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import mujoco
import numpy as np

from humanoid_baselines.commands.arguments import Parser, count, seconds, seed
from humanoid_baselines.commands.output import (
    check_writable,
    note_if_untrained,
    print_json,
    print_table,
    progress,
)
from humanoid_baselines.views.walk import ACTUAL, COMMANDED, FPS, STEPS_A_FRAME
from humanoid_envs.policies import load_policy
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.video import caption, check_video_path, write_video
from humanoid_envs.scoring.sim2sim import Simulation, draw_commands, pass_mark, sim2sim

EPISODES, MAX_EPISODES = 32, 1000


def run(parser: Parser, words: list[str]) -> None:
    add = parser.add_argument
    add("policy", help="a shipped name, a run folder or an .onnx file")
    add("--model", type=Path, required=True, metavar="FILE", help="an MJCF: a scene, or the robot alone")
    add("--delay", type=float, default=0.0, metavar="S", help="of the joint targets, in seconds")
    add("--episodes", type=count, help=f"default: {EPISODES}, or 1 with --command")
    add("--seconds", type=seconds, default=20.0, help="of each episode (default: 20)")
    add("--command", type=float, nargs=3, metavar=("FORWARD", "SIDEWAYS", "TURN"), help="m/s and rad/s")
    add("--seed", type=seed, default=0, help="of the commands, which are drawn from the policy's range")
    add("--video", type=Path, metavar="FILE", help="write the first episode, as .mp4 or .gif")
    add("--size", type=count, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"), help="of the video")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_args(words)
    if (args.episodes or 0) > MAX_EPISODES:
        parser.error(f"--episodes is at most {MAX_EPISODES:,}")
    if args.command and not np.isfinite(args.command).all():
        parser.error("--command is three finite numbers")
    if args.video:
        check_video_path(args.video)
        check_writable(args.video)
    policy = load_policy(args.policy)
    simulation = Simulation(policy, args.model.expanduser(), args.delay)
    commands = draw_commands(
        policy, args.episodes or (1 if args.command else EPISODES), args.seconds, args.seed
    )
    if args.command:
        note_if_untrained(args.policy, policy, args.command)
        commands = [np.broadcast_to(args.command, each.shape) for each in commands]
    with progress("simulating") as report:
        if args.video:
            with closing(Camera(*args.size)) as camera:
                write_video(args.video, _frames(simulation, commands[0], camera), FPS)
        result = sim2sim(simulation, commands, report)
    if args.json:
        print_json({"policy": args.policy, "model": str(args.model), "seed": args.seed, **result})
        return
    marks = {key: f"at most {most:.3g}" for key, most in pass_mark(result["scale"])[0].items()}
    rows = [[key, value, marks.get(key, "")] for key, value in result.items()]
    print_table(("measure", "value", "to pass"), rows, f"{args.policy} on {args.model.name}")


def _frames(simulation: Simulation, commands: np.ndarray, camera: Camera) -> Iterator[np.ndarray]:
    snapshot: Any = SimpleNamespace(model=simulation.model, data=simulation.data, ground_height=0.0)
    simulation.model.vis.quality.shadowsize = 1024  # Without a GPU, the usual size takes a second a frame.
    camera.view.type, camera.view.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, simulation.base
    camera.view.distance = 3.2 * simulation.robot.height
    simulation.reset()
    mujoco.mj_forward(simulation.model, simulation.data)
    steps = zip(commands, itertools.chain([np.zeros(3)], simulation.episode(commands)), strict=False)
    for told, velocity in itertools.islice(steps, 0, None, STEPS_A_FRAME):
        lines = [
            ("{:+.2f}, {:+.2f} m/s   {:+.2f} rad/s   ".format(*values) + name, colour)
            for values, name, colour in ((told, "command", COMMANDED), (velocity, "actual", ACTUAL))
        ]
        yield caption(camera.show(snapshot), lines)
