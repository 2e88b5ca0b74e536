"""Score an agent on a track."""

import inspect

from humanoid_baselines.commands.arguments import Parser, count, seed
from humanoid_baselines.commands.output import print_json, print_phases, print_table, progress
from humanoid_envs.errors import InputError
from humanoid_envs.scoring import TRACKS, scorer
from humanoid_envs.scoring.velocity import WALKING_AT_LEAST, WALKING_AT_MOST

LIMITS = {key: f"at most {limit:g}" for key, limit in WALKING_AT_MOST.items()} | {
    key: f"at least {limit:g}" for key, limit in WALKING_AT_LEAST.items()
}


def run(parser: Parser, words: list[str]) -> None:
    parser.add_argument("track", help=", ".join(TRACKS))
    parser.add_argument("agent", help="a shipped name, a run folder, an .onnx file or module:factory")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument("--seed", type=seed, default=0, help="which set of evaluation seeds (default: 0)")
    parser.add_argument(
        "--episodes", type=count, help="velocity, house: fewer than the track's, for a quick look"
    )
    parser.add_argument("--schedule", help="continual: CONDITION:STEPS,... in place of the ranked schedule")
    parser.add_argument("--walker", help="house: the entry's own walking policy")
    parser.add_argument(
        "--joints", action="store_const", const=True, help="house: the agent drives the joints"
    )
    args = parser.parse_args(words)
    score = scorer(args.track)
    options = {key: vars(args)[key] for key in ("seed", "episodes", "schedule", "walker", "joints")}
    options = {key: value for key, value in options.items() if value is not None}
    for key in options.keys() - inspect.signature(score).parameters.keys():
        raise InputError(f"The {args.track} track has no --{key}.")
    with progress("scoring") as report:
        result = score(args.agent, progress=report, **options)
    if args.json:
        print_json(result)
        return
    with progress("do-nothing") as report:
        idle = score("do-nothing", progress=report, **options)
    if "phases" in result:
        print_phases(result.pop("phases"))
    header, keys = (
        ["measure", "agent", "do-nothing"],
        [key for key in result if key not in ("track", "env_id", "seed")],
    )
    rows = [[key, result[key], idle[key]] for key in keys]
    if "walks" in result:
        header, rows = [*header, "to walk"], [[*row, LIMITS.get(row[0], "")] for row in rows]
    print_table(header, rows, f"{args.agent} on {result['env_id']}")
