"""Train variants of a recipe over seeds, and score them. Any field of the recipe can be set for all
variants by a flag, as in `humanoid train`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

from humanoid_baselines.commands.arguments import Parser, count, dotted_flags, seed
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_baselines.commands.train import nest_flags
from humanoid_baselines.sweeps import load_sweep
from humanoid_baselines.sweeps.cluster import RayWorkers
from humanoid_baselines.sweeps.local import LocalWorkers
from humanoid_baselines.sweeps.plan import SWEEP_FILE, plan, with_earlier_seeds, write_index
from humanoid_baselines.sweeps.running import Workers, run_jobs
from humanoid_baselines.sweeps.scores import measure_idle, read_score
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.errors import InputError
from humanoid_envs.physics.simulator import available_cores

COLUMNS = ("score", "return", "fall_rate")


def run(parser: Parser, words: list[str]) -> int:
    parser.add_argument("sweep", help="a shipped name (see `humanoid list`) or a TOML file")
    parser.add_argument("--out", type=Path, help="the sweep's folder (default: runs/SWEEP)")
    parser.add_argument("--resume", action="store_true", help="do the runs that the folder still lacks")
    parser.add_argument("--seeds", type=seed, nargs="+", metavar="N", help="in place of the file's")
    parser.add_argument("--episodes", type=count, help="to score each run on, in place of the file's")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=count, help="runs at a time (default: one for each core)")
    where.add_argument("--ray", metavar="HOST:PORT", help="run on the Ray cluster whose head is there")
    args, flags = parser.parse_known_args(words)
    name = Path(args.sweep).stem.lower()
    out = args.out or Path("runs", name)

    with progress(name) as report:
        common = nest_flags(dotted_flags(flags), load_recipe(load_sweep(args.sweep).recipe).algorithm)
        given = {key: vars(args)[key] for key in ("seeds", "episodes") if vars(args)[key]}
        sweep = load_sweep(args.sweep, given | {"common": common})
        if (out / SWEEP_FILE).exists() and not args.resume:
            raise InputError(
                f"{out} already holds a sweep. Continue it with --resume, or choose another --out."
            )
        if RunFolder(out).record.exists():
            raise InputError(f"{out} holds a single run. Choose another --out.")
        sweep = with_earlier_seeds(sweep, out)
        jobs = plan(sweep, out, shlex.join(["humanoid", "sweep", *words]))
        workers: Workers = (
            LocalWorkers(args.workers or available_cores()) if args.ray is None else RayWorkers(args.ray)
        )
        with closing(workers), RunFolder(out).claimed():
            write_index(sweep, name, out)
            outcomes = run_jobs(jobs, workers, report)

    runs: list[dict[str, Any]] = [
        {"variant": job.variant, "seed": job.recipe.seed, "folder": str(job.folder), **outcome._asdict()}
        | {"score": read_score(job.folder) if outcome.status == "finished" else None}
        for job, outcome in zip(jobs, outcomes, strict=True)
    ]
    scored = [RunFolder(Path(one["folder"])) for one in runs if one["score"]]
    idle = measure_idle(scored[0].read_record(), sweep.episodes) if scored else None
    if args.json:
        print_json({"name": name, "folder": str(out), "runs": runs, "do_nothing": idle})
    elif any(one["status"] == "finished" for one in runs):
        _print_means(runs, idle)
        print(f"For intervals and figures: {shlex.join(['humanoid', 'report', str(out)])}")

    unfinished = [one for one in runs if one["status"] != "finished"]
    if any(one["status"] == "stopped" for one in unfinished):
        print(
            f"Stopped with {len(unfinished)} of {len(runs)} runs left. Add --resume to continue.",
            file=sys.stderr,
        )
        return 130
    if unfinished:
        first = unfinished[0]
        print(
            f"humanoid: {len(unfinished)} of {len(runs)} runs failed; --resume tries them again. "
            f"{first['variant']}, seed {first['seed']}: {first['reason'].splitlines()[-1]}",
            file=sys.stderr,
        )
        return 2 if first["status"] == "refused" else 1
    return 0


def _print_means(runs: Sequence[Mapping[str, Any]], idle: Mapping[str, Any] | None) -> None:
    rows: list[list[Any]] = []
    for variant in dict.fromkeys(one["variant"] for one in runs):
        own = [one for one in runs if one["variant"] == variant]
        scores = [one["score"] for one in own if one["score"]]
        finished = f"{sum(one['status'] == 'finished' for one in own)}/{len(own)}"
        walk = f"{sum(score['walks'] for score in scores)}/{len(scores)}" if scores else None
        means = [fmean(score[key] for score in scores) if scores else None for key in COLUMNS]
        rows.append([variant, finished, walk, *means])
    if idle:
        rows.append(["do-nothing", None, idle["walks"], *(idle[key] for key in COLUMNS)])
    print_table(("variant", "finished", "walk", *COLUMNS), rows, "Means over seeds")
