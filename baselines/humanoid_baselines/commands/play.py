"""Watch a policy in a window, or record one of its views."""

import argparse
import itertools
import math
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_baselines.commands.arguments import Parser, count, seconds, seed
from humanoid_baselines.commands.output import check_writable, note_if_untrained, progress
from humanoid_baselines.training.critic import Critic
from humanoid_baselines.training.envs import registered
from humanoid_baselines.views import three_motion
from humanoid_baselines.views.critic import SHOVES, shove_until_down
from humanoid_baselines.views.crowd import MAX_ROBOTS, crowd_frames
from humanoid_baselines.views.figures import check_figure_path, new_figure, paper_style, save_figure
from humanoid_baselines.views.recording import Recording, record
from humanoid_baselines.views.reward_trace import draw_reward_trace, tracing_env
from humanoid_baselines.views.traced import CHART_INCHES, traced_frames, traced_steps
from humanoid_baselines.views.training_setup import training_setup
from humanoid_baselines.views.walk import FPS, walk, walk_frames
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.adapters.shared import TaskAdapter
from humanoid_envs.adapters.vector import HumanoidVectorEnv
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.conditions import CONDITIONS
from humanoid_envs.policies import OnnxPolicy, command_range, load_policy
from humanoid_envs.registry import find, with_options
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.screen import Window
from humanoid_envs.rendering.video import check_video_path, write_video
from humanoid_envs.robots import load_robot
from humanoid_envs.scoring.agents import make_agent, names_policy_file
from humanoid_envs.scoring.lifetime import ENV_ID as G1_ENV_ID
from humanoid_envs.scoring.setting import (
    ANY_ROBOT,
    ROUGH,
    command_scale,
    env_id_for,
    keeping_to_commands,
    options_for,
)

Args = argparse.Namespace
VIDEO_SECONDS = 10
MAX_KEPT_SECONDS = 600  # For the views that keep the whole episode, to plot it.
STEADY = (0.5, 0.0, 0.0)
VIEW_FLAGS = {
    "walk": ("command",),
    "crowd": ("command", "robots"),
    "three-motion": ("plot", "turn_rate"),
    "reward-trace": ("plot", "command", "terms"),
    "critic": ("plot", "command", "shoves"),
}


def run(parser: Parser, words: list[str]) -> None:
    args = _parse(parser, words)
    _check(args)
    args.source = load_policy(args.agent) if names_policy_file(args.agent) else args.agent
    args.env = registered(args.env) if args.env else env_id_for(args.source)
    entry = find(args.env)
    if str(entry.built_in_id()).startswith("H1House"):
        raise InputError(f"To watch an agent in {args.env}, use `humanoid navigate --video FILE`.")
    if entry.built_in_id() == ROUGH and args.view in ("crowd", "three-motion"):
        raise InputError(f"The {args.view} view needs a level floor: add --env {ANY_ROBOT}.")
    args.options = options_for(args.source, args.env, args.env_options)
    if "robot" in args.options:
        args.options["robot"] = load_robot(args.options["robot"])  # Its file is read once.
    if args.command:
        note_if_untrained(args.agent, args.source, args.command)
    elif args.view in ("walk", "crowd") and "commands" not in args.env_options:
        args.options = with_options(args.options, keeping_to_commands(args.source))
    if args.skin == "meshes":
        args.options["skin"] = args.skin
    if args.schedule:
        args.options["schedule"] = args.schedule
    elif entry.built_in_id() == G1_ENV_ID and "schedule" not in entry.options:
        # Its own would begin on a floor that the policy never met.
        args.options.setdefault("schedule", "normal")
    views = {
        "walk": _walk,
        "crowd": _crowd,
        "three-motion": _three_motion,
        "reward-trace": _reward_trace,
        "critic": _critic,
    }
    with closing(Camera(*args.size)) as camera:
        views[args.view](args, camera)


def _parse(parser: Parser, words: list[str]) -> Args:
    add = parser.add_argument
    add("agent", help="a shipped name, a run folder, an .onnx file or module:factory")
    add("--view", type=str.lower, choices=VIEW_FLAGS, default="walk")
    add("--video", type=Path, help="an .mp4 or .gif file to write, instead of opening a window")
    add("--plot", type=Path, help="three-motion, reward-trace, critic: a .png, .svg or .pdf file to write")
    add("--seconds", type=seconds, help="how long (default: 10 in a video, endless in a window, 8 a motion)")
    add("--command", type=float, nargs=3, metavar=("FORWARD", "SIDEWAYS", "TURN"), help="m/s and rad/s")
    add("--env", help="the env id, or file.py:Id (default: the one that the policy was made for)")
    add(
        "--schedule",
        "--condition",
        help=f"a condition ({', '.join(CONDITIONS)}, hill.toml, mine.py:hill), or CONDITION:STEPS,...",
    )
    add("--seed", type=seed, default=0)
    add("--size", type=count, nargs=2, metavar=("WIDTH", "HEIGHT"), help="of each picture of the robot")
    add("--skin", type=str.lower, choices=("shapes", "meshes"), default="shapes")
    add("--robots", type=count, help="crowd: how many (default: 16)")
    add(
        "--turn-rate", type=float, help="three-motion: of the spin (default: the most that it was trained on)"
    )
    add("--terms", nargs="+", metavar="TERM", help="reward-trace: the task's terms, or the run's own")
    add("--shoves", type=float, nargs="+", metavar="SPEED", help=f"critic: in m/s (default: {SHOVES})")
    args = parser.parse_with_env_options(words)
    args.size = args.size or ((640, 480) if args.view in ("walk", "crowd") else (400, 480))
    return args


def _check(args: Args) -> None:
    flags = VIEW_FLAGS[args.view]
    for flag in itertools.chain(*VIEW_FLAGS.values()):
        if vars(args)[flag] is not None and flag not in flags:
            views = " or ".join(view for view, its in VIEW_FLAGS.items() if flag in its)
            raise InputError(f"--{flag.replace('_', '-')} goes with --view {views}, not with {args.view}.")
    if args.view != "walk" and not (args.video or args.plot):
        plot = " or --plot FILE" * ("plot" in flags)
        raise InputError(f"The {args.view} view has no window: give --video FILE{plot}.")
    if "plot" in flags and (args.seconds or 0) > MAX_KEPT_SECONDS:
        raise InputError(f"The {args.view} view lasts at most {MAX_KEPT_SECONDS} seconds.")
    if (args.robots or 0) > MAX_ROBOTS:
        raise InputError(f"A crowd has at most {MAX_ROBOTS} robots.")
    if args.turn_rate is not None and not 0 < abs(args.turn_rate) < math.inf:
        raise InputError(f"--turn-rate must be a finite number other than 0, got {args.turn_rate}.")
    if args.plot:
        check_figure_path(args.plot)
    if args.video:
        check_video_path(args.video)
    check_writable(args.plot, args.video)


def _walk(args: Args, camera: Camera) -> None:
    env = HumanoidEnv(args.env, **args.options)
    steps = walk(env, _policy(args, env), args.seed, args.command)
    if args.video:
        _film(args, walk_frames(env, steps, camera))
        return
    with closing(Window(env.dt)) as window:
        for elapsed in steps:
            window.show(env.task.snapshot())
            if window.dismissed or (args.seconds and elapsed >= args.seconds):
                break


def _crowd(args: Args, camera: Camera) -> None:
    envs = HumanoidVectorEnv(args.env, args.robots or 16, num_threads=1, **args.options)
    _film(args, crowd_frames(envs, _policy(args, envs), args.seed, args.command, camera))


def _three_motion(args: Args, camera: Camera) -> None:
    env = HumanoidEnv(args.env, **args.options)
    turn_rate = args.turn_rate or training_setup(args.source, command_scale(env)).top_turn_rate
    duration = args.seconds or three_motion.MOTION_SECONDS
    motions = three_motion.three_motions(env, _policy(args, env), args.seed, turn_rate, duration)
    _plot(args, partial(three_motion.draw_tracks, tests={args.agent: motions}), (7.0, 2.7))
    frames = three_motion.three_motion_frames(motions, env.task.snapshot(), camera, FPS)
    _film(args, frames, len(three_motion.frame_steps(motions, FPS)))


def _reward_trace(args: Args, camera: Camera) -> None:
    env, terms = tracing_env(args.env, training_setup(args.source), args.terms, **args.options)
    recording = record(
        env, _policy(args, env), args.seed, _held_command(args, env), args.seconds or VIDEO_SECONDS
    )
    _trace(args, env, camera, recording, partial(draw_reward_trace, recording=recording, traced=terms))


def _critic(args: Args, camera: Camera) -> None:
    if not isinstance(args.source, OnnxPolicy):
        raise InputError(f"{args.agent} has no critic: give a shipped policy or a run folder.")
    critic = Critic(args.source.path)
    options = args.options | {"critic_observation": True}
    # The critic may see terms that the policy does not.
    if critic.observations or "observations" in find(args.env).options:
        if not args.source.run and critic.runs_code:
            raise InputError(
                f"The critic of {args.agent} observes its author's own terms: give the run's folder."
            )
        options |= with_options(
            {"observations": critic.observations}, {"observations": args.env_options.get("observations", {})}
        )
    env = HumanoidEnv(args.env, **options)
    shoved = shove_until_down(
        env,
        _policy(args, env),
        critic,
        args.seed,
        _held_command(args, env),
        args.shoves or [speed * command_scale(env) for speed in SHOVES],
        args.seconds,
    )
    _trace(args, env, camera, shoved.recording, shoved.draw, marks=shoved.marks)


def _held_command(args: Args, env: TaskAdapter) -> tuple[float, ...]:
    return args.command or tuple(command_range(args.source).clip(np.multiply(STEADY, command_scale(env))))


def _policy(args: Args, env: TaskAdapter) -> Any:
    policy = make_agent(args.source, env, args.seed)
    if not callable(policy):
        raise InputError(f"{args.agent} is not a policy that can be called as policy(obs).")
    return policy


def _trace(
    args: Args, env: HumanoidEnv, camera: Camera, recording: Recording, draw: Callable, **more: Any
) -> None:
    _plot(args, draw, CHART_INCHES)
    _film(
        args,
        traced_frames(recording, draw, env.task.snapshot(), camera, **more),
        len(traced_steps(recording)),
    )


def _plot(args: Args, draw: Callable, inches: tuple[float, float]) -> None:
    if args.plot:
        with paper_style():
            draw(figure := new_figure(*inches))
            save_figure(figure, args.plot, dpi=170)
        print(args.plot)


def _film(args: Args, frames: Iterable[np.ndarray], total: int | None = None) -> None:
    """Write `total` frames, or those of `--seconds`, if a video was asked for."""
    if not args.video:
        return
    length = total or max(round((args.seconds or VIDEO_SECONDS) * FPS), 1)
    with progress("recording") as report:

        def reported() -> Iterable[np.ndarray]:
            for done, frame in enumerate(itertools.islice(frames, length), start=1):
                yield frame
                report(done, length)

        write_video(args.video, reported(), FPS)
    print(args.video)
