"""Score an agent on a track."""

import inspect
from pathlib import Path
from typing import Any

from humanoid_baselines.commands.arguments import Parser, count, seed
from humanoid_baselines.commands.output import check_writable, print_json, print_phases, print_table, progress
from humanoid_baselines.views.factors import save_factors
from humanoid_baselines.views.figures import check_figure_path
from humanoid_baselines.views.success import save_heat_map
from humanoid_envs.errors import InputError
from humanoid_envs.robots import load_robot
from humanoid_envs.scoring import TRACKS, scorer
from humanoid_envs.scoring.agents import loaded
from humanoid_envs.scoring.robust import pass_mark
from humanoid_envs.scoring.setting import options_for
from humanoid_envs.scoring.velocity import limits

IDLE_EPISODES = 16  # On the walking tracks, where doing nothing always ends alike.
MARKS = {"walks": ("to walk", limits), "passes": ("to pass", pass_mark)}


def run(parser: Parser, words: list[str]) -> None:
    parser.add_argument("track", help=", ".join(TRACKS))
    parser.add_argument("agent", help="a shipped name, a run folder, an .onnx file or module:factory")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument("--seed", type=seed, default=0, help="which set of evaluation seeds (default: 0)")
    parser.add_argument(
        "--episodes", type=count, help="all but continual: fewer than the track's, for a quick look"
    )
    parser.add_argument(
        "--schedule",
        help="continual: CONDITION:STEPS,... in place of the ranked one, such as ice:5000,hill.toml:5000",
    )
    parser.add_argument("--plot", type=Path, help="robust, rough: a plot to write, as .png, .svg or .pdf")
    parser.add_argument("--walker", help="house: the entry's own walking policy")
    parser.add_argument(
        "--joints", action="store_const", const=True, help="house: the agent drives the joints"
    )
    args = parser.parse_with_env_options(words)
    score = scorer(args.track)
    options = {key: vars(args)[key] for key in ("seed", "episodes", "schedule", "walker", "joints")}
    options = {key: value for key, value in options.items() if value is not None}
    for key in options.keys() - inspect.signature(score).parameters.keys():
        raise InputError(f"The {args.track} track has no --{key}.")
    if args.plot:
        if args.track not in ("robust", "rough"):
            raise InputError(f"The {args.track} track has no --plot.")
        check_figure_path(args.plot)
        check_writable(args.plot)
    result = show_score(args.track, args.agent, args.json, args.env_options, **options)
    if args.plot and args.track == "robust":
        save_factors(args.plot, result["factors"], args.agent)
    elif args.plot:
        save_heat_map(result, args.agent, args.plot)


def show_score(
    track: str, source: str, as_json: bool, changes: dict[str, Any], **options: Any
) -> dict[str, Any]:
    """Score an agent and print the result. `changes` are options of the env."""
    score = scorer(track)
    with progress("scoring") as report:
        agent = loaded(source)
        if "robot" in changes:
            changes = changes | {"robot": load_robot(changes["robot"])}  # Its file is read once.
        result = score(agent, progress=report, env_options=changes, **options)
    if as_json:
        print_json(result)
        return result
    if "success" in result:
        _print_success(result, source)
        return result
    if "walks" in result:
        options["episodes"] = min(result["episodes"], IDLE_EPISODES)
    if "factors" in result:
        options["disturbed"] = False
    with progress("do-nothing") as report:
        if robot := options_for(agent, result["env_id"], changes).get("robot"):
            changes = changes | {"robot": robot}
        idle = score("do-nothing", progress=report, env_options=changes, **options)
    if "phases" in result:
        print_phases(result.pop("phases"))
    header = ["measure", "agent", "do-nothing"]
    left_out = ("track", "env_id", "seed", "ranked", "unranked_because", "factors", "factor_episodes")
    rows = [[key, result[key], idle[key]] for key in result if key not in left_out]
    for key, (title, marks) in MARKS.items():
        if key in result:
            most, least = marks(result.get("scale", 1.0))
            shown = {name: f"at most {limit:.3g}" for name, limit in most.items()}
            shown |= {name: f"at least {limit:.3g}" for name, limit in least.items()}
            header, rows = [*header, title], [[*row, shown.get(row[0], "")] for row in rows]
    print_table(header, rows, f"{source} on {result['env_id']}")
    if "factors" in result:
        _print_factors(result)
    if not result["ranked"]:
        print(f"Unranked: {result['unranked_because']}.")
    return result


def _print_success(result: dict[str, Any], source: str) -> None:
    rows = result["success"]
    header = ["% crossed", *(f"level {level}" for level in next(iter(rows.values())))]
    print_table(
        header, [[name, *row.values()] for name, row in rows.items()], f"{source} on {result['env_id']}"
    )
    unranked = "" if result["ranked"] else f" Unranked: {result['unranked_because']}."
    print(f"score {result['score']:.1f}, fall_rate {result['fall_rate']:.3f}.{unranked}")


def _print_factors(result: dict[str, Any]) -> None:
    rows = [
        [
            factor * (i == 0),
            f"{level['value']:.3g}" + "*" * level["beyond"],
            level["score"],
            level["fall_rate"],
        ]
        for factor, levels in result["factors"].items()
        for i, level in enumerate(levels)
    ]
    print_table(("factor", "value", "score", "fall_rate"), rows, "Each factor alone")
    print(f"Each row is of {result['factor_episodes']} episodes. A value with * is past the env's range.")
    if result["lin_vel_zeroed"]:
        print("This policy observes lin_vel, which a real robot cannot measure directly: it got zeros there.")
