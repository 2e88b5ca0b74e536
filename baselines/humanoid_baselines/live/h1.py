"""The H1 scene: a walking policy under the user's commands and shoves, on the flat or on terrain."""

import math
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_baselines.live import charts
from humanoid_baselines.live.controls import Choice, Controls, Slider
from humanoid_baselines.live.stage import Pose, Stage
from humanoid_baselines.live.walker import STEP, Walker
from humanoid_envs.errors import unknown
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.policies import command_range, shipped_policies
from humanoid_envs.scoring.setting import command_scale
from humanoid_envs.terrain.tiles import LEVELS

FIRST_POLICY, FIRST_LEVEL = "h1-walk", 5
FIRST_COMMAND = {"Speed, m/s": 0.6, "Sideways, m/s": 0.0, "Turn, rad/s": 0.0}
SHOVES = {"forward": 0.0, "back": math.pi, "left": math.pi / 2, "right": -math.pi / 2}  # From its heading.
VALUE_SECONDS, FEET_SECONDS, MEAN_SECONDS, PAUSE_SECONDS = 10, 4, 0.6, 1


class H1Scene:
    """An episode lasts until the robot falls, or leaves its tile of terrain. After a moment it starts again."""

    hurries = False
    env: Any

    def __init__(self, stage: Stage, controls: Controls, seed: int, policy: str | None) -> None:
        self._stage, self._seed = stage, seed
        first = policy or FIRST_POLICY
        names = dict.fromkeys([*(name for name in shipped_policies() if name.startswith("h1-")), first])
        self._walkers = {name: Walker(name) for name in names}
        self._values: deque[float] = deque(maxlen=_steps(VALUE_SECONDS))
        self._feet: deque[list[str]] = deque(maxlen=_steps(FEET_SECONDS))
        self._terms: deque[dict[str, float]] = deque(maxlen=_steps(MEAN_SECONDS))
        self._motion: deque[tuple[float, float]] = deque(maxlen=_steps(MEAN_SECONDS))
        self._made: tuple[Any, ...] = ()  # The env's id and options.
        self._terrain = ""

        self._policies = Choice(controls, "Policy", self.set_policy)
        self._terrains = Choice(controls, "Terrain", self.set_terrain)
        self._level = Slider(controls, "Level", (0, LEVELS - 1), 1, FIRST_LEVEL, self._new_tile)
        self._sliders = [  # Each policy sets their limits.
            Slider(controls, label, (-1, 1), STEP, value, self._set_command)
            for label, value in FIRST_COMMAND.items()
        ]
        self._strength = Slider(controls, "Shove, m/s", (0.25, 4.0), 0.25, 1.0)
        controls.on_value(controls.gui.add_button_group("Shove it", list(SHOVES)), self.shove)
        self.set_policy(first)
        self._take_over()

    def set_policy(self, name: str) -> None:
        """It takes over at the next step. Each critic has its own scale, so that plot starts again."""
        self._name, self._walker, self._starting = name, self._walkers[name], True
        self._falls = self._crossed = 0
        self._policies.show(list(self._walkers), name)
        self._values.clear()

    def set_terrain(self, name: str) -> None:
        self._terrain = name
        self._terrains.show(self._state.ground.terrain.names, name)
        self._new_tile()

    def shove(self, direction: str) -> None:
        if direction not in SHOVES:
            raise unknown("direction", direction, SHOVES)
        angle = self._state.yaw[0] + SHOVES[direction]
        self.env.unwrapped.shove(self._strength.value * np.array([math.cos(angle), math.sin(angle)]))

    def enter(self) -> None:
        """On terrain from above and behind, where no stairs are in the way."""
        around, height = (2.0, 3.0) if self._state.ground else (1.0, 1.7)
        yaw, size = self._state.yaw[0] - around, self._state.robot.scale**2
        self._stage.aim(size * np.array([3.9 * math.cos(yaw), 3.9 * math.sin(yaw), height]), 0.85 * size)

    def snapshot(self) -> Snapshot:
        return self.env.unwrapped.task.snapshot()

    def step(self) -> None:
        if self._starting:  # Not in the click, so that the page can say so while kernels compile.
            before = self.env
            self._take_over()
            self._advance()
            self._stage.dress(self.snapshot())
            if self.env is not before:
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
        elif self._pause:
            doing, colour = ("fell", charts.RED) if self._fell else ("crossed", charts.GREEN)
        else:
            doing, colour = "on its feet", charts.BLUE
        speed, turn = np.mean(self._motion or [(0, 0)], axis=0)
        told = self._state.command[0]
        values = {
            "speed, m/s": f"{speed:z.2f} of {told[0]:z.3g}",
            "turn, rad/s": f"{turn:z.2f} of {told[2]:z.3g}",
            "falls": f"{self._falls:,}",
        }
        values |= {"tiles crossed": f"{self._crossed:,}"} if self._state.ground else {}
        return charts.status(f"{self._name}: {doing}", colour, values)

    def plots(self) -> str:
        names = [name for name, weight in self.env.unwrapped.reward_weights.items() if weight]
        seconds = max(len(self._terms), 1) * CONTROL_DT
        terms = {name: sum(step[name] for step in self._terms) / seconds for name in names}
        feet = {name: [colours[k] for colours in self._feet] for k, name in enumerate(("left", "right"))}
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
            names = self._state.ground.terrain.names if self._state.ground else []
            self._terrain = self._terrain if self._terrain in names else next(iter(names), "")
            self._terrains.show(names, self._terrain)
            self._level.show(bool(names))
            self._reset(self._seed)
            for recent in (self._feet, self._terms, self._motion):
                recent.clear()
        walker.policy.reset()
        limits = walker.limits(command_scale(self.env.unwrapped))
        for slider, ends in zip(self._sliders, limits, strict=True):
            slider.limit(*ends)
        self._set_command()

    def _new_tile(self) -> None:
        self._falls = self._crossed = 0
        self._reset()

    def _reset(self, seed: int | None = None) -> None:
        tile = {"terrain": self._terrain, "level": self._level.value} if self._state.ground else {}
        self._obs, _ = self.env.reset(seed=seed, options={"command": self._command(), **tile})
        self._walker.policy.reset()
        self._pause = 0

    def _advance(self) -> None:
        if self._pause:
            self._pause -= 1
            if not self._pause:
                self._start_again()
            return
        self._obs, _, self._fell, over, info = self.env.step(self._walker.policy(self._obs))
        if critic := self._walker.critic:
            self._values.append(float(critic(self._obs, info)))
        self._feet.append([charts.BLUE if down else charts.PALE for down in self._state.foot_down[0]])
        self._terms.append(info["reward_terms"])
        self._motion.append((self._state.lin_vel_level[0, 0], self._state.ang_vel_world[0, 2]))
        if self._fell or info.get("crossed"):
            self._falls, self._crossed = self._falls + self._fell, self._crossed + (not self._fell)
            self._pause = _steps(PAUSE_SECONDS)
        elif over:
            self._start_again()

    def _start_again(self) -> None:
        self._reset()
        self._stage.dress(self.snapshot())  # Blocks and bumps differ in each episode.

    def _command(self) -> np.ndarray:
        return command_range(self._walker.policy).clip([slider.value for slider in self._sliders])

    def _set_command(self) -> None:
        self.env.unwrapped.set_command(self._command())


def _steps(seconds: float) -> int:
    return round(seconds / CONTROL_DT)
