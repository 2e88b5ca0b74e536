"""The house track."""

import json

import gymnasium as gym
import numpy as np
import pytest

from humanoid_agents.navigation import Navigator
from humanoid_envs import InputError, evaluate, load_policy
from humanoid_envs.scoring.house import BatchedAgent, measure


def limp(obs):
    return np.zeros((len(obs), 19))


def test_measures_match_values_worked_out_by_hand():
    measures = measure(
        {
            "outcome": np.array(["success", "success", "success", "fell", "timeout"], object),
            "shortest_path": np.array([4.0, 4.0, 0.0, 4.0, 4.0]),
            "path_length": np.array([5.0, 3.9, 0.02, 1.0, 4.0]),
            "seconds": np.array([9.0, 4.5, 1.0, 2.0, 32.0]),
            "collisions": np.array([2, 0, 0, 1, 0]),
        }
    )
    assert measures["score"].tolist() == [12.5, 100, 100, 0, 0]
    assert measures["spl"].tolist() == [0.8, 1, 1, 0, 0]
    assert [measures[key].mean() for key in ("success_rate", "fall_rate", "timeout_rate")] == [0.6, 0.2, 0.2]


def test_navigator_gets_there_by_name_or_as_an_object_on_any_threads():
    result = evaluate("house", "navigator", episodes=9, seed=1, num_threads=1)
    assert result["success_rate"] == 1 and result["spl"] > 0.85 and result["uses_map"]
    assert result["score"] == pytest.approx(np.mean([result[f"score_tier{tier}"] for tier in (1, 2, 3)]))
    assert evaluate("house", Navigator(), episodes=9, seed=1, num_threads=2) == result


def test_doing_nothing_times_out_and_the_result_is_flat_json():
    reports = []
    result = evaluate("house", "do-nothing", episodes=2, progress=lambda *report: reports.append(report))
    assert (result["score"], result["timeout_rate"], result["score_tier3"]) == (0, 1, None)
    assert json.loads(json.dumps(result, allow_nan=False)) == result and not result["uses_map"]
    assert not any(isinstance(value, dict | list) for value in result.values())
    assert reports == sorted(reports) and reports[-1] == (2, 2)


def test_each_navigator_has_one_robot_in_a_test_house():
    begun = []

    class Spy:
        def begin(self, house, goal_room):
            assert goal_room in house.rooms
            begun.append((self, house.name))

        def __call__(self, obs):
            assert obs["pose"].shape == (4,)
            return [0, 0]

    result = evaluate("house", lambda observations, actions, seed: Spy(), episodes=6, walker=limp)
    assert result["success_rate"] == 0
    assert len({agent for agent, _ in begun}) == len({name for _, name in begun}) == 6
    assert [name[:20] for _, name in begun] == [f"generated/test/tier{tier}" for tier in "112233"]


def test_navigators_in_one_house_share_one_copy_of_its_map():
    envs = gym.make_vec("H1House-v0", 3, house="three_rooms").unwrapped
    batched = BatchedAgent("navigator", envs, 0)
    obs, _ = envs.reset(seed=0, options={"goal_room": "bedroom"})
    batched.begin()
    batched(obs, np.ones(3, bool))
    assert len({(id(each._floor), id(each._cost), id(each.plan.depth)) for each in batched.agents}) == 1
    assert not np.shares_memory(batched.agents[0]._floor.house.boxes, envs.house.boxes)


def test_policy_can_bring_joint_control():
    walker = load_policy("h1-smooth")

    def stand(obs):
        return walker(np.insert(obs["body"], [9, 9, 9], 0, axis=1))

    result = evaluate("house", stand, episodes=1, joints=True)
    assert result["env_id"] == "H1HouseJoints-v0" and result["timeout_rate"] == 1


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("navigator", {"episodes": 0}, "episodes must be"),
        ("navigator", {"joints": True}, "H1House-v0 only"),
        ("do-nothing", {"joints": True, "walker": limp}, "takes no walker"),
        ("h1-smooth", {}, "made for H1Velocity-v0"),
        (object(), {}, "needs a navigator or a policy"),
        (lambda obs: np.zeros(3), {}, r"shape \(1, 2\)"),
    ],
)
def test_unfit_agents_and_options_are_refused(agent, options, message):
    with pytest.raises(InputError, match=message):
        evaluate("house", agent, **{"episodes": 1} | options)
