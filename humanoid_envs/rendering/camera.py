"""Offscreen frames of a snapshot."""

import atexit
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from humanoid_envs.errors import InputError
from humanoid_envs.physics.snapshot import MAX_FRAME_SIZE, Snapshot
from humanoid_envs.rendering.gl import open_context

MAX_MARKS = 2000


class Mark(NamedTuple):
    """A line or an arrow drawn into the scene, in world coordinates."""

    start: ArrayLike
    end: ArrayLike
    rgba: Sequence[float]
    radius: float = 0.012
    arrow: bool = False


class Camera:
    """Follows the robot. Set the fields of `view`, an `MjvCamera`, for another angle."""

    def __init__(self, width: int = 640, height: int = 480) -> None:
        if not (0 < width <= MAX_FRAME_SIZE and 0 < height <= MAX_FRAME_SIZE):
            raise InputError(
                f"A frame is 1 to {MAX_FRAME_SIZE} pixels wide and high, got {width} x {height}."
            )
        self.width, self.height = width, height
        self.view = mujoco.MjvCamera()
        self.view.azimuth, self.view.elevation, self.view.distance = 125, -14, 0
        self._model: mujoco.MjModel | None = None
        self._scene = mujoco.MjvScene()

    def show(self, snapshot: Snapshot, marks: Iterable[Mark] = ()) -> np.ndarray:
        """A new RGB frame, shape (height, width, 3)."""
        follow(self.view, snapshot)
        self._begin(snapshot, robots=1)
        for mark in list(marks)[:MAX_MARKS]:
            self._add(mark)
        return self._render()

    def show_crowd(self, snapshot: Snapshot, poses: np.ndarray) -> np.ndarray:
        """The robot once for each row of `poses`, its `qpos`. The caller aims `view`."""
        pose(snapshot, poses[0])
        scene, model, data = self._begin(snapshot, len(poses)), snapshot.model, snapshot.data
        for qpos in poses[1:]:
            pose(snapshot, qpos)
            moving = mujoco.mjtCatBit.mjCAT_DYNAMIC
            mujoco.mjv_addGeoms(model, data, mujoco.MjvOption(), mujoco.MjvPerturb(), moving, scene)
        # The model's light follows one robot, and its shadows reach only a few metres.
        reach = np.linalg.norm(poses[:, :2] - self.view.lookat[:2], axis=1).max() + 1.5
        self._resources.shadowClip = reach
        for light in scene.lights[: scene.nlight]:
            if light.castshadow:
                light.pos[:] = self.view.lookat - (reach + 2) * light.dir
        return self._render()

    def close(self) -> None:
        """Free the GL context. The camera opens a new one if it is used again."""
        if self._model is not None:
            self._model = None
            atexit.unregister(self._free)
            self._free()

    def _begin(self, snapshot: Snapshot, robots: int) -> mujoco.MjvScene:
        model, data = snapshot.model, snapshot.data
        if model is not self._model:
            self._open(model)
        if self._scene.maxgeom < (needed := robots * (model.ngeom + model.nsite) + MAX_MARKS):
            self._scene = mujoco.MjvScene(model, maxgeom=needed)
        self._gl.make_current()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, self.view, everything, self._scene)
        floor = self._scene.geoms[0]
        if floor.type == mujoco.mjtGeom.mjGEOM_PLANE:  # It would shade itself, in speckles.
            floor.category = mujoco.mjtCatBit.mjCAT_DECOR
        return self._scene

    def _render(self) -> np.ndarray:
        frame = np.empty((self.height, self.width, 3), np.uint8)
        viewport = mujoco.MjrRect(0, 0, self.width, self.height)
        mujoco.mjr_render(viewport, self._scene, self._resources)
        mujoco.mjr_readPixels(frame, None, viewport, self._resources)
        return frame[::-1].copy()

    def _open(self, model: mujoco.MjModel) -> None:
        self.close()
        self._gl, self._resources = open_context(model, self.width, self.height)
        self._free = weakref.finalize(self, _free, self._gl, self._resources)
        atexit.register(self._free)  # Registered after EGL's own clean-up, so it runs while GL still works.
        mujoco.mjr_resizeOffscreen(self.width, self.height, self._resources)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._resources)
        self._model, self._scene = model, mujoco.MjvScene(model, maxgeom=model.ngeom + MAX_MARKS)

    def _add(self, mark: Mark) -> None:
        geom = self._scene.geoms[self._scene.ngeom]
        kind = mujoco.mjtGeom.mjGEOM_ARROW if mark.arrow else mujoco.mjtGeom.mjGEOM_CAPSULE
        mujoco.mjv_initGeom(
            geom, kind, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array(mark.rgba, np.float32)
        )
        mujoco.mjv_connector(geom, kind, mark.radius, np.array(mark.start, float), np.array(mark.end, float))
        geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # Casts no shadow.
        self._scene.ngeom += 1


def pose(snapshot: Snapshot, qpos: np.ndarray) -> Snapshot:
    """Put a snapshot's robot into a recorded pose. Only what is drawn is brought up to date."""
    snapshot.data.qpos[:] = qpos
    snapshot.surround()
    for update in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
        update(snapshot.model, snapshot.data)
    return snapshot


def follow(view: mujoco.MjvCamera, snapshot: Snapshot) -> None:
    """Aim at the robot, from a steady height; a view with no distance yet gets one that fits the robot."""
    height = snapshot.model.key_qpos[0, 2]
    view.lookat[:] = *snapshot.data.qpos[:2], snapshot.ground_height + 0.85 * height
    view.distance = view.distance or 3 * height


def _free(gl: Any, resources: mujoco.MjrContext) -> None:
    gl.make_current()
    resources.free()
    gl.free()
