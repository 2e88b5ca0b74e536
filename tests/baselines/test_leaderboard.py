import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from onnx import TensorProto, helper, numpy_helper

from humanoid_agents.onnx_graph import Graph
from humanoid_baselines.cli import main
from humanoid_baselines.leaderboard import pages, scoring, worker
from humanoid_baselines.leaderboard.board import Row, read_rows, tables
from humanoid_baselines.leaderboard.curves import thinned
from humanoid_baselines.leaderboard.entry import Entry
from humanoid_baselines.leaderboard.folders import digest, entry_folders, read_checks, read_entry, write_entry
from humanoid_baselines.leaderboard.results import disagreement
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_envs import InputError

ROOT = Path(__file__).parents[2]
NAME = "<script>alert(1)</script> | [x](http://a.example) $a$ *b*"
REAL_SCORE = scoring._score


def in_this_process(job, *_):
    try:
        return json.loads(json.dumps(worker.score(job.message())))
    except InputError as error:
        raise InputError(f"{job.entry.name}: {error}") from None


def make_quick(patch):
    """Few episodes, and no process for each agent. Tests of the processes put `REAL_SCORE` back."""
    patch.setattr(scoring, "PUBLIC_EPISODES", {"velocity": 8, "house": 1})
    patch.setattr(scoring, "FRESH_EPISODES", {"velocity": 8, "house": 1})
    patch.setattr(scoring, "_score", in_this_process)
    patch.setattr(scoring, "available_cores", lambda: 1)
    patch.setattr(worker, "_try_once", lambda *_: None)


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
        about = ["--name", NAME, "--link", "javascript:alert(1)", "--out", "leaderboard/ours"]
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
    assert list(check.results) == [seed.result for seed in entry.seeds] and check.fresh_seeds == (
        7,
        8,
        9,
        10,
        11,
    )


def test_the_board_says_what_was_checked_and_keeps_names_as_text(ours):
    class Tags(HTMLParser):
        def __init__(self, page):
            super().__init__()
            self.tags, self.texts = [], []
            self.feed(page)

        def handle_starttag(self, tag, attributes):
            self.tags += [tag, *(value for key, value in attributes if key == "href")]

        def handle_data(self, text):
            self.texts.append(text)

    files = board_files()
    web = Tags(files["index.html"].decode())
    markdown = Tags(MarkdownIt().enable("table").render(files["README.md"].decode()))
    for page in (web, markdown):
        assert {NAME, "javascript:alert(1)", "Do nothing velocity", "recomputed", "self-reported"} <= set(
            page.texts
        )
    assert "a" not in web.tags and "img" in web.tags and "alert(1)" not in web.texts
    assert markdown.tags.count("a") == 1 and "script" not in markdown.tags


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1).map(str.strip).filter(bool))
def test_any_name_comes_out_of_the_markdown_as_it_went_in(name):
    cells = [
        token
        for token in MarkdownIt().enable("table").parse(pages._markdown(["a"], [[name]]))
        if token.children
    ]
    assert [(child.type, child.content) for child in cells[1].children] == [("text", name)]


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
    content["seeds"][2]["result"]["score"] += 5


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: edit(folder, raise_score), "edited after submitting"),
        (lambda folder: forge(folder, raise_score), "agent 3 of 5 claims a score of 5."),
        (
            lambda folder: forge(folder, lambda it: it["seeds"][0]["result"].update(score="9")),
            "no number for 'score'",
        ),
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
        (lambda folder: edit(folder, lambda it: it.update(version=2)), "Upgrade"),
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
    monkeypatch.setattr("humanoid_envs.scoring.continual.PROBE_STEPS", 10)
    words = ["submit", "continual", "stream-fast", "--name", "Fast"]
    assert "--no-replay" in refused(*words)
    assert humanoid(*words, "--no-replay", "--pretrained")[0] == 0
    assert (
        humanoid("submit", "house", "navigator", "--untrained", "--name", "A*", "--walker", "h1-smooth")[0]
        == 0
    )
    seeds = read_entry(Path("leaderboard/fast")).seeds
    assert [(seed.result["seed"], seed.steps, seed.curve) for seed in seeds] == [
        (i, 300, f"seed-{i}.csv") for i in range(5)
    ]
    assert humanoid("leaderboard", "verify", "leaderboard/fast", "--run-code", "--record")[0] == 0
    assert humanoid("leaderboard", "build")[0] == 0
    page = board_files()["README.md"].decode()
    assert "streaming" in page and "House: with the map" in page and "own walker" in page


def test_agents_that_walk_come_first_and_then_the_intervals_lower_end_decides(ours):
    def row(name, scores, tilt):
        gait = {"fall_rate": 0, "velocity_error": 0, "turn_error": 0, "foot_slide": 0, "swing_time": 0.3}
        content = read_content(ours) | {"name": name, "budget": None}
        for seed, score in zip(content["seeds"], scores, strict=True):
            seed["result"] |= gait | {"score": score, "tilt_deg": tilt, "swings": 1, "gait_steps": 1}
        return Row(ours, Entry.parse(content), [], None)

    rows = [
        row("leans", [99] * 5, 6),
        row("lucky", [90, 90, 90, 90, 50], 1),
        row("steady", [70, 71, 72, 73, 74], 1),
    ]
    (table,) = tables(rows + read_rows([Path("leaderboard/do-nothing-velocity")], {}))
    assert [each.entry.name for each in table.rows] == ["steady", "lucky", "leans", "Do nothing velocity"]
    assert table.estimate(rows[2]) == pytest.approx((72, 70.037, 73.963), abs=1e-3)


def test_an_agent_that_knows_only_the_public_seeds_is_found_out():
    public, fresh = {"score": 80, "score_std": 6, "episodes": 300}, {"score_std": 10, "episodes": 100}
    assert disagreement("house", [public], [public], [fresh | {"score": 74.2}]) is None
    assert "on fresh seeds (tolerance 5.87)" in disagreement(
        "house", [public], [public], [fresh | {"score": 74}]
    )
    lives = [{"score": score} for score in (78, 80, 82, 79, 81)]
    assert disagreement("continual", lives, lives, lives[::-1]) is None
    assert "claims a score of 90.00" in disagreement("continual", [{"score": 90}] * 5, lives, lives)
    assert "on fresh seeds" in disagreement("continual", lives, lives, [{"score": 50}] * 5)
    assert "on fresh seeds" in disagreement("continual", lives[:1], lives[:1], [{"score": 50}])


def test_the_workflows_script_checks_the_changed_entries_and_nothing_else(ours):
    def commit():
        for words in (
            ["add", "-A"],
            ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm", "t"],
        ):
            subprocess.run(["git", *words], check=True)

    def verify():
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        return subprocess.run(
            [ROOT / ".ci/verify-entries", ".", "HEAD^1"], capture_output=True, text=True, env=env
        )

    subprocess.run(["git", "init", "-q"], check=True)
    (ours / "seed-0.csv").unlink()
    commit()
    shutil.copytree("leaderboard/do-nothing-velocity", "leaderboard/new $(one)")
    commit()
    assert (done := verify()).returncode == 0 and "new $(one)" in done.stdout
    (ours / "seed-1.csv").unlink()
    commit()
    assert (done := verify()).returncode == 2 and "seed-0.csv is missing" in done.stderr
    shutil.copytree("leaderboard/do-nothing-velocity", "leaderboard/lab/nested")
    commit()
    assert (done := verify()).returncode == 2 and "is no entry" in done.stderr
    Path("leaderboard/checks.json").write_text("{}")
    commit()
    assert (done := verify()).returncode == 2 and "checks.json is written by" in done.stderr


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


def test_the_shipped_entries_keep_the_rules_and_each_table_has_a_do_nothing_row():
    board = ROOT / "leaderboard"
    shipped = tables(read_rows(entry_folders(board), read_checks(board)))
    assert len(shipped) >= 6
    assert all(any(row.entry.seeds[0].agent == "do-nothing" for row in table.rows) for table in shipped)
