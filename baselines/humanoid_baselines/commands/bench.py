"""Measure control steps a second through each interface, beside bare mujoco.batch."""

from humanoid_baselines import machine
from humanoid_baselines.commands.arguments import Parser, count, seconds
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_baselines.speed import measure
from humanoid_envs.errors import unknown
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.registry import TASKS


def run(parser: Parser, words: list[str]) -> None:
    parser.add_argument("--env", nargs="+", default=list(TASKS), help="env ids (default: all)")
    parser.add_argument(
        "--robots", type=count, nargs="+", default=[256, 4096], help="sizes of the vector envs"
    )
    parser.add_argument("--threads", type=count, default=available_cores())
    parser.add_argument("--seconds", type=seconds, default=2.0, help="for each figure, at least")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_args(words)
    for env_id in args.env:
        if env_id not in TASKS:
            raise unknown("env", env_id, TASKS)
    cases = [(env_id, robots) for env_id in args.env for robots in (None, *args.robots)]
    rows = []
    with progress("timing") as report:
        for done, (env_id, robots) in enumerate(cases):
            report(done, len(cases), env_id)
            rows.append(measure(env_id, robots, args.threads, args.seconds))
    if args.json:
        print_json({"results": rows, "hardware": machine.hardware(), "versions": machine.versions()})
    else:
        header = ("env", "interface", "robots", "threads", "steps/s", "bare steps/s", "share of bare")
        print_table(header, [list(row.values()) for row in rows])
