"""The Reward trace view: chosen terms, the quantity behind each, and the foot contacts."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from humanoid_baselines.training.recipe import removes
from humanoid_baselines.views.figures import COLOURS, plain
from humanoid_baselines.views.quantities import QUANTITIES, Quantity
from humanoid_baselines.views.recording import Recording
from humanoid_baselines.views.training_setup import TrainingSetup
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.locomotion import terms as built_in
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.registry import with_options

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DEFAULT_TERMS = ("track_lin_vel_xy_exp", "feet_air_time", "feet_slide")
MAX_TERMS = 6


class Traced(NamedTuple):
    """A term to show. One without a known quantity shows its value before the weight."""

    name: str
    weight: float
    quantity: Quantity | None


def tracing_env(
    env_id: str, setup: TrainingSetup, names: Sequence[str] | None, **options: Any
) -> tuple[HumanoidEnv, list[Traced]]:
    """An env that has these terms as the run had them when it ended, or as the task has them.

    A run's `function` entries are code, so only those that `names` asks for are loaded. The env's own weight
    for each term is 1, so that a term with no weight can be seen too.
    """
    stock = HumanoidEnv(env_id, **options).reward_weights
    own = {
        name: dict(t) if isinstance(t, Mapping) else {"weight": 0.0 if removes(t) else t}
        for name, t in setup.rewards.items()
        if name in stock or not removes(t)
    }
    names = names or [name for name in DEFAULT_TERMS if name in stock and "function" not in own.get(name, {})]
    if not 0 < len(names) <= MAX_TERMS:
        raise InputError(f"A reward trace shows 1 to {MAX_TERMS} terms: name them with --terms.")
    valid = [*(stock | own)]
    for name in names:
        if name not in valid:
            raise unknown("reward term", name, valid)
    settings = {name: own.get(name, {}) for name in names}
    if "undesired_contacts" in names:
        options.setdefault("collisions", "floor")  # Or there would be nothing to see.
    options = with_options({"rewards": settings}, options)
    env = HumanoidEnv(env_id, **options)  # This checks the schedules.
    traced = []
    for name, setting in settings.items():
        steps, factors = np.transpose(setting.get("schedule") or [(0, 1)])
        key = str(setting.get("function", name)).removeprefix(f"{built_in.__name__}:")
        weight = env.reward_weights[name] * np.interp(setup.steps, steps, factors)
        traced.append(Traced(name, float(weight), QUANTITIES.get(key)))
    unweighted = {name: {"weight": 1.0, "schedule": ()} for name in settings}
    return HumanoidEnv(env_id, **with_options(options, {"rewards": unweighted})), traced


def draw_reward_trace(figure: Figure, recording: Recording, traced: Sequence[Traced]) -> None:
    """A row for each term of a recording from `tracing_env`, and the contacts under both columns."""
    rows = figure.subplots(len(traced) + 1, 2, sharex=True, height_ratios=[*[1] * len(traced), 0.4])
    seconds = recording.seconds
    for (left, right), (name, weight, quantity) in zip(rows, traced, strict=False):
        value = recording.terms[name] / CONTROL_DT
        left.plot(seconds, weight * value, color="#333333")
        left.set_title(f"{plain(name, 28)} (weight {weight:.3g})")
        lines = quantity.lines(recording.state) if quantity else {"": value}
        for colour, (label, line) in zip(COLOURS, lines.items(), strict=False):
            right.plot(seconds, line, color=colour, label=label)
        right.set_title(quantity.label if quantity else "value before the weight")
        if "command" in lines:  # Left and right have the colours of the contacts below.
            right.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, borderpad=0)
    for axes in rows[-1]:
        for foot in range(2):
            draw_contacts(axes, seconds, recording.state.foot_down[:, foot], foot, COLOURS[foot])
        axes.set(title="foot on the floor", xlabel="time (s)", xlim=(0, seconds[-1]), ylim=(1.6, -0.6))
        axes.set_yticks([0, 1], ["left", "right"])
    figure.supylabel("reward a second")


def draw_contacts(axes: Axes, seconds: np.ndarray, down: np.ndarray, row: float, colour: str) -> None:
    """A bar at height `row` over each stretch of steps in which a foot is down."""
    first, after = np.flatnonzero(np.diff(down.astype(int), prepend=0, append=0)).reshape(-1, 2).T
    bars = list(zip(seconds[first] - CONTROL_DT, (after - first) * CONTROL_DT, strict=True))
    axes.broken_barh(bars, (row - 0.4, 0.8), facecolor=colour)
    axes.grid(False)
