"""A robot in its whole house, as a model to inspect and to draw."""

from dataclasses import replace

import numpy as np

from humanoid_envs.physics.scene import Scene
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.physics.snapshot import Snapshot, display_spec
from humanoid_envs.robots.skins import Skin
from humanoid_envs.tasks.house.episodes import Episodes
from humanoid_envs.tasks.house.obstacles import box_geoms

DRAWN_HEIGHT = np.array([0.55, 1.0])  # Walls, then furniture, are cut off here so that the robot shows.
COLOURS = np.array([[0.56, 0.63, 0.72, 1.0], [0.76, 0.56, 0.36, 1.0]])
_SOLID_GROUP, _DRAWN_GROUP = 3, 1  # As for the robot's own geoms. Viewers hide group 3 until asked.


class HouseSnapshot(Snapshot):
    """Geom `obstacle_k` is box k of the house, solid and whole; `look_k` is what is drawn of it."""

    def __init__(self, scene: Scene, episodes: Episodes, skin: Skin) -> None:
        spec = display_spec(replace(scene, obstacles=episodes.most_boxes), skin)
        # Seen from above, a slanted light speckles the floor where its shadow map ends.
        spec.lights[0].pos, spec.lights[0].dir = [0, 0, 5], [0, 0.01, -1]
        body = spec.body("obstacles")
        for geom in body.geoms:
            geom.group = _SOLID_GROUP
        for k, geom in enumerate(list(body.geoms)):
            shape = {"type": geom.type, "size": geom.size, "pos": geom.pos, "quat": geom.quat, "mass": 0}
            body.add_geom(name=f"look_{k}", contype=0, conaffinity=0, group=_DRAWN_GROUP, **shape)
        super().__init__(spec)
        self._episodes, self._shown = episodes, np.empty(0)

    def update(self, simulator: Simulator, robot: int) -> None:
        first, last = self._episodes.spans[robot]
        boxes = self._episodes.boxes[first:last]
        if len(boxes) and not np.array_equal(boxes, self._shown):
            self._build(boxes.copy())
        super().update(simulator, robot)

    def _build(self, boxes: np.ndarray) -> None:
        model, rows = self.model, np.arange(self._episodes.most_boxes)
        rows[len(boxes) :] = -1
        kinds, cut = boxes[:, 6].astype(int), boxes.copy()
        cut[:, 5] = np.minimum(cut[:, 5], DRAWN_HEIGHT[kinds])
        shaved = 2e-4 * (np.arange(len(cut)) % 23)[:, None]  # Faces in one plane would flicker.
        cut[:, 3:6] -= np.minimum(shaved, cut[:, 3:6] / 2)
        for name, shapes in (("obstacle_0", boxes), ("look_0", cut)):
            geoms = model.geom(name).id + np.arange(len(rows))
            for field, values in box_geoms(shapes, rows).items():
                getattr(model, field)[geoms] = values
            model.geom_rgba[geoms] = COLOURS[kinds[rows]] * (rows >= 0)[:, None]
        self.set_const()  # For users who cast rays, or turn the midphase on.
        self._shown = boxes
