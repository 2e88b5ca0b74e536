"""The H1 scene: a shipped policy under the user's commands and shoves."""

import math
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_baselines.critic import Critic
from humanoid_baselines.live import charts
from humanoid_baselines.live.controls import Choice, Controls
from humanoid_baselines.live.stage import Pose, Stage
from humanoid_envs.errors import unknown
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.policies import load_policy, shipped_policies
from humanoid_envs.scoring.velocity import ENV_ID

FIRST_POLICY = "h1-walk"
SHOVES = {"forward": 0.0, "back": math.pi, "left": math.pi / 2, "right": -math.pi / 2}  # From its heading.
VALUE_SECONDS, FEET_SECONDS, MEAN_SECONDS, DOWN_SECONDS = 10, 4, 0.6, 1


class H1Scene:
    """An episode lasts until the robot falls. It lies there for a moment, and then starts again."""

    hurries = False

    def __init__(self, stage: Stage, controls: Controls, seed: int) -> None:
        self._stage = stage
        env: Any = gym.make(ENV_ID, max_episode_steps=-1, critic_observation=True)
        self.env, self._state = env, env.unwrapped.state
        names = [name for name in shipped_policies() if name.startswith("h1-")]
        self._agents = {name: (load_policy(name), Critic(name)) for name in names}
        self._values: deque[float] = deque(maxlen=_steps(VALUE_SECONDS))
        self._feet: deque[list[bool]] = deque(maxlen=_steps(FEET_SECONDS))
        self._terms: deque[dict[str, float]] = deque(maxlen=_steps(MEAN_SECONDS))
        self._motion: deque[tuple[float, float]] = deque(maxlen=_steps(MEAN_SECONDS))
        self._falls = self._steps_down = 0

        gui = controls.gui
        self._policies = Choice(controls, "Policy", self.set_policy)
        self._speed = gui.add_slider("Speed, m/s", 0.0, 1.5, 0.05, 0.6)
        self._turn = gui.add_slider("Turn, rad/s", -2.0, 2.0, 0.1, 0.0)
        self._strength = gui.add_slider("Shove, m/s", 0.25, 4.0, 0.25, 1.0)
        controls.on_value(gui.add_button_group("Shove it", list(SHOVES)), self.shove)
        for slider in (self._speed, self._turn):
            controls.on_value(slider, lambda _: self.env.unwrapped.set_command(self._command()))
        self.set_policy(FIRST_POLICY)
        self._obs, _ = self.env.reset(seed=seed, options={"command": self._command()})

    def set_policy(self, name: str) -> None:
        """It takes over in mid-stride. Each critic has its own scale, so that plot starts again."""
        self._name = name
        self._policies.show(list(self._agents), name)
        self._values.clear()

    def shove(self, direction: str) -> None:
        if direction not in SHOVES:
            raise unknown("direction", direction, SHOVES)
        angle = self._state.yaw[0] + SHOVES[direction]
        self.env.unwrapped.shove(self._strength.value * np.array([math.cos(angle), math.sin(angle)]))

    def enter(self) -> None:
        yaw = self._state.yaw[0] - 1.0
        self._stage.aim((3.9 * math.cos(yaw), 3.9 * math.sin(yaw), 1.7), 0.85)

    def snapshot(self) -> Snapshot:
        return self.env.unwrapped.task.snapshot()

    def step(self) -> None:
        if self._steps_down:
            self._steps_down -= 1
            if not self._steps_down:
                self._obs, _ = self.env.reset(options={"command": self._command()})
            return
        policy, critic = self._agents[self._name]
        self._obs, _, fell, _, info = self.env.step(policy(self._obs))
        self._values.append(float(critic(self._obs, info)))
        self._feet.append(self._state.foot_down[0].tolist())
        self._terms.append(info["reward_terms"])
        self._motion.append((self._state.lin_vel_level[0, 0], self._state.ang_vel_world[0, 2]))
        if fell:
            self._falls, self._steps_down = self._falls + 1, _steps(DOWN_SECONDS)

    def draw(self) -> None:
        self._stage.pose(Pose.of(self.snapshot()))

    def sample(self) -> None:
        """Every step is a sample."""

    def status(self, rate: float) -> str:
        speed, turn = np.mean(self._motion or [(0, 0)], axis=0)
        doing, colour = ("fell", charts.RED) if self._steps_down else ("on its feet", charts.BLUE)
        values = {"speed, m/s": f"{speed:z.2f}", "turn, rad/s": f"{turn:z.2f}", "falls": f"{self._falls:,}"}
        return charts.figures(f"{self._name}: {doing}", colour, values)

    def plots(self) -> str:
        names = [name for name, weight in self.env.unwrapped.reward_weights.items() if weight]
        seconds = max(len(self._terms), 1) * CONTROL_DT
        terms = {name: sum(step[name] for step in self._terms) / seconds for name in names}
        feet = {name: [down[k] for down in self._feet] for k, name in enumerate(("left", "right"))}
        return (
            charts.line("Critic's value", self._values, _steps(VALUE_SECONDS), f"{VALUE_SECONDS} s")
            + charts.strips("Foot contacts", feet, _steps(FEET_SECONDS), f"{FEET_SECONDS} s")
            + charts.bars("Reward a second", terms)
        )

    def _command(self) -> tuple[float, float, float]:
        return self._speed.value, 0.0, self._turn.value


def _steps(seconds: float) -> int:
    return round(seconds / CONTROL_DT)
