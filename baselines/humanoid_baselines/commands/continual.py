"""Run one lifetime, of the G1 or of another --env.robot, with checkpoints."""

import itertools
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from humanoid_baselines.commands.arguments import Parser, seconds, seed
from humanoid_baselines.commands.output import check_writable, print_json, print_phases, print_table, progress
from humanoid_baselines.training.lifetime import run_lifetime
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_baselines.views.figures import check_figure_path
from humanoid_baselines.views.lifetime import save_lifetime_plot
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.schedule import DEFAULT_SCHEDULE, FOR_EVER, Schedule
from humanoid_envs.robots import Robot, load_robot
from humanoid_envs.scoring.agents import loaded
from humanoid_envs.scoring.continual import ranked_schedule, summarize
from humanoid_envs.scoring.lifetime import ENV_ID, Frozen, Lifetime
from humanoid_envs.scoring.setting import options_for

DEFAULT_AGENT = "stream-fast"


def run(parser: Parser, words: list[str]) -> int:
    parser.add_argument("--agent", help=f"a shipped name or module:factory (default: {DEFAULT_AGENT})")
    parser.add_argument(
        "--schedule",
        help="CONDITION:STEPS[:RAMP],... such as ice:200000,hill.toml:5000,mine.py:gusts:5000, "
        "or `ranked` (default: 4M steps)",
    )
    parser.add_argument("--seed", type=seed, help="(default: 0)")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument(
        "--plot", type=Path, help="a .png, .svg or .pdf; also runs the schedule with learning off"
    )
    parser.add_argument("--out", type=Path, help="the lifetime's folder (default: a new runs/lifetime-N)")
    parser.add_argument(
        "--resume", action="store_true", help="continue the lifetime in --out, or else the latest"
    )
    parser.add_argument("--checkpoint-seconds", type=seconds, default=10.0, help="(default: 10)")
    args = parser.parse_with_env_options(words)
    if args.plot:
        check_figure_path(args.plot)
        check_writable(args.plot)
    folder = RunFolder(args.out or _default_folder(args.resume))
    config, robot = _config(args, folder)
    with progress("lifetime") as report:
        life = run_lifetime(config, folder, args.resume, args.checkpoint_seconds, report, robot)
    if not life.over:
        hint = (
            f"Continue with --resume --out {folder.path}"
            if life.can_be_saved
            else "This learner cannot be resumed"
        )
        print(f"Stopped at step {life.steps:,}. {hint}", file=sys.stderr)
        return 130
    result = summarize(life.episodes, life.schedule)
    result["steps_per_second"] = life.steps_per_second
    if args.json:
        print_json({"agent": config["agent"], "seed": config["seed"], **result, "folder": str(folder.path)})
    else:
        print_phases(result.pop("phases"))
        print_table(("measure", config["agent"]), [*result.items(), ("folder", folder.path)])
    if args.plot:
        episodes = {"learning on": life.episodes, "learning off": _without_learning(config, life).episodes}
        save_lifetime_plot(args.plot, episodes, life.schedule, config["agent"])
    return 0


def _default_folder(resume: bool) -> Path:
    matches = (re.fullmatch(r"lifetime-(\d+)", path.name) for path in Path("runs").glob("lifetime-*"))
    latest = max(itertools.chain([0], (int(match[1]) for match in matches if match)))
    return Path("runs", f"lifetime-{max(latest + (not resume), 1)}")


def _config(args: Namespace, folder: RunFolder) -> tuple[dict[str, Any], Robot]:
    """The settings and the robot: from the flags, else from the folder that is resumed, else the defaults."""
    config: dict[str, Any] = {"agent": DEFAULT_AGENT, "seed": 0, "schedule": DEFAULT_SCHEDULE, "env": {}}
    args.env, record = args.env_options or None, folder.read_record() if args.resume else {}
    if args.resume:
        stored = {"env": {}} | record.get("config", {})
        if stored.get("env_id") != ENV_ID or not stored.keys() >= config.keys():
            raise InputError(
                f"{folder.path} holds a run on {stored.get('env_id')} that is not a lifetime of {ENV_ID}."
            )
        config = {key: stored[key] for key in config}
    given = {key: vars(args)[key] for key in config if vars(args)[key] is not None}
    wanted = config | given
    robot = load_robot(
        record.get("robot") or options_for(loaded(wanted["agent"]), ENV_ID, wanted["env"]).get("robot", "g1")
    )
    if args.resume or "schedule" not in given:
        config["schedule"] = Schedule(config["schedule"], robot).as_json()
    if "schedule" in given:
        ranked = given["schedule"].lower() == "ranked"
        schedule = Schedule(ranked_schedule(wanted["seed"]) if ranked else given["schedule"], robot)
        if schedule.steps >= FOR_EVER:
            raise InputError(f"Give the phase its steps, such as --schedule {given['schedule']}:100000.")
        given["schedule"] = schedule.as_json()
    if args.resume and (changed := [key for key in given if given[key] != config[key]]):
        raise InputError(f"{folder.path} was started with another {changed[0]}. Resume it unchanged.")
    return config | given, robot


def _without_learning(config: dict[str, Any], learned: Lifetime) -> Lifetime:
    life = Lifetime(config["agent"], config["schedule"], config["seed"], env_options=learned.env_options)
    life.learner = Frozen(life.learner.act)
    with progress("learning off") as report:
        while not life.over:
            life.live_episode()
            report(life.steps, life.schedule.steps)
    return life
