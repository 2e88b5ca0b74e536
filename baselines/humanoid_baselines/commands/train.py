"""Train or fine-tune a policy. Any field of the recipe can be set by a flag, such as
--steps 2000000, --ppo.gamma 0.99 or --env.rewards.feet_slide -0.5."""

import argparse
import json
import math
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from humanoid_baselines.commands.arguments import Parser, dotted_flags, seed
from humanoid_baselines.commands.output import progress
from humanoid_baselines.training.envs import registered
from humanoid_baselines.training.recipe import (
    ALGORITHMS,
    Recipe,
    dotted,
    load_recipe,
    merge,
    revised,
    stages_of,
)
from humanoid_baselines.training.run import train
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs.errors import InputError
from humanoid_envs.registry import origin_of


def run(parser: Parser, words: list[str]) -> int:
    parser.add_argument("recipe", help="a shipped name (see `humanoid list`) or a TOML file")
    parser.add_argument("--seed", type=seed)
    parser.add_argument("--out", type=Path, help="the run's folder (default: runs/RECIPE-SEED)")
    parser.add_argument(
        "--resume", action="store_true", help="continue the run in that folder, with its settings"
    )
    parser.add_argument("--init", help="start from the weights of this run folder or shipped policy")
    parser.add_argument(
        "--all-stages", action="store_true", help="first train the recipes that this one comes `after`"
    )
    parser.add_argument("--score", action="store_true", help="then score the policy on its env's track")
    parser.formatter_class, parser.epilog = argparse.RawDescriptionHelpFormatter, recipe_fields()
    args, flags = parser.parse_known_args(words)
    given = dotted_flags(flags) | {
        key: vars(args)[key] for key in ("seed", "init") if vars(args)[key] is not None
    }
    if args.all_stages and args.init:
        parser.error("--all-stages starts from random weights, so it takes no --init")
    *earlier, last = stages_of(args.recipe) if args.all_stages else [args.recipe]
    recipe = load_recipe(last, nest_flags(given, load_recipe(last).algorithm))
    out = args.out or Path("runs", f"{Path(last).stem.lower()}-{recipe.seed}")
    if earlier and not args.resume:
        RunFolder(out).check_unused()
    stages = {
        out / "stages" / f"{i}-{Path(source).stem}": source for i, source in enumerate(earlier, start=1)
    }
    for folder, source in (stages | {out: last}).items():
        resume = args.resume and (not earlier or RunFolder(folder).record.exists())
        if status := _train(source, given, folder, resume, args.score and folder == out, words, args.started):
            return status
        given, args.started = given | {"init": str(folder.absolute())}, time.monotonic()
    return 0


def _train(
    source: str,
    given: Mapping[str, Any],
    out: Path,
    resume: bool,
    score: bool,
    words: list[str],
    started: float,
) -> int:
    name = Path(source).stem.lower()
    changes = nest_flags(given, load_recipe(source).algorithm)
    recipe = load_recipe(source, changes)
    if resume:
        record = RunFolder(out).read_record()
        if record.get("recipe", name) != name:
            raise InputError(f"{out} holds a run of {record['recipe']}, not of {name}.")
        recipe = Recipe.parse(revised(record.get("config", {}), changes), str(out))
    track = _track_of(recipe.env_id) if score else None

    notes = {"recipe": name, "command": shlex.join(["humanoid", "train", *words])}
    with progress(name) as report:
        latest: dict[str, float] = {}

        def show(steps: int, metrics: Mapping[str, float]) -> None:
            latest.update(
                {
                    k: metrics[k]
                    for k in ("return", "episode_length")
                    if not math.isnan(metrics.get(k, math.nan))
                }
            )
            report(
                steps,
                recipe.round_at(steps - 1).stop,
                f"{steps:,} steps" + "".join(f", {k} {v:.1f}" for k, v in latest.items()),
            )

        record = train(recipe, out, resume, notes, show, started)
    if not record["finished"]:
        print(f"Stopped and saved at step {record['steps']:,}. Add --resume to continue.", file=sys.stderr)
        return 130
    print(f"{RunFolder(out).policy}: {record['steps']:,} steps in {record['seconds']:.1f} s", flush=True)
    if record.get("walking") is False:
        print(
            "It does not walk yet. Go on with --resume --steps N, or check `humanoid robot`.", file=sys.stderr
        )
    if track:
        from humanoid_baselines.commands.evaluate import show_score

        show_score(
            track, str(out.absolute() if len(out.parts) == 1 else out), False, {}
        )  # Never a shipped name.
    return 0


def _track_of(env_id: str) -> str:
    from humanoid_envs.scoring.setting import ROUGH, WALKING_TRACKS

    name, tracks = registered(env_id), WALKING_TRACKS | {ROUGH: "rough"}
    with suppress(InputError):
        if track := tracks.get(str(origin_of(name))):
            return track
    raise InputError(
        f"--score is for {', '.join(tracks)} and ids that are registered from them. "
        "Use `humanoid evaluate` for others."
    )


def recipe_fields() -> str:
    """For `--help`: a flag for each field of a recipe, with its default."""
    fields = dotted(Recipe().as_json() | {"skip_schedules": "true with --init"})
    shown = {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
    shown |= {"env.OPTION": "a keyword of the env", "settings.NAME": "a keyword of your own algorithm"}
    lines = [f"  --{name:<30}{value}".rstrip() for name, value in shown.items() if name != "version"]
    return "\n".join(["fields of a recipe, and their values where it does not set them:", *lines])


def nest_flags(flags: Mapping[str, Any], algorithm: str) -> dict[str, Any]:
    """Dotted names as nested tables. The algorithm's own settings need no prefix."""
    own = type(getattr(Recipe(), algorithm)).model_fields if algorithm in ALGORITHMS else {}
    changes: dict[str, Any] = {}
    for name, value in flags.items():
        for key in reversed(
            [algorithm, name] if name in own and name not in Recipe.model_fields else name.split(".")
        ):
            value = {key: value}
        changes = merge(changes, value)
    return changes
