"""How a batch of robots moves, measured from the simulator's state."""

import numpy as np

from humanoid_envs.locomotion.state import State
from humanoid_envs.locomotion.terms import feet_slide

GROUPS = ("hip", "arm", "torso", "ankle")  # Of joints, whose deviation is measured.
STRIDING_SPEED = 0.3  # m/s for the H1; swings count at commands above this.
ACTION_UNIT = 0.5  # rad


def tilt_deg(state: State) -> np.ndarray:
    """The angle between the pelvis's own vertical and the world's."""
    return np.degrees(np.arccos(np.clip(-state.gravity[:, 2], -1, 1)))


def wobble(state: State) -> np.ndarray:
    """The size of the roll and pitch rate, in rad/s."""
    return np.hypot(state.ang_vel[:, 0], state.ang_vel[:, 1])


class GaitMeter:
    """Means of the gait measures over the steps that it is shown."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._groups = {name: joints for name in GROUPS if len(joints := state.robot.groups[name])}
        self._sums: dict[str, np.ndarray] = {}

    def add(self, counted: np.ndarray) -> None:
        """Take in the current step of the robots in `counted`."""
        state = self._state
        deviation = np.abs(state.joint_offset)
        measures = {
            "velocity_error": state.velocity_error,
            "turn_error": state.turn_error,
            "tilt_deg": tilt_deg(state),
            "foot_slide": feet_slide(state),
            "wobble": wobble(state),
            "action_change": np.abs(state.action - state.last_action).mean(axis=1) / ACTION_UNIT,
            **{
                f"{name}_deviation": deviation[:, joints].mean(axis=1)
                for name, joints in self._groups.items()
            },
        }
        samples = {name: values[counted] for name, values in measures.items()}
        striding = np.hypot(state.command[:, 0], state.command[:, 1]) > STRIDING_SPEED * state.robot.scale
        swings = state.swing_time[counted & striding]
        samples["swing_time"] = swings[swings > 0]
        for name, values in samples.items():
            self._sums[name] = self._sums.get(name, 0) + np.array([values.sum(), len(values)])

    def samples(self, name: str) -> int:
        """How many values a measure's mean is taken over."""
        return int(self._sums[name][1])

    def means(self) -> dict[str, float | None]:
        """Each measure's mean, or None if it never had a sample."""
        means = {name: float(total / count) if count else None for name, (total, count) in self._sums.items()}
        return means | {key: None for name in GROUPS if (key := f"{name}_deviation") not in means}
