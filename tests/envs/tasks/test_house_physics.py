"""The pool of boxes makes the whole house solid."""

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from humanoid_envs import InputError
from humanoid_envs.houses import load_house
from humanoid_envs.physics.scene import SUBSTEPS, Scene
from humanoid_envs.robots import load_robot
from humanoid_envs.tasks.house.obstacles import POOL, REACH


def compiled_whole(house):
    """The house as MuJoCo's compiler builds it, with every bound its own and the midphase on."""
    spec = Scene(load_robot("h1"), 0.8, obstacles=len(house.boxes)).spec()
    spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    for geom, (x, y, yaw, half_x, half_y, height, _) in zip(
        spec.body("obstacles").geoms, house.boxes, strict=True
    ):
        geom.pos, geom.size = (x, y, height / 2), (half_x, half_y, height / 2)
        geom.quat = np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)
    return spec.compile()


@pytest.mark.parametrize("name", ["slanted", "fenced"])
def test_each_step_is_that_in_the_whole_compiled_house(name, fenced):
    house = fenced if name == "fenced" else load_house(name)
    model = compiled_whole(house)
    data, kind = mujoco.MjData(model), mujoco.mjtState.mjSTATE_INTEGRATION
    env, rng, touches = gym.make("H1HouseJoints-v0", house=house).unwrapped, np.random.default_rng(0), 0
    for seed in range(12):
        env.reset(seed=seed)
        env.task.robots.simulator.qvel[0, :2] = rng.normal(0, 3, 2)
        for _ in range(40):
            mujoco.mj_setState(model, data, env.task.robots.simulator.batch.state[0].copy(), kind)
            env.step(rng.uniform(-1, 1, 19))
            data.ctrl[:] = env.task.robots.simulator.ctrl[0]
            mujoco.mj_step(model, data, SUBSTEPS)
            assert env.task.robots.simulator.qpos[0] == pytest.approx(data.qpos, abs=1e-6)
            touches += env.state.touching[0]
    assert touches > 50


def test_pool_grows_without_changing_the_other_robots(fenced):
    envs = gym.make_vec("H1HouseJoints-v0", 2, num_threads=1, house=fenced)
    alone = gym.make("H1HouseJoints-v0", house=fenced).unwrapped
    at_wall = {"start_pose": (0.36, 1, np.pi), "goal_room": "bedroom"}
    envs.reset(seed=0, options=at_wall)
    alone.reset(seed=0, options=at_wall)
    for step in range(30):
        if step == 10:
            envs.reset(options={"reset_mask": np.array([False, True]), "start_pose": (7.5, 1, 0)})
        envs.step(np.zeros((2, 19)))
        alone.step(np.zeros(19))
    assert envs.task.robots.simulator.scene.obstacles > POOL == alone.task.robots.simulator.scene.obstacles
    assert alone.state.collisions[0] and np.array_equal(envs.state.joint_pos[0], alone.state.joint_pos[0])


def test_no_pose_reaches_past_the_pool():
    model = Scene(load_robot("h1"), 0.8, obstacles=1).spec().compile()

    def chain(body):
        return 0 if body == 1 else np.linalg.norm(model.body_pos[body]) + chain(model.body_parentid[body])

    solids = np.flatnonzero(model.geom_contype)
    ends = np.linalg.norm(model.geom_pos[solids], axis=1) + model.geom_rbound[solids]
    assert max(end + chain(body) for end, body in zip(ends, model.geom_bodyid[solids], strict=True)) < REACH


@pytest.mark.parametrize("speed", [1, 3, 6])
def test_robot_thrown_at_a_thin_fence_stays_on_its_side(speed, fenced):
    env = gym.make("H1HouseJoints-v0", house=fenced).unwrapped
    env.reset(seed=0, options={"start_pose": (8 - 0.4 * speed, 1, 0), "goal_room": "entry"})
    for _ in range(60):
        if not env.state.collisions[0]:
            env.task.robots.simulator.qvel[0, 0] = speed
        env.step(np.zeros(19))
        assert env.state.base_pos[0, 0] < 8
    assert env.state.collisions[0]


def test_snapshot_holds_each_new_house_whole():
    env = gym.make("H1HouseJoints-v0").unwrapped
    for seed in range(3):
        obs, _ = env.reset(seed=seed)
        model, data, boxes = env.model, env.data, env.house.boxes
        solid = np.flatnonzero((model.geom_conaffinity == 2) & (data.geom_xpos[:, 2] > 0))
        assert data.geom_xpos[solid] == pytest.approx(boxes[:, [0, 1, 5]] * (1, 1, 0.5))
        start, ahead = np.append(obs["pose"][:2], 0.2), np.append(obs["pose"][2:], 0.0)
        ray = mujoco.mj_ray(model, data, start + 0.25 * ahead, ahead, None, True, -1, np.zeros(1, np.int32))
        assert min(ray + 0.25, 5) == pytest.approx(obs["scan"][0], abs=1e-4)


def test_frame_shows_the_furniture():
    env = gym.make("H1House-v0", house="three_rooms", render_mode="rgb_array", width=80, height=60)
    shares = []
    for pose in ((6.5, 1.6, 0), (1.5, 1, 0)):
        env.reset(seed=0, options={"start_pose": pose})
        try:
            frame = env.render().astype(int)
        except InputError as error:
            pytest.skip(str(error))
        shares.append(np.mean(frame[..., 0] > frame[..., 2] + 35))  # Only furniture is brown.
    env.close()
    assert shares[0] > 0.03 and shares[1] == 0
