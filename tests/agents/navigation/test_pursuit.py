"""What the follower does before a bend and beside a wall."""

import numpy as np
import pytest

from humanoid_agents.navigation import Navigator, PurePursuit, PursuitConfig
from humanoid_envs.houses import floor_of, load_house

HOUSE = load_house("three_rooms")


def command(route, **settings):
    follower = PurePursuit(np.array(route, float), floor_of(HOUSE).clearance, PursuitConfig(**settings))
    return follower.command(*route[0], yaw=0.0, speed=1.0, turn_rate=0.0)


def test_it_brakes_for_a_bend_that_is_past_the_lookahead():
    assert command([(3.8, 1), (8, 1)]) == pytest.approx((1, 0))
    speed, turn = command([(3.8, 1), (4.6, 1), (4.6, 4)])
    assert 0.3 < speed < 0.9 and turn == pytest.approx(0)


def test_a_hand_near_a_wall_turns_the_robot_away():
    beside_wall = [(4, 0.48), (8, 0.48)]  # The right hand has half of its margin.
    assert command(beside_wall)[1] == pytest.approx(0.5, abs=1e-3)
    assert command(beside_wall, hand_turn=0)[1] == pytest.approx(0)


def test_a_robot_above_furniture_keeps_its_plan():
    navigator = Navigator()
    navigator.begin(HOUSE, "bedroom")
    plan = navigator.plan_from(4, 4)
    action = navigator({"pose": np.array([6, 2.5, 1, 0]), "velocity": np.zeros(3)})
    assert navigator.plan is plan and np.isfinite(action).all()
