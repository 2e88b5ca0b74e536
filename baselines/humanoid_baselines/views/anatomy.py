"""A robot in its default pose: as it looks, then from the front and the side with the solids that collide."""

from contextlib import closing

import mujoco
import numpy as np
from PIL import Image

from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.rendering.camera import Camera, pose
from humanoid_envs.robots import Robot

WIDTH, HEIGHT = 400, 640  # Of each view.
COLOURS = {"sole": (0.9, 0.1, 0.1, 1), "trunk": (1, 0.6, 0.1, 1), "limb": (0.15, 0.45, 0.95, 1)}


def picture(robot: Robot) -> Image.Image:
    """Three views side by side. Soles are red, the trunk is orange and limbs are blue."""
    spec = robot.spec(looks=True)
    for geom in spec.geoms:
        if geom.classname.name in COLOURS:
            geom.rgba = COLOURS[geom.classname.name]
    white = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT, "rgb1": [1, 1, 1], "rgb2": [1, 1, 1]}
    spec.add_texture(type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, width=8, height=48, **white)
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.35] * 3, [0.6] * 3
    spec.visual.global_.fovy = 12  # From afar, so that the sides of a part can be compared.
    snapshot = Snapshot(spec)
    model, data = snapshot.model, snapshot.data
    pose(snapshot, model.key_qpos[0])
    axes = data.geom_xmat.reshape(-1, 3, 3)
    centres = data.geom_xpos + np.einsum("gij,gj->gi", axes, model.geom_aabb[:, :3])
    *wide, tall = (np.abs(centres) + np.einsum("gij,gj->gi", np.abs(axes), model.geom_aabb[:, 3:])).max(
        axis=0
    )
    distance = 5.2 * max(tall, 2 * max(wide) * HEIGHT / WIDTH)
    model.key_qpos[0, 2] = tall / 2 / 0.85  # The camera aims at 0.85 of this.
    model.stat.extent = 2 * distance
    frames = []
    with closing(Camera(WIDTH, HEIGHT)) as camera:
        for azimuth, elevation in ((145, -10), (180, 0), (90, 0)):
            camera.view.azimuth, camera.view.elevation, camera.view.distance = azimuth, elevation, distance
            frames.append(camera.show(snapshot))
            model.geom_group[:], model.mat_rgba[:, 3] = 1, 0.25
    return Image.fromarray(np.hstack(frames))
