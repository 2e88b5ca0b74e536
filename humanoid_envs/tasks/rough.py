"""H1Rough-v0: the walk task on stairs, blocks, bumps and slopes, with a scan of the ground."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

import mujoco
import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat

from humanoid_envs.errors import InputError
from humanoid_envs.locomotion import terms, terrain_terms
from humanoid_envs.locomotion.curriculum import (
    CrossingCommands,
    CrossingConfig,
    Curriculum,
    CurriculumConfig,
    start_outward,
)
from humanoid_envs.locomotion.ground import RoughRobots
from humanoid_envs.locomotion.observations import FEET, gait_clock
from humanoid_envs.locomotion.scan import grid, height_scan
from humanoid_envs.locomotion.tables import EventTerm, RewardTerm, TerminationTerm
from humanoid_envs.locomotion.terrain_looks import TerrainSnapshot, drawn_boxes, scan_points
from humanoid_envs.physics.ground_boxes import pool_size
from humanoid_envs.physics.scene import Scene
from humanoid_envs.robots import Robot, load_robot
from humanoid_envs.tasks import walk
from humanoid_envs.tasks.locomotion import LocomotionTask
from humanoid_envs.tasks.task import Tables
from humanoid_envs.terrain.tiles import Terrain, check_level

PERIOD = 0.64  # s; of a stride of the H1. A foot has further to go than on the flat.


class RoughConfig(walk.WalkConfig):
    """The keywords of `gymnasium.make("H1Rough-v0", ...)`."""

    terrain: Any = None  # A name, a list of names, their shares, or heights: an array or a .npy file.
    cell_size: float | None = Field(default=None, gt=0, le=100)  # m; of an array's cells.
    level: Annotated[int, BeforeValidator(check_level)] | None = None  # None leaves it to the curriculum.
    curriculum: CurriculumConfig = CurriculumConfig()
    commands: CrossingConfig = CrossingConfig()
    gait_period: PositiveFloat | None = None  # s; of the clock, and of the reward terms that go by it.

    def for_robot(self, robot: Robot) -> Self:
        config, speed = super().for_robot(robot), self.commands.crossing_speed
        if self.scale_to_robot or "crossing_speed" not in self.commands.model_fields_set:
            speed = speed[0] * robot.scale, speed[1] * robot.scale
        return config.model_copy(
            update={"commands": config.commands.model_copy(update={"crossing_speed": speed})}
        )


def rewards(robot: Robot, period: float) -> dict[str, RewardTerm]:
    """The walk task's. Speed and tilt must vary on stairs, and a foot must clear what lies ahead of it."""
    k, table = robot.scale, walk.rewards(robot, period)
    weights = {
        "track_lin_vel_xy_exp": 2.0,
        "track_lin_vel_xy_fine": 0.5,
        "track_ang_vel_z_exp": 1.5,
        "turn_error": -0.5 / k,
        "gait_contact": 3.0,
        "gait_height": 0.0,
        "feet_slide": -1.0 / k,
        "termination_penalty": -300.0,
        "flat_orientation_l2": -10.0,
    }
    stride = {"period": period, "height": 0.1 * k**2, "reach": 0.24 * k**2}
    return {
        **{name: replace(term, weight=weights.get(name, term.weight)) for name, term in table.items()},
        "gait_clearance": RewardTerm(terrain_terms.gait_clearance, 3.0, stride),
        "feet_stumble": RewardTerm(terrain_terms.feet_stumble, -1.5),
        "feet_overhang": RewardTerm(terrain_terms.feet_overhang, -0.5, {"height": 0.09 * k**2}),
        "undesired_contacts": RewardTerm(terms.undesired_contacts, -1.0),
    }


TERMINATIONS = walk.TERMINATIONS | {
    "too_low": TerminationTerm(terrain_terms.too_low, params={"fraction": 0.5})
}


class RoughTask(LocomotionTask):
    """See `docs/tasks/h1-rough.md`."""

    CONFIG, COMMANDS = RoughConfig, CrossingCommands
    RESET_OPTIONS = (*LocomotionTask.RESET_OPTIONS, "terrain", "level")  # type: ignore[assignment]
    CONTROLS = (*LocomotionTask.CONTROLS, "terrain_boxes", "scan_points")  # type: ignore[assignment]
    STATE = (*LocomotionTask.STATE, "curriculum")

    def __init__(self, config: RoughConfig, num_envs: int, threads: int) -> None:
        self.config = config.for_robot(load_robot(config.robot))
        super().__init__(self.config, num_envs, threads)
        self._names = np.array(self.ground.terrain.names)
        episodes, levels = self.curriculum.episodes, self.curriculum.levels
        self._progress = {"level": episodes["level"], "crossed": episodes["crossed"]}  # Live views.
        if self.curriculum.adapts and len(self._names) > 1:
            self._progress |= {f"level_{name}": levels[:, k] for k, name in enumerate(self._names)}

    def make_robots(self, config: Any, robot: Robot, num_envs: int, threads: int) -> RoughRobots:
        terrain = Terrain(config.terrain, config.cell_size, robot.scale**2)
        if terrain.is_array and config.level is not None:
            raise InputError("An array of heights has no levels: leave level= out.")
        boxes = pool_size(terrain, robot.scale**2, config.collisions)
        scene = Scene(robot, self.FRICTION, config.collisions, boxes, terrain=True)
        robots = RoughRobots(config.simulator(scene, num_envs, threads), config.action_joints, terrain)
        self.ground, self.curriculum = robots.ground, Curriculum(config.curriculum, robots, config.level)
        return robots

    def tables(self, robot: Robot) -> Tables:
        size, period = robot.scale**2, self.config.gait_period or PERIOD * robot.scale
        events = {
            "terrain": EventTerm(self.curriculum, on="step"),
            "start": EventTerm(
                start_outward, "reset", params={"inside": (0.4 * size, 0.8 * size), "turn": 0.3}
            ),
        }
        observations = walk.body(robot.scale) | gait_clock(period) | height_scan(size) | FEET
        return Tables(observations, rewards(robot, period), TERMINATIONS, events)

    def seed(self, seeds: Sequence[int | None]) -> None:
        super().seed(seeds)
        self.curriculum.restart(np.array([seed is not None for seed in seeds]))

    def reset(self, mask: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
        self.curriculum.chosen = self.curriculum.check(options)
        return super().reset(mask, options)

    def info(self) -> dict[str, np.ndarray]:
        return super().info() | {"terrain": self._names[self.curriculum.episodes["terrain"]]} | self._progress

    def terrain_boxes(self, robot: int = 0) -> np.ndarray:
        """A robot's ground as boxes, shape (boxes, 10): each one's centre, half-sizes and quaternion."""
        return drawn_boxes(self.ground, robot, self.robots.state["base_pos"][robot])

    def scan_points(self, robot: int = 0) -> np.ndarray:
        """Where a robot's height scan meets the ground, in the world: shape (points, 3), with none if it is blind."""
        record = self.robots.state[robot]
        return scan_points(
            self.ground, robot, np.append(record["base_pos"][:2], record["yaw"]), self._scan_grid()
        )

    def new_snapshot(self, spec: mujoco.MjSpec) -> TerrainSnapshot:
        return TerrainSnapshot(spec, self.ground, self._scan_grid(), self.robots.robot.scale**2)

    def loaded_options(self) -> dict[str, Any]:
        terrain = self.ground.terrain
        return super().loaded_options() | ({"terrain": terrain.heights} if terrain.is_array else {})

    def _scan_grid(self) -> np.ndarray:
        scan = self.observations.scan
        return grid(scan.size, scan.spacing, scan.ahead) if scan else np.zeros((0, 2))
