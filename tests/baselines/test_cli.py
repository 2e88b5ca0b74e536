import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

from humanoid_baselines.cli import COMMANDS


def test_evaluate_needs_no_torch_and_prints_only_json(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import humanoid_envs\n"
        "def factory(observation_space, action_space, seed):\n"
        "    print('loading')\n"
        "    return humanoid_envs.load_policy('h1-walk')\n"
    )
    script = (
        "import sys; sys.modules['torch'] = None; from humanoid_baselines.cli import main; sys.exit(main())"
    )
    command = [
        sys.executable,
        "-c",
        script,
        "evaluate",
        "velocity",
        "mine:factory",
        "--episodes",
        "2",
        "--json",
    ]
    result = json.loads(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)
    assert result["fall_rate"] == 0 and min(result[f"score_{name}"] for name in ("shoves", "added_mass")) > 50


def test_table_has_a_do_nothing_column_and_shows_names_as_text(humanoid):
    Path("[bold]a.py").write_text("from humanoid_envs.scoring.agents import do_nothing")
    status, out, _ = humanoid("evaluate", "velocity", "[bold]a.py:do_nothing", "--episodes", 2)
    assert status == 0 and "do-nothing" in out and "[bold]a.py" in out


def test_list_names_all_that_is_shipped(humanoid):
    shipped = json.loads(humanoid("list", "--json")[1])
    h1 = ["h1-robust", "h1-rough", "h1-smooth", "h1-stand", "h1-stock", "h1-turn", "h1-walk"]
    assert list(shipped["policies"]) == ["g1-walk", *h1]
    assert {"stream-ac", "stream-fast", "stream-recall", "navigator"} <= shipped["agents"].keys()
    assert "three_rooms" in shipped["houses"]
    assert "H1Velocity-v0" in humanoid("list")[1]


@pytest.mark.parametrize("command", COMMANDS)
def test_help(humanoid, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        humanoid(command, "--help")
    assert f"usage: humanoid {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["trian"], "Did you mean 'train'"),
        (["evaluate", "speed", "h1-walk"], "Unknown track"),
        (["evaluate", "velocity", "g1-walk"], "made for G1Continual-v0"),
        (["evaluate", "velocity", "nowhere.onnx"], "No such file"),
        (["evaluate", "velocity", "json:nothing"], "Unknown name"),
        (["evaluate", "velocity", "json:dumps"], "must be a factory"),
        (["evaluate", "velocity", "h1-walk", "--schedule", "ice:1"], "has no --schedule"),
        (["play", "h1-walk", "--video", "a.txt"], ".mp4 or .gif"),
        (["continual", "--schedule", "ice:1", "--plot", f"{__file__}/a.png"], "cannot be written"),
        (
            ["evaluate", "rough", "h1-rough", "--episodes", 1, "--plot", f"{__file__}/a.png"],
            "cannot be written",
        ),
        (["bench", "--robots", "0"], "1 or more"),
        (["bench", "--env.histroy", "2"], "Did you mean 'history'"),
        (["bench", "--env.autoreset_mode", "Disabled"], "its own autoreset_mode"),
    ],
)
def test_mistake_is_one_line(refused, words, cause):
    assert cause in refused(*words)


def test_missing_extra_gives_the_install_command(refused, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: None if name == "torch" else find(name, *rest)
    )
    assert 'pip install ".[train]"' in refused("train", "h1-walk")
