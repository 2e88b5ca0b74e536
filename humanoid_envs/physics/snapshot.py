"""One robot of a batch as an ordinary MjModel and MjData, dressed to be looked at."""

from typing import Any

import mujoco
import numpy as np

from humanoid_envs.physics.scene import Scene
from humanoid_envs.physics.simulator import SET_CONST_READS, Simulator
from humanoid_envs.robots.skins import Skin, wear_meshes

MAX_FRAME_SIZE = 2048
FLOOR_COLOUR = np.array([0.82, 0.8, 0.77, 1.0])


def display_spec(scene: Scene, skin: Skin = "shapes") -> mujoco.MjSpec:
    """The scene with its looks, sky and light. The physics is the same."""
    spec = scene.spec(looks=True)
    if skin == "meshes":
        wear_meshes(spec, scene.robot)
    texture, builtin = mujoco.mjtTexture, mujoco.mjtBuiltin
    spec.add_texture(
        name="sky",
        type=texture.mjTEXTURE_SKYBOX,
        builtin=builtin.mjBUILTIN_GRADIENT,
        rgb1=[0.62, 0.76, 0.92],
        rgb2=[1, 1, 1],
        width=32,
        height=192,
    )
    spec.add_texture(
        name="tiles",
        type=texture.mjTEXTURE_2D,
        builtin=builtin.mjBUILTIN_CHECKER,
        rgb1=[1, 1, 1],
        rgb2=[0.9, 0.9, 0.9],
        width=128,
        height=128,
    )
    tiles = spec.add_material(name="tiles", texuniform=True, texrepeat=[2, 2], specular=0)
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "tiles"
    spec.geom("floor").material = "tiles"
    spec.geom("floor").rgba = FLOOR_COLOUR
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM,
        pos=[1, -1.5, 5],
        dir=[-0.2, 0.3, -1],
        diffuse=[0.5, 0.5, 0.5],
    )
    spec.visual.headlight.ambient = [0.42, 0.42, 0.42]
    spec.visual.headlight.diffuse = [0.35, 0.35, 0.35]
    spec.visual.global_.offwidth = spec.visual.global_.offheight = MAX_FRAME_SIZE
    spec.visual.quality.shadowsize = 1024
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 20, 10
    spec.stat.extent = 3
    return spec


class Snapshot:
    """A model and its data, compiled on first use and updated in place."""

    def __init__(self, spec: mujoco.MjSpec) -> None:
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.ground_height = 0.0  # m; round the robot.

    def update(self, simulator: Simulator, robot: int) -> None:
        """Take over a robot's own model fields and state, and compute all that follows from them."""
        model, data, stale = self.model, self.data, False
        for name, values in simulator.changes.items():
            if name.startswith("opt."):
                setattr(model.opt, name.removeprefix("opt."), values[robot])
            elif not name.startswith("bvh_"):
                own = simulator.own_rows(name, values)[robot]
                shown, rows = getattr(model, name), _rows(name, len(own), simulator.model, model)
                stale |= name in SET_CONST_READS and not np.array_equal(shown[rows], own)
                shown[rows] = own
        if stale:
            self.set_const()
        state: Any = np.ascontiguousarray(simulator.batch.state[robot])
        mujoco.mj_setState(model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        self.surround()
        mujoco.mj_forward(model, data)

    def surround(self) -> None:
        """Place what depends on where `data.qpos` has the robot."""

    def set_const(self) -> None:
        """Have what MuJoCo derives from the model's fields follow them."""
        extent, qpos = self.model.stat.extent, self.data.qpos.copy()
        mujoco.mj_setConst(self.model, self.data)
        self.model.stat.extent, self.data.qpos = extent, qpos


def _rows(field: str, length: int, model: mujoco.MjModel, shown: mujoco.MjModel) -> list[int] | slice:
    """Where the first rows of a field of `model` are in a model of the same robot with more geoms."""
    return (
        [shown.geom(model.geom(i).name).id for i in range(length)]
        if field.startswith("geom_")
        else slice(length)
    )
