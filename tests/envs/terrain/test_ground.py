"""The ground that is scanned, the one that is drawn and the one that is felt are the same, and it is solid."""

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from humanoid_envs.terrain.tiles import MIX

HILLS = np.random.default_rng(0).uniform(2.9, 3.1, (41, 30))


def make(num_envs=1, **options):
    envs = gym.make_vec("H1Rough-v0", num_envs, num_threads=1, observation_noise=False, **options).unwrapped
    envs.reset(seed=0)
    return envs


def put(envs, x, y=0.0, yaw=0.0, lift=0.0):
    """Stand the robots on the ground there, and then raise them."""
    robots, everyone = envs.task.robots, np.ones(envs.num_envs, bool)
    robots.clear(everyone)
    robots.place(everyone, np.column_stack(np.broadcast_arrays(x, y, yaw, everyone)[:3]).astype(float))
    envs.physics["qpos"][:, 2] += lift + robots.robot.height - robots.robot.description.start_height + 0.002
    robots.sense(everyone)


def hold(envs, steps):
    """Yields after each step at the default pose."""
    for _ in range(steps):
        yield envs.task.step(np.zeros(envs.action_space.shape), np.ones(envs.num_envs, bool))


def ray_height(model, data, x, y):
    only_ground = np.array([1, 0, 0, 0, 0, 0], np.uint8)
    return 50 - mujoco.mj_ray(
        model, data, np.array([x, y, 50]), np.array([0, 0, -1.0]), only_ground, 1, -1, None
    )


@pytest.mark.parametrize("name", [*MIX, "array"])
def test_the_scan_agrees_with_rays_at_the_drawn_ground_and_at_the_boxes_under_the_feet(name):
    envs = make(
        **({"terrain": HILLS, "cell_size": 0.15} if name == "array" else {"terrain": name, "level": 9})
    )
    state, simulator = envs.state, envs.task.robots.simulator
    offsets = [(x, y) for x in np.arange(-8, 9) / 10 for y in np.arange(-5, 6) / 10]
    seen, close = [], 5e-4 if name == "slope_down" else 1e-5  # Its drawn faces are kept apart.
    for x, y, yaw in [(1.31, 0.23, 0.4), (-2.01, 1.93, 2.0), (1.12, -1.04, -1.0), (-3.83, -3.91, 3.0)]:
        put(envs, x, y, yaw)
        scan = envs.task.observations(np.ones(1, bool))[0, -187:]
        points = (x + 1j * y) + np.array(offsets) @ [1, 1j] * np.exp(1j * yaw)
        shown = envs.task.snapshot()
        rays = np.array([ray_height(shown.model, shown.data, point.real, point.imag) for point in points])
        assert scan == pytest.approx(state.base_pos[0, 2] - state.robot.height - rays, abs=close)
        assert shown.data.site_xpos == pytest.approx(
            np.column_stack([points.real, points.imag, rays]), abs=close
        )
        assert envs.scan_points() == pytest.approx(shown.data.site_xpos)
        seen += [*rays]

        model, data = simulator.batch.get_model(0), simulator.batch.get_data(0)
        mujoco.mj_setConst(model, mujoco.MjData(model))
        mujoco.mj_forward(model, data)
        soles = state.ground.soles[0].reshape(-1, 3)
        under = state.ground.heights(soles[None])[0]
        near = soles[:, 2] - under < 0.05
        assert [ray_height(model, data, *sole[:2]) for sole in soles[near]] == pytest.approx(under[near])
    span = {"stairs": 7 * 0.23, "blocks": 0.4, "bumps": 0.1, "slope": 1.2, "array": 0.2}[name.split("_")[0]]
    assert 0.8 * span < np.ptp(seen) <= span + close


def glide(envs, speed):
    """Weightless, so that nothing but a riser stops them."""
    envs.physics["qvel"][:, 0], envs.physics["opt.gravity"] = speed, (0, 0, 0)


@pytest.mark.parametrize(("height", "stubs", "shins"), [(0.05, True, 0), (0.5, False, 2)])
def test_a_toe_stubs_on_a_riser_and_the_shins_meet_a_high_one(height, stubs, shins):
    envs = make(terrain=np.array([[0.0], [height]]), cell_size=10.0)
    put(envs, -0.25, lift=0.01)
    glide(envs, 1.0)
    ground = envs.state.ground
    seen = [
        (ground.stubbed.all(), envs.state.links_down[0], ground.soles[..., 0].max()) for _ in hold(envs, 14)
    ]
    stubbed, links, reached = np.max(seen, axis=0)
    assert (stubbed, links) == (stubs, shins)
    assert -0.014 < reached < 0 if stubs else reached < -0.05  # The toe's spheres have a radius of 14 mm.


def test_a_sole_rests_across_a_ridge_that_none_of_its_spheres_is_over():
    heights = np.zeros((41, 1))
    heights[20] = 0.2
    envs = make(terrain=heights, cell_size=0.05)
    put(envs, -0.01)
    for _ in hold(envs, 15):
        pass
    soles = envs.state.ground.soles[0]
    assert np.abs(soles[..., 0]).min() > 0.025 + 0.014
    assert soles[..., 2].mean() == pytest.approx(0.2, abs=0.015)
    assert envs.state.foot_force[0].sum() == pytest.approx(9.81 * envs.state.robot.mass, rel=0.3)


@pytest.mark.parametrize("robot", ["h1", "g1"])
def test_nothing_passes_through_a_step_at_3_metres_a_second(robot):
    envs = make(12, robot=robot, terrain="stairs_up", level=9, collisions="floor")
    size = envs.state.robot.scale**2
    put(
        envs, size * np.linspace(1.1, 1.2, 12), yaw=np.arange(12) % 3 * np.pi / 2
    )  # Toes, sides or heels first.
    glide(envs, 3.0)
    deepest, stubbed = 0.0, False
    for _ in hold(envs, 30):
        stubbed |= envs.state.ground.stubbed.any(axis=1) | (envs.state.links_down > 0)
        deepest = max(deepest, *(-envs.task.snapshot(k).data.contact.dist.min(initial=0) for k in range(12)))
    assert stubbed.all() and 0.005 < deepest < 0.035


@pytest.mark.parametrize("name", MIX)
def test_robots_that_are_dropped_at_3_metres_a_second_stay_above_the_ground(name):
    envs, places = make(16, terrain=name, level=9), np.random.default_rng(0).uniform(-3.9, 3.9, (3, 16))
    put(envs, *places, lift=0.05)
    envs.physics["qvel"][:, 2] = -3.0
    ground, landed = envs.state.ground, False
    nudges = np.array([(x, y, 0) for x in (-0.03, 0, 0.03) for y in (-0.03, 0, 0.03)])
    for _ in hold(envs, 15):
        landed |= envs.state.foot_down.any(axis=1)
        lowest_near = ground.heights(ground.soles[..., None, :] + nudges).min(axis=-1)
        assert (ground.soles[..., 2] - lowest_near).min() > -0.045
    assert landed.all() and not envs.state.diverged.any()


def test_the_floors_friction_is_the_terrains():
    slid = []
    for friction in (0.1, 1.0):
        envs = make(terrain="slope_down", level=5, friction=(friction, friction))
        put(envs, 0.0, 2.0)
        start = envs.state.foot_pos_world[0, 0, 1]
        for _ in hold(envs, 25):
            pass
        slid.append(envs.state.foot_pos_world[0, 0, 1] - start)
    assert slid[0] > 0.25 and abs(slid[1]) < 0.05
