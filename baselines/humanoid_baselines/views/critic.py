"""The Critic view: the value estimate while the robot walks, is shoved ever harder, and topples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from humanoid_baselines.training.critic import Critic
from humanoid_baselines.views.figures import COLOURS
from humanoid_baselines.views.quantities import QUANTITIES
from humanoid_baselines.views.recording import Command, Recording, record
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.rendering.camera import Mark

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOVES = (0.4, 1.0, 4.0)  # m/s
SHOVE_STEPS = 125  # Before the first shove, and from each to the next.
_ARROW_STEPS, _ARROW = 20, (0.85, 0.2, 0.1, 1.0)


@dataclass(frozen=True)
class Shoved:
    """A recording, the critic's value after each of its steps, and the shoves, by the steps before them."""

    recording: Recording
    values: np.ndarray
    shoves: dict[int, float]

    def marks(self, step: int) -> list[Mark]:
        """An arrow at the robot's back, just after a shove."""
        state, marks = self.recording.state, []
        for at, speed in self.shoves.items():
            if at <= step < at + _ARROW_STEPS:
                way = np.sign(speed) * np.array([np.cos(state.yaw[at - 1]), np.sin(state.yaw[at - 1]), 0])
                length = 0.4 + 0.15 * abs(speed)
                start = state.base_pos[step] - (length + 0.2) * way
                marks.append(Mark(start, start + 2 * length * way, _ARROW, 0.035, arrow=True))
        return marks

    def draw(self, figure: Figure) -> None:
        """The value, above the speed and tilt that the shoves upset."""
        panels = figure.subplots(3, sharex=True, height_ratios=[2, 1, 1])
        seconds = self.recording.seconds
        panels[0].plot(seconds, self.values, color="#333333", linewidth=1.5)
        panels[0].set_title("the critic's value: expected discounted training reward")
        for axes, name in zip(panels[1:], ("track_lin_vel_xy_exp", "flat_orientation_l2"), strict=True):
            for colour, line in zip(
                COLOURS, QUANTITIES[name].lines(self.recording.state).values(), strict=False
            ):
                axes.plot(seconds, line, color=colour)
            axes.set_title(QUANTITIES[name].label)
        for at, speed in self.shoves.items():
            for axes in panels:
                axes.axvline(seconds[at - 1], color=_ARROW, linewidth=0.8, linestyle="--")
            place, text = (seconds[at - 1], 0.03), f"shove, {speed:g} m/s "
            panels[0].annotate(text, place, xycoords=("data", "axes fraction"), ha="right", color=_ARROW)
        panels[-1].set(xlabel="time (s)", xlim=(0, seconds[-1]))


def shove_until_down(
    env: HumanoidEnv,
    policy: Any,
    critic: Critic,
    seed: int,
    command: Command,
    speeds: Sequence[float] = SHOVES,
    seconds: float | None = None,
) -> Shoved:
    """Shove the robot from behind at each speed in turn. The env needs `critic_observation=True`."""
    due = {SHOVE_STEPS * count: speed for count, speed in enumerate(speeds, start=1)}
    values = []

    def after_step(step: int, obs: np.ndarray, info: dict[str, Any]) -> None:
        values.append(critic(obs, info))
        if step in due:
            yaw = env.state.yaw[0]
            env.shove(due[step] * np.array([np.cos(yaw), np.sin(yaw)]))

    recording = record(
        env, policy, seed, command, seconds or (len(due) + 1) * SHOVE_STEPS * env.dt, after_step
    )
    return Shoved(recording, np.array(values), {at: due[at] for at in due if at < len(values)})
