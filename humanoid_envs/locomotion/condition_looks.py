"""Making a condition visible: a blue floor for low friction, red links for weak motors, a box for each load."""

import mujoco
import numpy as np

from humanoid_envs.locomotion.conditions import MAX_LOADS, Condition
from humanoid_envs.physics.snapshot import FLOOR_COLOUR
from humanoid_envs.robots import Robot

ICE, WEAK, LOAD = np.array([0.5, 0.78, 1.0, 1.0]), np.array([0.9, 0.1, 0.1, 1.0]), (0.95, 0.55, 0.1, 1.0)
SLOTS = 2 * MAX_LOADS  # A ramp shows the loads of two conditions.


def add_load_slots(spec: mujoco.MjSpec, robot: Robot) -> None:
    """Give the trunk massless boxes, for `show_condition` to place."""
    for slot in range(SLOTS):
        spec.body(robot.trunk).add_geom(
            name=f"load_{slot}",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=[0.1, 0.1, 0.1],
            pos=[0, 0, 0.2],
            group=1,
        )


def show_condition(model: mujoco.MjModel, condition: Condition, robot: Robot, friction: float) -> None:
    """Change only the looks of a model that has load slots, and whose floor normally has this `friction`."""
    iciness = min(max(1 - (condition.friction or friction) / friction, 0) / 0.85, 1)
    model.geom("floor").rgba = FLOOR_COLOUR + iciness * (ICE - FLOOR_COLOUR)
    for joint, fraction in zip(robot.joint_names, condition.torque_fractions(robot), strict=True):
        geoms = (model.geom_bodyid == model.joint(joint).bodyid) & (model.geom_matid >= 0)
        own = model.mat_rgba[model.geom_matid[geoms]]
        model.geom_rgba[geoms] = own + (1 - fraction) * (WEAK - own)
    loads = [load for load in condition.loads if load.mass]
    for slot in range(SLOTS):
        geom = model.geom(f"load_{slot}")
        geom.rgba = LOAD if slot < len(loads) else (0, 0, 0, 0)
        if slot < len(loads):
            geom.pos, geom.size = loads[slot].at, np.divide(loads[slot].size, 2)
