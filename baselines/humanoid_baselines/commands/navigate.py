"""Walk the H1 to a room or a point of a house. With --plot and no goal, only draw the house's plan."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from humanoid_agents.navigation import Navigator, PursuitConfig
from humanoid_baselines.commands.arguments import Parser, count, seed
from humanoid_baselines.commands.output import Report, check_writable, print_json, print_table, progress
from humanoid_baselines.views.figures import check_figure_path
from humanoid_baselines.views.house_plan import save_house_plan
from humanoid_baselines.views.house_walk import FPS, HouseWalk, house_walk_frames
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.errors import InputError
from humanoid_envs.houses import SPLITS, TIERS, House, shipped_houses
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.video import check_video_path, write_video
from humanoid_envs.scoring.house import JOINTS_ENV_ID, choose_env


def run(parser: Parser, words: list[str]) -> None:
    args = _parse(parser, words)
    if args.plot:
        check_figure_path(args.plot)
    if args.video:
        check_video_path(args.video)
    check_writable(args.plot, args.video)
    houses = {"house": args.house, "tier": args.tier, "split": args.split}
    if args.goal is None and args.goal_xy is None:
        _show_house(args, _house(houses, args.seed))
        return
    with progress("walking") as report:
        agent = _agent(args)
        env_id, options = choose_env(agent, args.walker, env_options=args.env_options)
        ends = {"start_room": args.start, "start_pose": args.start_pose}
        ends |= {"goal_room": args.goal, "goal_xy": args.goal_xy}
        walk = HouseWalk(HumanoidEnv(env_id, **houses | options), agent, args.seed, ends)
        steps = _reported(walk, report)
        if args.video:
            with closing(Camera(*args.size)) as camera:
                write_video(args.video, house_walk_frames(walk, steps, camera), FPS)
        for _ in steps:
            pass
    if args.plot:
        save_house_plan(args.plot, walk.env.house, walk.first_plan, np.array(walk.track))
    _print(walk.result(), args.json)


def _parse(parser: Parser, words: list[str]) -> argparse.Namespace:
    add = parser.add_argument
    names = ", ".join(shipped_houses())
    add("--house", required=True, help=f"{names}, generated, a house file or a ROS map's YAML file")
    goal, start = parser.add_mutually_exclusive_group().add_argument, parser.add_mutually_exclusive_group()
    goal("--goal", metavar="ROOM")
    goal("--goal-xy", type=float, nargs=2, metavar=("X", "Y"), help="in m, as on the plan")
    start.add_argument("--start", metavar="ROOM", help="default: drawn from the seed")
    start.add_argument("--start-pose", type=float, nargs=3, metavar=("X", "Y", "YAW"), help="in m and rad")
    add("--tier", type=int, choices=TIERS, help="of a generated house (default: drawn from the seed)")
    add("--split", choices=SPLITS, default="train", help="of a generated house")
    add("--seed", type=seed, default=0, help="chooses the start, and a generated house")
    add("--agent", default="navigator", help="a shipped name, a run folder, an .onnx file or module:factory")
    add("--walker", help="the walking policy: a shipped name, a run folder or an .onnx file")
    add("--lookahead", type=float, metavar="METRES", help="of the navigator's pure pursuit")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--plot", type=Path, metavar="FILE", help="write the plan, as .png, .svg or .pdf")
    add("--video", type=Path, metavar="FILE", help="write the walk, as .mp4 or .gif")
    add("--size", type=count, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"), help="of the video")
    return parser.parse_with_env_options(words)


def _house(options: dict[str, Any], seed: int) -> House:
    """The house that a walk with these options and this seed takes place in."""
    env = HumanoidEnv(JOINTS_ENV_ID, **options)
    try:
        return env.house
    except ResetNeeded:
        env.reset(seed=seed)
        return env.house


def _show_house(args: argparse.Namespace, house: House) -> None:
    if not args.plot or args.video or args.start or args.start_pose:
        rooms = f"--goal ROOM ({', '.join(house.rooms)}) or " if house.rooms else ""
        raise house.error(f"give {rooms}--goal-xy X Y. With only --plot FILE, you get the plan in metres.")
    save_house_plan(args.plot, house)
    _print({"house": house.name, "rooms": list(house.rooms), "bounds": list(house.bounds)}, args.json)


def _agent(args: argparse.Namespace) -> Any:
    if args.lookahead is None:
        return args.agent
    if args.agent.lower() != "navigator":
        raise InputError(f"--lookahead is a setting of the navigator, not of {args.agent}.")
    return Navigator(pursuit=PursuitConfig.looking_ahead(args.lookahead))


def _reported(walk: HouseWalk, report: Report) -> Iterator[float]:
    for seconds in walk:
        whole = max(walk.info["shortest_path"], 1.0)
        report(max(whole - walk.info["goal_distance"], 0.0), whole)
        yield seconds


def _print(result: dict[str, Any], as_json: bool) -> None:
    def text(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return ", ".join(f"{item:.2f}" if isinstance(item, float) else item for item in value)
        return value

    if as_json:
        print_json(result)
    else:
        print_table(("measure", "value"), [(key, text(value)) for key, value in result.items()])
