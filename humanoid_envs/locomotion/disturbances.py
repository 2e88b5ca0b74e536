"""Optional differences between episodes: shoves, the trunk's mass and its centre, and friction."""

import numpy as np
from pydantic import NonNegativeFloat

from humanoid_envs.config import Config, PositiveRange, Range
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.robots import Robots
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.stateful import Stateful


class DisturbanceConfig(Config):
    """All off by default. Ranges are uniform, and masses and friction are drawn at each reset."""

    shoves: bool = False
    shove_speed: NonNegativeFloat = 0.5  # Up to this is added to the base's x and y velocity, m/s.
    shove_seconds: PositiveRange = (10.0, 15.0)  # Time between shoves.
    trunk_mass: Range | None = None  # kg added, such as (-5, 5).
    trunk_com: tuple[float, float, float] | None = None  # Largest shift, m, such as (0.05, 0.05, 0.01).
    friction: PositiveRange | None = None


class Disturbances(Stateful):
    """Applies a `DisturbanceConfig`, always starting from the nominal model."""

    STATE = ("steps_to_shove",)

    def __init__(self, config: DisturbanceConfig, robots: Robots) -> None:
        self.config, self.robots = config, robots
        self.steps_to_shove = np.zeros(robots.count, np.int64)
        trunk = robots.simulator.model.body(robots.robot.trunk)
        self._trunk, mass = trunk.id, trunk.mass[0]
        if config.trunk_mass and mass + config.trunk_mass[0] <= 0:
            raise InputError(f"trunk_mass cannot take {-config.trunk_mass[0]} kg from a trunk of {mass} kg.")

    def reset(self, mask: np.ndarray) -> None:
        """Draw the models of the robots that begin an episode."""
        config, simulator, draw = self.config, self.robots.simulator, self.robots.streams.between
        model, trunk, fields = simulator.model, self._trunk, {}

        def own(name: str) -> np.ndarray:
            fields[name] = np.repeat(getattr(model, name)[None], np.count_nonzero(mask), axis=0)
            return fields[name]

        if config.trunk_mass:
            own("body_mass")[:, trunk] += draw(mask, config.trunk_mass)[:, 0]
            own("body_inertia")[:, trunk] *= fields["body_mass"][:, trunk, None] / model.body_mass[trunk]
        if config.trunk_com:
            own("body_ipos")[:, trunk] += draw(mask, *[(-shift, shift) for shift in config.trunk_com])
        if config.friction:
            own("geom_friction")[:, model.geom("floor").id, 0] = draw(mask, config.friction)[:, 0]
        simulator.change(mask, fields)
        if config.shoves:
            self._plan_shove(mask)

    def advance(self, active: np.ndarray) -> None:
        """Shove the robots whose time has come."""
        if self.config.shoves:
            self.steps_to_shove -= active
            due = active & (self.steps_to_shove <= 0)
            if due.any():
                speed = (-self.config.shove_speed, self.config.shove_speed)
                self.robots.simulator.qvel[due, :2] += self.robots.streams.between(due, speed, speed)
                self._plan_shove(due)

    def _plan_shove(self, mask: np.ndarray) -> None:
        seconds = self.robots.streams.between(mask, self.config.shove_seconds)[:, 0]
        self.steps_to_shove[mask] = np.rint(seconds / CONTROL_DT)
