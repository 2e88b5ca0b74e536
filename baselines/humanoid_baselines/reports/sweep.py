"""The report of a sweep."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from humanoid_baselines.reports.clips import three_motion_clip
from humanoid_baselines.reports.curves import draw_curve, smoothed, step_panels
from humanoid_baselines.reports.page import Page
from humanoid_baselines.reports.ratios import add_means, add_ratios
from humanoid_baselines.reports.sweep_runs import Variant, read_sweep
from humanoid_baselines.reports.traces import add_traces
from humanoid_baselines.training.recipe import dotted
from humanoid_baselines.views.figures import COLOURS
from humanoid_baselines.views.recording import record
from humanoid_baselines.views.three_motion import three_motions
from humanoid_baselines.views.training_setup import training_setup
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.policies import load_policy
from humanoid_envs.scoring.agents import Progress, make_agent
from humanoid_envs.scoring.setting import command_scale, options_for

CURVE = "episode_length"  # Unlike the reward, it means the same in every variant.
CURVE_POINTS = 200


class Example(NamedTuple):
    """The run that stands for a variant in clips and traces: its first seed that works, not its best."""

    seed: int
    env: HumanoidEnv
    policy: Any
    top_turn_rate: float


def sweep_report(page: Page, path: Path, traced: Sequence[str], progress: Progress) -> Path:
    """Write the report of a sweep's folder. `traced` names the variants of the reward traces."""
    index, variants = read_sweep(path)
    names = [variant.name for variant in variants]
    for name in traced:
        if name not in names:
            raise unknown("variant", name, names)
    examples = {each.name: example for each in variants if (example := _example(each))}
    runs = [(each, run) for each in variants for run in each.runs]
    page.problems += [f"{each.name}, seed {run.seed}: {text}" for each, run in runs for text in run.problems]
    first = next((run.record for _, run in runs if run.finished), {})
    page.facts(
        {"recipe": index.recipe, "baseline": index.baseline, "seeds": ", ".join(map(str, index.seeds))}
        | {"runs": f"{sum(run.finished for _, run in runs)} of {len(runs)} finished"}
        | {key: first.get(key) for key in ("command", "hardware", "versions")}
    )
    add_ratios(page, variants)
    add_means(page, variants)
    _add_curves(page, variants)
    if examples:
        policies = {name: (each.env, each.policy) for name, each in examples.items()}
        add_traces(page, variants, policies, [name for name in traced if name in policies])
    if examples and page.videos:
        _add_clips(page, examples, progress)
    page.heading("Variants")
    page.facts({each.name: ", ".join(_settings(each.changes)) or "no changes" for each in variants})
    return page.save(f"Sweep {index.name}")


def _example(variant: Variant) -> Example | None:
    for run in variant.runs:
        if run.finished and run.env_id:
            try:
                policy = load_policy(run.folder.path)
                env = HumanoidEnv(run.env_id, **options_for(policy, run.env_id))
                policy = make_agent(policy, env, seed=0)
                record(env, policy, 0, None, env.dt)  # A policy that loads may still fail to run.
                return Example(
                    run.seed, env, policy, training_setup(policy, command_scale(env)).top_turn_rate
                )
            except InputError as error:
                run.problems.append(str(error))
    return None


def _add_curves(page: Page, variants: Sequence[Variant]) -> None:
    curves: dict[str, dict[int, np.ndarray]] = {each.name: {} for each in variants}
    for each in variants:
        for run in each.runs:
            if CURVE in run.log:
                points = np.array([run.log["steps"], smoothed(run.log, CURVE)])
                curves[each.name][run.seed] = points[:, :: math.ceil(points.shape[1] / CURVE_POINTS)]
    every = [points for own in curves.values() for points in own.values()]
    if not every:
        return
    last_step, longest = np.nanmax(np.hstack(every), axis=1)
    columns = min(len(variants), 4)
    caption = (
        "Episode length in training, in steps, smoothed: each seed in blue, over the baseline's in grey."
    )
    page.heading("Learning")
    with page.figure("learning", 1.05 * math.ceil(len(variants) / columns) + 0.4, caption, "steps") as figure:
        for axes, own in zip(
            step_panels(figure, list(curves), columns, last_step), curves.values(), strict=True
        ):
            for points in curves[variants[0].name].values():
                draw_curve(axes, *points, color="#c4c4c4", linewidth=0.8)
            for seed, points in own.items():
                draw_curve(axes, *points, color=COLOURS[0], linewidth=0.8, label=f"seed {seed}")
            axes.set_ylim(0, 1.05 * longest)
    rows = [
        [name, seed, *row] for name, own in curves.items() for seed in own for row in own[seed].T.tolist()
    ]
    page.csv("learning", ["variant", "seed", "steps", f"{CURVE} (smoothed)"], rows)


def _add_clips(page: Page, examples: Mapping[str, Example], progress: Progress) -> None:
    clips: list[tuple[str, str]] = []
    for name, (seed, env, policy, top_turn_rate) in examples.items():
        progress(len(clips), len(examples))
        motions = three_motions(env, policy, 0, top_turn_rate)
        clips.append((three_motion_clip(page, motions, env.task.snapshot()), f"{name}, seed {seed}"))
    page.heading("Three-motion test")
    page.text(
        "Straight, an arc and a spin, each followed by a stop. The expected track is black, the robot's red."
    )
    page.clips(clips)


def _settings(changes: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in dotted(changes).items()]
