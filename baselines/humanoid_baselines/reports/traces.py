"""The reward traces of several runs on the same axes: feet, posture and smoothness."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from humanoid_baselines.reports.intervals import ratio_of
from humanoid_baselines.reports.page import Page
from humanoid_baselines.reports.sweep_runs import Variant
from humanoid_baselines.training.migrations import table
from humanoid_baselines.views.figures import COLOURS, legend_below, plain
from humanoid_baselines.views.quantities import QUANTITIES
from humanoid_baselines.views.recording import Recording, record
from humanoid_baselines.views.reward_trace import draw_contacts
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.scoring.setting import command_scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure

START, END = 3.0, 6.0  # s; by the start the gait has settled. If a robot falls early, traces start at 0.
RIVALS = 3  # Variants beside the baseline, or one for each term of a topic that has more.
_COLOURS = ("#222222", *COLOURS)


class Topic(NamedTuple):
    title: str
    speed: float  # m/s
    terms: tuple[str, ...]
    measures: tuple[str, ...]


_FEET = ("feet_air_time", "feet_slide"), ("swing_time", "foot_slide")
TOPICS = {
    "feet": Topic("Feet", 0.5, *_FEET),
    "feet-fast": Topic("Feet, faster", 1.0, *_FEET),
    "posture": Topic(
        "Posture",
        0.5,
        ("flat_orientation_l2", "joint_deviation_arms", "joint_deviation_hip", "joint_deviation_torso"),
        ("tilt_deg", "arm_deviation", "hip_deviation", "torso_deviation"),
    ),
    "smoothness": Topic(
        "Smoothness", 0.5, ("action_rate_l2", "dof_acc_l2", "ang_vel_xy_l2"), ("action_change", "wobble")
    ),
}


def add_traces(
    page: Page,
    variants: Sequence[Variant],
    policies: Mapping[str, tuple[HumanoidEnv, Any]],
    named: Sequence[str],
) -> None:
    """`policies` has an env and a policy for each variant that can be shown; `named` are those that the user chose."""

    @cache
    def recorded(name: str, speed: float) -> Recording:
        env, policy = policies[name]
        return record(env, policy, 0, (speed * command_scale(env), 0, 0), END)

    page.heading("Reward traces")
    choice = "those that change the terms shown come first, then those furthest from the baseline"
    page.text(
        "One run of each variant, from the same start and with the same noise. Terms have the task's stock "
        "weights, whatever a variant was trained on." + f" Of the variants, {choice}." * (not named)
    )
    for key, topic in TOPICS.items():
        rivals = named or _rivals(variants, policies, topic)
        names = [name for name in dict.fromkeys([variants[0].name, *rivals]) if name in policies]
        runs = {name: recorded(name, topic.speed) for name in names}
        contacts = topic.terms == _FEET[0]
        topic = topic._replace(
            terms=tuple(t for t in topic.terms if all(t in run.terms for run in runs.values()))
        )
        scaled = any(command_scale(policies[name][0]) != 1 for name in names)
        height = 1.15 * len(topic.terms) + 0.7 + contacts * (0.14 * len(runs) + 0.3)
        caption = (
            f"{topic.title}: straight ahead at {topic.speed:g} m/s"
            + " times the scale of the robot" * scaled
            + "."
            + " A cross marks a fall." * any(run.fell for run in runs.values())
        )
        with page.figure(f"traces-{key}", height, caption, crosshair="s") as figure:
            _draw(figure, runs, topic, contacts)
        columns = {name: _columns(run, topic, contacts) for name, run in runs.items()}
        rows = [[name, *row] for name, own in columns.items() for row in zip(*own.values(), strict=True)]
        page.csv(f"traces-{key}", ["variant", *columns[names[0]]], rows)


def _columns(run: Recording, topic: Topic, contacts: bool) -> dict[str, Any]:
    columns = {"seconds": run.seconds}
    for term in topic.terms:
        label, lines = QUANTITIES[term]
        columns[f"{term} (reward a second)"] = run.terms[term] / CONTROL_DT
        columns |= {f"{side} {label}".strip(): values for side, values in lines(run.state).items()}
    for foot, side in enumerate(("left", "right") * contacts):
        columns[f"{side} foot down"] = run.state.foot_down[:, foot].astype(int)
    return columns


def _rivals(variants: Sequence[Variant], policies: Mapping[str, Any], topic: Topic) -> list[str]:
    def interest(variant: Variant) -> tuple[bool, float]:
        ratios = [ratio_of(variant.values(key), variants[0].values(key)).value for key in topic.measures]
        changed = table(table(variant.changes, "env"), "rewards")
        distance = max((abs(math.log(ratio)) for ratio in ratios if ratio > 0), default=0.0)
        return any(term in changed for term in topic.terms), distance

    ranked = sorted((each for each in variants[1:] if each.name in policies), key=interest, reverse=True)
    return [each.name for each in ranked[: max(RIVALS, len(topic.terms))]]


def _draw(figure: Figure, runs: Mapping[str, Recording], topic: Topic, contacts: bool) -> None:
    heights = [1.0] * len(topic.terms) + [0.16 * len(runs)] * contacts
    grid = figure.subplots(len(heights), 2, sharex=True, height_ratios=heights)
    handles, ends = {}, [run.seconds[-1] for run in runs.values()]
    start = START if min(ends) >= (START + END) / 2 else 0.0
    for row, (colour, (name, run)) in enumerate(zip(_COLOURS, runs.items(), strict=False)):
        inside = run.seconds >= start - 1e-9
        seconds, label = run.seconds[inside], name + f" (fell at {run.seconds[-1]:.1f} s)" * run.fell
        style = {"color": colour, "label": plain(name), "linewidth": 0.9, "zorder": 3 - row / 10}
        style |= {"marker": "x" * run.fell, "markevery": [-1], "markersize": 4, "clip_on": False}
        for (left, right), term in zip(grid, topic.terms, strict=False):
            side, values = next(iter(QUANTITIES[term].lines(run.state).items()))
            (handles[label],) = left.plot(seconds, run.terms[term][inside] / CONTROL_DT, **style)
            right.plot(seconds, values[inside], **style)
            left.set_title(f"{term} (reward a second)")
            right.set_title(f"{side} foot: " * bool(side) + QUANTITIES[term].label)
        for foot, side in enumerate(("left", "right") * contacts):
            draw_contacts(grid[-1, foot], seconds, run.state.foot_down[inside, foot], row, colour)
            grid[-1, foot].set(title=f"{side} foot on the floor", yticks=[], ylim=(len(runs) - 0.4, -0.6))
    for axes in grid[-1]:
        axes.set(xlabel="time (s)", xlim=(start, max(ends)))
    legend_below(figure, handles)
