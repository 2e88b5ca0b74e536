import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humanoid_envs import Condition, InputError, Load, load_policy
from humanoid_envs.locomotion.schedule import Schedule
from humanoid_envs.tasks.continual import G1

ZERO = np.zeros(12)


def make(schedule="normal", **options):
    env = gym.make("G1Continual-v0", schedule=schedule, **options).unwrapped
    env.reset(seed=0)
    return env


def test_observation_ends_with_the_gait_clock_and_hides_the_condition():
    env = make()
    first, _ = env.reset(seed=1)
    assert first.shape == (50,) and first[9:12].tolist() == [0.5, 0, 0] and first[-2:].tolist() == [0, 1]
    assert [env.step(ZERO)[0][-2:] for _ in range(10)][-1] == pytest.approx([1, 0], abs=1e-6)
    assert np.array_equal(make("ice+backpack+injured_leg").reset(seed=1)[0], first)


def test_reward_is_the_documented_formula():
    env, policy = make(), load_policy("g1-walk")
    obs, _ = env.reset(seed=0)
    for _ in range(40):
        before = obs[36:48]
        obs, reward, *_ = env.step(policy(obs))
        (forward, sideways, _), turn = env.state.lin_vel_level[0], env.state.ang_vel_world[0, 2]
        expected = (
            1.5 * np.exp(-((forward - 0.5) ** 2 + sideways**2) / 0.25) * np.clip(forward / 0.4, 0, 1)
            + 0.25 * np.exp(-(turn**2) / 0.25)
            + 0.4
            - (obs[6:8] ** 2).sum()
            - 0.01 * (((obs[36:48] - before) / 0.25) ** 2).sum()
            - 0.02 * (obs[3:5] ** 2).sum()
            - 0.5 * (obs[[13, 14, 19, 20]] ** 2).sum()
        )
        assert reward == pytest.approx(0.02 * expected, abs=1e-7)


def test_ends_when_low_or_tilted():
    env = make()
    while not env.step(ZERO)[2]:
        assert env.state.base_pos[0, 2] >= 0.45 and np.arccos(-env.state.gravity[0, 2]) <= 1
    assert env.state.base_pos[0, 2] < 0.45 or np.arccos(-env.state.gravity[0, 2]) > 1


def test_robot_really_slides_on_ice():
    travel = {}
    for name in ("normal", "ice"):
        env = make(name)
        for _ in range(8):
            env.step(ZERO)
        start = env.state.foot_pos_world[0, 0, 0]
        env.task.robots.simulator.qvel[0, 0] = 0.6
        for _ in range(12):
            env.step(ZERO)
        travel[name] = env.state.foot_pos_world[0, 0, 0] - start
        assert env.data.contact.friction[0, 0] == env.condition.friction
    assert travel["ice"] > 0.02 and abs(travel["normal"]) < 0.01


def test_injured_leg_keeps_a_fifth_of_its_torque():
    env = make("injured_leg")
    env.step(np.ones(12))
    torque = np.abs(env.state.joint_torque[0])
    assert torque[9] == pytest.approx(0.2 * 139) and torque[3] > 1.5 * torque[9]
    assert env.model.actuator_forcerange[6:, 1] == pytest.approx(0.2 * env.model.actuator_forcerange[:6, 1])


def test_backpack_equals_the_same_box_compiled_by_mujoco():
    env = make("backpack")
    spec = env.task.robots.simulator.scene.spec()
    spec.body("pelvis").add_body(pos=[-0.06, 0, 0.25]).add_geom(type=6, size=[0.06, 0.12, 0.15], mass=15)
    expected = spec.compile()
    assert env.model.body_subtreemass[0] == pytest.approx(47.107, abs=1e-3)
    assert env.model.dof_M0 == pytest.approx(expected.dof_M0)
    assert env.task.robots.simulator.batch.get_model(0).dof_invweight0 == pytest.approx(
        expected.dof_invweight0
    )


@given(
    st.lists(st.sampled_from(["ice", "backpack", "injured_leg", "backpack+backpack"]), min_size=1, max_size=3)
)
def test_back_to_normal_is_bit_equal(history):
    used, fresh = make(), make()
    for name in [*history, "normal"]:
        used.set_condition(name)
        used.step(ZERO)
    used.reset(seed=0)
    assert all(np.array_equal(used.step(ZERO)[0], fresh.step(ZERO)[0]) for _ in range(20))


def test_schedule_changes_at_its_step_repeats_and_runs_through_resets():
    env, seen = make([("normal", 2), ("ice", 3)]), []
    for step in range(7):
        if step == 3:
            assert env.reset()[1] == {"condition": "ice", "lifetime_step": 3}
        seen.append((env.step(ZERO)[4]["condition"], env.model.geom("floor").friction[0]))
    assert seen == [("normal", 1)] * 2 + [("ice", 0.15)] * 3 + [("normal", 1)] * 2
    assert env.reset(seed=0)[1] == {"condition": "normal", "lifetime_step": 0}


def test_vector_clock_counts_transitions_and_not_resets():
    envs = gym.make_vec("G1Continual-v0", 4, schedule=[("normal", 8), ("ice", 99)], max_episode_steps=2)
    envs.reset(seed=0)
    infos = [envs.step(np.zeros((4, 12)))[4] for _ in range(4)]
    assert [info["lifetime_step"][0] for info in infos] == [4, 8, 8, 12]
    assert infos[1]["condition"].tolist() == ["normal"] * 4 and infos[3]["condition"].tolist() == ["ice"] * 4


def test_ramp_blends_friction_torque_and_load():
    hard = Condition(name="hard", friction=0.2, torque_share={"left_knee": 0.6}, loads=[Load(mass=8)])
    env = make([("normal", 1), (hard, 6, 4)])
    rows = []
    for _ in range(6):
        env.step(ZERO)
        model = env.model
        rows.append(
            (
                model.geom("floor").friction[0],
                model.actuator_forcerange[3, 1] / 139,
                model.body_mass[1] - 17.7349,
            )
        )
    progress = np.array([0, 0.25, 0.5, 0.75, 1, 1])[:, None]
    assert np.array(rows) == pytest.approx([1, 1, 0] + progress * [-0.8, -0.4, 8])


def test_set_condition_replaces_the_schedule_until_undone():
    env = make([("normal", 1), ("ice", 5)])
    env.set_condition("Backpack")
    assert env.model.body_mass[1] > 30
    assert [env.step(ZERO)[4]["condition"] for _ in range(2)] == ["backpack"] * 2
    env.set_condition(None)
    assert env.step(ZERO)[4]["condition"] == "ice"


def test_default_schedule_is_four_million_steps():
    phases = gym.make("G1Continual-v0").unwrapped.schedule.phases
    assert [(phase.condition.name, phase.steps) for phase in phases] == [
        (name, 800_000) for name in ("ice", "normal", "injured_leg", "normal", "backpack")
    ]


def test_schedule_as_people_type_it():
    assert (
        Schedule(" ICE : 2e3, injured-leg:1_000:10", G1).phases
        == Schedule([("ice", 2000), ("injured_leg", 1000, 10)], G1).phases
    )


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("icy", "Did you mean 'ice'"),
        ([], "list of 1 to"),
        ([("ice", 0)], "at least 1 step"),
        ("normal:5,ice:-5", r"Phase 2 \(ice\) must last"),
        ("ice:many", "whole number"),
        ("ice:5,", "Phase 2 must be a condition and its steps"),
        ([("ice", 5, 6)], "ramp"),
        ([("ice", 5), ({"torque_share": {"wing": 0.5}}, 5)], "No joint matches"),
        ([({"friction": -1}, 5)], "friction"),
    ],
)
def test_bad_schedule_names_its_cause(schedule, cause):
    with pytest.raises(InputError, match=cause):
        gym.make("G1Continual-v0", schedule=schedule)
