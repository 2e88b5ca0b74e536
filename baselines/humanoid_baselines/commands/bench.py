"""Measure control steps a second through each interface, beside bare mujoco.batch."""

from itertools import product

from humanoid_baselines import machine
from humanoid_baselines.commands.arguments import Parser, count, seconds
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_baselines.speed import INTERFACES, installed_interfaces, measure
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.registry import TASKS, find


def run(parser: Parser, words: list[str]) -> None:
    add = parser.add_argument
    add("--env", nargs="+", default=list(TASKS), help="env ids (default: all)")
    add(
        "--interface",
        nargs="+",
        choices=INTERFACES,
        default=installed_interfaces(),
        help="(default: those installed)",
    )
    add("--robots", type=count, nargs="+", default=[256, 4096], help="sizes of the vector envs")
    add("--threads", type=count, nargs="+", default=[available_cores()])
    add("--seconds", type=seconds, default=1.0, help="for each figure, at least")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_args(words)
    for env_id in args.env:
        find(env_id)
    cases = dict.fromkeys(  # One robot takes one thread, so some cases are the same.
        (env_id, name, *((1, 1) if name == "make" else (robots, min(threads, robots))))
        for env_id, name, robots, threads in product(args.env, args.interface, args.robots, args.threads)
    )
    rows = []
    with progress("timing") as report:
        for done, (env_id, name, robots, threads) in enumerate(cases):
            report(done, len(cases), env_id)
            rows.append(measure(env_id, name, robots, threads, args.seconds))
    if args.json:
        print_json({"results": rows, "hardware": machine.hardware(), "versions": machine.versions()})
    else:
        header = ("env", "interface", "robots", "threads", "steps/s", "bare steps/s", "share of bare")
        print_table(header, [list(row.values()) for row in rows])
