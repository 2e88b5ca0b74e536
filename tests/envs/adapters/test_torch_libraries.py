"""Libraries that take Gymnasium's interfaces as they are, and make tensors of all that an env returns."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import NumpyToTorch, vector
from skrl.envs.wrappers.torch import wrap_env
from torchrl.envs import GymEnv, GymWrapper

from humanoid_envs.registry import TASKS

NAMES = {"G1Continual-v0": ("condition", "ice"), "H1House-v0": ("goal_room", "bedroom")}


def options(env_id):
    return {"max_episode_steps": 3} | ({"house": "three_rooms"} if "House" in env_id else {})


@pytest.mark.parametrize("env_id", TASKS)
def test_torchrl_makes_an_env_by_id_and_steps_across_episode_ends(env_id):
    steps = GymEnv(env_id, **options(env_id)).rollout(4, break_when_any_done=False)
    assert steps["next", "truncated"].flatten().tolist() == [False, False, True, False]


@pytest.mark.parametrize("env_id", TASKS)
@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
def test_torchrl_gets_the_last_observation_from_a_vector_env(env_id, mode):
    envs, twin = (
        gym.make_vec(env_id, 2, autoreset_mode=one, **options(env_id)) for one in (mode, "NextStep")
    )
    wrapped = GymWrapper(envs)
    wrapped.set_seed(0)
    first = wrapped.reset()
    envs.elapsed_steps[0] = 1
    twin.set_state(envs.get_state())
    steps = wrapped.rollout(4, tensordict=first, auto_reset=False, break_when_any_done=False)
    assert steps["next", "truncated"][..., 0].nonzero().tolist() == [[0, 1], [1, 2]]
    obs, *_, info = [twin.step(steps["action"][:, t].numpy()) for t in range(2)][-1]
    for key, last in (obs if isinstance(obs, dict) else {"observation": obs}).items():
        np.testing.assert_array_equal(steps["next", key][:, 1], last)
    if mode == "SameStep":
        for name, term in info["reward_terms"].items():
            np.testing.assert_allclose(steps["next", f"reward_terms/{name}"][:, 1], term)


@pytest.mark.parametrize("env_id", TASKS)
def test_skrl_steps_across_episode_ends(env_id):
    env = wrap_env(gym.make_vec(env_id, 2, autoreset_mode="SameStep", **options(env_id)), verbose=False)
    env.reset()
    ends = [env.step(torch.zeros(2, *env.action_space.shape))[3].all().item() for _ in range(4)]
    assert ends == [False, False, True, False]


@pytest.mark.parametrize("env_id", NAMES)
def test_numpy_to_torch_converts_the_numbers_and_keeps_the_names(env_id):
    key, name = NAMES[env_id]
    env = NumpyToTorch(gym.make(env_id, **options(env_id)))
    envs = vector.NumpyToTorch(gym.make_vec(env_id, 2, **options(env_id)))
    for one, expected in ((env, name), (envs, [name] * 2)):
        one.reset(seed=0, options={key: name} if key == "goal_room" else None)
        _, reward, *_, info = one.step(torch.zeros(one.action_space.shape))
        assert np.array(info[key]).tolist() == expected
        np.testing.assert_allclose(sum(info["reward_terms"].values()).numpy(), reward, atol=1e-6)


def test_record_video_tiles_every_robot(tmp_path):
    envs = gym.make_vec("H1Velocity-v0", 17, render_mode="rgb_array", width=16, height=16)
    recording = vector.RecordVideo(envs, str(tmp_path / "videos"))
    recording.reset(seed=0)
    assert recording.recorded_frames[0].shape == (16, 17 * 16, 3)
    recording.close()
    assert len(list(tmp_path.glob("videos/*.mp4"))) == 1
