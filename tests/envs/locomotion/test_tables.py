"""Observations, terminations, events and commands, as a user changes them."""

import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import humanoid_envs
from humanoid_envs import Condition, EventTerm, InputError, ObservationTerm, RewardTerm, TerminationTerm
from humanoid_envs.tasks.house.task import HouseJointsTask
from humanoid_envs.tasks.velocity import VelocityTask

H1, WALK, G1 = "H1Velocity-v0", "HumanoidWalk-v0", "G1Continual-v0"
ENVS = [H1, WALK, G1, "H1House-v0", "H1HouseJoints-v0"]
LEGS = ".*_(hip_.*|knee|ankle)"


def started(env_id=H1, num_envs=2, **options):
    options |= {"house": "three_rooms"} if "House" in env_id else {}
    envs = gym.make_vec(env_id, num_envs, num_threads=1, **options)
    return envs, *envs.reset(seed=0)


def step(envs, value=0.0):
    return envs.step(np.full(envs.action_space.shape, value))


def knees(state):
    return state.joint_pos[:, state.joints(".*_knee")]


def steps(state):
    return state.episode_steps


def test_terms_are_removed_added_last_and_reordered():
    _, whole, _ = started(observation_noise=False)
    terms = {
        "lin_vel": None,
        "knees": ObservationTerm(knees),
        "steps": steps,
        "foot_down": {"critic_only": False},
    }
    envs, obs, info = started(observation_noise=False, observations=terms, observation_order=["command"])
    assert (
        list(envs.describe()["observation_layout"])[:2] == ["command", "ang_vel"] and "critic_obs" not in info
    )
    assert_array_equal(obs[:, :66], whole[:, np.r_[9:12, 3:9, 12:69]])
    assert_allclose(obs[:, 66:], [[0, 0, 0.79, 0.79, 0]] * 2)  # It starts above the floor.
    assert [step(envs)[0] for _ in range(15)][-1][:, [66, 67, 70]].tolist() == [[1, 1, 15]] * 2


@pytest.mark.parametrize(("env_id", "others_noisy"), [(H1, True), (G1, False)])
def test_noise_is_each_terms_own_and_the_critic_has_none(env_id, others_noisy):
    terms = {"gravity": {"noise": 0.5}, "steps": ObservationTerm(steps, noise=2.0)}
    terms["hidden"] = ObservationTerm(lambda state: state.base_pos[:, 2], critic_only=True)
    envs, obs, info = started(env_id, 64, observations=terms)
    critic = info["critic_obs"]
    assert critic.shape[1] == obs.shape[1] + 8 + 1
    assert_allclose(critic[:, -1], envs.state.base_pos[:, 2])
    noise = np.abs(obs - critic[:, : obs.shape[1]]).max(axis=0)
    assert 0.45 < noise[6] <= 0.5 and 1.8 < noise[-1] <= 2 and (noise[0] > 0) == others_noisy


def test_history_is_oldest_first_and_a_reset_repeats_the_first_frame():
    envs, obs, _ = started(observations={"steps": steps}, history=3, max_episode_steps=3)
    assert_array_equal(obs, np.tile(obs[:, :70], 3))
    seen = [step(envs)[0] for _ in range(5)]
    assert [row[0, 69::70].tolist() for row in seen] == [
        [0, 0, 1],
        [0, 1, 2],
        [1, 2, 3],
        [0, 0, 0],
        [0, 0, 1],
    ]
    assert_array_equal(seen[2][:, :140], seen[1][:, 70:])


def test_gait_clock_runs_on_the_h1_once_it_is_observed():
    env = gym.make(H1, observations={"gait_clock": {"period": 0.16}})
    seen = [env.reset(seed=0)[0][69:], *(env.step(np.zeros(19))[0][69:] for _ in range(4))]
    assert_allclose(seen[::2], [[0, 1], [1, 0], [0, -1]], atol=1e-6)
    assert_allclose(env.unwrapped.state.gait_clock, [[0, -1]], atol=1e-6)


@pytest.mark.parametrize("env_id", [H1, WALK])
def test_every_form_of_mirror_gives_what_mirrored_actions_lead_to(env_id):
    terms = {
        "height": ObservationTerm(lambda state: state.base_pos[:, 2], mirror=1),
        "place": ObservationTerm(lambda state: state.base_pos, mirror=(1, -1, 1)),
        "knees": ObservationTerm(knees, mirror="feet"),
        "all_joints": ObservationTerm(lambda state: state.joint_pos, mirror="joints"),
        "feet_y": ObservationTerm(lambda state: state.foot_pos_world[..., 1], mirror=([1, 0], -1)),
        "gait_clock": None,
    }
    options = {"observation_noise": False, "events": {"start": None, "command": None}, "history": 2}
    envs, _, _ = started(env_id, observations=terms, action_joints=LEGS, **options)
    (source, sign), moved = envs.mirrors["observation"], envs.mirrors["action"]
    for action in np.random.default_rng(0).uniform(-0.5, 0.5, (3, 10)):
        obs = envs.step([action, moved.sign * action[moved.source]])[0]
    assert_allclose(sign * obs[0, source], obs[1], atol=0.02)
    assert np.abs(obs[0] - obs[1]).max() > 1


def test_house_has_a_key_for_each_term_with_its_own_history_and_mirror():
    terms = {"lin_vel": None, "pose": None, "scan": None, "knees": ObservationTerm(knees, mirror="feet")}
    envs, first, _ = started("H1HouseJoints-v0", observations=terms, history=2, action_joints="legs")
    obs = step(envs, 0.2)[0]
    assert {key: part.shape[1] for key, part in obs.items()} == {
        "body": 72,
        "goal": 4,
        "knees": 4,
        "velocity": 6,
    }
    assert_allclose(obs["knees"], np.hstack([first["knees"][:, 2:], knees(envs.state)]))
    source, sign = envs.mirrors["observation"]
    assert source[76:80].tolist() == [77, 76, 79, 78] and sign[72:76].tolist() == [1, -1, 1, -1]


def test_undriven_joints_hold_their_default_and_actions_follow_the_given_order():
    envs, obs, _ = started(action_joints=["right_knee", "torso"])
    envs.step([[0.25, -0.5]] * 2)
    moved = envs.physics["ctrl"][0] - envs.physics.robot.default_pose
    assert obs.shape == (2, 18) and moved == pytest.approx(np.eye(19)[8] * 0.25 - np.eye(19)[10] * 0.5)
    with pytest.raises(InputError, match="has right_knee, but not left_knee"):
        _ = envs.mirrors


@pytest.mark.parametrize("env_id", ENVS)
@pytest.mark.parametrize("truncates", [False, True])
def test_termination_is_a_fall_unless_it_truncates(env_id, truncates):
    late = TerminationTerm(lambda state: state.episode_steps >= [7, 99], truncates=truncates)
    penalty = "fall" if "House" in env_id else "termination_penalty"
    envs, _, _ = started(env_id, terminations={"late": late}, rewards={penalty: -50.0})
    for _ in range(2 if env_id == "H1House-v0" else 7):
        _, _, terminated, truncated, info = step(envs)
    assert (terminated.tolist(), truncated.tolist()) == ([not truncates, False], [truncates, False])
    assert envs.state.fell.tolist() == terminated.tolist() and envs.state.episode_steps[0] == 7
    assert_allclose(info["reward_terms"][penalty], terminated * (-50 if "House" in env_id else -1))


@pytest.mark.parametrize("env_id", ENVS)
def test_events_run_at_resets_at_steps_and_at_intervals(env_id):
    log = {"reset": [], "step": [], "every": []}

    def note(physics, mask, key):
        log[key] += physics.state.episode_steps[mask].tolist()

    events = {key: EventTerm(note, on=key, params={"key": key}) for key in ("reset", "step")}
    envs, _, _ = started(
        env_id, 1, events=events | {"every": {"function": note, "every": 0.06, "key": "every"}}
    )
    for _ in range(2 if env_id == "H1House-v0" else 10):
        step(envs)
    assert log == {"reset": [0], "step": list(range(1, 11)), "every": [3, 6, 9]}


def test_a_reset_event_shows_in_the_first_observation():
    def crouch(physics, mask):
        physics["qpos"][mask, 7 + 3] = physics.state.joint_pos[mask, 3] + 0.25

    _, obs, _ = started(observation_noise=False, events={"crouch": EventTerm(crouch, on="reset")})
    assert_allclose(obs[:, 12 + 3], 0.25)


@pytest.mark.parametrize(("skip", "factors"), [(False, [0, 0.5, 1, 1]), (True, [1] * 4)])
def test_commands_and_weights_follow_their_schedules(skip, factors):
    ramp = [(0, 0.0), (4, 1.0)]
    commands = {"forward": (2, 2), "stand_share": 0, "seconds": (0.02, 0.02), "schedule": {"forward": ramp}}
    rewards = {"one": RewardTerm(lambda state: np.ones(2), 50.0, schedule=ramp)}
    envs, obs, _ = started(commands=commands, rewards=rewards, skip_schedules=skip)
    rows = [step(envs) for _ in range(4)]
    assert [obs[0, 9] / 2] + [row[0][0, 9] / 2 for row in rows[:3]] == factors
    assert [row[4]["reward_terms"]["one"][0] for row in rows] == factors


@pytest.mark.parametrize("env_id", ENVS)
def test_every_table_takes_a_function_from_a_file(env_id, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "def height(state, times): return times * state.base_pos[:, 2]\n"
        "def above(state, limit): return state.base_pos[:, 2] > limit\n"
        "def lift(physics, mask, to): physics['qpos'][mask, 2] = to\n"
    )
    env = gym.make(
        env_id,
        observations={"height": {"function": "mine.py:height", "times": 2, "mirror": 1}},
        terminations={"above": {"function": "mine.py:above", "limit": 4, "truncates": True}},
        events={"lift": {"function": "mine.py:lift", "on": "reset", "to": 5}},
        rewards={"height": {"function": "mine.py:height", "times": 1, "weight": 1.0}},
    )
    obs = env.reset(seed=0)[0]
    assert (obs["height"] if "House" in env_id else obs)[-1] == 10
    _, _, terminated, truncated, info = env.step(np.zeros(env.action_space.shape))
    assert truncated and not terminated and info["reward_terms"]["height"] > 0


@pytest.mark.parametrize("env_id", [H1, WALK, G1])
@pytest.mark.parametrize(("robot", "joints", "legs"), [("h1", 19, 10), ("g1", 12, 12)])
def test_locomotion_tasks_take_any_robot(env_id, robot, joints, legs):
    envs, _, _ = started(env_id, robot=robot)
    assert envs.action_space.shape == (2, legs if env_id == WALK else joints)
    ended = [step(envs, 1.0)[2][0] for _ in range(100)]
    assert not ended[0] and any(ended)


@pytest.fixture
def register():
    before = set(gym.registry)
    yield humanoid_envs.register
    for env_id in set(gym.registry) - before:
        del gym.registry[env_id]


def test_registered_options_are_merged_with_those_of_make(register, fork):
    terms = {"lin_vel": None, "knees": ObservationTerm(knees)}
    register("Blind-v0", H1, observations=terms, commands={"forward": (2, 2)}, history=2, max_episode_steps=2)
    register("Blinder-v0", "Blind-v0", observations={"ang_vel": None}, commands={"stand_share": 0})
    options = {"observations": {"knees": {"noise": 1.0}}, "commands": {"sideways": (1, 1)}, "history": 1}
    envs, obs, _ = started("Blinder-v0", **options)
    assert obs.shape == (2, 65) and obs[0, 3:5].tolist() == [2, 1] and abs(obs[0, -1] - 0.79) > 0.02
    assert [step(envs)[3][0] for _ in range(2)] == [False, True]
    assert envs.describe()["base_env_id"] == H1 and gym.make("Blind-v0").observation_space.shape == (136,)
    workers = gym.make_vec("Blinder-v0", 2, "async", {"context": fork}, **options)
    assert_array_equal(workers.reset(seed=0)[0], obs)
    workers.close()


def test_a_task_class_is_registered_with_its_parents_step_limit(register):
    class Standing(VelocityTask):
        def tables(self, robot):
            return super().tables(robot)._replace(rewards={"tall": RewardTerm(self.tall, 50.0)})

        def tall(self, state):
            return state.base_pos[:, 2] > 0.9

    register("Standing-v0", Standing)
    register("MyHouse-v0", type("MyHouse", (HouseJointsTask,), {}))
    assert [gym.spec(name).max_episode_steps for name in ("Standing-v0", "MyHouse-v0")] == [1000, None]
    envs, _, _ = started("Standing-v0")
    assert step(pickle.loads(pickle.dumps(envs)))[1].tolist() == step(envs)[1].tolist() == [1, 1]
    for arguments, cause in [
        ((H1, G1), "built in"),
        (("A-v0", "H1Velocty-v0"), H1),
        (("A-v0", int), "subclass"),
    ]:
        with pytest.raises(InputError, match=cause):
            register(*arguments)


def writing(name, value):
    return {"events": {"mine": EventTerm(lambda physics, mask: physics.__setitem__(name, value), on="step")}}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"observations": {"linvel": None}}, "Did you mean 'lin_vel'"),
        ({"observations": {"gravity": {"nosie": 1}}}, "'gravity'.*Did you mean 'noise'"),
        ({"observations": {"x": lambda state: state.foot_pos_world}}, r"'x' must return shape.*\(2, 2, 3\)"),
        ({"observations": {"x": lambda state: state.yaw * np.nan}}, "'x' returned nan for robot 0"),
        ({"observations": {"x": lambda state: state.jiont_pos}}, "'x' raised.*Did you mean 'joint_pos'"),
        ({"observations": {"x": knees}}, "'x' has no mirror"),
        ({"observations": {"x": ObservationTerm(knees, mirror=(1, 1, 1))}}, "'x' has 2 entries"),
        ({"observations": {"gait_clock": {"period": 0}}}, "period.*above 0"),
        ({"observation_order": ["grvity"]}, "Did you mean 'gravity'"),
        ({"terminations": {"trunk": None}}, "Did you mean 'trunk_down'"),
        ({"terminations": {"x": knees}}, r"'x' must return shape \(2,\)"),
        ({"terminations": {"x": lambda state: state.yaw}}, "'x' must return true or false"),
        ({"events": {"strat": None}}, "Did you mean 'start'"),
        ({"events": {"x": EventTerm(knees)}}, r"'x' cannot be called with \(physics, mask\)"),
        ({"events": {"x": EventTerm(lambda physics, mask: 1 / 0)}}, "'x' raised ZeroDivisionError"),
        ({"events": {"x": EventTerm(lambda physics, mask: 0, on="steps")}}, "Did you mean 'step'"),
        (writing("body_mas", 1), "'mine'.*Did you mean 'body_mass'"),
        (writing("body_mass", -1), r"'mine' set physics\['body_mass'\]\[0, 0\] to -1"),
        (writing("body_mass", [1, 2, 3]), "'mine'.*takes numbers of shape"),
        (writing("qvel", np.nan), r"'mine' set physics\['qvel'\].*finite"),
        (writing("opt.timestep", 0.01), "'opt.timestep' is part of the env's structure"),
        (writing("ctrl", 0), "'ctrl'. is read-only"),
        ({"action_delay": (0, 40)}, "action_delay: a delay is in seconds"),
        ({"action_joints": "wing"}, "No joint matches 'wing'"),
        ({"gains": (1.2, 0.8)}, "gains: a range goes from low to high"),
        ({"collisions": "all"}, "collisions: .*'feet', 'floor' or 'self'"),
        ({"commands": {"schedule": {"forwards": []}}}, "Did you mean 'forward'"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(options, cause):
    with pytest.raises(InputError, match=cause) as error:
        envs, _, _ = started(**options)
        step(envs)
        _ = envs.mirrors
    assert "\n" not in str(error.value)


def test_unknown_field_of_a_condition_is_named():
    with pytest.raises(InputError, match=r"^Condition: Unknown option 'colour'"):
        Condition(name="x", colour=5)


def test_an_events_schedule_is_the_share_of_robots_that_get_it():
    options = {"action_delay": (0.02, 0.02), "events": {"action_delay": {"schedule": [(0, 0), (400, 1)]}}}
    envs, shares = gym.make_vec("H1Velocity-v0", 200, **options), []
    for _ in range(3):
        envs.reset(seed=0 if not shares else None)
        shares.append((envs.physics["action_delay"] > 0).mean())
        envs.step(np.zeros((200, 19)))
    assert shares == [0, pytest.approx(0.5, abs=0.1), 1]
    with pytest.raises(InputError, match="probabilities"):
        gym.make("H1Velocity-v0", events={"start": {"schedule": [(0, 2)]}})


def test_a_terms_annotations_need_not_be_importable():
    def tall(state: OnlyForTypeCheckers):  # noqa: F821
        return state.base_pos[:, 2]

    envs, _, _ = started(rewards={"tall": RewardTerm(tall)})
    assert (step(envs)[4]["reward_terms"]["tall"] > 0).all()
