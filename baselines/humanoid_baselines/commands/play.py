"""Watch a policy in a window, or record it."""

from contextlib import closing
from pathlib import Path

from humanoid_baselines.commands.arguments import Parser, count, seconds, seed
from humanoid_baselines.commands.output import progress
from humanoid_baselines.views.walk import FPS, walk, walk_frames
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.policies import load_policy
from humanoid_envs.registry import TASKS
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.screen import Window
from humanoid_envs.rendering.video import check_video_path, write_video
from humanoid_envs.scoring.agents import make_agent, names_policy_file
from humanoid_envs.scoring.velocity import ENV_ID


def run(parser: Parser, words: list[str]) -> None:
    parser.add_argument("agent", help="a shipped name, a run folder, an .onnx file or module:factory")
    parser.add_argument(
        "--video", type=Path, help="an .mp4 or .gif file to write, instead of opening a window"
    )
    parser.add_argument(
        "--seconds", type=seconds, help="how long (default: 10 in a video, endless in a window)"
    )
    parser.add_argument(
        "--command", type=float, nargs=3, metavar=("FORWARD", "SIDEWAYS", "TURN"), help="m/s and rad/s"
    )
    parser.add_argument("--env", help="the env id (default: the one that the policy was made for)")
    parser.add_argument("--seed", type=seed, default=0)
    parser.add_argument("--size", type=count, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"))
    args = parser.parse_args(words)
    agent = load_policy(args.agent) if names_policy_file(args.agent) else args.agent
    env_id = args.env or getattr(agent, "metadata", {}).get("env_id", ENV_ID)
    if env_id not in TASKS:
        raise unknown("env", env_id, TASKS)
    env = HumanoidEnv(env_id)
    policy = make_agent(agent, env, args.seed)
    if not callable(policy):
        raise InputError(f"{args.agent} is not a policy that can be called as policy(obs).")
    steps = walk(env, policy, args.seed, args.command)
    if args.video:
        check_video_path(args.video)
        with closing(Camera(*args.size)) as camera, progress("recording") as report:
            write_video(args.video, walk_frames(env, steps, camera, args.seconds or 10, report), FPS)
        print(args.video)
        return
    with closing(Window(env.dt)) as window:
        for elapsed in steps:
            window.show(env.task.snapshot())
            if window.dismissed or (args.seconds and elapsed >= args.seconds):
                break
