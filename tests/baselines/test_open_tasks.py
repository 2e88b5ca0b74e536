"""Every tool, with policies that have their own robot, observations, history, joints or env id."""

import json
import runpy
import signal
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from humanoid_agents import export_policy
from humanoid_agents.onnx_graph import Graph
from humanoid_baselines.commands import play, sweep
from humanoid_baselines.leaderboard import worker
from humanoid_baselines.live.house import _Watched
from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.reports.sweep_runs import read_sweep
from humanoid_baselines.sweeps.job import work
from humanoid_baselines.sweeps.local import LocalWorkers
from humanoid_baselines.training.envs import make_env
from humanoid_baselines.training.log import TrainingLog
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs import InputError, evaluate, load_policy, load_weights, register, robots
from humanoid_envs.scoring import continual, velocity
from humanoid_envs.scoring.lifetime import Lifetime

BIPED = runpy.run_path(str(Path(__file__).parents[1] / "envs/robots/conftest.py"))["BIPED"]
TINY = """num_envs = 2
steps = 8
threads = 1
ppo = { horizon = 4, epochs = 1, minibatches = 1, actor_layers = [8], critic_layers = [8] }
"""
TERMS = """import humanoid_envs

def knees(state):
    return state.joint_pos[:, state.joints(".*_knee")]

def height(state):
    return state.base_pos[:, 2]

def tired(state):
    return state.episode_steps >= 3

def wind(physics, mask):
    physics["xfrc_applied"][mask, 1, 0] = physics.uniform(mask, 0.0, 40.0)

hill = humanoid_envs.Condition(name="hill", slope=0.05, function=wind)
humanoid_envs.register("Blind-v0", "H1Velocity-v0", observations={"lin_vel": None, "knees": knees}, history=2)
"""


@pytest.fixture(autouse=True)
def project(humanoid, monkeypatch):
    """A user's files, short episodes, and sweeps that run in this process."""
    monkeypatch.setattr(velocity, "STEPS", 55)
    monkeypatch.setattr(continual, "PROBE_STEPS", 100)
    monkeypatch.setattr(LocalWorkers, "run", lambda self, job, progress: work(job, progress))
    monkeypatch.setattr(sweep, "available_cores", lambda: 1)
    Path("terms.py").write_text(TERMS)
    Path("biped.xml").write_text(BIPED, encoding="utf-8")
    Path("r.toml").write_text(TINY)
    yield
    gym.registry.pop("Blind-v0", None)


@pytest.fixture
def done(humanoid):
    def run(*words):
        status, out, error = humanoid(*words)
        assert status == 0, error
        return json.loads(out) if "--json" in words else out

    return run


@pytest.fixture
def played(done, monkeypatch):
    """Runs a view without drawing it, and returns its env."""
    envs = []
    monkeypatch.setattr(play, "_trace", lambda args, env, *_, **__: envs.append(env))

    def run(agent, *words, view="reward-trace"):
        done("play", agent, "--view", view, "--seconds", 0.1, "--plot", "p.png", *words)
        return envs.pop()

    return run


@pytest.fixture
def reads(monkeypatch):
    """Lists each reading of a robot's file."""
    files, read = [], robots.read_robot
    for name in robots.SHIPPED:
        robots.load_robot(name)
    monkeypatch.setattr(robots, "read_robot", lambda given, path: files.append(path) or read(given, path))
    return files


def limp_policy(path, env_id, **options):
    """A file that is made for this env, and whose action is zero."""
    env = gym.make(env_id, **options).unwrapped
    spaces = getattr(env.observation_space, "spaces", {"obs": env.observation_space})
    sizes, (actions,) = {key: space.shape[0] for key, space in spaces.items()}, env.action_space.shape
    graph, key = Graph(sizes), next(iter(sizes))
    action = graph.op("Gemm", key, np.zeros((sizes[key], actions)), np.zeros(actions))
    graph.save(Path(path), action, (actions,), env.describe())
    return path


def same_weights(first, second):
    a, b = load_weights(first), load_weights(second)
    return bool(a) and all((a[name] == b[name]).all() for name in b)


def test_robot_file_is_read_once_and_then_never_needed(done, played, reads):
    words = ("train", "r.toml", "--env-id", "HumanoidWalk-v0", "--env.robot", "biped.xml")
    done(*words, "--out", "a")
    assert len(reads) == 1
    done(*words, "--out", "b", "--steps", 16)
    Path("biped.xml").unlink()
    done(*words, "--out", "a", "--resume", "--steps", 16)
    assert same_weights("a", "b")
    scale = played("a", view="critic").state.robot.scale
    table = done("evaluate", "walk", "a/policy.onnx", "--episodes", 1)
    assert scale < 0.8 and f"at most {0.11 * scale:.3g}" in table and "Unranked" not in table
    assert ["robot", "biped", "biped"] in [line.split() for line in table.splitlines()]
    done(
        "play", "a", "--view", "crowd", "--robots", 2, "--seconds", 0.04, "--size", 64, 48, "--video", "c.gif"
    )
    assert len(reads) == 2


def test_sweep_of_a_robot_is_scored_resumed_without_its_file_and_reported(done, reads):
    Path("s.toml").write_text(
        'recipe = "r.toml"\nseeds = [0]\nepisodes = 1\n'
        'common = { env_id = "HumanoidWalk-v0", env.robot = "biped.xml" }\n'
        "variants = { plain = {}, stacked = { env.history = 2 } }"
    )
    result = done("sweep", "s.toml", "--out", "out", "--json")
    assert [one["robot"] for one in (result["do_nothing"], *(run["score"] for run in result["runs"]))] == [
        "biped"
    ] * 3
    Path("biped.xml").unlink()
    assert len(done("sweep", "s.toml", "--out", "out", "--resume", "--seeds", 1, "--json")["runs"]) == 4
    assert len(reads) == 1
    done("report", "out", "--no-videos")
    assert "stacked" in Path("out/report/traces-feet.csv").read_text()


def test_registered_id_trains_resumes_sweeps_and_runs_its_code_only_from_a_folder(
    done, refused, played, monkeypatch
):
    Path("r.toml").write_text('env_id = "terms.py:Blind-v0"\n' + TINY)
    Path("s.toml").write_text('recipe = "r.toml"\nseeds = [0]\nepisodes = 1\ncommon.steps = 16')
    (run,) = done("sweep", "s.toml", "--json")["runs"]
    assert run["score"]["unranked_because"].endswith("knees")
    done("train", "r.toml", "--out", "a")
    monkeypatch.setattr(velocity, "score", partial(velocity.score, episodes=1))
    assert "Unranked" in done("train", "r.toml", "--out", "a", "--resume", "--steps", 16, "--score")
    assert same_weights("a", run["folder"])
    assert played("a").env_id == "Blind-v0"
    del gym.registry["Blind-v0"]
    assert "'knees', a term of its author's own" in refused("evaluate", "velocity", "a/policy.onnx")
    assert "Blind-v0" not in gym.registry
    env = played("a")
    assert (env.env_id, env.observation_space.shape) == ("H1Velocity-v0", (2 * (69 - 3 + 2),))


def test_own_algorithm_gets_sweeps_an_export_with_its_options_and_its_own_curves(done):
    page = (Path(__file__).parents[2] / "docs/guides/training.md").read_text(encoding="utf-8")
    Path("search.py").write_text(page.partition("# file: search.py")[2].partition("```")[0])
    Path("r.toml").write_text(
        'algorithm = "search.py:RandomSearch"\nsettings.horizon = 2\nenv.history = 3\n' + TINY
    )
    Path("s.toml").write_text('recipe = "r.toml"\nseeds = [0]\nepisodes = 1')
    (run,) = done("sweep", "s.toml", "--json")["runs"]
    assert run["score"]["ranked"] and load_policy(run["folder"]).env_options["history"] == 3
    (variant,) = read_sweep(Path("runs/s"))[1]
    assert not variant.runs[0].problems and variant.runs[0].log["steps"].tolist() == [4, 8]
    done("report", run["folder"], "--out", "report")
    html = next(Path("report").glob("*.html")).read_text(encoding="utf-8")
    assert "best" in Path("report/curves.svg").read_text(encoding="utf-8") and "policy loss" not in html


EVERYTHING = """[env]
history = 3
shoves = true
shove_seconds = [0.02, 0.06]
trunk_mass = [-2, 2]
trunk_com = [0.02, 0.02, 0.01]
friction = [0.5, 1.0]
link_mass = [0.9, 1.1]
gains = [0.8, 1.2]
motor_strength = [0.8, 1.2]
armature = [0.8, 1.2]
joint_friction = [0.0, 0.5]
encoder_bias = [-0.01, 0.01]
action_delay = [0.0, 0.04]
schedule = "ice:3,terms.py:hill:7:4,wind+delay:4"
observations.knees = { function = "terms.py:knees", noise = 0.01 }
rewards.height = { function = "terms.py:height", weight = 0.5 }
terminations.tired = { function = "terms.py:tired" }
events.wind = { function = "terms.py:wind", every = [0.02, 0.06] }
"""


def test_run_with_everything_changed_resumes_bit_identically_after_a_hangup(
    done, humanoid, refused, monkeypatch, request
):
    Path("r.toml").write_text(TINY + EVERYTHING)
    assert "'knees'" in refused("train", "r.toml", "--mirror", "true")
    done("train", "r.toml", "--out", "b", "--steps", 24)
    add, before = TrainingLog.add, signal.signal(signal.SIGHUP, signal.SIG_DFL)
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, before))
    with monkeypatch.context() as patch:
        patch.setattr(
            TrainingLog, "add", lambda *row: (add(*row), *map(signal.raise_signal, [signal.SIGHUP] * 2))
        )
        status, _, error = humanoid("train", "r.toml", "--out", "a", "--steps", 24)
    assert status == 130 and "saved at step 8" in error
    done("train", "r.toml", "--out", "a", "--resume")
    assert same_weights("a", "b") and read_log(Path("a/progress.csv"))["episode_length"][-1] == 3


@pytest.mark.parametrize("removal", [False, "none"])
def test_later_recipe_removes_a_term_whoever_defined_it(removal):
    Path("r.toml").write_text(
        TINY + '[env.rewards]\nfeet_slide = { weight = -2.0 }\nown = { function = "terms.py:height" }\n'
        'feet_air_time = { function = "terms.py:height" }'
    )
    names = {"feet_slide", "own", "feet_air_time"}
    recipe = load_recipe("r.toml", {"env": {"rewards": dict.fromkeys(names, removal)}})
    weights = make_env(recipe, threads=1).reward_weights
    assert "dof_acc_l2" in weights and not names & weights.keys()


def test_export_keeps_the_robot_observations_history_and_joints():
    register("Blind-v0", "HumanoidWalk-v0", observations={"lin_vel": None})
    options = {
        "robot": "biped.xml",
        "history": 2,
        "action_joints": ".*[bc]",
        "observations": {"gait_clock": None},
    }
    module = torch.nn.Linear(2 * (3 + 3 + 3 + 3 * 4), 4)
    policy = load_policy(export_policy(module, "Blind-v0", "p.onnx", **options))
    del gym.registry["Blind-v0"]
    obs, _ = gym.make(policy.base_env_id, **policy.env_options).reset(seed=0)
    np.testing.assert_allclose(policy(obs), module(torch.tensor(obs)).clamp(-1, 1).detach(), atol=1e-5)
    result = evaluate("walk", policy, episodes=1, disturbed=False)
    assert (result["robot"], result["ranked"]) == ("biped", True)


def test_continual_track_builds_what_a_policy_names_and_takes_conditions_from_files(done, played):
    policy = limp_policy("p.onnx", "G1Continual-v0", history=2, robot="biped.xml", schedule="normal")
    Path("hill.toml").write_text("slope = 0.1")
    Path("biped.xml").unlink()
    schedule = ("--schedule", "hill.toml:150,terms.py:hill:150")
    result = done("evaluate", "continual", policy, *schedule, "--json")
    assert (result["ranked"], result["unranked_because"]) == (False, "the robot is biped")
    assert [phase["condition"] for phase in result["phases"]] == ["hill", "hill"]
    assert played(policy, *schedule).condition.slope == 0.1
    assert (
        played("h1-walk", "--condition", "slope+wind+delay", "--env.friction", 0.5, 0.5).condition.delay
        == 0.04
    )


def test_lifetime_of_another_robot_resumes_without_its_files(done, humanoid, monkeypatch):
    Path("hill.toml").write_text("slope = 0.1")
    words = ("continual", "--agent", "do-nothing", "--env.robot", "biped.xml", "--json")
    words += ("--schedule", "hill.toml:150,terms.py:hill:150")
    done(*words, "--out", "b")
    with monkeypatch.context() as patch:
        episode = Lifetime.live_episode
        patch.setattr(
            Lifetime, "live_episode", lambda life: (episode(life), signal.raise_signal(signal.SIGINT))
        )
        assert humanoid(*words, "--out", "a")[0] == 130
    for name in ("biped.xml", "hill.toml"):
        Path(name).unlink()
    done("continual", "--resume", "--out", "a")
    assert Path("a/progress.csv").read_text() == Path("b/progress.csv").read_text()
    done("report", "a")


def test_house_builds_what_an_agent_and_its_walker_name(done):
    walker = limp_policy("w.onnx", "HumanoidWalk-v0", history=2)
    agent = limp_policy("a.onnx", "H1House-v0", history=2)
    words = ("evaluate", "house", agent, "--episodes", 1, "--json", "--walker")
    assert done(*words, walker)["ranked"]
    assert done(*words, walker, "--env.tier", 2)["unranked_because"].endswith("changed: tier")
    result = done(
        "navigate",
        "--house",
        "three_rooms",
        "--goal",
        "bedroom",
        "--agent",
        agent,
        "--walker",
        walker,
        "--json",
    )
    assert result["outcome"] == "fell"


def test_policies_with_other_observations_go_side_by_side_and_into_the_live_house(done, refused, monkeypatch):
    walker = limp_policy("w.onnx", "H1Velocity-v0", history=2, action_joints="legs")
    other = limp_policy("v.onnx", "HumanoidWalk-v0")
    monkeypatch.setattr("humanoid_baselines.reports.maneuvers.SETTLING_STEPS", 10)
    monkeypatch.setattr("humanoid_baselines.reports.maneuvers.MEASURED_STEPS", 10)
    done("report", walker, other, "--no-videos")
    assert Path("fine-tunes-report/house-walk.csv").read_text().count("fell") == 3
    calls = []
    env = gym.make(
        "H1House-v0", house="three_rooms", walker=_Watched(load_policy(walker), lambda: calls.append(1))
    )
    env.reset(seed=0)
    env.step(np.zeros(2, np.float32))
    assert len(calls) == 5
    assert "table of terms" in refused("evaluate", "walk", other, "--env.observations", 3)


def test_learners_frozen_torch_module_is_run_on_arrays():
    class Learner:
        def act(self, obs):
            return np.zeros(12)

        def update(self, *transition):
            pass

        def frozen(self):
            return torch.nn.Linear(50, 12)

    result = evaluate("continual", Learner(), schedule="ice:150", env_options={"gains": (1.0, 1.0)})
    assert result["score_frozen_mean"] == 0 and result["unranked_because"].endswith("changed: gains")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"history": 2, "observations": {"lin_vel": None}}, None),
        (
            {"robot": "biped.xml", "rewards": {"joint_deviation_torso": None}},
            "another robot than the shipped h1",
        ),
        (
            {"observations": {"tall": lambda state: state.base_pos[:, 2]}},
            "'tall', a term of its author's own",
        ),
    ],
)
def test_verifier_ranks_only_what_the_track_gives(options, cause):
    agent = {"source": limp_policy("policy.onnx", "H1Velocity-v0", **options), "is_data": True}
    job = {"track": "velocity", "env_id": "H1Velocity-v0", "agents": [agent], "rivals": [], "budget": None}
    job["options"] = {"disturbed": False, "episodes": 1}
    if cause:
        with pytest.raises(InputError, match=cause):
            worker.score(job)
    else:
        assert worker.score(job)["result"]["ranked"]
