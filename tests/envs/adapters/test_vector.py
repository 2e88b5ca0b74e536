import gc
import multiprocessing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from humanoid_envs import InputError, load_policy

DISTURBED = {
    "shoves": True,
    "shove_seconds": (0.2, 0.5),
    "trunk_mass": (-5, 5),
    "trunk_com": (0.05, 0.05, 0.01),
}


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("threads", [1, 2])
def test_equals_a_loop_over_single_envs_seeded_in_turn(mode, threads):
    options = {"max_episode_steps": 60, "commands": {"seconds": (0.3, 0.6)}, **DISTURBED}
    native = gym.make_vec("H1Velocity-v0", 3, num_threads=threads, autoreset_mode=mode, **options)
    loop = gym.make_vec("H1Velocity-v0", 3, "sync", {"autoreset_mode": mode}, **options)
    assert native.metadata["autoreset_mode"] is mode
    assert np.array_equal(native.reset(seed=7)[0], loop.reset(seed=7)[0])
    rng, ends = np.random.default_rng(0), np.zeros(2)
    for _ in range(150):
        actions = rng.uniform(-1, 1, (3, 19)) * [[0.0], [0.5], [1.0]]
        (*ours, our_info), (*theirs, their_info) = native.step(actions), loop.step(actions)
        for a, b in zip(ours, theirs, strict=True):
            assert np.array_equal(a, b)
        assert np.allclose(sum(our_info["reward_terms"].values()), ours[1])
        ends += ours[2].sum(), ours[3].sum()
        ended = ours[2] | ours[3]
        if mode is AutoresetMode.SAME_STEP and ended.any():
            assert np.array_equal(our_info["_final_obs"], ended)
            assert np.array_equal(*(np.stack(info["final_obs"][ended]) for info in (our_info, their_info)))
        if mode is AutoresetMode.DISABLED and ended.any():
            assert np.array_equal(*(envs.reset(options={"reset_mask": ended})[0] for envs in (native, loop)))
    assert ends.all()


@pytest.mark.parametrize(("limit", "expected"), [(None, 1000), (7, 7), (1030, 1030), (-1, None)])
@pytest.mark.parametrize("vector", [False, True])
def test_step_limit(limit, expected, vector):
    options = {} if limit is None else {"max_episode_steps": limit}
    env = gym.make_vec("H1Velocity-v0", 1, **options) if vector else gym.make("H1Velocity-v0", **options)
    policy, (obs, _), ended_at = load_policy("h1-walk"), env.reset(seed=0), None
    for step in range(1, 1051):
        obs, _, terminated, truncated, _ = env.step(policy(obs))
        assert not terminated
        if truncated:
            ended_at = step
            break
    assert ended_at == expected


def test_robots_and_episodes_differ_with_noise_off():
    envs = gym.make_vec("H1Velocity-v0", 8, observation_noise=False)
    rows = np.concatenate([envs.reset(seed=0)[0], envs.reset()[0]])
    assert len(np.unique(rows, axis=0)) == 16


@pytest.mark.parametrize("speed", [np.nan, 1e7, 1e30])
def test_diverged_robot_alone_ends_and_is_reported(speed):
    envs, calm = gym.make_vec("H1Velocity-v0", 3), gym.make_vec("H1Velocity-v0", 3)
    envs.reset(seed=0), calm.reset(seed=0)
    envs.unwrapped.task.robots.simulator.qvel[1] = speed
    with pytest.warns(RuntimeWarning, match="diverged"):
        obs, reward, terminated, _, info = envs.step(np.zeros((3, 19)))
    assert terminated.tolist() == info["diverged"].tolist() == [False, True, False]
    assert np.isfinite(obs).all() and reward[1] == 0
    assert np.array_equal(obs[::2], calm.step(np.zeros((3, 19)))[0][::2])
    for _ in range(3):
        assert not envs.step(np.zeros((3, 19)))[2].any()
    assert envs.unwrapped.divergences == 1


def test_ended_robot_must_be_reset_when_autoreset_is_off():
    envs = gym.make_vec("H1Velocity-v0", 2, autoreset_mode="disabled", max_episode_steps=1)
    envs.reset(seed=0)
    envs.step(np.zeros((2, 19)))
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        envs.step(np.zeros((2, 19)))


def test_gymnasium_vector_wrappers_work():
    wrappers = gym.wrappers.vector
    envs = wrappers.DictInfoToList(
        wrappers.RecordEpisodeStatistics(gym.make_vec("H1Velocity-v0", 2, max_episode_steps=3))
    )
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((2, 19))) for _ in range(3)]
    assert steps[-1][4][1]["episode"]["r"] == pytest.approx(sum(step[1][1] for step in steps))


@pytest.mark.parametrize(
    "options", [{"num_envs": 0}, {"num_threads": 0}, {"max_episode_steps": 0}, {"autoreset_mode": "x"}]
)
def test_bad_vector_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        gym.make_vec("H1Velocity-v0", **options)


def test_threaded_env_raises_after_a_fork_and_single_envs_work(fork):
    kept = gym.make_vec("H1Velocity-v0", 4, num_threads=2).unwrapped.physics["qpos"]
    gc.collect()  # The array is now all that holds that env's threads.
    holder = [gym.make_vec("H1Velocity-v0", 4, num_threads=2), kept]
    del kept
    first, _ = holder[0].reset(seed=0)

    def child():
        with pytest.raises(RuntimeError, match="fork"):
            holder[0].step(np.zeros((4, 19)))
        holder.clear()
        gc.collect()

    process = multiprocessing.get_context(fork).Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
    workers = gym.make_vec("H1Velocity-v0", 2, "async", {"context": fork})
    assert np.array_equal(workers.reset(seed=0)[0], first[:2])
    assert np.array_equal(workers.step(np.zeros((2, 19)))[0], holder[0].step(np.zeros((4, 19)))[0][:2])
    workers.close()


def test_sb3_subprocess_envs_work(fork):
    from stable_baselines3.common.vec_env import SubprocVecEnv

    envs = SubprocVecEnv([lambda: gym.make("H1Velocity-v0", max_episode_steps=1)] * 2, fork)
    envs.reset()
    assert envs.step(np.zeros((2, 19)))[3][0]["terminal_observation"].shape == (69,)
    envs.close()


@pytest.mark.parametrize("seed", [1.5, "12", [0, 0.5], [0], -1])
def test_bad_seed_is_refused(seed):
    with pytest.raises(InputError, match="seed must be a whole number"):
        gym.make_vec("H1Velocity-v0", 2, num_threads=1).reset(seed=seed)
