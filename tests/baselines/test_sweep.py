import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import humanoid_envs
from humanoid_baselines.commands import sweep as command
from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.sweeps import load_sweep, shipped_sweeps
from humanoid_baselines.sweeps.cluster import RAY_SETTINGS
from humanoid_baselines.sweeps.job import work
from humanoid_baselines.sweeps.local import LocalWorkers
from humanoid_baselines.sweeps.plan import plan
from humanoid_baselines.sweeps.scores import training_fall_rate
from humanoid_baselines.sweeps.sweep_file import folder_name
from humanoid_baselines.training.recipe import load_recipe
from humanoid_baselines.training.run import train
from humanoid_envs.tasks.velocity import REWARDS

BIPED = runpy.run_path(str(Path(__file__).parents[1] / "envs/robots/conftest.py"))["BIPED"]
HEAD = """recipe = "h1-walk"
seeds = [0]
episodes = 2
[common]
steps = 64
num_envs = 4
ppo = { horizon = 8, actor_layers = [8, 8], critic_layers = [8, 8] }
"""
TERMS = """SCALE = 1.0

def height(state):
    return SCALE * state.foot_height[:, 0]

def lift(state):
    return height(state)

def broken(state):
    return state.foot_height[:, 7]
"""


def term(variant, function):
    return f'[variants.{variant}]\nenv.rewards.own = {{ function = "{function}", weight = 0.1 }}\n'


def write(variants="", head=HEAD, terms=TERMS):
    Path("study").mkdir(exist_ok=True)
    Path("study/terms.py").write_text(terms)
    Path("study/s.toml").write_text(head + variants)
    return "sweep", "study/s.toml", "--out", "out"


def read(path):
    return json.loads(Path(path).read_text())


@pytest.fixture
def worked(monkeypatch):
    """Does the runs in this process, which has torch imported already, and lists them."""
    labels = []

    class InProcess(LocalWorkers):
        def __init__(self, slots):
            super().__init__(1)

        def run(self, job, progress):
            labels.append(job.label)
            return work(job, progress)

    monkeypatch.setattr(command, "LocalWorkers", InProcess)
    return labels


def test_sweep_writes_its_index_runs_and_scores(humanoid, worked):
    status, out, _ = humanoid(*write("[variants.a]\n[variants.b]\nppo.gamma = 0.9\n"), "--seeds", 4)
    assert status == 0 and "do-nothing" in out and "humanoid report out" in out
    assert read("out/sweep.json") == {
        "format": "sweep",
        "version": 1,
        "name": "s",
        "recipe": "h1-walk",
        "baseline": "a",
        "seeds": [4],
        "variants": [
            {"name": "a", "folder": "a", "changes": {}},
            {"name": "b", "folder": "b", "changes": {"ppo": {"gamma": 0.9}}},
        ],
    }
    config, score = read("out/b/seed-4/run.json")["config"], read("out/b/seed-4/score.json")
    assert (config["seed"], config["threads"], config["steps"], config["ppo"]["gamma"]) == (4, 1, 64, 0.9)
    track = humanoid_envs.evaluate("velocity", "out/b/seed-4", episodes=2)
    own = {key: score.pop(key) for key in ("format", "version", "training_fall_rate")}
    assert own["format"] == "score" and "swing_time" in score and score.items() <= track.items()


def test_a_study_of_robustness_is_scored_on_the_robust_track(humanoid, worked):
    assert humanoid(*write(head=HEAD.replace("h1-walk", "h1-robust")))[0] == 0
    score = read("out/baseline/seed-0/score.json")
    track = humanoid_envs.evaluate("robust", "out/baseline/seed-0", episodes=2, disturbed=False)
    assert track.items() <= score.items()
    assert humanoid("report", "out", "--no-videos")[0] == 0


def test_resume_does_only_what_is_new(humanoid, refused, worked):
    words = write(term("a", "terms.py:lift"))
    humanoid(*words)
    policy = Path("out/a/seed-0/policy.onnx").stat().st_mtime_ns
    assert "--resume" in refused(*words)
    write(term("a", "terms.py:lift") + term("b", "terms.py:height"), terms=TERMS.replace("\n", "\r\n"))
    Path("study").rename("moved")
    words = ("sweep", "moved/s.toml", "--out", "out", "--resume", "--seeds", 1)
    assert humanoid(*words)[0] == humanoid(*words)[0] == 0
    assert worked == ["a, seed 0", "b, seed 0", "a, seed 1", "b, seed 1"]
    assert read("out/sweep.json")["seeds"] == [0, 1]
    assert humanoid(*words, "--episodes", 3)[0] == 0 and read("out/a/seed-0/score.json")["episodes"] == 3
    assert Path("out/a/seed-0/policy.onnx").stat().st_mtime_ns == policy


def test_changed_variant_is_never_mixed_with_old_runs(humanoid, refused, worked):
    variant = term("a", "terms.py:lift")
    words = (*write(variant), "--resume")
    humanoid(*words)
    assert "steps is 96 and was 64" in refused(*words, "--steps", 96)
    write(variant.replace("0.1", "0.2"))
    assert "env.rewards.own.weight is 0.2 and was 0.1" in refused(*words, "--seeds", 1)
    for old, new in (("1.0", "2.0"), ("[:, 0]", "[:, 1]")):
        write(variant, terms=TERMS.replace(old, new))
        assert "study/terms.py differs" in refused(*words)
    assert len(worked) == 1


def test_term_edited_while_the_sweep_runs_fails_the_later_runs(humanoid):
    write(term("a", "terms.py:lift"))
    (job,) = plan(load_sweep("study/s.toml"), Path("out"), "")
    write(terms=TERMS.replace("1.0", "2.0"))
    assert "changed while the sweep ran" in work(job, print).reason and not job.folder.exists()


def test_term_that_raises_shows_its_line_and_loses_no_other_run(humanoid, worked):
    status, out, error = humanoid(*write(term("bad", "terms.py:broken") + "[variants.good]"), "--json")
    assert status == 2 and "terms.py, line 10" in error.splitlines()[-1] and "Traceback" not in error
    assert [run["status"] for run in json.loads(out)["runs"]] == ["refused", "finished"]


def test_half_written_runs_are_completed_or_named(humanoid, worked):
    words = (*write(), "--resume", "--json", "--seeds")
    humanoid(*words, 0)
    runs = [Path(f"out/baseline/seed-{seed}") for seed in range(7)]
    for seed in (1, 2, 3, 4, 6):
        shutil.copytree(runs[0], runs[seed])
    policy, score = (runs[0] / "policy.onnx").read_bytes(), read(runs[0] / "score.json")
    (runs[0] / "policy.onnx").unlink()
    (runs[1] / "score.json").write_text('{"format": "sco')
    (runs[2] / "run.json").write_text('{"format": "ru')
    (runs[3] / "run.json").unlink()
    (runs[4] / "run.json").write_text('{"format": "run", "version": 1}')
    (runs[6] / "policy.onnx").unlink()
    (runs[6] / "checkpoint.safetensors").write_text("cut")
    runs[5].mkdir()
    (runs[5] / ".run.1.partial.json").write_text("{")
    status, out, _ = humanoid(*words, *range(7))
    results = json.loads(out)["runs"]
    assert status == 2 and [run["seed"] for run in results if run["status"] == "finished"] == [0, 1, 5]
    assert all(f"Delete {runs[seed]}" in results[seed]["reason"] for seed in (2, 3, 4, 6))
    assert (runs[0] / "policy.onnx").read_bytes() == policy and read(runs[1] / "score.json") == score


def test_other_envs_are_trained_but_not_scored(humanoid, worked, monkeypatch):
    monkeypatch.setattr("humanoid_agents.streaming.trainer.STRETCH", 100)
    words = write(
        head='recipe = "stream-ac"\nseeds = [0]\ncommon = { steps = 1, env.max_episode_steps = 50 }\n'
    )
    status, out, _ = humanoid(*words)
    assert status == 0 and "do-nothing" not in out and Path("out/baseline/seed-0/policy.onnx").exists()
    assert not Path("out/baseline/seed-0/score.json").exists()
    assert humanoid(*words, "--resume")[0] == 0 and len(worked) == 1


def test_odd_names_stay_text_and_inside_the_folder(humanoid, worked):
    names = ["=1+1", "[red]<b>x</b>", "../../up"]
    status, out, _ = humanoid(*write("".join(f'[variants."{name}"]\n' for name in names)))
    variants = read("out/sweep.json")["variants"]
    assert status == 0 and all(name in out for name in names) and [one["name"] for one in variants] == names
    assert {path.parts[1] for path in Path("out").glob("*/seed-0/score.json")} == {
        v["folder"] for v in variants
    }
    folders = {folder_name(name) for name in ("a/b", "a b", "a-b", "nul", "sweep.json", "..", "歩", "走")}
    assert len(folders) == 8 and not folders & {"nul", "sweep.json", "..", ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "recipe: Field required"),
        ("seed = 1\n" + HEAD, "Did you mean 'seeds'"),
        ('baseline = "b"\n' + HEAD, "Unknown baseline 'b'"),
        (HEAD.replace("[0]", "[1, 1]"), "each once"),
        (HEAD.replace("[0]", "[-1]"), "seeds.0"),
        (HEAD.replace("[0]", str(list(range(1001)))), "1,000 runs"),
        (HEAD.replace("h1-walk", "h1-wlak"), "Did you mean 'h1-walk'"),
        (HEAD.replace("h1-walk", "g1-walk"), "set `init`"),
        (HEAD + "[variants.a]\n[variants.b]\nppo.gama = 1", "Did you mean 'gamma'"),
        (HEAD + "[variants.a]\n[variants.b]\nenv.rewards.feet_slid = 0", "'b': Unknown reward term"),
        (HEAD + "[variants.a]\nenv.shove = true", "Did you mean 'shoves'"),
        (HEAD + "[variants.a]\nseed = 1", "`seeds`"),
        (HEAD + "[variants.a]\nthreads = 2", "--workers"),
        (HEAD + '[variants.a]\ninit = "gone"', "study/gone: no such file"),
        (HEAD + term("a", "gone.py:lift"), "study/gone.py: no such file"),
        (HEAD + term("a", "terms.py:lfit"), "Did you mean 'lift'"),
        (HEAD + "[variants.Slide]\n[variants.slide]", "more than case"),
        (HEAD + '[variants."a\\u001b[2J"]', "printable"),
        (HEAD + "[variants.a]\n[variants.a]", "not valid TOML"),
        (HEAD + "[variants.a" + ".b" * 40 + "]", "levels deep"),
        (HEAD + "#" * 100_000, "larger than"),
    ],
    ids=lambda value: value[-24:],
)
def test_mistakes_are_caught_before_anything_is_written(refused, text, cause):
    assert cause in refused(*write(head=text)) and not Path("out").exists()


def test_file_saved_on_windows_gives_the_same_sweep(humanoid):
    write("[variants.a]\n")
    Path("windows.toml").write_text(HEAD + "[variants.a]\n", encoding="utf-8-sig", newline="\r\n")
    assert load_sweep("windows.toml") == load_sweep("study/s.toml")


def test_training_fall_rate_weighs_the_last_quarter_by_episodes(tmp_path):
    log = tmp_path / "progress.csv"
    log.write_text("steps,episodes,fall_rate\n75,9,1\n80,1,1\n90,0,\n100,4,0.25\n")
    assert training_fall_rate(log) == 2 / 5
    log.write_text("steps,episodes,fall_rate\n75,9,1\n100,0,\n")
    assert training_fall_rate(log) is None


def test_ablation_removes_each_weighted_term_of_the_recipe_once():
    assert shipped_sweeps() == ["h1-ablation", "h1-seeds", "walk-seeds"]
    assert len(load_sweep("h1-seeds").seeds) == 5
    sweep = load_sweep("H1-Ablation")
    assert len(plan(sweep, Path("no-such-folder"), "")) == 13 * 3
    removed = [pair for own in sweep.variants.values() if own for pair in own["env"]["rewards"].items()]
    terms = {name for name, term in REWARDS.items() if term.weight} | set(
        load_recipe("h1-walk").env["rewards"]
    )
    assert sorted(removed) == [(name, 0) for name in sorted(terms)]


# The tests below use real worker processes.

TRAP = """import os, signal, time, json
from pathlib import Path

def trap(state, notes, record, number):
    "Notes each call. The 20th of a run's 32 waits until the sweep holds a checkpoint, and sends a signal."
    with open(notes, "a") as file:
        print(__file__, file=file)
    print("not a reply")
    if len(Path(notes).read_text().splitlines()) == 20:
        for _ in range(600):
            if Path(record).exists() and json.loads(Path(record).read_text())["steps"]:
                break
            time.sleep(0.1)
        os.kill(os.getpid() if number == signal.SIGKILL else os.getppid(), number)
        time.sleep(1 if number == signal.SIGINT else 0)
    return state.foot_height[:, 0]
"""


def trapped(number):
    return f"""[variants.trapped]
steps = 128
checkpoint_seconds = 1e-6
[variants.trapped.env.rewards.own]
function = "terms.py:trap"
notes = "{Path.cwd()}/calls"
record = "{Path.cwd()}/out/trapped/seed-0/run.json"
number = {number.value}
"""


def launch(*words, **options):
    command = [sys.executable, "-m", "humanoid_baselines", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def check_went_on_from_its_checkpoint():
    """Returns the file from which each call of the term came."""
    calls = Path("calls").read_text().splitlines()
    assert 32 <= len(calls) < 32 + 20
    train(load_sweep("study/s.toml").recipe_of("trapped"), Path("alone"))
    assert Path("alone/policy.onnx").read_bytes() == Path("out/trapped/seed-0/policy.onnx").read_bytes()
    return calls


def test_killed_worker_is_replaced_and_loses_no_other_run(humanoid):
    status, _, error = humanoid(
        *write(trapped(signal.SIGKILL) + "[variants.other]", terms=TRAP), "--workers", 2
    )
    assert status == 0 and error.count("worker died") == 1 and len(list(Path("out").rglob("score.json"))) == 2
    check_went_on_from_its_checkpoint()


def test_ctrl_c_saves_the_runs_and_the_sweep_resumes(humanoid, worked):
    words = write(trapped(signal.SIGINT) + "[variants.other]", terms=TRAP)
    stopped = launch(*words, "--workers", "1")
    assert (
        stopped.returncode == 130 and "2 of 2 runs left" in stopped.stderr and not Path("out/other").exists()
    )
    assert humanoid(*words, "--resume")[0] == 0
    assert len(check_went_on_from_its_checkpoint()) == 32


@pytest.mark.parametrize("address", ["local", "", "127.0.0.1:99999"])
def test_ray_flag_never_starts_a_cluster(refused, address):
    assert "HOST:PORT" in refused(*write(), "--ray", address) and not Path("out").exists()


OWN_ENV = """import gymnasium as gym
from .limits import STEPS

def make(**options):
    return gym.make_vec("H1Velocity-v0", max_episode_steps=STEPS, **options)

gym.register("Short-v0", vector_entry_point=make)
"""
NODES = """import sys
from unittest.mock import patch
from ray.cluster_utils import Cluster
from ray._private.node import Node

# Even with statistics and the dashboard off, this server asks the clouds' metadata addresses and calls home.
patch.object(Node, "start_api_server", lambda node, **_: setattr(node, "_webui_url", None)).start()
cluster = Cluster()
for _ in range(2):
    cluster.add_node(node_ip_address="127.0.0.1", num_cpus=1, include_dashboard=False, no_monitor=True,
                     include_log_monitor=False, object_store_memory=80_000_000)
print("head", cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture
def cluster():
    """Two Ray nodes that reach nothing but loopback. Gives their address and a driver's environment."""
    with tempfile.TemporaryDirectory() as home:  # Short, for the paths of Ray's sockets.
        env = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
        env |= {
            "HOME": home,
            "ORT_DISABLE_TELEMETRY": "1",
            "TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.urandom(16).hex(),
        }
        # A file, since Ray's processes inherit it: a pipe would stay open for as long as any of them is left.
        with (log := Path(home, "nodes.log")).open("w") as output:
            nodes = subprocess.Popen(
                [sys.executable, "-c", NODES],
                env=env | RAY_SETTINGS,
                cwd=home,
                stdin=subprocess.PIPE,
                stdout=output,
            )
        try:
            deadline = time.monotonic() + 300
            while not (head := re.search(r"^head (\S+)\n", log.read_text(), re.MULTILINE)):
                assert nodes.poll() is None and time.monotonic() < deadline, "Ray did not start."
                time.sleep(0.1)
            assert head[1].startswith("127.0.0.1:")
            yield head[1], env
        finally:
            try:
                nodes.communicate(timeout=120)
            finally:
                nodes.kill()


def test_ray_carries_files_both_ways_and_survives_a_killed_worker(humanoid, cluster):
    address, env = cluster
    write()
    train(load_sweep("study/s.toml").recipe_of("baseline"), Path("study/first"))
    Path("lab").mkdir()
    Path("lab/limits.py").write_text("STEPS = 3\n")
    Path("lab/envs.py").write_text(OWN_ENV)
    variants = trapped(signal.SIGKILL).replace("]\n", ']\ninit = "first"\n', 1) + term(
        "bad", "terms.py:broken"
    )
    variants += '[variants.other]\nenv_id = "lab.envs:Short-v0"\n'
    Path("study/biped.xml").write_text(BIPED, encoding="utf-8")
    variants += '[variants.robot]\nenv_id = "HumanoidWalk-v0"\nenv.robot = "biped.xml"'
    result = launch(*write(variants, terms=TERMS + TRAP), "--ray", address, "--json", env=env)
    assert result.returncode == 2 and result.stderr.count("its worker died") == 1, result.stderr
    killed, bad, other, robot = json.loads(result.stdout)["runs"]
    assert robot["score"]["robot"] == "biped", robot
    assert (
        other["status"] == "finished"
        and read_log(Path("out/other/seed-0/progress.csv"))["episode_length"][0] == 3
    )
    assert killed["score"] and f"{Path.cwd()}/study/terms.py, line 10" in bad["reason"]
    assert read("out/trapped/seed-0/run.json")["config"]["init"] == f"{Path.cwd()}/study/first"
    assert list(Path("out/trapped/seed-0/tensorboard").iterdir())
    assert all(file.startswith(env["HOME"]) for file in check_went_on_from_its_checkpoint())
