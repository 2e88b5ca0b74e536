"""One robot on a floor, as a MuJoCo model: what collides with what, and what is sensed."""

from dataclasses import dataclass

import mujoco
import numpy as np

from humanoid_envs.robots import Robot

TIMESTEP = 0.005
SUBSTEPS = 4
CONTROL_DT = TIMESTEP * SUBSTEPS

FLOOR, OBSTACLE, SELF = 1, 2, 4  # Collision bits.
# The other bits. On terrain each geom has one, so that a box is tested only against those near it.
PARTS = 2**31 - 8
PARKED = -1000.0  # m; the height of geoms that are not in use.
EDGE = 0.85  # Of a sole's radius. Its edges are a little thinner, so that on level ground it stands on its spheres.
FOOT_FORCE, FOOT_POS, FOOT_VEL, SOLE_POS = 0, 6, 12, 18  # Offsets in `sensordata`. The touches come next.
_FOUND, _FORCE = 1, 2  # What a contact sensor reports.
_NET_FORCE = 3  # How it combines contacts.


@dataclass(frozen=True)
class Scene:
    """What a task needs of its world."""

    robot: Robot
    friction: float
    collisions: str = "feet"  # And the trunk touch the floor; "floor": every link; "self": each other too.
    obstacles: int = 0  # Boxes, solid to the whole body, for the task to place.
    terrain: bool = False  # The obstacles are the ground instead. Shins and the soles' edges touch it too.

    def spec(self, looks: bool = False) -> mujoco.MjSpec:
        """The scene, uncompiled. Geoms that are only drawn cost time, so they are kept only for `looks`."""
        spec = self.robot.spec(looks)
        spec.option.timestep = TIMESTEP
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        # One robot is one island. The midphase's tree would have to be rebuilt whenever an obstacle moves.
        flags = mujoco.mjtDisableBit
        spec.option.disableflags = int(flags.mjDSBL_ISLAND) | int(flags.mjDSBL_MIDPHASE)
        spec.memory = 4 << 20
        for geom in list(spec.geoms):
            role = geom.classname.name
            on_floor = role in ("sole", "trunk") or (role == "limb" and self.collisions != "feet")
            on_floor |= self.terrain and geom.name.endswith("_shin")
            walled = role != "look" and self.obstacles > 0 and not self.terrain
            geom.contype = FLOOR * on_floor + OBSTACLE * walled
            if not geom.contype and not (looks and role == "look"):
                spec.delete(geom)
        if self.collisions == "self":
            self._let_links_touch(spec)
        if self.terrain:
            self._add_edges(spec)
            for k, geom in enumerate(geom for geom in spec.geoms if geom.contype & FLOOR):
                geom.contype |= 8 << k % PARTS.bit_count()
        self._add_world(spec)
        self._add_sensors(spec)
        return spec

    def _let_links_touch(self, spec: mujoco.MjSpec) -> None:
        """All but neighbours, whose shapes meet at the joints between them, and any that overlap when standing."""
        for foot, soles in zip(self.robot.feet, self.robot.soles, strict=True):
            # A capsule inside the sole's outline, so that one foot cannot pass between the other's spheres.
            corners = np.array([spec.geom(name).pos for name in soles])
            centre, (_, _, axes) = corners.mean(axis=0), np.linalg.svd(corners - corners.mean(axis=0))
            along, across = ((corners - centre) @ axes[:2].T).T
            radius = max(np.ptp(across) / 2, spec.geom(soles[0]).size[0])
            ends = [
                centre + axes[0] * at
                for at in (min(along.min() + radius, 0) - 1e-4, max(along.max() - radius, 0))
            ]
            capsule = {
                "type": mujoco.mjtGeom.mjGEOM_CAPSULE,
                "fromto": np.ravel(ends),
                "size": [radius, 0, 0],
            }
            spec.body(foot).add_geom(name=f"{foot}/inside", **capsule)
        solids = [geom for geom in spec.geoms if geom.classname.name not in ("look", "sole")]
        for geom in solids:
            geom.contype, geom.conaffinity = geom.contype | SELF, SELF
        links, pairs = {geom.parent.name for geom in solids}, set()
        for link in links:
            above = spec.body(link).parent
            while above.name not in links and above.name != "world":
                above = above.parent
            pairs |= {tuple(sorted((link, above.name)))} if above.name in links else set()
        model = spec.compile()
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_fwdPosition(model, data)
        pairs |= {
            tuple(sorted(model.body(body).name for body in model.geom_bodyid[geoms]))
            for geoms in data.contact.geom
        }
        for first, second in sorted(pairs):
            spec.add_exclude(bodyname1=first, bodyname2=second)

    def _add_edges(self, spec: mujoco.MjSpec) -> None:
        """Capsules round each sole and across it, so that a step's edge cannot pass between its spheres."""
        for foot, soles in zip(self.robot.feet, self.robot.soles, strict=True):
            corners = np.unique([spec.geom(name).pos for name in soles], axis=0)
            centred, count = corners - corners.mean(axis=0), len(corners)
            ring = corners[np.argsort(np.arctan2(*np.linalg.svd(centred)[2][:2] @ centred.T))]
            pairs = {tuple(sorted((k, (k + step) % count))) for k in range(count) for step in (1, count // 2)}
            for one, other in sorted(pairs - {(0, 0)}):
                spec.body(foot).add_geom(
                    name=f"{foot}/edge_{one}_{other}",
                    type=mujoco.mjtGeom.mjGEOM_CAPSULE,
                    fromto=[*ring[one], *ring[other]],
                    size=[EDGE * spec.geom(soles[0]).size[0], 0, 0],
                    contype=FLOOR,
                )

    def _add_world(self, spec: mujoco.MjSpec) -> None:
        # Priority makes the floor's friction count: MuJoCo would otherwise take the larger of two geoms'.
        surface = {"friction": [self.friction, 0, 0], "priority": 1}
        spec.worldbody.add_geom(
            name="floor",
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=[0, 0, 1],
            pos=[0, 0, PARKED * self.terrain],  # There it only holds the ground's friction and the like.
            contype=0,
            conaffinity=0 if self.terrain else FLOOR,
            group=0,
            **surface,
        )
        if self.obstacles:
            body = spec.worldbody.add_body(name="obstacles")
            for i in range(self.obstacles):
                body.add_geom(
                    name=f"obstacle_{i}",
                    type=mujoco.mjtGeom.mjGEOM_BOX,
                    size=[0.1, 0.1, 0.1],
                    pos=[0, 0, -10 - i],
                    quat=[0.8, 0, 0, 0.6],  # A geom aligned with its body would be compiled as fixed so.
                    mass=0,  # Lights follow the world's centre of mass, which should be the robot's.
                    contype=0,
                    conaffinity=PARTS if self.terrain else OBSTACLE,
                    group=0,
                    **(surface if self.terrain else {}),
                )

    def _add_sensors(self, spec: mujoco.MjSpec) -> None:
        """Sensors are named `field/part`, and the parts of a field are adjacent: see `sensor_dtype`."""
        kind, sensor = mujoco.mjtObj, mujoco.mjtSensor
        feet = self.robot.feet

        def floor_contact(field: str, link: str, data: int, reduce: int = 0) -> None:
            spec.add_sensor(
                name=f"{field}/{link}",
                type=sensor.mjSENS_CONTACT,
                objtype=kind.mjOBJ_BODY if self.terrain else kind.mjOBJ_GEOM,
                objname="obstacles" if self.terrain else "floor",
                reftype=kind.mjOBJ_BODY,
                refname=link,
                intprm=[data, reduce, 1],
            )

        for foot in feet:
            floor_contact("foot_force", foot, _FORCE, _NET_FORCE)
        for field, quantity in (
            ("foot_pos", sensor.mjSENS_FRAMEPOS),
            ("foot_vel", sensor.mjSENS_FRAMELINVEL),
        ):
            for foot in feet:
                spec.add_sensor(name=f"{field}/{foot}", type=quantity, objtype=kind.mjOBJ_BODY, objname=foot)
        for name in [name for foot in self.robot.soles for name in foot]:
            spec.add_sensor(
                name=f"sole_pos/{name}", type=sensor.mjSENS_FRAMEPOS, objtype=kind.mjOBJ_GEOM, objname=name
            )
        links = [geom.parent.name for geom in spec.geoms if geom.contype & FLOOR]
        for link in dict.fromkeys([self.robot.trunk, *links]):
            if link not in feet:
                floor_contact("touches", link, _FOUND)
        if self.collisions == "self":
            base = spec.worldbody.first_body().name
            within = {
                "objtype": kind.mjOBJ_XBODY,
                "objname": base,
                "reftype": kind.mjOBJ_XBODY,
                "refname": base,
            }
            spec.add_sensor(name="touches/", type=sensor.mjSENS_CONTACT, intprm=[_FOUND, 0, 1], **within)
        if self.obstacles and not self.terrain:
            spec.add_sensor(
                name="obstacle_contacts/all",
                type=sensor.mjSENS_CONTACT,
                objtype=kind.mjOBJ_BODY,
                objname="obstacles",
                intprm=[_FOUND, 0, 1],
            )


def sensor_dtype(model: mujoco.MjModel) -> np.dtype:
    """A record over `sensordata`: each field has one row for each of its sensors."""
    shapes: dict[str, tuple[int, int]] = {}
    for i in range(model.nsensor):
        field = model.sensor(i).name.partition("/")[0]
        shapes[field] = (shapes.get(field, (0, 0))[0] + 1, int(model.sensor_dim[i]))
    return np.dtype([(field, np.float64, shape) for field, shape in shapes.items()], align=True)
