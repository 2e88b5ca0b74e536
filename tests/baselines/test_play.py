import json
import shutil
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import imageio.v2 as imageio
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from humanoid_baselines.commands import play
from humanoid_baselines.training.critic import Critic
from humanoid_baselines.views import traced
from humanoid_baselines.views.critic import shove_until_down
from humanoid_baselines.views.figures import new_figure
from humanoid_baselines.views.quantities import QUANTITIES
from humanoid_baselines.views.recording import qpos_of, record, seen_from
from humanoid_baselines.views.reward_trace import draw_contacts, tracing_env
from humanoid_baselines.views.three_motion import Motion, three_motions
from humanoid_baselines.views.training_setup import TrainingSetup, training_setup
from humanoid_envs import load_policy
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.policies import SHIPPED
from humanoid_envs.rendering.camera import Camera

H1 = "H1Velocity-v0"


@pytest.fixture(scope="module")
def env():
    return HumanoidEnv(H1, critic_observation=True)


@pytest.fixture(scope="module")
def policy():
    return load_policy("h1-walk")


@pytest.mark.parametrize(
    ("view", "frames", "width"),
    [("crowd", 4, 96), ("three-motion", 5, 288), ("reward-trace", 4, 256), ("critic", 4, 256)],
)
def test_view_records_moving_frames(humanoid, view, frames, width):
    more = ["--robots", 3] if view == "crowd" else ["--plot", "a.svg"]
    words = ["--view", view, "--video", "a.gif", "--seconds", 0.16, "--size", 96, 120, *more]
    assert humanoid("play", "h1-walk", *words)[0] == 0
    video = imageio.mimread("a.gif")
    assert (len(video), *video[0].shape[:2]) == (frames, 120, width)
    assert not np.array_equal(video[0][40:, :96], video[-1][40:, :96])
    assert view == "crowd" or "time (s)" in Path("a.svg").read_text()


def test_crowd_shows_each_robot_where_it_is(env):
    env.reset(seed=0)
    poses = np.tile(env.task.snapshot().model.key_qpos[0], (3, 1))
    poses[:, 0] = -1.5, 0, 1.5
    with closing(Camera(120, 80)) as camera:
        camera.view.azimuth, camera.view.elevation, camera.view.distance, camera.view.lookat[2] = (
            90,
            0,
            4.5,
            1,
        )
        frame = camera.show_crowd(env.task.snapshot(), poses)
    dark = (frame[:40].max(axis=2) < 90).any(axis=0)
    assert np.count_nonzero(np.diff(dark)) == 6


def test_recording_is_seen_from_its_start(env, policy):
    records = record(env, policy, 3, (0.5, 0, 0.5), 0.5).records
    np.testing.assert_array_equal(qpos_of(records[-1]), env.data.qpos)
    poses, back = seen_from(records[0], records), Rotation.from_euler("z", -records["yaw"][0])
    moved = back.apply(records["base_pos"] - records["base_pos"][0] * [1, 1, 0])
    turned = back * Rotation.from_quat(records["base_quat"], scalar_first=True)
    np.testing.assert_allclose(
        poses[:, :7], np.hstack([moved, turned.as_quat(scalar_first=True)]), atol=1e-12
    )


def test_expected_tracks_are_a_line_a_circle_and_a_point():
    def end(speed, turn_rate):
        return Motion("", speed, turn_rate, 8.0, None).expected(np.array(10.0))

    assert end(0.5, 0) == pytest.approx((4, 0))
    assert end(0.5, 0.4) == pytest.approx((1.25 * np.sin(3.2) + 1.25j * (1 - np.cos(3.2)), 3.2))
    assert end(0, 2) == pytest.approx((0, 16))


def test_each_motion_ends_in_a_stop(env, policy):
    motions = three_motions(env, policy, 0, top_turn_rate=1.5, seconds=0.4)
    for motion, command in zip(motions, ([0.5, 0, 0], [0.5, 0, 0.4], [0, 0, 1.5]), strict=True):
        assert motion.recording.state.command.tolist() == [command] * 20 + [[0, 0, 0]] * 5


def test_traced_terms_are_the_rewards_that_the_run_ended_with(policy):
    rewards = {"feet_slide": -2.0, "ang_vel_xy_l2": {"schedule": [[0, 1], [1000, 5]]}, "feet_air_time": 0.0}
    env, terms = tracing_env(H1, TrainingSetup(rewards, steps=500), list(rewards))
    assert [term.weight for term in terms] == pytest.approx([-2, -0.15, 0])
    recording = record(env, policy, 0, (0.5, 0, 0), 1)
    paid = record(HumanoidEnv(H1, rewards={"feet_slide": -2.0}), policy, 0, (0.5, 0, 0), 1).terms[
        "feet_slide"
    ]
    assert paid.any()
    np.testing.assert_allclose(-2 * recording.terms["feet_slide"], paid)
    np.testing.assert_allclose(-2 * 0.02 * sum(terms[0].quantity.lines(recording.state).values()), paid)


def test_every_stock_term_has_a_quantity(env, policy):
    state = record(env, policy, 0, None, 0.1).state
    for name in env.reward_weights:
        assert {line.shape for line in QUANTITIES[name].lines(state).values()} == {(5,)}


def test_the_top_turn_rate_is_the_policys_own_or_else_its_runs(tmp_path):
    assert training_setup(load_policy("h1-turn")).top_turn_rate == 2
    run = shutil.copytree(Path(__file__).parents[1] / "stored/training-1-h1-disturbed", tmp_path / "run")
    stored = json.loads((run / "run.json").read_text())
    stored["config"]["env"]["commands"] = {"max_turn_rate": 1.7}
    (run / "run.json").write_text(json.dumps(stored))
    assert load_policy(run).commands is None and training_setup(load_policy(run)).top_turn_rate == 1.7


def test_a_runs_code_is_loaded_only_when_its_term_is_named(humanoid, tmp_path):
    shutil.copytree(SHIPPED / "h1-walk", "run")
    Path("own.py").write_text("open('loaded', 'w').close()\ndef height(state): return state.base_pos[:, 2]")
    stored = json.loads(Path("run/run.json").read_text())
    term = {"function": f"{tmp_path}/own.py:height", "weight": 2.0}
    stored["config"]["env"] = {"rewards": {"$a^{$": term, "feet_slide": term}}
    Path("run/run.json").write_text(json.dumps(stored))
    words = ["play", "run", "--view", "reward-trace", "--plot", "a.svg", "--seconds", 0.1]
    assert humanoid(*words)[0] == 0 and not Path("loaded").exists()
    assert humanoid(*words, "--terms", "$a^{$")[0] == 0 and Path("loaded").exists()
    assert "$a^{$ (weight 2)" in Path("a.svg").read_text()


def test_contact_bars_cover_the_steps_that_are_down():
    axes = new_figure(2, 2).subplots()
    draw_contacts(axes, 0.02 * np.arange(1, 7), np.array([1, 1, 0, 0, 0, 1], bool), 0, "black")
    spans = [path.get_extents().intervalx for path in axes.collections[0].get_paths()]
    np.testing.assert_allclose(spans, [[0, 0.04], [0.1, 0.12]], atol=1e-12)


def test_cursor_keeps_step_with_the_video_from_page_to_page(env, policy, monkeypatch):
    monkeypatch.setattr(traced, "PAGE_SECONDS", 0.16)
    recording, drawn = record(env, policy, 0, None, 0.32), []

    def draw(figure):
        figure.set_layout_engine(None)
        drawn.append(figure.add_axes((0, 0, 1, 1)))

    with closing(Camera(20, 120)) as camera:
        frames = list(traced.traced_frames(recording, draw, env.task.snapshot(), camera))
    cursors = [np.flatnonzero(frame[60, 20:, 1] == 30)[0] + 1 for frame in frames]
    assert cursors == [40, 80, 120, 160] * 2
    np.testing.assert_allclose([axes.get_xlim() for axes in drawn], [(0, 0.16), (0.16, 0.32)])


def test_critic_sees_the_fall_coming(env, policy):
    shoved = shove_until_down(env, policy, Critic("h1-walk"), 0, (0.5, 0, 0), speeds=(6, 6))
    speed = shoved.recording.state.lin_vel_level[:, 0]
    assert shoved.recording.fell and shoved.shoves == {125: 6}
    assert speed[125] - speed[124] > 4
    assert shoved.values[125:].min() < shoved.values[:125].min()
    assert [len(shoved.marks(step)) for step in (124, 125)] == [0, 1]


@pytest.mark.parametrize(("words", "condition"), [((), "normal"), (("--condition", "ice"), "ice")])
def test_g1_is_played_in_one_condition(humanoid, monkeypatch, words, condition):
    seen = []
    monkeypatch.setattr(play, "_trace", lambda args, env, *_: seen.append(env.condition.name))
    humanoid("play", "g1-walk", "--view", "reward-trace", "--plot", "a.svg", "--seconds", 0.1, *words)
    assert seen == [condition]


@pytest.mark.parametrize(("skin", "options"), [("shapes", {}), ("meshes", {"skin": "meshes"})])
def test_skin_goes_to_the_env(humanoid, monkeypatch, env, skin, options):
    given = []
    monkeypatch.setattr(play, "HumanoidEnv", lambda _, **keywords: given.append(keywords) or env)
    humanoid("play", "h1-walk", "--skin", skin, "--video", "a.gif", "--seconds", 0.04, "--size", 8, 8)
    assert [each.get("skin") for each in given] == [options.get("skin")]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("h1-walk --view crowd", "give --video FILE"),
        ("h1-walk --terms feet_slide", "--view reward-trace"),
        ("h1-walk --view reward-trace --plot a.svg --terms feet_slid", "Did you mean 'feet_slide'"),
        ("h1-walk --view reward-trace --plot a.txt", ".png, .svg, .pdf"),
        ("h1-walk --view critic --plot a.svg --seconds 1e9", "at most 600"),
        ("h1-walk --view crowd --video a.gif --robots 999", "at most 256"),
        ("h1-walk --view three-motion --plot a.svg --turn-rate nan", "finite"),
        ("h1-walk --env.histroy 2", "Did you mean 'history'"),
        ("g1-walk --condition mud", "Valid: normal, ice"),
        ("h1-walk --env H1House-v0", "humanoid navigate"),
        ("do-nothing --view critic --plot a.svg", "has no critic"),
        ("g1-walk --view critic --plot a.svg", "not trained by PPO"),
    ],
)
def test_mistake_is_one_line(refused, words, cause):
    assert cause in refused("play", *words.split())


def test_on_macos_a_window_says_that_it_needs_mjpython(refused, monkeypatch):
    for module in ("mujoco.viewer", "humanoid_envs.rendering.screen", "humanoid_envs.rendering.gl"):
        monkeypatch.setattr(f"{module}.sys", SimpleNamespace(platform="darwin"))
    assert "`mjpython -m humanoid_baselines play" in refused("play", "h1-walk")
