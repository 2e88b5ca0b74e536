"""What must hold with every option on at once: robots are independent, and a saved env goes on exactly."""

import copy
import itertools
import pickle
import subprocess
import sys
from collections import deque

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal

from humanoid_envs import (
    Condition,
    EventTerm,
    InputError,
    ObservationTerm,
    RewardTerm,
    TerminationTerm,
    load_policy,
)

H1, STEERED = "H1Velocity-v0", "H1House-v0"
ENVS = [H1, "HumanoidWalk-v0", "G1Continual-v0", STEERED, "H1HouseJoints-v0"]
RANDOM = {
    **dict.fromkeys(("gains", "motor_strength", "link_mass", "armature", "friction"), (0.8, 1.2)),
    **{"joint_friction": (0, 1), "encoder_bias": 0.02, "trunk_mass": (-2, 2), "trunk_com": (0.01,) * 3},
    **{"history": 3, "collisions": "self", "observation_noise": True},
}


class Lagging:
    """The base's height two steps ago, and a smoothed one."""

    def reset(self, mask):
        if not hasattr(self, "past"):
            self.past, self.smooth = deque([np.zeros(len(mask)) for _ in range(3)], 3), np.zeros(len(mask))
        for frame in (*self.past, self.smooth):
            frame[mask] = 0

    def __call__(self, state):
        self.past.append(state.base_pos[:, 2].copy())
        self.smooth += 0.5 * (self.past[-1] - self.smooth)
        return np.column_stack([self.past[0], self.smooth])


def gust(physics, mask):
    physics["xfrc_applied"][mask, 1, 1] = physics.uniform(mask, -40, 40)
    physics["geom_friction"][mask, :, 0] *= 0.9


def damp(physics, mask):
    physics["dof_damping"][mask, 6:] += 0.5


def unlucky(state):
    return state.episode_steps > 6 + 300 * state.action_delay


def everything(env_id, phases=False):
    hard = Condition(name="hard", slope=0.05, wind=10, delay=0.01, function=damp, loads=[{"mass": 3}])
    return {
        **RANDOM,
        **({"house": "three_rooms"} if "House" in env_id else {"commands": {"seconds": (0.1, 0.2)}}),
        **({} if env_id == STEERED else {"action_joints": "legs"}),
        **{
            "action_delay": (0, 0.04),
            "shoves": True,
            "shove_seconds": (0.05, 0.1),
            "critic_observation": True,
        },
        "observations": {"gait_clock": True, "lagging": ObservationTerm(Lagging(), noise=0.1)},
        "terminations": {"unlucky": TerminationTerm(unlucky)},
        "events": {"gust": EventTerm(gust, every=(0.04, 0.1))},
        "schedule": [(hard, 12, 10), ("ice", 6), ("normal", 4)] if phases else hard,
    }


def run(env, steps=12):
    """Single envs go on past their episodes' ends, which is enough to compare them."""
    actions = np.random.default_rng(0).uniform(-0.5, 0.5, (steps, *env.action_space.shape))
    return [(*step[:4], dict(step[4])) for step in map(env.step, actions)]


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("env_id", [*ENVS, "compiled"])
def test_robot_of_a_vector_env_is_a_single_env_with_its_seed(env_id, mode):
    """With no term in Python and no delay, a single env takes its shortcut."""
    compiled = RANDOM | {
        "max_episode_steps": 6,
        "schedule": "wind+backpack",
        "commands": {"seconds": (0.04, 0.1)},
    }
    env_id, options = (H1, compiled) if env_id == "compiled" else (env_id, everything(env_id))
    native = gym.make_vec(env_id, 2, num_threads=1, autoreset_mode=mode, **options)
    loop = gym.make_vec(env_id, 2, "sync", {"autoreset_mode": mode}, **options)
    assert bool(loop.envs[0].unwrapped._shortcut) == (options is compiled)
    assert_equal(native.reset(seed=3)[0], loop.reset(seed=3)[0])
    rng, ends = np.random.default_rng(0), []
    for _ in range(8 if env_id == STEERED else 24):
        actions = rng.uniform(-0.5, 0.5, native.action_space.shape)
        ours, theirs = native.step(actions), loop.step(actions)
        assert_equal(ours[:4], theirs[:4])
        assert_equal(ours[4].get("critic_obs"), theirs[4].get("critic_obs"))
        ends.append((ended := ours[2] | ours[3]).sum())
        if mode is AutoresetMode.DISABLED and ended.any():
            assert_equal(*(envs.reset(options={"reset_mask": ended})[0] for envs in (native, loop)))
    assert (2 if options is compiled else 1) in ends


@pytest.mark.parametrize("env_id", ENVS)
def test_reseeded_restored_copied_and_pickled_envs_go_on_exactly(env_id):
    envs, fresh = (
        gym.make_vec(env_id, 2, num_threads=1, **everything(env_id, phases=True)) for _ in range(2)
    )
    first = envs.reset(seed=1)[0], run(envs, 3)
    envs.physics["opt.viscosity"][0] = 0.5
    saved, twins = envs.get_state(), [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs)), fresh, envs]
    expected = run(envs)
    for each in twins[2:]:
        each.set_state(saved)
    for twin in twins:
        assert_equal(run(twin), expected)
    envs.physics["opt.viscosity"][0] = 0
    assert_equal((envs.reset(seed=1)[0], run(envs, 3)), first)


COUNTERS = """
import collections
import numpy as np

total = 0

def in_a_global(state):
    global total
    total += 1
    return np.full(len(state), total)

def _make():
    calls = 0
    def term(state):
        nonlocal calls
        calls += 1
        return np.full(len(state), calls)
    return term

in_a_closure = _make()

class InAttributes:
    def __init__(self):
        self.calls, self.recent, self.rng = 0, collections.deque(maxlen=2), np.random.default_rng(0)

    def __call__(self, state):
        self.calls += 1
        self.recent.append(self.rng.random())
        return np.full(len(state), self.calls + self.recent[0])

class InSlots:
    __slots__ = ("calls",)

    def __call__(self, state):
        self.calls = getattr(self, "calls", 0) + 1
        return np.full(len(state), self.calls)
"""


def test_terms_that_count_anywhere_are_saved_also_for_another_process(tmp_path):
    (file := tmp_path / "counters.py").write_text(COUNTERS)
    names = ("in_a_global", "in_a_closure", "InAttributes", "InSlots")
    options = {
        key: {name: {"function": f"{file}:{name}"} for name in names} for key in ("rewards", "observations")
    }
    env, fresh = gym.make(H1, **options), gym.make(H1, **options)
    assert env.reset(seed=0)[0][[-4, -3, -1]].tolist() == [1, 1, 1]
    fresh.reset(seed=1), run(env, 3)
    saved, twin, pickled = env.unwrapped.get_state(), copy.deepcopy(env), pickle.dumps(env)
    expected = run(env, 2)
    assert_equal(run(twin, 2), expected)
    for each in (env, fresh):
        each.unwrapped.set_state(saved)
        assert_equal(run(each, 2), expected)
    file.unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).step([0] * 19)[0][-4:].tolist())"
    printed = subprocess.run(
        [sys.executable, "-c", script], input=pickled, capture_output=True, check=True
    ).stdout
    assert printed.decode().strip() == str(expected[0][0][-4:].tolist())


def test_a_terms_arrays_are_restored_in_place_so_that_its_views_stay_views():
    class Counting:
        def __init__(self):
            self.counts = np.zeros((1, 2))
            self.first = self.counts[:, 0]

        def __call__(self, state):
            self.first += 1
            return self.counts

    env = gym.make(H1, observations={"counts": Counting()}).unwrapped
    env.reset(seed=0)
    saved, _ = env.get_state(), run(env, 2)
    env.set_state(saved)
    assert run(env, 1)[0][0][-2:].tolist() == [2, 0]


def test_restoring_a_term_leaves_its_annotated_class_alone():
    class Scaled:
        factors: tuple = (1.0, 2.0)

        def __call__(self, state):
            return state.base_pos[:, :2] * self.factors

    env, before = gym.make(H1, observations={"scaled": Scaled()}).unwrapped, Scaled.factors
    env.reset(seed=0)
    env.set_state(env.get_state())
    assert vars(Scaled)["factors"] is before


def test_what_cannot_be_saved_is_refused_by_name():
    ticks = itertools.count()
    env = gym.make(H1, rewards={"tick": RewardTerm(lambda state: np.full(1, next(ticks)))})
    env.reset(seed=0), run(env, 1)
    with pytest.raises(InputError, match=r"'tick' changes .*ticks', which cannot be saved"):
        env.unwrapped.get_state()


def test_a_refused_state_changes_nothing():
    envs = [gym.make(H1, history=history) for history in (2, 2, 3)]
    for env, seed in zip(envs, (0, 0, 1), strict=True):
        env.reset(seed=seed)
    with pytest.raises(InputError, match="no 'frames' of shape"):
        envs[0].unwrapped.set_state(envs[2].unwrapped.get_state())
    assert_equal(run(envs[0], 1), run(envs[1], 1))


def test_set_state_600_steps_into_an_episode_leaves_400():
    env, fresh = (gym.make(H1, terminations={"trunk_down": None}) for _ in range(2))
    env.reset(seed=0), fresh.reset(seed=1), run(env, 600)
    fresh.unwrapped.set_state(env.unwrapped.get_state())
    assert [step[3] for step in run(fresh, 400)] == [False] * 399 + [True]


class Smoothed:
    """A walker with memory."""

    def __init__(self):
        self.policy, self.action = load_policy("h1-smooth"), 0

    def __call__(self, obs):
        self.action = (self.action + self.policy(obs)) / 2
        return self.action


def test_a_callable_walkers_memory_is_restored():
    env = gym.make(STEERED, house="three_rooms", walker=Smoothed()).unwrapped
    env.reset(seed=0), run(env, 2)
    saved, expected = env.get_state(), run(env, 2)
    env.set_state(saved)
    assert_equal(run(env, 2), expected)


def test_walker_gets_the_history_clock_and_joints_that_it_asks_for(tmp_path):
    import torch

    from humanoid_agents import export_policy

    class Walker(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(82, 10))

        def forward(self, obs):
            return 0.1 * self.layers(obs)

    class Recurrent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gru = torch.nn.GRU(82, 10)

        def forward(self, obs, state=None):
            action, state = self.gru(obs[None], state)
            return 0.1 * action[0], state

    terms = {"lin_vel": None, "gait_clock": {"period": 0.5}}
    options = {"observations": terms, "history": 2, "action_joints": "legs"}
    flat, module = gym.make(H1, observation_noise=False, **options), Walker()
    module.env_options = options
    export_policy(Recurrent(), flat, tmp_path / "walker.onnx")
    file = load_policy(tmp_path / "walker.onnx")
    for walker, act in (
        (module, lambda obs: copy.deepcopy(module).eval()(torch.tensor(obs)).detach()),
        (file, file),
    ):
        env, other = (gym.make(STEERED, house="three_rooms", walker=walker).unwrapped for _ in range(2))
        env.reset(seed=0, options={"start_pose": (1.5, 1, 0)})
        flat = gym.make(H1, observation_noise=False, events={"start": None}, **options)
        obs = flat.reset(options={"command": (0.5, 0, 0)})[0]
        for _ in range(5):
            obs = flat.step(act(obs))[0]
        other.reset(seed=1), run(other, 1)
        env.step([0.5, 0])
        np.testing.assert_allclose(env.state.joint_pos, flat.unwrapped.state.joint_pos, atol=1e-5)
        saved, expected = env.get_state(), run(env, 1)
        other.set_state(saved)
        assert_equal(run(other, 1), expected)
