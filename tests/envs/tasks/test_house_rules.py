"""Success, falls, timeouts, collisions and the path, mostly with a robot that is carried by hand."""

import gymnasium as gym
import numpy as np
import pytest

TO_BEDROOM = {"start_pose": (8, 3, 0), "goal_room": "bedroom"}


def carry(places, options=TO_BEDROOM, height=1.1, tilt=0.0):
    """Hold the pelvis at each (x, y) for a step, until the episode ends. Returns the env and its steps."""
    env = gym.make("H1HouseJoints-v0", house="three_rooms").unwrapped
    env.reset(seed=0, options=options)
    simulator, steps = env.task.robots.simulator, []
    for x, y in places:
        simulator.qpos[0] = (
            x,
            y,
            height,
            np.cos(tilt / 2),
            0,
            np.sin(tilt / 2),
            0,
            *env.state.robot.default_pose,
        )
        simulator.qvel[0] = 0
        simulator.batch.forward()
        steps.append(env.step(np.zeros(19)))
        if steps[-1][2] or steps[-1][3]:
            break
    return env, steps


def totals(steps):
    return {
        name: sum(step[4]["reward_terms"][name] for step in steps) for name in steps[0][4]["reward_terms"]
    }


def test_success_comes_after_a_second_of_standing_in_the_goal():
    _, steps = carry([(10, 3)] * 99)
    _, _, terminated, truncated, info = steps[-1]
    assert len(steps) == 51 and terminated and not truncated
    assert info["outcome"] == "success" and info["is_success"] and steps[-2][4]["outcome"] is None
    expected = {"progress": 1.3, "success": 5, "collision": 0, "fall": 0, "time": -0.102}
    assert totals(steps) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("places", "pose"),
    [
        ([(9.2, 3)] * 99, {}),  # The centre is in the room, but not the whole disc.
        ([(10 + 0.11 * k / 50, 3) for k in range(99)], {}),
        ([(10 + 0.12 * np.sin(k * np.pi / 25), 3) for k in range(99)], {}),  # Back in place each second.
        ([(10, 3)] * 99, {"tilt": 0.6}),
    ],
)
def test_no_success_outside_the_goal_moving_or_tilted(places, pose):
    assert carry(places, **pose)[1][-1][4]["outcome"] is None


def test_time_runs_out_after_20_seconds_and_3_for_each_metre():
    *_, terminated, truncated, info = carry([(8, 3)] * 2000)[1][-1]
    assert truncated and not terminated and info["outcome"] == "timeout"
    assert info["seconds"] == pytest.approx(20 + 3 * 1.3, abs=0.05)


def test_a_fall_ends_the_step_at_once_and_costs_5():
    env = gym.make("H1House-v0", house="three_rooms", walker=lambda obs: np.zeros((len(obs), 19)))
    env.reset(seed=0, options={"start_pose": (11, 3.7, 0)})
    steps = [env.step([0, 0])]
    while not steps[-1][2]:
        steps.append(env.step([0, 0]))
    assert steps[-1][4]["outcome"] == "fell" and totals(steps)["fall"] == -5
    assert totals(steps)["time"] == pytest.approx(-0.1 * env.unwrapped.data.time)


def test_collisions_are_counted_by_event_and_are_no_fall():
    wall, clear = [(0.14, 1)], [(1.5, 1)]  # The trunk itself touches the wall.
    _, steps = carry(wall * 30 + clear * 10 + wall * 3 + clear * 30 + wall)
    assert steps[42][4]["collisions"] == 1
    assert steps[-1][4]["collisions"] == 2 and totals(steps)["collision"] == -1
    assert steps[-1][4]["outcome"] is None


def test_legs_collide_with_low_furniture():
    # The bed is 0.55 m high.
    assert carry([(12, 2.6)], {"start_pose": (12, 2.75, 0)})[1][-1][4]["collisions"] == 1


def test_path_leaves_out_the_sway():
    places = [(4 + k / 50, 1 + 0.04 * np.sin(k * 2 * np.pi / 32)) for k in range(193)]
    _, steps = carry(places + places[-1:] * 50, {"start_pose": (4, 1, 0), "goal_room": "bedroom"})
    assert steps[-1][4]["path_length"] == pytest.approx(3.84, abs=0.01)
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).sum() > 3.92


def test_new_goal_pays_nothing_and_restarts_the_clock():
    env, _ = carry([(8, 3)] * 100)
    env.set_goal("Entry")
    obs, _, _, _, info = env.step(np.zeros(19))
    assert info["goal_room"] == "entry" and obs["goal"][0] == pytest.approx(2.7 - 8, abs=0.05)
    assert info["reward_terms"]["progress"] == pytest.approx(0, abs=0.01)
    assert env.state.time_limit[0] == pytest.approx(2 + 20 + 3 * info["goal_distance"], abs=0.03)
