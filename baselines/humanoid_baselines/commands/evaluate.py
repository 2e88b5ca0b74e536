"""Score an agent on a track."""

from typing import Any

from humanoid_baselines.commands.arguments import Parser, count, seed
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_envs.scoring import TRACKS, evaluate
from humanoid_envs.scoring.velocity import WALKING_AT_LEAST, WALKING_AT_MOST

LIMITS = {key: f"at most {limit:g}" for key, limit in WALKING_AT_MOST.items()} | {
    key: f"at least {limit:g}" for key, limit in WALKING_AT_LEAST.items()
}


def run(parser: Parser, words: list[str]) -> None:
    parser.add_argument("track", help=", ".join(TRACKS))
    parser.add_argument("agent", help="a shipped name, a run folder, an .onnx file or module:factory")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument("--episodes", type=count, help="fewer than the track's own number, for a quick look")
    parser.add_argument("--seed", type=seed, default=0, help="which set of evaluation seeds (default: 0)")
    args = parser.parse_args(words)
    options: dict[str, Any] = {"seed": args.seed} | ({"episodes": args.episodes} if args.episodes else {})
    with progress("scoring") as report:
        result = evaluate(args.track, args.agent, progress=report, **options)
        idle = {} if args.json else evaluate(args.track, "do-nothing", progress=report, **options)
    if args.json:
        print_json(result)
        return
    rows = [
        (key, result[key], idle[key], LIMITS.get(key, ""))
        for key in result
        if key not in ("track", "env_id", "seed")
    ]
    print_table(("measure", "agent", "do-nothing", "to walk"), rows, f"{args.agent} on {result['env_id']}")
