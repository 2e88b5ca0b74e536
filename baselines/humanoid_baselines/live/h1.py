"""The H1 scene: a walking policy under the user's commands and shoves."""

import math
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_baselines.live import charts
from humanoid_baselines.live.controls import Choice, Controls, Slider
from humanoid_baselines.live.stage import Pose, Stage
from humanoid_baselines.live.walker import COMMANDS, Walker
from humanoid_envs.errors import unknown
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.policies import shipped_policies
from humanoid_envs.scoring.setting import command_scale

FIRST_POLICY = "h1-walk"
SHOVES = {"forward": 0.0, "back": math.pi, "left": math.pi / 2, "right": -math.pi / 2}  # From its heading.
VALUE_SECONDS, FEET_SECONDS, MEAN_SECONDS, DOWN_SECONDS = 10, 4, 0.6, 1


class H1Scene:
    """An episode lasts until the robot falls. It lies there for a moment, and then starts again."""

    hurries = False
    env: Any

    def __init__(self, stage: Stage, controls: Controls, seed: int, policy: str | None) -> None:
        self._stage, self._seed = stage, seed
        first = policy or FIRST_POLICY
        names = dict.fromkeys([*(name for name in shipped_policies() if name.startswith("h1-")), first])
        self._walkers = {name: Walker(name) for name in names}
        self._values: deque[float] = deque(maxlen=_steps(VALUE_SECONDS))
        self._feet: deque[list[bool]] = deque(maxlen=_steps(FEET_SECONDS))
        self._terms: deque[dict[str, float]] = deque(maxlen=_steps(MEAN_SECONDS))
        self._motion: deque[tuple[float, float]] = deque(maxlen=_steps(MEAN_SECONDS))
        self._made: tuple[Any, ...] = ()  # The env's id and options.

        self._policies = Choice(controls, "Policy", self.set_policy)
        self._sliders = (
            Slider(controls, "Speed, m/s", COMMANDS[0], 0.05, 0.6, self._set_command),
            Slider(controls, "Sideways, m/s", (-1, 1), 0.05, 0.0, self._set_command),
            Slider(controls, "Turn, rad/s", COMMANDS[2], 0.05, 0.0, self._set_command),
        )
        self._strength = Slider(controls, "Shove, m/s", (0.25, 4.0), 0.25, 1.0)
        controls.on_value(controls.gui.add_button_group("Shove it", list(SHOVES)), self.shove)
        self.set_policy(first)
        self._take_over()

    def set_policy(self, name: str) -> None:
        """It takes over at the next step. Each critic has its own scale, so that plot starts again."""
        self._name, self._walker, self._starting, self._falls = name, self._walkers[name], True, 0
        self._policies.show(list(self._walkers), name)
        self._values.clear()

    def shove(self, direction: str) -> None:
        if direction not in SHOVES:
            raise unknown("direction", direction, SHOVES)
        angle = self._state.yaw[0] + SHOVES[direction]
        self.env.unwrapped.shove(self._strength.value * np.array([math.cos(angle), math.sin(angle)]))

    def enter(self) -> None:
        yaw, size = self._state.yaw[0] - 1.0, self._state.robot.scale**2
        self._stage.aim(size * np.array([3.9 * math.cos(yaw), 3.9 * math.sin(yaw), 1.7]), 0.85 * size)

    def snapshot(self) -> Snapshot:
        return self.env.unwrapped.task.snapshot()

    def step(self) -> None:
        if self._starting:  # Not in the click, so that the page can say so while kernels compile.
            robot = self._state.robot
            self._take_over()
            self._advance()
            self._stage.dress(self.snapshot())
            if self._state.robot.digest != robot.digest:
                self.enter()
            self._starting = False
        else:
            self._advance()

    def draw(self) -> None:
        self._stage.pose(Pose.of(self.snapshot()))

    def sample(self) -> None:
        """Every step is a sample."""

    def status(self, rate: float) -> str:
        if self._starting:
            doing, colour = "starting…", charts.GREY
        else:
            doing, colour = ("fell", charts.RED) if self._steps_down else ("on its feet", charts.BLUE)
        speed, turn = np.mean(self._motion or [(0, 0)], axis=0)
        told = self._state.command[0]
        values = {
            "speed, m/s": f"{speed:z.2f} of {told[0]:zg}",
            "turn, rad/s": f"{turn:z.2f} of {told[2]:zg}",
            "falls": f"{self._falls:,}",
        }
        return charts.figures(f"{self._name}: {doing}", colour, values)

    def plots(self) -> str:
        names = [name for name, weight in self.env.unwrapped.reward_weights.items() if weight]
        seconds = max(len(self._terms), 1) * CONTROL_DT
        terms = {name: sum(step[name] for step in self._terms) / seconds for name in names}
        feet = {name: [down[k] for down in self._feet] for k, name in enumerate(("left", "right"))}
        value = charts.line("Critic's value", self._values, _steps(VALUE_SECONDS), f"{VALUE_SECONDS} s")
        return (
            (value if self._walker.critic else "")
            + charts.strips("Foot contacts", feet, _steps(FEET_SECONDS), f"{FEET_SECONDS} s")
            + charts.bars("Reward a second", terms)
        )

    def _take_over(self) -> None:
        """In mid-stride, if the policy before had the same env."""
        walker = self._walker
        if self._made != (made := (walker.env_id, walker.options)):
            env: Any = gym.make(walker.env_id, max_episode_steps=-1, **walker.options)
            walker.policy.check_fits(env.unwrapped.describe())
            self.env, self._state, self._made = env, env.unwrapped.state, made
            self._reset(self._seed)
            for recent in (self._feet, self._terms, self._motion):
                recent.clear()
        walker.policy.reset()
        for slider, limits in zip(
            self._sliders, walker.commands(command_scale(self.env.unwrapped)), strict=True
        ):
            slider.limit(*limits)
        self._set_command()

    def _reset(self, seed: int | None = None) -> None:
        self._obs, _ = self.env.reset(seed=seed, options={"command": self._command()})
        self._walker.policy.reset()
        self._steps_down = 0

    def _advance(self) -> None:
        if self._steps_down:
            self._steps_down -= 1
            if not self._steps_down:
                self._reset()
            return
        self._obs, _, fell, over, info = self.env.step(self._walker.policy(self._obs))
        if critic := self._walker.critic:
            self._values.append(float(critic(self._obs, info)))
        self._feet.append(self._state.foot_down[0].tolist())
        self._terms.append(info["reward_terms"])
        self._motion.append((self._state.lin_vel_level[0, 0], self._state.ang_vel_world[0, 2]))
        if fell:
            self._falls, self._steps_down = self._falls + 1, _steps(DOWN_SECONDS)
        elif over:
            self._reset()

    def _command(self) -> list[float]:
        return [slider.value for slider in self._sliders]

    def _set_command(self) -> None:
        self.env.unwrapped.set_command(self._command())


def _steps(seconds: float) -> int:
    return round(seconds / CONTROL_DT)
