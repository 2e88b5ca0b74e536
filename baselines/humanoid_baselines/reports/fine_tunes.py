"""The report of the fine-tunes, or of any H1 policies, side by side."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_baselines.reports.cells import shown
from humanoid_baselines.reports.clips import clip, three_motion_clip
from humanoid_baselines.reports.maneuvers import PLANTED, ROBOTS, SPINS, measure_maneuvers
from humanoid_baselines.reports.page import Page
from humanoid_baselines.views import house_walk
from humanoid_baselines.views.figures import COLOURS, legend_below, plain
from humanoid_baselines.views.house_plan import draw_house_plan
from humanoid_baselines.views.house_walk import HouseWalk, house_walk_frames
from humanoid_baselines.views.three_motion import draw_tracks, three_motions
from humanoid_baselines.views.training_setup import training_setup
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.errors import InputError
from humanoid_envs.policies import OnnxPolicy, load_policy
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.scoring import house, velocity
from humanoid_envs.scoring.agents import Progress, make_agent
from humanoid_envs.scoring.setting import options_for

FINE_TUNES = ("h1-walk", "h1-turn", "h1-stand", "h1-smooth")
MAX_POLICIES = len(COLOURS)
HOUSE, ENDS = "three_rooms", {"start_room": "entry", "goal_room": "bedroom"}
HOUSE_CLIP_SIZE = (384, 240)
BARS = {
    "turn_rate": "top turn rate (rad/s)",
    "foot_travel": "standing foot travel (m)",
    "wobble": "wobble (rad/s)",
    "tilt_deg": "tilt (degrees)",
}
MANEUVERS = BARS | {
    "spin": "top rate's command (rad/s)",
    "planted": f"planted, of {ROBOTS}",
    "falls": f"fell, of {ROBOTS}",
}
WALK = {
    "outcome": "outcome",
    "seconds": "seconds",
    "path_length": "path (m)",
    "spl": "SPL",
    "collisions": "collisions",
    "score": "score",
}


def fine_tunes_report(page: Page, sources: Sequence[str], progress: Progress) -> Path:
    """Write the report of shipped policies, run folders or ONNX files."""
    if len(set(sources)) < len(sources) or len(sources) > MAX_POLICIES:
        raise InputError(f"Name each policy once, and at most {MAX_POLICIES} of them.")
    env = HumanoidEnv(velocity.ENV_ID)
    policies = {source: load_policy(source) for source in sources}
    for policy in policies.values():
        make_agent(policy, _env_for(policy), seed=0)  # Refuses one that is no H1 walker.
    page.text(
        "Each policy is a single training run, so there are no intervals over seeds: a sweep gives those."
    )
    sections = (_add_maneuvers, _add_three_motions, _add_house_walks)
    for done, add in enumerate(sections):
        progress(done, len(sections))
        add(page, env, policies)
    return page.save("The fine-tunes" if tuple(sources) == FINE_TUNES else "Policies side by side")


def _env_for(policy: OnnxPolicy) -> HumanoidEnv:
    return HumanoidEnv(velocity.ENV_ID, **options_for(policy, velocity.ENV_ID))


def _add_table(
    page: Page, name: str, results: Mapping[str, Any], columns: Mapping[str, str], caption: str
) -> None:
    rows = [[policy, *(result[key] for key in columns)] for policy, result in results.items()]
    page.table(["policy", *columns.values()], rows, caption)
    page.csv(name, ["policy", *columns], rows)


def _add_maneuvers(page: Page, env: HumanoidEnv, policies: Mapping[str, OnnxPolicy]) -> None:
    results = {name: measure_maneuvers(policy) for name, policy in policies.items()}
    caption = (
        f"Of {ROBOTS} robots: the best mean turn rate in spins in which none fell; the path of the busier foot in "
        "5 s of standing; and the roll and pitch rate and the tilt at 0.5 m/s. A robot counts until it falls."
    )
    page.heading("Turning, standing and wobble")
    with page.figure("maneuvers", 0.27 * len(results) + 0.55, caption) as figure:
        panels = figure.subplots(1, len(BARS), sharey=True)
        for axes, (key, title) in zip(panels, BARS.items(), strict=True):
            values = [result[key] for result in results.values()]
            bars = axes.barh(range(len(values)), [value or 0 for value in values], 0.7, color=COLOURS)
            axes.bar_label(bars, list(map(shown, values)), padding=2, size=7)
            axes.set(title=title, xmargin=0.35)
            axes.grid(False)
        names = [
            plain(name, 24) + f"\n({own['falls']} fell)" * bool(own["falls"]) for name, own in results.items()
        ]
        panels[0].set_yticks(range(len(names)), names)
        panels[0].invert_yaxis()
    results["do-nothing"] = measure_maneuvers(make_agent("do-nothing", env, seed=0))
    caption = (
        f"A robot is planted if it stood, and each foot travelled under {PLANTED} m. The spins come last, at "
        f"{', '.join(f'{spin:g}' for spin in SPINS)} rad/s, as far as the policy was trained to turn, "
        "and end once a robot has fallen. Every fall counts."
    )
    _add_table(page, "maneuvers", results, MANEUVERS, caption)


def _add_three_motions(page: Page, env: HumanoidEnv, policies: Mapping[str, OnnxPolicy]) -> None:
    tests = {
        name: three_motions(_env_for(policy), policy, 0, training_setup(policy).top_turn_rate)
        for name, policy in policies.items()
    }
    caption = "Each motion is followed by a stop. A policy spins at the fastest rate that it was trained on."
    page.heading("Three-motion test")
    with page.figure("three-motion", 2.7, f"{caption} A cross marks a fall.") as figure:
        draw_tracks(figure, tests)
    rows = [
        [name, motion.title, seconds, place.real, place.imag, heading]
        for name, motions in tests.items()
        for motion in motions
        for seconds, place, heading in zip(motion.recording.seconds, *motion.walked(), strict=True)
    ]
    page.csv("three-motion", ["policy", "motion", "seconds", "x", "y", "heading"], rows)
    if page.videos:
        page.clips(
            [(three_motion_clip(page, motions, env.task.snapshot()), name) for name, motions in tests.items()]
        )


def _add_house_walks(page: Page, _: HumanoidEnv, policies: Mapping[str, OnnxPolicy]) -> None:
    def begin(policy: OnnxPolicy, agent: str = "navigator") -> HouseWalk:
        return HouseWalk(HumanoidEnv(house.ENV_ID, house=HOUSE, walker=copy.copy(policy)), agent, 0, ENDS)

    def frames(policy: OnnxPolicy, camera: Camera) -> Any:
        return house_walk_frames(walk := begin(policy), walk, camera)

    walks = {name: begin(policy) for name, policy in policies.items()}
    results = {name: walk.result() for name, walk in walks.items()}
    tracks = {name: np.array(walk.track) for name, walk in walks.items()}
    first = next(iter(policies))
    results["do-nothing"] = begin(policies[first], "do-nothing").result()
    page.heading("House walk")
    caption = f"The navigator takes each walker from the {ENDS['start_room']} to the {ENDS['goal_room']}."
    with page.figure("house-walk", 3.6, caption) as figure:
        axes = figure.subplots()
        handles = {each.get_label(): each for each in draw_house_plan(axes, walks[first].env.house)}
        if plan := walks[first].first_plan:
            (handles["route"],) = axes.plot(*plan.route.T, "o--", color="black", linewidth=0.6, markersize=2)
        for colour, (name, track) in zip(COLOURS, tracks.items(), strict=False):
            (handles[f"{name} "],) = axes.plot(*track[:, :2].T, color=colour, zorder=3)
        legend_below(figure, handles)
    _add_table(page, "house-walk", results, WALK, f"One episode each. Do-nothing gives {first} no command.")
    page.csv(
        "house-tracks", ["policy", "x", "y", "yaw"], [[name, *row] for name in tracks for row in tracks[name]]
    )
    if page.videos:
        names = [
            clip(page, "house", [tracks[name]], HOUSE_CLIP_SIZE, partial(frames, policy), house_walk.FPS)
            for name, policy in policies.items()
        ]
        page.clips(list(zip(names, policies, strict=True)))
