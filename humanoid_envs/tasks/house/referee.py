"""The rules of a walk through a house: collisions, the path taken, and how an episode ends."""

import math

import numpy as np

from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.stateful import Stateful
from humanoid_envs.tasks.house.episodes import Episodes

STILL_SECONDS, STILL_DISTANCE = 1.0, 0.1  # A robot has stopped once it has stayed this long within so many m.
UPRIGHT_TILT, UPRIGHT_HEIGHT = math.radians(30), 0.7  # The most tilt and the least height of the pelvis.
BASE_SECONDS, SECONDS_A_METRE = 20.0, 3.0  # The time limit.
CLEAR_SECONDS = 0.5  # A touch is a new collision after this long without one.
STRIDE_SECONDS = 0.6  # The path is that of the pelvis averaged over this time, which removes the sway.

FIELDS = (  # Added to the state. `docs/tasks/h1-house.md` gives their meanings.
    ("goal_distance", "f8"),
    ("progress", "f8"),
    ("shortest_path", "f8"),
    ("path_length", "f8"),
    ("seconds", "f8"),
    ("step_seconds", "f8"),
    ("time_limit", "f8"),
    ("collisions", "i8"),
    ("new_collisions", "i8"),
    ("clear_steps", "i8"),
    ("touching", "?"),
    ("success", "?"),
    ("timed_out", "?"),
)
_OUTCOMES = np.array([None, "success", "fell", "timeout"], object)
_STILL, _CLEAR, _STRIDE = (round(s / CONTROL_DT) for s in (STILL_SECONDS, CLEAR_SECONDS, STRIDE_SECONDS))


class Referee(Stateful):
    """Keeps `FIELDS` and `fell` up to date."""

    STATE = ("trail",)

    def __init__(self, robots: Robots, episodes: Episodes) -> None:
        self.robots, self.episodes = robots, episodes
        self.trail = np.zeros((robots.num_envs, _STILL + 1, 2))  # A ring of the last second's positions.

    def reset(self, mask: np.ndarray) -> None:
        """Begin to watch robots that have just been reset."""
        state = self.robots.state
        self.trail[mask] = state["base_pos"][mask, None, :2]
        state["clear_steps"][mask] = _CLEAR
        self.start_clock(mask)

    def start_clock(self, mask: np.ndarray) -> None:
        """Measure the way to a new goal, and allow the time for it."""
        state = self.robots.state
        state["goal_distance"][mask] = distance = np.array(self.episodes.distances(mask, state["base_pos"]))
        state["shortest_path"][mask] = state["path_length"][mask] + distance
        state["time_limit"][mask] = state["seconds"][mask] + BASE_SECONDS + SECONDS_A_METRE * distance

    def watch(self, moved: np.ndarray, first: bool) -> np.ndarray:
        """Take in a control step, perhaps the `first` of an env's step. Returns the robots still going."""
        contacts = self.robots.simulator.sensors["obstacle_contacts"]
        return _watch(self.robots.records, moved, first, contacts, self.trail, _CLEAR, _STRIDE)

    def judge(self, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Close an env's step. Returns which robots have terminated, and which have run out of time."""
        state = self.robots.state
        distances = np.array(self.episodes.distances(active, state["base_pos"]), float)
        limits = STILL_DISTANCE, math.cos(UPRIGHT_TILT), UPRIGHT_HEIGHT
        return _judge(self.robots.records, active, distances, self.trail, CONTROL_DT, *limits)

    def outcomes(self) -> np.ndarray:
        """For each robot "success", "fell" or "timeout"; None while its episode runs."""
        return _OUTCOMES[_outcome_numbers(self.robots.records)]


@kernel
def _outcome_numbers(state: np.ndarray) -> np.ndarray:
    return np.array([robot["success"] + 2 * robot["fell"] + 3 * robot["timed_out"] for robot in state])


@kernel
def _watch(
    state: np.ndarray,
    moved: np.ndarray,
    first: bool,
    contacts: np.ndarray,
    trail: np.ndarray,
    clear: int,
    stride: int,
) -> np.ndarray:
    going, row = moved.copy(), -1
    for i in range(len(state)):
        if not moved[i]:
            continue
        robot, row = state[i], row + 1
        if first:
            robot["new_collisions"], robot["touching"] = 0, False
        if not robot["diverged"] and contacts[row].sum() > 0:
            new = robot["clear_steps"] >= clear
            robot["collisions"] += new
            robot["new_collisions"] += new
            robot["clear_steps"], robot["touching"] = 0, True
        else:
            robot["clear_steps"] += 1
        now, before = (
            robot["episode_steps"] % trail.shape[1],
            (robot["episode_steps"] - stride) % trail.shape[1],
        )
        x, y = robot["base_pos"][0], robot["base_pos"][1]
        trail[i, now, 0], trail[i, now, 1] = x, y
        robot["path_length"] += math.hypot(x - trail[i, before, 0], y - trail[i, before, 1]) / stride
        robot["fell"] |= robot["diverged"]
        going[i] = not robot["fell"]
    return going


@kernel
def _judge(
    state: np.ndarray,
    active: np.ndarray,
    distances: np.ndarray,
    trail: np.ndarray,
    dt: float,
    still_distance: float,
    upright_cos: float,
    upright_height: float,
) -> tuple[np.ndarray, np.ndarray]:
    terminated, truncated, row = np.zeros_like(active), np.zeros_like(active), -1
    for i in range(len(state)):
        if not active[i]:
            continue
        robot, row = state[i], row + 1
        robot["progress"], robot["goal_distance"] = robot["goal_distance"] - distances[row], distances[row]
        seconds = robot["episode_steps"] * dt
        robot["step_seconds"], robot["seconds"] = seconds - robot["seconds"], seconds
        x, y, height = robot["base_pos"]
        upright = not robot["fell"] and -robot["gravity"][2] >= upright_cos and height >= upright_height
        success = upright and distances[row] == 0 and robot["episode_steps"] >= trail.shape[1] - 1
        for k in range(trail.shape[1] if success else 0):
            success &= math.hypot(x - trail[i, k, 0], y - trail[i, k, 1]) < still_distance
        robot["success"], terminated[i] = success, success or robot["fell"]
        robot["timed_out"] = truncated[i] = not terminated[i] and seconds >= robot["time_limit"]
    return terminated, truncated
