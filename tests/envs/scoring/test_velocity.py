import gymnasium as gym
import numpy as np
import pytest

from humanoid_envs import InputError, evaluate, load_policy
from humanoid_envs.locomotion.gait import GaitMeter
from humanoid_envs.locomotion.state import State, state_dtype
from humanoid_envs.robots import load_robot
from humanoid_envs.scoring.velocity import failed_limits, run_episodes

JUST_WALKING = {
    "fall_rate": 0.02,
    "velocity_error": 0.11,
    "turn_error": 0.12,
    "tilt_deg": 5,
    "foot_slide": 0.15,
    "swing_time": 0.2,
}


@pytest.mark.parametrize(("name", "score"), [("h1-walk", 85), ("h1-smooth", 75)])
def test_shipped_policy_walks(name, score):
    result = run_episodes(gym.make_vec("H1Velocity-v0", 12).unwrapped, load_policy(name), 0)
    assert result["walks"] and result["score"] > score


def test_doing_nothing_falls_and_scores_almost_nothing():
    result = evaluate("velocity", lambda obs: np.zeros((len(obs), 19)), episodes=8)
    assert (result["fall_rate"], result["walks"]) == (1, False) and 0 < result["score"] < 3
    assert result == evaluate("velocity", "do-nothing", episodes=8, num_threads=1)
    assert result != evaluate("velocity", "do-nothing", episodes=8, seed=1) | {"seed": 0}


def test_score_and_return_match_a_plain_gymnasium_loop():
    env, policy, tracking, total = gym.make("H1Velocity-v0"), load_policy("h1-walk"), 0, 0
    obs, _ = env.reset(seed=5)
    for _ in range(1000):
        state, command = env.unwrapped.state, env.unwrapped.state.command[0].copy()
        obs, reward, *_ = env.step(policy(obs))
        errors = np.append(state.lin_vel_level[0, :2], state.ang_vel_world[0, 2]) - command
        tracking, total = tracking + np.exp(-errors @ errors / 0.1), total + reward
    result = run_episodes(gym.make_vec("H1Velocity-v0", 1).unwrapped, policy, 5)
    assert (result["score"], result["return"]) == pytest.approx((tracking / 10, total))


@pytest.mark.parametrize("key", JUST_WALKING)
def test_each_limit_alone_keeps_a_policy_from_walking(key):
    assert not failed_limits(JUST_WALKING)
    assert failed_limits(
        JUST_WALKING | {key: JUST_WALKING[key] + (-0.001 if key == "swing_time" else 0.001)}
    ) == [key]
    assert failed_limits(JUST_WALKING | {key: None}) == [key]


def test_gait_measures_count_only_chosen_robots_and_swings_at_speed():
    records = np.zeros(3, state_dtype(19))
    records["gravity"] = [(0, 0.5, -np.sqrt(0.75)), (0, 0, -1), (1, 0, 0)]
    records["command"][:, 0] = 0.5, 0.2, 1
    records["swing_time"] = [(0.3, 0), (0.1, 0), (0.9, 0)]
    records["action"][0] = 0.1
    meter = GaitMeter(State(records, load_robot("h1")))
    meter.add(np.array([True, True, False]))
    assert [meter.means()[key] for key in ("tilt_deg", "swing_time", "action_change")] == pytest.approx(
        [15, 0.3, 0.1]
    )


def test_stateful_policy_is_reset_and_bad_ones_are_refused():
    class Stateful:
        def reset(self, mask):
            self.action = np.zeros((len(mask), 19))

        def __call__(self, obs):
            return self.action

    assert evaluate("velocity", Stateful(), episodes=2)["fall_rate"] == 1
    for policy, cause in [
        (lambda obs: obs, r"shape \(2, 19\)"),
        (lambda obs: obs[:, :19] * np.nan, "finite"),
        (3, "needs a policy"),
    ]:
        with pytest.raises(InputError, match=cause):
            evaluate("velocity", policy, episodes=2)
