"""Measure control steps a second through each interface, beside bare mujoco.batch."""

from itertools import product
from typing import Any

import gymnasium as gym

from humanoid_baselines import machine
from humanoid_baselines.commands.arguments import Parser, count, seconds
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_baselines.speed import INTERFACES, STRETCHES, Workload, cells, installed_interfaces, measure
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.registry import TASKS, find
from humanoid_envs.robots import load_robot


def run(parser: Parser, words: list[str]) -> None:
    add = parser.add_argument
    add("--env", nargs="+", help="env ids (default: all that take the --env.OPTIONs given)")
    add(
        "--interface",
        nargs="+",
        choices=INTERFACES,
        default=installed_interfaces(),
        help="(default: those installed)",
    )
    add("--robots", type=count, nargs="+", default=[16, 256], help="of the vector envs (default: 16 256)")
    add("--threads", type=count, nargs="+", default=[available_cores()], help="(default: all cores)")
    add("--seconds", type=seconds, default=0.5, help="for each figure, at least (default: 0.5)")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_with_env_options(words)
    if "autoreset_mode" in args.env_options:
        parser.error("each interface has its own autoreset_mode")
    workloads = _workloads(args.env or _taking(args.env_options), args.env_options)
    cases = dict.fromkeys(  # One robot takes one thread, so some cases are the same.
        (workload, name, *((1, 1) if name == "make" else (robots, min(threads, robots))))
        for workload, name, robots, threads in product(workloads, args.interface, args.robots, args.threads)
    )
    rows = []
    with progress("timing") as report:
        for done, (workload, name, robots, threads) in enumerate(cases):
            report(done, len(cases), workload.env_id)
            rows.append(measure(workload, name, robots, threads, args.seconds))
    if args.json:
        print_json({"results": rows, "hardware": machine.hardware(), "versions": machine.versions()})
        return
    keys = ("interface", "robots", "threads")
    for workload in workloads:
        own = [[*map(row.get, keys), *cells(row)] for row in rows if row["env_id"] == workload.env_id]
        print_table((*keys, "steps/s", "bare steps/s", "share of bare"), own, workload.env_id)
    print(f"Control steps, resets included: the median of {STRETCHES} stretches, and their range.")
    print(machine.processor_line())


def _taking(options: dict[str, Any]) -> list[str]:
    """The ids whose tasks have all these options. If none has, all: the envs will then say what is wrong."""
    ids = [name for name, entry in TASKS.items() if options.keys() <= entry.load().CONFIG.model_fields.keys()]
    return ids or list(TASKS)


def _workloads(env_ids: list[str], options: dict[str, Any]) -> list[Workload]:
    """A mistake in any of them shows here, before the timing begins."""
    if "robot" in options:
        options = options | {"robot": load_robot(options["robot"])}  # Its file is read once.
    for env_id in env_ids:
        find(env_id)
        gym.make(env_id, **options).close()
    return [Workload(env_id, **options) for env_id in dict.fromkeys(env_ids)]
