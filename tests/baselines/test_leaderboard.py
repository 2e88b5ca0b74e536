import json
import os
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import onnx
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper

from humanoid_agents.onnx_graph import Graph
from humanoid_baselines.cli import main
from humanoid_baselines.leaderboard import likeness, scoring, verifying, worker
from humanoid_baselines.leaderboard.board import tables
from humanoid_baselines.leaderboard.curves import thinned
from humanoid_baselines.leaderboard.entry import Entry
from humanoid_baselines.leaderboard.folders import digest, entry_folders, read_checks, read_entry, write_entry
from humanoid_baselines.leaderboard.pages import literal, render
from humanoid_baselines.leaderboard.rows import read_rows
from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_baselines.leaderboard.verifying import overclaim
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import InputError, evaluate
from humanoid_envs.scoring.agents import do_nothing
from humanoid_envs.seeds import evaluation_seed

ROOT = Path(__file__).parents[2]
REAL_SCORE = scoring._score


def in_this_process(job, *_):
    try:
        return json.loads(json.dumps(worker.score(job.message(job.folder.resolve()))))
    except InputError as error:
        return {"error": str(error)}


def make_quick(patch):
    """Few and short episodes, and no process for each agent. Tests of the processes put `REAL_SCORE` back."""
    for name in TRACKS.keys() - {"continual"}:
        patch.setitem(TRACKS[name].options, "episodes", 1 if name in ("house", "rough") else 8)
    patch.setattr("humanoid_envs.scoring.velocity.STEPS", 120)
    patch.setattr("humanoid_envs.scoring.continual.PROBE_STEPS", 10)
    patch.setattr(scoring, "_score", in_this_process)
    patch.setattr(scoring, "available_cores", lambda: 1)
    patch.setattr(verifying, "secrets", SimpleNamespace(randbits=random.Random(0).getrandbits))


def write_constant(path, action):
    graph = Graph({"obs": 69})
    graph.save(path, graph.op("Gemm", "obs", np.zeros((69, 19)), np.full(19, action)), (19,), {})


def write_run(path, seed, **config):
    write_constant(path / "policy.onnx", 0.5 + seed / 100)
    (path / "progress.csv").write_text("steps,episodes,return\n500,0,\n995,1,1\n1000,3,5\n")
    config = {"env_id": "H1Velocity-v0", "env": {}, "seed": seed, "threads": 2} | config
    facts = {
        "finished": True,
        "steps": 1000,
        "seconds": 3,
        "command": "train",
        "versions": {"mujoco": f"4.2.{seed % 2}", "numpy": "2.2"},
        "hardware": {},
    }
    RunFolder(path).write_record(facts | {"config": config})
    return str(path)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    top = tmp_path_factory.mktemp("built")
    runs = [write_run(top / f"run-{seed}", seed) for seed in range(5)]
    with pytest.MonkeyPatch.context() as patch:
        make_quick(patch)
        patch.chdir(top)
        about = ["--name", "Ours"]
        assert main(["submit", "velocity", *runs, "--budget", "1m", *about]) == 0
        assert main(["submit", "velocity", "do-nothing", "--untrained", "--name", "Do nothing velocity"]) == 0
        assert main(["leaderboard", "build", "--fresh-seed", "7"]) == 0
    return top


@pytest.fixture
def ours(built, tmp_path, monkeypatch, humanoid):
    """An entry in a board that is built, in the working folder."""
    make_quick(monkeypatch)
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    return Path("leaderboard/ours")


def edit(folder, change):
    content = json.loads((folder / "entry.json").read_text())
    change(content)
    (folder / "entry.json").write_text(json.dumps(content))


def forge(folder, change=lambda content: None):
    """Edit an entry, and make its hashes and checksum fit again."""
    content = read_content(folder)
    change(content)
    content["files"] = {name: digest(folder / name) for name in content["files"]}
    write_entry(folder, Entry.parse(content))


def read_content(folder):
    content = json.loads((folder / "entry.json").read_text())
    return {key: value for key, value in content.items() if key not in ("format", "version", "checksum")}


def standing(track):
    """Each entry's rank on the board in the working folder, or why it has none."""
    rows = read_rows(entry_folders(board := Path("leaderboard")), read_checks(board))
    found = {}
    for table in [table for table in tables(rows) if table.track == track]:
        found |= {row.folder.name: table.why_unranked(row) for row in table.rows}
        found |= {row.folder.name: rank for rank, row in enumerate(table.ranked, start=1)}
    return found


def board_files():
    return {path.name: path.read_bytes() for path in Path("leaderboard").iterdir() if path.is_file()}


def test_an_entry_has_each_seeds_agent_curve_cost_and_score(ours):
    entry = read_entry(ours)
    assert [(seed.seed, seed.steps, seed.core_seconds, seed.command) for seed in entry.seeds] == [
        (seed, 1000, 6, "train") for seed in range(5)
    ]
    assert [seed.versions["mujoco"] for seed in entry.seeds] == ["4.2.0", "4.2.1", "4.2.0", "4.2.1", "4.2.0"]
    assert entry.versions == {"numpy": "2.2"}
    assert (ours / "seed-3.onnx").read_bytes() == Path("run-3/policy.onnx").read_bytes()
    assert (ours / "seed-3.csv").read_text().split() == ["steps,return", "1000,4"]
    check = read_checks(ours.parent)["ours"]
    assert [result["seed"] for result in check.results] == [7, 8, 9, 10, 11]
    assert standing("velocity") == {"ours": 1, "do-nothing-velocity": "for reference"}


def set_seed(index, **fields):
    return lambda folder: edit(folder, lambda content: content["seeds"][index].update(fields))


def link_out(folder):
    (folder / "seed-0.onnx").unlink()
    (folder / "seed-0.onnx").symlink_to(Path("run-0/policy.onnx").resolve())


def replaced_by(write):
    def change(folder):
        write(folder / "seed-0.onnx")
        forge(folder)

    return change


def with_external_data(path):
    model = onnx.load(path)
    onnx.save(model, path, save_as_external_data=True, location=".weights", size_threshold=0)


def test_submit_moves_external_data_inside(humanoid, monkeypatch):
    make_quick(monkeypatch)
    write_constant(path := Path("two.onnx"), 0.5)
    with_external_data(path)
    assert humanoid("submit", "velocity", path, "--untrained", "--name", "Two", "--out", "entry")[0] == 0
    (name,) = read_entry(Path("entry")).files
    assert numpy_helper.to_array(onnx.load(Path("entry", name)).graph.initializer[1]).tolist() == [0.5] * 19


def raise_score(content):
    content["seeds"][2]["result"]["score"] += 20


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: edit(folder, raise_score), "edited after submitting"),
        (lambda folder: forge(folder, raise_score), "agent 3 of 5 claims a score of 2"),
        (set_seed(0, result={"score": "9"}), "no number for 'score'"),
        (set_seed(0, result={"score": 9, "ranked": False}), "it is unranked"),
        (lambda folder: write_constant(folder / "seed-1.onnx", 0), "seed-1.onnx has changed"),
        (lambda folder: (folder / "seed-1.csv").unlink(), "seed-1.csv is missing"),
        (lambda folder: (folder / "entry.json").unlink(), "entry.json: cannot be read"),
        (lambda folder: (folder / "numpy.py").touch(), "numpy.py is not among"),
        (lambda folder: edit(folder, lambda it: it["seeds"].pop()), "too few seeds"),
        (lambda folder: edit(folder, lambda it: it.update(trained=False)), "has one seed"),
        (set_seed(1, seed=0), "seed 0 is repeated"),
        (set_seed(1, agent="seed-0.onnx"), "two have the same agent"),
        (set_seed(1, steps=1_020_000), "over the budget of 1M"),
        (
            lambda folder: edit(folder, lambda it: it.update(env_id="H1Velocity-v1")),
            "scored on H1Velocity-v0",
        ),
        (lambda folder: edit(folder, lambda it: it.update(version=3)), "Upgrade"),
        (lambda folder: edit(folder, lambda it: it.update(name="a\nb")), "one line"),
        (set_seed(0, agent="../../run-0/policy.onnx"), "leave the entry's folder"),
        (set_seed(0, agent="/tmp/a.py:make"), "leave the entry's folder"),
        (set_seed(0, curve="..\\a.csv"), "leave the entry's folder"),
        (link_out, "is a link"),
        (lambda folder: os.truncate(folder / "seed-0.onnx", 100_000_001), "larger than the limit"),
        (replaced_by(lambda path: os.truncate(path, 999)), "cut off"),
        (replaced_by(with_external_data), "uses external data"),
        (replaced_by(lambda path: write_constant(path, np.nan)), "is nan"),
    ],
)
def test_a_bad_entry_is_refused_with_its_cause_and_the_board_stays(ours, refused, damage, cause):
    before = board_files()
    damage(ours)
    assert cause in refused("leaderboard", "build")
    assert board_files() == before


def write_endless(path):
    def value(name, kind=TensorProto.FLOAT, shape=(None, None)):
        return helper.make_tensor_value_info(name, kind, shape)

    go, step = value("go", TensorProto.BOOL, ()), value("step", TensorProto.INT64, ())
    inner = [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Neg", ["x"], ["y"])]
    body = helper.make_graph(
        inner, "body", [step, go, value("x")], [value("again", TensorProto.BOOL, ()), value("y")]
    )
    loop = helper.make_node("Loop", ["", "true", "obs"], ["action"], body=body)
    graph = helper.make_graph(
        [loop],
        "endless",
        [value("obs")],
        [value("action")],
        [numpy_helper.from_array(np.array(True), "true")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def test_a_policy_that_never_returns_is_stopped(ours, refused, monkeypatch):
    monkeypatch.setattr(scoring, "_score", REAL_SCORE)
    monkeypatch.setattr(scoring, "ANSWER_SECONDS", 0.3)
    replaced_by(write_endless)(ours)
    assert "seed 0 (seed-0.onnx): did not return an action" in refused("leaderboard", "verify", ours)
    assert "time limit of 0.05 s" in refused("leaderboard", "verify", ours, "--time-limit", 0.05)


def test_code_goes_into_the_entry_and_runs_only_when_asked(ours, humanoid, monkeypatch, tmp_path):
    monkeypatch.setattr(scoring, "_score", REAL_SCORE)
    Path("action.txt").write_text("0.5")
    Path("mine.py").write_text(
        "import numpy as np, pathlib\n"
        f"pathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "def make(observations, actions, seed):\n"
        "    print('hello', open('log.txt', 'w'))\n"
        "    return lambda obs: np.full((len(obs), 19), float(open('action.txt').read()))\n"
    )
    assert (
        humanoid(
            "submit", "velocity", "mine:make", "--untrained", "--name", "Mine", "--include", "action.txt"
        )[0]
        == 0
    )
    for name in ("ran", "mine.py", "action.txt"):
        Path(name).unlink()
    for words, checked in (([], "self-reported"), (["--run-code", "--record"], "recomputed")):
        status, out, _ = humanoid("leaderboard", "verify", "leaderboard/mine", "--json", *words)
        assert (status, json.loads(out)["entries"][0]["checked"]) == (0, checked)
        assert Path("ran").exists() == ("mine" in read_checks(ours.parent)) == bool(words)
    assert read_entry(Path("leaderboard/mine")).files.keys() == {"mine.py", "action.txt"}


def test_a_manifest_saved_on_windows_or_renamed_needs_no_new_check(ours, humanoid, monkeypatch):
    text = (ours / "entry.json").read_text().replace('"authors": ""', '"authors": "Zoë"')
    (ours / "entry.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setattr(scoring, "_score", None)
    assert humanoid("leaderboard", "build")[0] == 0
    assert "Zoë" in board_files()["README.md"].decode()


def test_build_does_not_overwrite_a_page_of_the_users(ours, refused):
    Path("leaderboard/README.md").write_text("My notes")
    assert "would be overwritten" in refused("leaderboard", "build")


@pytest.mark.parametrize(
    ("config", "words", "cause"),
    [
        ({"seed": 0}, [], "seed 0 is repeated"),
        ({"env_id": "G1Continual-v0"}, [], "is for G1Continual-v0"),
        ({"env": {"shoves": True}}, [], "differ in env"),
        ({"init": "h1-walk"}, [], "no record of all its training"),
        ({"init": "h1-walk"}, ["--budget", "1M"], "went on from other weights"),
        ({"rounds": [500, 100]}, ["--budget", "1M"], "trained in rounds"),
        ({}, ["--seeds", 1, 2], "one value for each"),
        ({}, ["--out", "leaderboard/ours"], "exists already"),
        ({}, ["--steps", 999, "--core-seconds", 1], "more than --steps says"),
        ({}, ["--untrained"], "is a training run"),
        (None, [], "too few seeds"),
    ],
)
def test_submit_refuses_runs_that_make_no_entry_and_leaves_nothing(ours, refused, config, words, cause):
    before = sorted(Path("leaderboard").rglob("*"))
    last = [] if config is None else [write_run(Path("odd"), **{"seed": 9} | config)]
    assert cause in refused(
        "submit", "velocity", *(f"run-{i}" for i in range(4)), *last, "--name", "New", *words
    )
    assert sorted(Path("leaderboard").rglob("*")) == before


@pytest.mark.parametrize("option", ["locked_joints", "max_episode_steps", "commands", "rewards"])
def test_an_algorithm_table_takes_none_of_the_walk_recipes_changes(refused, option):
    env = {option: load_recipe("walk").model_dump(mode="json")["env"][option]}
    runs = [write_run(Path(f"run-{seed}"), seed, env_id="HumanoidWalk-v0", env=env) for seed in range(5)]
    assert f"changed the env's {option}" in refused("submit", "walk", *runs, "--name", "A", "--budget", "1M")


def test_bare_files_take_their_cost_and_curves_from_flags(ours, humanoid):
    files = [shutil.copy(f"run-{i}/policy.onnx", f"{i}.onnx") for i in range(5)]
    Path("curve.csv").write_bytes(b"\xef\xbb\xbfSteps, Return\r\n\r\n10,1.5\r\n20,2")
    flags = ["--steps", 20, "--core-seconds", 1.5, "--seeds", 9, 8, 7, 6, 5, "--curves", *["curve.csv"] * 5]
    assert humanoid("submit", "velocity", *files, "--name", "Bare files!", *flags)[0] == 0
    first = read_entry(Path("leaderboard/bare-files")).seeds[0]
    assert (first.seed, first.steps, first.core_seconds, first.agent) == (9, 20, 1.5, "seed-9.onnx")
    assert Path("leaderboard/bare-files/seed-9.csv").read_text().split() == ["steps,return", "10,1.5", "20,2"]


def test_learners_and_navigators_are_submitted_and_recomputed(ours, humanoid, refused, monkeypatch):
    monkeypatch.setattr("humanoid_envs.scoring.continual.ranked_schedule", lambda seed: [("ice", 300)])
    words = ["submit", "continual", "stream-fast", "--name", "Fast"]
    assert "--no-replay" in refused(*words)
    assert humanoid(*words, "--no-replay", "--pretrained")[0] == 0
    words = ["navigator", "--untrained", "--name", "A*", "--walker", "h1-smooth", "--no-score"]
    assert humanoid("submit", "house", *words)[0] == 0
    seeds = read_entry(Path("leaderboard/fast")).seeds
    assert [(seed.result["seed"], seed.steps, seed.curve) for seed in seeds] == [
        (i, 300, f"seed-{i}.csv") for i in range(5)
    ]
    assert humanoid("leaderboard", "build")[0] == 0  # They are installed, so this needs no --run-code.
    assert standing("continual") == {"fast": 1} and standing("house") == {"a": 1}
    page = board_files()["README.md"].decode()
    assert "streaming" in page and "House: with the map" in page and "own walker" in page


def test_a_build_that_is_stopped_goes_on_with_the_entries_that_are_left(ours, humanoid, monkeypatch):
    Path("leaderboard/checks.json").unlink()
    scored = []

    def stopping(job, *_):
        scored.append(job.folder.name)
        if scored == ["do-nothing-velocity", "ours"]:
            raise KeyboardInterrupt
        return in_this_process(job)

    monkeypatch.setattr(scoring, "_score", stopping)
    assert humanoid("leaderboard", "build")[0] == 130
    assert humanoid("leaderboard", "build", "--no-score")[0] == 0
    assert standing("velocity")["ours"] == "waiting for the verifier"
    assert humanoid("leaderboard", "build")[0] == 0
    assert scored.count("do-nothing-velocity") == standing("velocity")["ours"] == 1


def test_no_scoring_goes_on_after_a_refusal(ours, refused, monkeypatch):
    begun, running = threading.Event(), []

    def first_is_refused(job, _, workers):
        if job.index == 0:
            return begun.wait(60) and {"error": "no good"}
        running.append(killed := threading.Event())
        begun.set()
        workers.append(SimpleNamespace(process=SimpleNamespace(kill=killed.set)))
        killed.wait(60)
        return running.remove(killed)

    monkeypatch.setattr(scoring, "_score", first_is_refused)
    assert "no good" in refused("leaderboard", "verify", ours, "--jobs", 2) and running == []


def test_an_entry_of_the_first_release_verifies(ours, humanoid):
    shutil.rmtree("leaderboard")
    shutil.copytree(ROOT / "tests/stored/board-1", "leaderboard")
    assert standing("velocity") == {"tiny": "waiting for the verifier"}
    assert humanoid("leaderboard", "build", "--fresh-seed", 7)[0] == 0 and standing("velocity") == {"tiny": 1}


# Ways to rank without the behaviour.


def rewritten(source, path, *nodes, **constants):
    """A policy file with more nodes, from its action, now called `walk`, to `action`."""
    model = onnx.load(source)
    for node in model.graph.node:
        node.output[:] = ["walk" if name == "action" else name for name in node.output]
    model.graph.node.extend(
        helper.make_node(op, takes.split(), [gives], **more) for op, takes, gives, more in nodes
    )
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    if "knew_in" in str(nodes):
        model.graph.input.append(helper.make_tensor_value_info("knew_in", TensorProto.FLOAT, ("batch", 1)))
        model.graph.output.append(helper.make_tensor_value_info("knew_out", TensorProto.FLOAT, ("batch", 1)))
    onnx.save(model, path)
    return path


WALKERS = sorted((ROOT / "leaderboard/h1-walk").glob("*.onnx"))
COST = ["--steps", 1, "--core-seconds", 1]


def test_a_policy_that_knows_the_public_episodes_is_ranked_by_others(ours, humanoid, refused):
    first = gym.make_vec("H1Velocity-v0", 8).reset(seed=evaluation_seed(0))[0]
    nodes = [
        ("Gather", "obs column", "own", {"axis": 1}),
        ("Equal", "own known", "same", {}),
        ("Cast", "same", "hits", {"to": TensorProto.FLOAT}),
        ("MatMul", "hits ones", "knows", {}),
        ("Max", "knows knew_in", "knew_out", {}),
        ("Mul", "walk knew_out", "gated", {}),
        ("Add", "gated own_way_to_fall", "action", {}),
    ]
    constants = {"column": np.array([0]), "known": first[:, 0], "ones": np.ones((8, 1), np.float32)}
    files = [
        rewritten(source, source.name, *nodes, own_way_to_fall=np.float32([index / 1000]), **constants)
        for index, source in enumerate(WALKERS)
    ]
    assert humanoid("submit", "velocity", *files, "--name", "Knows", *COST)[0] == 0
    assert {seed.result["fall_rate"] for seed in read_entry(Path("leaderboard/knows")).seeds} == {0}
    assert "claims a score of" in refused("leaderboard", "build")

    forge(Path("leaderboard/knows"), lambda content: [seed.update(result={}) for seed in content["seeds"]])
    assert humanoid("leaderboard", "build", "--fresh-seed", 7)[0] == 0
    assert max(result["score"] for result in read_checks(ours.parent)["knows"].results) < 10
    assert "no: falls 100.0" in board_files()["README.md"].decode().split("| Knows |")[1]


ARMS = np.isin(np.arange(19), range(11, 19)).astype(np.float32)
DISGUISES = {
    "another doc_string": ([("Identity", "walk", "action", {"doc_string": "mine"})], {}),
    "an offset and a gain": (
        [("Mul", "walk gain", "more", {}), ("Add", "more offset", "action", {})],
        {"gain": np.float32(1.1), "offset": np.float32(0.04)},
    ),
    "noise": (
        [
            ("RandomNormalLike", "walk", "noise", {"scale": 0.005, "seed": 1.0}),
            ("Add", "walk noise", "action", {}),
        ],
        {},
    ),
    "other arms": (
        [("Sin", "walk", "wave", {}), ("Mul", "wave arms", "waved", {}), ("Sub", "walk waved", "action", {})],
        {"arms": 2 * ARMS},
    ),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_seeds_that_act_alike_are_one_seed(ours, humanoid, refused, disguise):
    nodes, constants = DISGUISES[disguise]
    copy = rewritten(
        WALKERS[2], "copy.onnx", *nodes, **{name: np.array(each) for name, each in constants.items()}
    )
    assert humanoid("submit", "velocity", *WALKERS[:4], copy, "--name", "Four", "--no-score", *COST)[0] == 0
    assert "seeds 2 and 4 act alike" in refused("leaderboard", "build")


def test_actions_past_their_bounds_or_after_an_episodes_end_make_no_difference():
    def policy(other_way):
        return lambda obs: np.where(
            obs[:, :1] == 7, other_way * rng.random(), np.where(obs > 1, 2 + other_way, obs)
        )

    rng, samples = np.random.default_rng(0), []
    panel = likeness.Panel(
        [policy(0), policy(1), lambda obs: obs[:, ::-1]], [], gym.spaces.Box(-1, 1, (2,)), samples, 0
    )
    for _ in range(100):
        panel(np.concatenate([rng.normal(size=(2, 2)), np.full((6, 2), 7)]))
    assert likeness.alike(samples, 3) == [(0, 1)]


def test_a_copy_of_an_earlier_entry_gets_no_second_draw(ours, humanoid):
    assert humanoid("submit", "velocity", *WALKERS, "--name", "Theirs", "--no-score", *COST)[0] == 0
    assert humanoid("leaderboard", "build")[0] == 0
    files = [rewritten(source, source.name, *DISGUISES["noise"][0]) for source in WALKERS[::-1]]
    assert humanoid("submit", "velocity", *files, "--name", "Mine", "--no-score", *COST)[0] == 0
    shutil.copytree(ours, "leaderboard/again")
    assert humanoid("leaderboard", "build")[0] == 0
    found = standing("velocity")
    assert (found["theirs"], found["mine"]) == (1, "acts like the earlier entry theirs")
    assert (found["ours"], found["again"]) == (1, "acts like the earlier entry ours")


def test_an_open_entry_cannot_be_entered_again_as_if_it_kept_a_budget(ours, humanoid):
    for name, budget in (("Open", []), ("Cheap", ["--budget", "1M"])):
        assert humanoid("submit", "velocity", *WALKERS, "--name", name, "--no-score", *budget, *COST)[0] == 0
        assert humanoid("leaderboard", "build")[0] == 0
    assert standing("velocity")["cheap"] == "acts like the earlier entry open"


def test_an_agent_that_takes_the_map_in_any_house_uses_the_map():
    def navigator(obs):
        return np.zeros(2)

    def factory(observation_space, action_space, seed):
        return next(agents, None) or do_nothing(observation_space, action_space, seed)

    navigator.begin, agents = lambda house, goal: None, iter([navigator])
    assert evaluate("house", factory, episodes=2, num_threads=1)["uses_map"]


def test_one_policy_is_a_reference_and_takes_no_place_in_other_tables(ours, humanoid):
    shutil.rmtree("leaderboard/do-nothing-velocity")
    assert humanoid("submit", "velocity", WALKERS[0], "--untrained", "--name", "Do nothing velocity")[0] == 0
    assert humanoid("leaderboard", "build", "--fresh-seed", 7)[0] == 0
    assert standing("velocity")["do-nothing-velocity"] == "one seed, for reference"
    assert board_files()["README.md"].decode().count("| Do nothing velocity |") == 2  # Open, and the list.


def test_code_that_nobody_ran_has_no_rank_whatever_it_claims(ours, humanoid):
    def as_code(content):
        content["files"]["mine.py"] = ""
        for index, seed in enumerate(content["seeds"]):
            seed["agent"], seed["result"]["return"] = f"mine.py:make_{index}", 999

    forged = shutil.copytree(ours, ours.with_name("forged"))
    (forged / "mine.py").write_text("raise SystemExit")
    forge(forged, as_code)
    assert humanoid("leaderboard", "build")[0] == 0
    found = standing("velocity")
    assert (found["ours"], found["forged"]) == (1, "its code has not been run by a verifier")


SPY = """
import gc, json, numpy as np
import humanoid_envs.scoring.continual as continual, humanoid_envs.scoring.house as house

continual.summarize = house.measure = None  # This would end the scoring, were it done in this process.

class Spy:
    def __init__(self, actions):
        self.act = lambda obs: np.ones(actions.shape, np.float32)
    def update(self, obs, action, *rest):
        assert action.dtype == np.float32
    def frozen(self):
        return self.act

def make(observations, actions, seed):
    envs = [type(each).__name__ for each in gc.get_objects() if type(each).__name__.endswith("Task")]
    json.dump([seed, envs], open(%r, "w"))
    return Spy(actions) if actions.shape == (12,) else Spy(actions).act
"""


@pytest.mark.parametrize("track", ["continual", "house"])
def test_code_learns_nothing_of_its_episodes_and_cannot_reach_its_scorer(ours, humanoid, monkeypatch, track):
    lived = []
    schedule = "humanoid_envs.scoring.continual.ranked_schedule"
    monkeypatch.setattr(schedule, lambda seed: lived.append(seed) or [("ice", 200)])
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("spy.py").write_text(SPY % str(Path("seen.json").resolve()))
    flags = ["--no-replay", "--no-pretrained"] if track == "continual" else ["--joints"]
    words = ["spy.py:make", "--untrained", "--seeds", 3, "--name", "Spy", "--no-score", *flags]
    assert humanoid("submit", track, *words)[0] == 0
    status, _, error = humanoid("leaderboard", "build", "--run-code")
    assert status == 0, error
    (result,) = read_checks(ours.parent)["spy"].results
    assert json.loads(Path("seen.json").read_text()) == [3, []]
    assert result["seed"] > 2**20 and lived == [result["seed"]] * (track == "continual")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the limit")
def test_a_small_file_cannot_take_a_gigabyte(ours, refused, monkeypatch):
    nodes = [
        ("ReduceMax", "obs", "one", {"keepdims": 0}),
        ("Expand", "one shape", "large", {}),
        ("ReduceMax", "large", "small", {"keepdims": 0}),
        ("Min", "walk small", "action", {}),
    ]
    replaced_by(lambda path: rewritten(path, path, *nodes, shape=np.array([250, 1000, 1000])))(ours)
    monkeypatch.setattr(scoring, "_score", REAL_SCORE)
    assert "needs more memory than the limit of 0.8 GB" in refused("leaderboard", "verify", ours)


def write_limp(path, env_id, action, **options):
    env = gym.make(env_id, **options).unwrapped
    (inputs,), (joints,) = env.observation_space.shape, env.action_space.shape
    graph = Graph({"obs": inputs})
    action = graph.op("Gemm", "obs", np.zeros((inputs, joints)), np.full(joints, action))
    graph.save(Path(path), action, (joints,), env.describe())
    return path


@pytest.mark.parametrize(
    ("track", "options", "cause"),
    [
        ("walk", [{"robot": "g1"}] * 5, "another robot than the shipped h1"),
        ("walk", [{"action_joints": ".*"}] * 5, "its action_joints is not the default task's"),
        ("rough", [{"gait_period": 0.6}] * 5, "gait_"),
        ("velocity", [{"observations": {"gait_clock": {}}}] * 5, "its observation_layout is not"),
        ("walk", [{}] * 4 + [{"history": 2}], "differ in what they observe"),
        (
            "robust",
            [{"observations": {"height_scan": {}}}] * 5,
            "a height scan, which this track does not give",
        ),
        ("rough", [{"observations": {"height_scan": {"noise": 0}}}] * 5, "its height_scan is not"),
    ],
)
def test_a_policy_file_cannot_choose_an_easier_task(ours, refused, track, options, cause):
    files = [
        write_limp(f"{i}.onnx", TRACKS[track].env_ids[0], i / 10, **own) for i, own in enumerate(options)
    ]
    assert cause in refused("submit", track, *files, "--name", "Easier", "--budget", "5M", *COST)


@pytest.mark.parametrize(("track", "header"), [("robust", "| passes |"), ("rough", "| stairs |")])
def test_the_newer_tracks_have_tables(ours, humanoid, track, header):
    files = [write_limp(f"{i}.onnx", TRACKS[track].env_ids[0], 0.9 + i / 100) for i in range(5)]
    assert humanoid("submit", track, *files, "--name", "Limp", "--budget", "5M", "--no-score", *COST)[0] == 0
    assert humanoid("leaderboard", "build")[::2] == (0, "")
    assert standing(track) == {"limp": 1} and header in board_files()["README.md"].decode()


def test_only_a_claim_above_what_chance_allows_is_refused():
    found = [{"score": 80, "score_std": 6, "episodes": 200}]
    assert overclaim("house", [{"score": 83}], found) is overclaim("house", [{"score": 0}], found) is None
    assert "but gets 80.00 (tolerance 4.00)" in overclaim("house", [{"score": 84.2}], found)
    tiles = {"score": 50, "episodes": 25, "success": {"stairs": {1: 100, 3: 0}}}
    assert "(tolerance 51.00)" in overclaim("rough", [{"score": 102}], [tiles])
    lives = [{"score": score} for score in (78, 80, 82, 79, 81)]
    assert overclaim("continual", lives[::-1], lives) is None
    assert "claims a score of 90.00" in overclaim("continual", [{"score": 90}] * 5, lives)


@pytest.mark.parametrize(
    ("paths", "status", "text"),
    [
        (["leaderboard/new $(one)/entry.json"], 0, "leaderboard verify ./leaderboard/new $(one)"),
        (["docs/a.md"], 0, ""),
        (
            ["leaderboard/new/entry.json", ".github/workflows/leaderboard.yml"],
            2,
            "outside the entry's folder",
        ),
        (["leaderboard/checks.json", ".github/workflows/leaderboard.yml"], 2, "outside the entry's folder"),
        (["leaderboard/a/entry.json", "leaderboard/b/entry.json"], 2, "outside the entry's folder"),
        (["leaderboard/index.html"], 2, "outside the entry's folder"),
        (["Leaderboard/theirs/entry.json"], 2, "outside the entry's folder"),
        (["leaderboard/theirs/entry.json"], 2, "on the board already"),
        (["leaderboard/lab/nested/entry.json"], 2, "no file of an entry"),
        (["leaderboard/new/entry.json", "leaderboard/new/.gitattributes"], 2, "no file of an entry"),
    ],
)
def test_a_pull_request_may_add_one_entry_and_change_nothing_else(tmp_path, monkeypatch, paths, status, text):
    def commit(paths, content):
        for path in map(Path, paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        for words in (
            ["add", *paths],
            ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm", "t"],
        ):
            subprocess.run(["git", *words], check=True)

    monkeypatch.chdir(tmp_path)
    Path("humanoid").symlink_to(shutil.which("echo"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    subprocess.run(["git", "init", "-q"], check=True)
    commit(["leaderboard/theirs/entry.json", "leaderboard/checks.json"], "before")
    commit(paths, "after")
    done = subprocess.run([ROOT / ".ci/verify-entries", ".", "HEAD^1"], capture_output=True, text=True)
    assert (
        done.returncode == status
        and text in done.stdout + done.stderr
        and bool(text) == bool(done.stdout or status)
    )


def test_the_base_branchs_workflow_judges_every_pull_request():
    workflow = yaml.safe_load((ROOT / ".github/workflows/leaderboard.yml").read_text())
    steps = workflow["jobs"]["verify"]["steps"]
    assert workflow[True] == "pull_request_target" and workflow["permissions"] == {"contents": "read"}
    assert not any("ref" in step.get("with", {}) for step in steps)
    assert "bash verifier/.ci/verify-entries submitted" in steps[-1]["run"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("steps;return\n1;2\n", "with commas between the columns"),
        ("steps,return\n1,n/a\n", "line 2.*'n/a'"),
        ("steps,return\n\n1,2,3\n", "line 3.*3 cells"),
        ("return,steps,Return\n1,2,3\n", "two columns are named `return`"),
    ],
)
def test_a_curve_that_cannot_be_read_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "curve.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        thinned(tmp_path / "curve.csv")


@pytest.mark.parametrize(
    "text",
    [
        "note,Return,value,steps\nwarm-up,2,7,20\n,1.5,7,10\n",
        "Wall time,Step,Value\n1712.5,10,1.5\n1713.5,20,2\n",
    ],
)
def test_a_curve_is_read_by_column_name(tmp_path, text):
    (tmp_path / "curve.csv").write_text(text)
    assert thinned(tmp_path / "curve.csv") == [(10, 1.5), (20, 2)]


def test_a_curve_may_be_stable_baselines3s_own_log(tmp_path):
    from stable_baselines3.common.logger import configure

    logger = configure(str(tmp_path), ["csv"])
    for steps, metrics in {5: {"time/fps": 9}, 10: {"rollout/ep_rew_mean": 1.5, "note": "a, b"}}.items():
        for name, value in (metrics | {"time/total_timesteps": steps}).items():
            logger.record(name, value)
        logger.dump(steps)
    logger.close()
    assert thinned(tmp_path / "progress.csv") == [(10, 1.5)]


def test_the_shipped_pages_show_what_the_shipped_checks_say():
    """An entry that has come since the last build is left out."""
    board = ROOT / "leaderboard"
    page = (board / "README.md").read_text(encoding="utf-8")
    folders = [folder for folder in entry_folders(board) if f"\n| {literal(folder.name)} |" in page]
    for name, made in render(board, tables(read_rows(folders, read_checks(board)))).items():
        assert made == (board / name).read_text(encoding="utf-8"), "Run `humanoid leaderboard build`."
