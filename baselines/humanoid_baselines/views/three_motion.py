"""The Three-motion test: straight, an arc and a spin, each followed by a stop, against the expected track."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from humanoid_baselines.views.figures import COLOURS, legend_below
from humanoid_baselines.views.recording import Recording, record, seen_from
from humanoid_baselines.views.walk import mark_size
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.policies import command_range
from humanoid_envs.rendering.camera import Camera, Mark, pose
from humanoid_envs.rendering.video import INK, caption
from humanoid_envs.scoring.setting import command_scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOTION_SECONDS, STOP_SECONDS = 8.0, 2.0
EXPECTED, WALKED = (0.0, 0.0, 0.0, 1.0), (0.8, 0.15, 0.2, 1.0)
_CLOCK_HAND = 0.7  # m; the length of the lines that show a spin's heading.


@dataclass(frozen=True)
class Motion:
    """One part of the test. Places are x + iy in m, from where the robot began, facing along x."""

    name: str
    speed: float  # m/s
    turn_rate: float  # rad/s
    seconds: float  # Until the stop.
    recording: Recording

    @property
    def title(self) -> str:
        rates = [f"{self.speed:.2g} m/s"] if self.speed else []
        if self.turn_rate:
            rates.append(f"{self.turn_rate:.2g} rad/s")
        return f"{self.name}: {', '.join(rates)}"

    @property
    def poses(self) -> np.ndarray:
        return seen_from(self.recording.records[0], self.recording.records)

    def walked(self) -> tuple[np.ndarray, np.ndarray]:
        """The robot's place and unwrapped heading after each step."""
        yaw = self.recording.state.yaw
        return self.poses[:, :2] @ [1, 1j], np.unwrap(yaw) - yaw[0]

    def expected(self, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The place and heading, at these times, of a robot that does exactly as it is told."""
        moving = np.minimum(seconds, self.seconds)
        heading = self.turn_rate * moving
        return self.speed * moving * np.sinc(heading / (2 * np.pi)) * np.exp(0.5j * heading), heading

    def errors(self) -> tuple[np.ndarray, np.ndarray]:
        """After each step, the distance from the expected place in m, and the heading's error in rad."""
        (place, heading), (due_place, due_heading) = self.walked(), self.expected(self.recording.seconds)
        return np.abs(place - due_place), heading - due_heading


def three_motions(
    env: HumanoidEnv, policy: Any, seed: int, top_turn_rate: float, seconds: float = MOTION_SECONDS
) -> list[Motion]:
    """Run the test. The stop lasts a quarter as long as the motion."""

    def stop(step: int, *_: Any) -> None:
        if step == max(round(seconds / env.dt), 1):
            env.set_command((0, 0, 0))

    k = command_scale(env)
    speed, _, turn = command_range(policy).clip((0.5 * k, 0, 0.4 * k)).tolist()
    commands = {"straight": (speed, 0.0), "arc": (speed, turn), "spin": (0.0, top_turn_rate)}
    total = seconds * (1 + STOP_SECONDS / MOTION_SECONDS)
    return [
        Motion(name, speed, turn, seconds, record(env, policy, seed, (speed, 0, turn), total, stop))
        for name, (speed, turn) in commands.items()
    ]


def frame_steps(motions: Sequence[Motion], fps: float) -> range:
    """The steps that a video shows. If all three robots fall, it ends with the last."""
    return range(0, max(len(motion.recording.records) for motion in motions), round(1 / (fps * CONTROL_DT)))


def three_motion_frames(
    motions: Sequence[Motion], snapshot: Snapshot, camera: Camera, fps: float
) -> Iterator[np.ndarray]:
    """The motions side by side. The snapshot's floor is left white."""
    floor = snapshot.model.geom("floor")
    floor.matid, floor.rgba = -1, 1
    camera.view.azimuth, camera.view.elevation = 125, -32
    camera.view.distance = 3.7 * snapshot.model.key_qpos[0, 2]
    for step in frame_steps(motions, fps):
        frame = np.hstack([_panel(camera, snapshot, motion, step) for motion in motions])
        frame[:, camera.width :: camera.width] = 170
        yield frame


def _panel(camera: Camera, snapshot: Snapshot, motion: Motion, step: int) -> np.ndarray:
    recording = motion.recording
    step = min(step, len(recording.records) - 1)
    seconds, (place, heading) = recording.seconds[step], motion.walked()
    distance, angle = (error[step] for error in motion.errors())
    size = mark_size(snapshot)
    hand = _CLOCK_HAND * size
    marks = _line([*place[:step:25], place[step]], WALKED, 0.02 * size)
    if motion.speed:
        marks += _line(
            motion.expected(np.linspace(0, motion.seconds, 20 if motion.turn_rate else 2))[0], EXPECTED
        )
        error = f"{distance:.2f} m off"
    else:
        marks += _line([0, hand * np.exp(1j * motion.expected(seconds)[1])], EXPECTED)
        marks += _line([place[step], place[step] + hand * np.exp(1j * heading[step])], WALKED, 0.02 * size)
        error = f"{distance:.2f} m, {np.degrees(angle):+.0f}° off"
    marks = [mark._replace(radius=mark.radius * size) for mark in marks]
    fallen = recording.fell and step == len(recording.records) - 1
    status = "   fell" if fallen else "   stop" if seconds > motion.seconds else ""
    lines = [(motion.title, INK), (f"{seconds:.1f} s   {error}{status}", WALKED)]
    return caption(camera.show(pose(snapshot, motion.poses[step]), marks), lines)


def _line(places: Any, colour: Sequence[float], height: float = 0.0) -> list[Mark]:
    return [
        Mark((a.real, a.imag, height), (b.real, b.imag, height), colour, 0.018) for a, b in pairwise(places)
    ]


def draw_tracks(figure: Figure, tests: Mapping[str, Sequence[Motion]]) -> None:
    """Named tests on the same axes: two tracks from above, and the spin's heading against time."""
    straight, arc, spin = panels = figure.subplots(1, 3)
    handles = {}
    for colour, (name, motions) in zip(COLOURS, tests.items(), strict=False):
        for axes, motion in zip(panels, motions, strict=True):
            times = np.linspace(0, motion.seconds * (1 + STOP_SECONDS / MOTION_SECONDS), 101)
            lines = [(times, *motion.expected(times)), (motion.recording.seconds, *motion.walked())]
            due, done = [(place.real, place.imag) if motion.speed else (t, turn) for t, place, turn in lines]
            (handles["expected"],) = axes.plot(*due, color="black", linewidth=0.8, zorder=1.5)
            end = "x" if motion.recording.fell else "o"
            (handles[f"{name} "],) = axes.plot(*done, color=colour, marker=end, markevery=[-1], markersize=4)
            axes.set_title(motion.title if motion.speed else motion.name)
    for axes in (straight, arc):
        axes.set(xlabel="x (m)", ylabel="y (m)")
        axes.set_aspect("equal", adjustable="datalim")
    spin.set(xlabel="time (s)", ylabel="heading (rad)")
    legend_below(figure, handles)
