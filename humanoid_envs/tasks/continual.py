"""G1Continual-v0: a Unitree G1 walks forward while its world changes, and is never told."""

import json
import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat

from humanoid_envs.config import Range, Share
from humanoid_envs.kernels import kernel
from humanoid_envs.locomotion import terms
from humanoid_envs.locomotion.commands import CommandConfig, Commands
from humanoid_envs.locomotion.gait import JOINT_GROUPS
from humanoid_envs.locomotion.observations import BODY, GAIT_CLOCK, Observations
from humanoid_envs.locomotion.reward_term import RewardTerm, configure
from humanoid_envs.locomotion.rewards import Rewards
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.physics.scene import Scene
from humanoid_envs.physics.snapshot import Snapshot, display_spec
from humanoid_envs.robots import load_robot
from humanoid_envs.stateful import Arrays
from humanoid_envs.tasks.condition_looks import add_load_slots, show_condition
from humanoid_envs.tasks.conditions import CONDITIONS, NORMAL_FRICTION, as_condition
from humanoid_envs.tasks.schedule import DEFAULT_SCHEDULE, Schedule
from humanoid_envs.tasks.task import Step, Task, TaskConfig, box

G1 = load_robot("g1")
GAIT_PERIOD = 0.8  # s
MIN_HEIGHT = 0.45  # m
MAX_TILT = 1.0  # rad


class StraightAhead(CommandConfig):
    """0.5 m/s forward, with no turning."""

    forward: Range = (0.5, 0.5)
    max_turn_rate: NonNegativeFloat = 0.0
    stand_share: Share = 0.0


class ContinualConfig(TaskConfig):
    """The keywords of `gymnasium.make("G1Continual-v0", ...)`."""

    schedule: Any = DEFAULT_SCHEDULE
    observation_noise: bool = False
    critic_observation: bool = False  # Adds info["critic_obs"].
    commands: StraightAhead = StraightAhead()


REWARDS = {
    "track_lin_vel_xy_exp": RewardTerm(terms.track_forward_exp, 1.5, {"std": 0.5, "speed_share": 0.8}),
    "track_ang_vel_z_exp": RewardTerm(terms.track_ang_vel_z_exp, 0.25, {"std": 0.5}),
    "alive": RewardTerm(terms.is_alive, 0.4),
    "flat_orientation_l2": RewardTerm(terms.flat_orientation_l2, -1.0),
    "action_rate_l2": RewardTerm(terms.action_rate_l2, -0.01, {"unit": 0.25}),
    "ang_vel_xy_l2": RewardTerm(terms.ang_vel_xy_l2, -0.02),
    "joint_deviation_hip": RewardTerm(terms.joint_deviation_l2, -0.5, {"joints": JOINT_GROUPS["hip"]}),
    "termination_penalty": RewardTerm(terms.is_terminated, 0.0),
    "feet_slide": RewardTerm(terms.feet_slide, 0.0),
    "dof_torques_l2": RewardTerm(terms.joint_torques_l2, 0.0),
}


class ContinualTask(Task):
    """See `docs/g1-continual.md`. The lifetime clock is the reward table's count of transitions."""

    CONFIG = ContinualConfig
    RESET_OPTIONS = ("command",)
    CONTROLS = ("set_command", "set_condition", "condition", "schedule")
    STATE = ("rewards", "robots", "commands")

    def __init__(self, config: ContinualConfig, count: int, threads: int) -> None:
        self.config = config
        self.robots = Robots(config.simulator(Scene(G1, NORMAL_FRICTION), count, threads))
        self.commands = Commands(config.commands, self.robots)
        self.rewards = Rewards(configure(REWARDS, config.rewards), self.robots, scale=self.dt)
        self.observations = Observations((*BODY, GAIT_CLOCK), self.robots, config.observation_noise)
        self.observation_space = box(self.observations.size)
        self.action_space = box(len(G1.joint_names), 1.0)
        self.condition = CONDITIONS["normal"]
        self._names = np.full(count, self.condition.name)
        self._use(Schedule(config.schedule, G1))

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
        held = self.commands.check(options["command"]) if "command" in options else None
        self._follow_schedule()
        jitter = self.robots.streams.between(mask, *[(-0.1, 0.1)] * 6, *[(-0.05, 0.05)] * len(G1.joint_names))
        self.robots.reset(mask, np.zeros((len(jitter), 3)), jitter)
        self._check_posture(mask)
        self.commands.reset(mask, held)
        self.rewards.reset(mask)
        return self.observations(mask, others=False)

    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        self._follow_schedule()
        self.robots.drive(action, active)
        terminated = self._check_posture(active)
        reward, parts = self.rewards(active)
        self.commands.advance(active)
        return Step(self.observations(active), reward, terminated, np.zeros(len(active), bool), parts)

    def info(self) -> dict[str, np.ndarray]:
        info = {
            "condition": self._names.copy(),
            "lifetime_step": self.rewards.transitions.repeat(len(self._names)),
        }
        if self.config.critic_observation:
            info["critic_obs"] = self.observations.for_critic()
        return info

    def set_command(self, command: ArrayLike) -> None:
        """Hold (forward, sideways, turn rate), for all robots or for each, until their episodes end."""
        self.commands.hold(self.commands.check(command))

    def set_condition(self, condition: Any) -> None:
        """Put one condition in place of the schedule, at once and through resets. None brings the schedule back."""
        self._use(Schedule(self.config.schedule if condition is None else as_condition(condition), G1))

    def _use(self, schedule: Schedule) -> None:
        self.schedule, self._settled = schedule, range(0)
        self._follow_schedule()

    def _follow_schedule(self) -> None:
        clock = self.rewards.transitions.item()
        if clock in self._settled:
            return
        condition, until = self.schedule.at(clock)
        self._settled = range(clock, until)
        simulator = self.robots.simulator
        old, new = (each.model_fields_for(simulator.model, G1) for each in (self.condition, condition))
        changed = {name: values for name, values in new.items() if not np.array_equal(values, old[name])}
        simulator.change(np.ones(simulator.count, bool), changed)
        self.condition, self._names = condition, np.full(simulator.count, condition.name)

    def _check_posture(self, mask: np.ndarray) -> np.ndarray:
        return _check_posture(self.robots.state, mask, self.dt / GAIT_PERIOD, MIN_HEIGHT, MAX_TILT)

    def _new_snapshot(self) -> Snapshot:
        return Snapshot(add_load_slots(display_spec(self.robots.simulator.scene, self.config.skin), G1))

    def snapshot(self, robot: int = 0) -> Snapshot:
        snapshot = super().snapshot(robot)
        show_condition(snapshot.model, self.condition, G1)
        mujoco.mj_kinematics(snapshot.model, snapshot.data)
        return snapshot

    def get_state(self) -> Arrays:
        world = {"schedule": self.schedule.as_json(), "condition": self.condition.model_dump(mode="json")}
        return super().get_state() | {"world": np.frombuffer(json.dumps(world).encode(), np.uint8)}

    def set_state(self, saved: Mapping[str, np.ndarray]) -> None:
        super().set_state(saved)
        world = json.loads(saved["world"].tobytes())
        self.condition = as_condition(world["condition"])
        self._use(Schedule(world["schedule"], G1))


@kernel
def _check_posture(
    state: np.ndarray, mask: np.ndarray, cycles_a_step: float, min_height: float, max_tilt: float
) -> np.ndarray:
    """Set the gait clock and `fell`. Returns which robots have ended."""
    ended = np.zeros(len(state), np.bool_)
    for i, robot in enumerate(state):
        if mask[i]:
            phase = 2 * math.pi * cycles_a_step * robot["episode_steps"]
            robot["gait_clock"][0], robot["gait_clock"][1] = math.sin(phase), math.cos(phase)
            robot["fell"] = robot["base_pos"][2] < min_height or -robot["gravity"][2] < math.cos(max_tilt)
            ended[i] = robot["fell"] or robot["diverged"]
    return ended
