"""Score agents, and make a leaderboard entry of them. See docs/guides/leaderboard.md."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from humanoid_baselines.commands.arguments import Parser, count, seconds, seed
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_baselines.leaderboard.entry import BUDGETS, MIN_SEEDS, TEXTS
from humanoid_baselines.leaderboard.sources import Source, read_source
from humanoid_baselines.leaderboard.submitting import submit
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_envs.errors import InputError
from humanoid_envs.policies import POLICY_FILE, locate
from humanoid_envs.scoring.house import JOINTS_ENV_ID

_FIELDS = (*TEXTS, "track", "budget", "replay", "pretrained")


def run(parser: Parser, words: list[str]) -> None:
    args = _parse(parser, words)
    fields = {key: vars(args)[key] for key in _FIELDS if vars(args)[key] is not None}
    fields["trained"] = not args.untrained
    files = {path.name: path for path in args.include}
    if len(files) < len(args.include):
        raise InputError("--include: two files have the same name, and an entry has no subfolders.")
    if args.walker:
        fields["walker"], files["walker.onnx"] = "walker.onnx", locate(args.walker, POLICY_FILE)
    if args.joints:
        fields["env_id"] = JOINTS_ENV_ID
    slug = "-".join(re.findall(r"[a-z0-9]+", args.name.lower()))
    if not slug and not args.out:
        raise InputError("This name makes no folder name: give one with --out.")
    out = args.out or Path("leaderboard", slug)
    with progress("scoring") as report:
        entry = submit(_sources(args), fields, files, out, report, scores=not args.no_score)
    if args.json:
        print_json({"folder": str(out), **entry.model_dump(mode="json")})
        return
    if keys := [key for key in ("score", "return") if key in entry.seeds[0].result]:
        print_table(("seed", *keys), [(one.seed, *(one.result[key] for key in keys)) for one in entry.seeds])
    print(f"{out} is ready. Check it with `humanoid leaderboard verify`, and send it by pull request.")


def _parse(parser: Parser, words: list[str]) -> argparse.Namespace:
    add, either = parser.add_argument, argparse.BooleanOptionalAction
    add("track", type=str.lower, choices=TRACKS)
    add(
        "agents",
        nargs="+",
        help="one for each seed: a run folder, an .onnx file, file.py:factory or a shipped name",
    )
    add("--name", required=True, help="as the board shows it")
    add("--authors")
    add("--link", help="to the code or the paper")
    add("--summary", help="one line on the method")
    add("--tuning", help="how much its settings were tuned, such as '3 trials'")
    add("--out", type=Path, help="the entry's folder (default: leaderboard/NAME)")
    add("--budget", type=str.upper, choices=BUDGETS, help="enter the algorithm division")
    add("--untrained", action="store_true", help="nothing was trained, so one agent is enough")
    add("--no-score", action="store_true", help="claim no score, and leave the scoring to the verifier")
    add("--seeds", type=seed, nargs="+", metavar="N", help="one for each agent; continual: the lifetimes")
    add("--steps", type=count, help="all the training steps of one seed, where no run folder says")
    add("--core-seconds", type=seconds, help="likewise, its processor time")
    add("--command", help="likewise, the command that trained it")
    add("--curves", type=Path, nargs="+", metavar="CSV", help="likewise, each seed's steps and return")
    add("--include", type=Path, nargs="+", default=[], metavar="FILE", help="files that the code needs")
    add("--replay", action=either, help="continual: whether it learns from stored transitions")
    add("--pretrained", action=either, help="continual: whether it starts pretrained")
    add("--walker", help="house: the entry's own walking policy")
    add("--joints", action="store_true", help="house: the agent drives the joints")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_args(words)
    for flag in ("walker", "joints"):
        if vars(args)[flag] and args.track != "house":
            raise InputError(f"The {args.track} track has no --{flag}.")
    if args.track == "continual" and None in (args.replay, args.pretrained):
        raise InputError(
            "A continual entry needs --replay or --no-replay, and --pretrained or --no-pretrained."
        )
    if (args.steps is None) != (args.core_seconds is None):
        raise InputError("Give --steps and --core-seconds together.")
    return args


def _sources(args: argparse.Namespace) -> list[Source]:
    """The agents, with what the flags add to their records."""
    sources = [read_source(agent) for agent in args.agents]
    if args.track == "continual":  # The seeds are lifetimes, whatever the agent was pretrained with.
        lifetimes = len(args.seeds or range(1 if args.untrained else MIN_SEEDS))
        sources = sources * lifetimes if len(sources) == 1 else sources
        sources = [replace(each, facts={}, curve=None) for each in sources]
    for flag in ("seeds", "curves"):
        if vars(args)[flag] and len(vars(args)[flag]) != len(sources):
            raise InputError(f"--{flag} needs one value for each of the {len(sources)} agents.")
    given = {key: vars(args)[key] for key in ("steps", "core_seconds", "command") if vars(args)[key]}
    for index, source in enumerate(sources):
        if args.steps and args.steps < source.facts.get("steps", 0):
            raise InputError(f"{source.label} took {source.facts['steps']:,} steps, more than --steps says.")
        source.facts = (
            {"seed": index} | source.facts | given | ({"seed": args.seeds[index]} if args.seeds else {})
        )
        source.curve = args.curves[index] if args.curves else source.curve
    return sources
