import gymnasium as gym
import numpy as np
import pytest

from humanoid_agents.streaming.config import StreamConfig
from humanoid_agents.streaming.recall import StreamRecall
from humanoid_envs import InputError
from humanoid_envs.scoring.continual import summarize
from humanoid_envs.scoring.lifetime import Lifetime

SPACE = gym.spaces.Box(-9, 9, (3,))


def small(**recall):
    recall = {
        "contexts": 3,
        "young_steps": 200,
        "surprise": 30,
        "calm_steps": 20,
        "explore_steps": 300,
        **recall,
    }
    return StreamRecall(
        SPACE, SPACE, 0, StreamConfig(layers=(8, 8), sparsity=0, fixed_std=0.1, recall=recall)
    )


def step(world, obs, action, rng):
    """Worlds differ in how they turn the state."""
    return (
        0.8 * np.roll(obs, world) * (-1) ** (world // 3) + 0.1 * action + rng.normal(0, [1, 0.01, 0.01])
    ).astype("f")


def live(learner, world, steps, reward=1.0, falls=False):
    """Returns the context after each step."""
    rng, obs, contexts = np.random.default_rng(world), np.zeros(3, np.float32), []
    for count in range(steps):
        action = learner.act(obs)
        next_obs = step(world, obs, action, rng)
        learner.update(obs, action, reward, next_obs, falls and count % 10 == 9, False)
        obs = next_obs
        contexts.append(learner.context)
    return contexts


def actor(learner):
    return learner.weights()["actor.2.weight"]


def test_a_world_that_returns_is_recognised_and_gets_its_weights_back():
    learner = small()
    assert set(live(learner, 1, 500)) == {0}
    first = actor(learner)
    assert live(learner, 2, 500, falls=True)[-1] == 1
    second = actor(learner)
    assert set(live(learner, 1, 100)[15:]) == {0} and learner.num_contexts == 2
    assert np.abs(actor(learner) - first).max() < np.abs(second - first).max() / 5


def test_a_new_world_replaces_the_one_longest_unseen_and_memory_stays_the_same():
    learner = small()
    size = sum(array.nbytes for array in learner.get_state().values())
    assert [live(learner, world, 500)[-1] for world in (1, 2, 4, 1, 5, 1, 4)] == [0, 1, 2, 0, 1, 0, 2]
    assert sum(array.nbytes for array in learner.get_state().values()) == size


@pytest.mark.parametrize("trouble", [{"falls": True}, {"reward": 0.1}])
def test_it_learns_and_explores_only_while_it_is_in_trouble(trouble):
    def movement_and_noise(**how):
        before = actor(learner)
        live(learner, 1, 200, **how)
        return np.abs(actor(learner) - before).mean(), np.std(
            [learner.act(np.zeros(3))[0] for _ in range(99)]
        )

    learner = small(poor_reward=0.5)
    live(learner, 1, 500)
    calm, troubled = movement_and_noise(), movement_and_noise(**trouble)
    assert 0 < 5 * calm[0] < troubled[0] and 2 * calm[1] < troubled[1]


def test_state_goes_on_exactly_from_within_a_search_and_weights_keep_the_contexts():
    learner, resumed, loaded = (small(patience=200) for _ in range(3))
    for world, steps in ((1, 400), (2, 400), (4, 45)):
        live(learner, world, steps, falls=True)
    assert learner.num_contexts == 2
    resumed.set_state(learner.get_state())
    assert live(resumed, 4, 400) == live(learner, 4, 400) and learner.num_contexts == 3
    assert all(
        np.array_equal(array, resumed.get_state()[name]) for name, array in learner.get_state().items()
    )
    loaded.set_weights(learner.weights())
    assert live(loaded, 2, 30)[-1] == 1


def test_frozen_copy_recognises_but_learns_nothing():
    learner, probe = small(), np.ones(3, np.float32)
    answers = {}
    for world in (1, 2):
        live(learner, world, 500, falls=True)
        live(learner, world, 200)
        answers[world] = learner.mean_action(probe)
    frozen, rng = learner.frozen(), np.random.default_rng(0)

    def answer_after(world):
        obs = probe
        for _ in range(300):
            obs = step(world, obs, frozen(obs), rng)
        frozen.reset(np.ones(1, bool))
        return frozen(probe)

    first = answer_after(1)
    assert np.abs(first - answers[1]).max() < np.abs(first - answers[2]).max() / 5
    answer_after(4)  # A world that it has not met.
    assert np.array_equal(answer_after(2), answers[2]) and np.array_equal(answer_after(1), first)
    assert learner.context == 1


def test_predicted_observations_must_exist():
    with pytest.raises(InputError, match="does not fit 3 observations"):
        small(predicted=[3])


def test_the_g1_keeps_its_feet_when_a_backpack_returns():
    life = Lifetime("stream-recall", "normal:3000,backpack:25000,normal:2500,backpack:3000", 0)
    while not life.over:
        life.live_episode()
    first, second = (row["falls"] for row in summarize(life.episodes, life.schedule)["phases"][1::2])
    assert first >= 10 and second <= first / 5


def test_a_gait_that_still_falls_is_not_thrown_away_until_patience_runs_out():
    def contexts(**recall):
        learner = small(**recall)
        live(learner, 1, 500)
        live(learner, 2, 500, falls=True)
        live(learner, 4, 300, falls=True)
        return learner.num_contexts

    assert (contexts(), contexts(patience=300)) == (2, 3)
