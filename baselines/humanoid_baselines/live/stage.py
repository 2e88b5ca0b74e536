"""The 3D view of a snapshot. The world slides under the cameras, so each tab can orbit a walking robot."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import viser

from humanoid_baselines.live.meshes import CUBE, geom_mesh, joined, tiles
from humanoid_envs.locomotion.terrain_looks import POINT, TerrainSnapshot
from humanoid_envs.physics.snapshot import Snapshot

TILE, TILES = 0.5, 36  # m, and how many lie between the middle and the edge of the floor.
FOLLOW = 0.08  # The fraction of its way to the robot that the view moves in a frame: too little to show sway.
JUMP = 0.6  # m. A robot that is further away has been reset, or is running at maximum speed.
_NO_MATERIAL_COLOUR = (0.5, 0.5, 0.5, 1.0)  # Any other colour of a geom's own overrides its material.


class Pose(NamedTuple):
    """Each body's position and quaternion; and on terrain, the scan's points and the ground's height."""

    positions: np.ndarray
    quats: np.ndarray
    scan: np.ndarray
    ground_height: float

    @classmethod
    def of(cls, snapshot: Snapshot) -> Pose:
        data = snapshot.data
        scan = data.site_xpos if isinstance(snapshot, TerrainSnapshot) else np.zeros((0, 3))
        return cls(data.xpos.copy(), data.xquat.copy(), scan.astype(np.float32), snapshot.ground_height)


class Stage:
    """Shows one model at a time. Nodes under `/world` are in its coordinates."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server, self.scene = server, server.scene
        scene = self.scene
        # Shadow maps and environment lighting are left out, for browsers that have no GPU.
        scene.configure_environment_map(None)
        scene.configure_default_lights(False, cast_shadow=False)
        scene.add_light_hemisphere("/sky", ground_color=(150, 150, 160), intensity=2.0, position=(0, 0, 1))
        scene.add_light_directional("/sun", intensity=1.9, position=(2, -3, 4))
        self._world = scene.add_frame("/world", show_axes=False)
        self._floor = scene.add_frame("/world/floor", show_axes=False)
        self._tiles = [scene.add_mesh_simple(f"/world/floor/{k}", *tiles(TILES, TILE, k)) for k in (0, 1)]
        self._shadow = scene.add_cylinder("/world/shadow", 0.27, 0.004, (30, 40, 60), opacity=0.16)
        self._scan = scene.add_point_cloud(
            "/world/scan",
            np.zeros((0, 3)),
            rgb(POINT),
            point_size=0.03,
            point_shape="circle",
            precision="float32",
        )
        self._terrain: Any = None
        self._boxes = b""  # What the terrain was drawn from.
        self._bodies: dict[int, viser.FrameHandle] = {}
        self._parts: dict[int, tuple[bytes, list[Any]]] = {}  # By body: what was drawn, and its meshes.
        self._marks: viser.FrameHandle | None = None
        self._centre, self._follows = np.zeros(3), True

    def aim(
        self, eye: Sequence[float] | np.ndarray, height: float, centre: Sequence[float] | None = None
    ) -> None:
        """Look from `eye` at a `height` above the robot, or above a `centre` that stays put."""
        self._follows = centre is None
        self._centre = self._centre if centre is None else np.append(centre, 0.0)
        distance = float(np.linalg.norm(eye))
        self.scene.configure_fog(distance + 4, distance + 14)
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        for camera in (self._server.initial_camera, *cameras):
            camera.position, camera.look_at, camera.fov = tuple(eye), (0.0, 0.0, height), 0.75

    def show_also(self, marks: viser.FrameHandle | None) -> None:
        """Show one scene's own nodes, in place of those before."""
        if self._marks is not None:
            self._marks.visible = False
        self._marks = marks
        if marks is not None:
            marks.visible = True

    def dress(self, snapshot: Snapshot) -> None:
        """Take over the model's shapes and colours. Only the bodies whose looks have changed are sent again."""
        model = snapshot.model
        colours = model.geom_rgba.copy()
        plain = (model.geom_matid >= 0) & (colours == _NO_MATERIAL_COLOUR).all(axis=1)
        colours[plain] = model.mat_rgba[model.geom_matid[plain]]
        for handle, shade in zip(self._tiles, (1.0, 0.92), strict=True):
            handle.color = rgb(shade * colours[model.geom("floor").id])
        shown = (model.geom_group <= 1) & (colours[:, 3] > 0) & (model.geom_bodyid > 0)
        looks = np.column_stack([model.geom_size, model.geom_pos, model.geom_quat, colours])
        boxes = np.zeros_like(shown)
        if isinstance(snapshot, TerrainSnapshot):
            boxes = shown & (model.geom_bodyid == model.body("obstacles").id)
        self._lay_terrain(looks[boxes])
        self._pelvis = int(model.jnt_bodyid[0])
        for body in {*range(1, model.nbody), *self._bodies}:
            geoms = np.flatnonzero(shown & ~boxes & (model.geom_bodyid == body))
            if body not in self._bodies:
                self._bodies[body] = self.scene.add_frame(f"/world/body_{body}", show_axes=False)
            drawn, handles = self._parts.get(body, (b"", []))
            if drawn == looks[geoms].tobytes():
                continue
            for handle in handles:
                handle.remove()
            by_colour = defaultdict(list)
            for geom in geoms.tolist():
                by_colour[rgb(colours[geom])].append(geom_mesh(model, geom))
            handles = [
                self.scene.add_mesh_simple(f"/world/body_{body}/{k}", *joined(meshes), color=colour)
                for k, (colour, meshes) in enumerate(by_colour.items())
            ]
            self._parts[body] = looks[geoms].tobytes(), handles

    def pose(self, pose: Pose) -> None:
        """Move the bodies of the model that was dressed last."""
        for body in range(1, len(pose.positions)):
            frame = self._bodies[body]
            frame.position, frame.wxyz = pose.positions[body], pose.quats[body]
        robot = pose.positions[self._pelvis, :2]
        if self._follows:
            gap = np.append(robot, pose.ground_height) - self._centre
            self._centre = self._centre + gap * (1 if np.linalg.norm(gap) > JUMP else FOLLOW)
        self._world.position = -self._centre
        self._floor.position = np.append(np.round(self._centre[:2] / (2 * TILE)) * 2 * TILE, 0)
        self._shadow.position = np.append(robot, 0.004)
        # Raised, or half of each point would be underground.
        self._scan.points = pose.scan + np.array([0, 0, 0.015], np.float32)

    def _lay_terrain(self, boxes: np.ndarray) -> None:
        """Rows of half-sizes, position, quaternion and colour. There may be thousands, so all are one mesh."""
        if self._boxes == boxes.tobytes():
            return
        if self._boxes:
            self._terrain.remove()
        self._boxes = boxes.tobytes()
        self._floor.visible = self._shadow.visible = not self._boxes
        if self._boxes:
            sizes, positions, quats, colours, _ = np.split(boxes, [3, 6, 10, 13], axis=1)
            self._terrain = self.scene.add_batched_meshes_simple(
                "/world/terrain",
                *CUBE,
                quats,
                positions,
                batched_scales=sizes,
                batched_colors=np.rint(255 * colours).astype(np.uint8),
                lod="off",
                flat_shading=True,
            )


def rgb(colour: Any) -> tuple[int, int, int]:
    """From MuJoCo's 0 to 1, to viser's 0 to 255."""
    red, green, blue = (round(255 * float(part)) for part in colour[:3])
    return red, green, blue
