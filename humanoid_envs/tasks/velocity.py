"""H1Velocity-v0: a Unitree H1 follows a commanded speed and turn rate on flat ground."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.locomotion import terms
from humanoid_envs.locomotion.commands import CommandConfig, Commands
from humanoid_envs.locomotion.disturbances import DisturbanceConfig, Disturbances
from humanoid_envs.locomotion.gait import ACTION_UNIT, JOINT_GROUPS
from humanoid_envs.locomotion.observations import BODY, Observations
from humanoid_envs.locomotion.reward_term import RewardTerm, configure
from humanoid_envs.locomotion.rewards import Rewards
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.physics.scene import Scene
from humanoid_envs.robots import load_robot
from humanoid_envs.tasks.task import Step, Task, TaskConfig, box

H1 = load_robot("h1")
FRICTION = 0.8


class VelocityConfig(TaskConfig, DisturbanceConfig):
    """The keywords of `gymnasium.make("H1Velocity-v0", ...)`."""

    observation_noise: bool = True
    critic_observation: bool = False  # Adds info["critic_obs"].
    commands: CommandConfig = CommandConfig()


REWARDS = {
    "track_lin_vel_xy_exp": RewardTerm(terms.track_lin_vel_xy_exp, 1.0, {"std": 0.5}),
    "track_ang_vel_z_exp": RewardTerm(terms.track_ang_vel_z_exp, 1.0, {"std": 0.5}),
    "feet_air_time": RewardTerm(terms.feet_air_time, 1.0, {"threshold": 0.6, "min_speed": 0.1}),
    "feet_slide": RewardTerm(terms.feet_slide, -0.25),
    "termination_penalty": RewardTerm(terms.is_terminated, -200.0),
    "flat_orientation_l2": RewardTerm(terms.flat_orientation_l2, -1.0),
    "joint_deviation_hip": RewardTerm(terms.joint_deviation_l1, -0.2, {"joints": JOINT_GROUPS["hip"]}),
    "joint_deviation_arms": RewardTerm(terms.joint_deviation_l1, -0.2, {"joints": JOINT_GROUPS["arm"]}),
    "joint_deviation_torso": RewardTerm(terms.joint_deviation_l1, -0.1, {"joints": JOINT_GROUPS["torso"]}),
    "dof_pos_limits": RewardTerm(
        terms.joint_pos_limits,
        -1.0,
        {"joints": JOINT_GROUPS["ankle"], "joint_range": H1.joint_range, "share": 0.9},
    ),
    "action_rate_l2": RewardTerm(terms.action_rate_l2, -0.005, {"unit": ACTION_UNIT}),
    "dof_acc_l2": RewardTerm(terms.joint_acc_l2, -1.25e-7),
    "ang_vel_xy_l2": RewardTerm(terms.ang_vel_xy_l2, -0.05),
    "lin_vel_z_l2": RewardTerm(terms.lin_vel_z_l2, 0.0),
    "dof_torques_l2": RewardTerm(terms.joint_torques_l2, 0.0),
    "undesired_contacts": RewardTerm(terms.undesired_contacts, 0.0),
}


class VelocityTask(Task):
    """See `docs/h1-velocity.md`."""

    CONFIG = VelocityConfig
    RESET_OPTIONS = ("command",)
    CONTROLS = ("set_command",)
    STATE = ("rewards", "robots", "commands", "disturbances")

    def __init__(self, config: VelocityConfig, count: int, threads: int) -> None:
        self.config = config
        self.robots = Robots(config.simulator(Scene(H1, FRICTION), count, threads))
        self.commands = Commands(config.commands, self.robots)
        self.disturbances = Disturbances(config, self.robots)
        self.rewards = Rewards(configure(REWARDS, config.rewards), self.robots, scale=self.dt)
        self.observations = Observations(BODY, self.robots, config.observation_noise)
        self.observation_space = box(self.observations.size)
        self.action_space = box(len(H1.joint_names), 1.0)

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
        held = self.commands.check(options["command"]) if "command" in options else None
        self.disturbances.reset(mask)
        poses = self.robots.streams.between(mask, (-0.5, 0.5), (-0.5, 0.5), (-math.pi, math.pi))
        self.robots.reset(mask, poses)
        self.commands.reset(mask, held)
        self.rewards.reset(mask)
        return self.observations(mask, others=False)

    def step(self, action: np.ndarray, active: np.ndarray) -> Step:
        state = self.robots.state
        self.robots.drive(action, active)
        state["fell"] = state["trunk_down"]
        terminated = active & (state["fell"] | state["diverged"])
        reward, parts = self.rewards(active)  # Before commands change: judge the one that the policy saw.
        self.commands.advance(active)
        self.disturbances.advance(active)
        return Step(self.observations(active), reward, terminated, np.zeros(len(active), bool), parts)

    def info(self) -> dict[str, np.ndarray]:
        info = {name: self.robots.state[name].copy() for name in ("velocity_error", "turn_error")}
        if self.config.critic_observation:
            info["critic_obs"] = self.observations.for_critic()
        return info

    def set_command(self, command: ArrayLike) -> None:
        """Hold (forward, sideways, turn rate), for all robots or for each, until their episodes end."""
        self.commands.hold(self.commands.check(command))
