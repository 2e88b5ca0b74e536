"""`humanoid navigate`, and training in a house."""

import json
from pathlib import Path

import imageio.v2 as imageio
import pytest

from humanoid_baselines.cli import main

TO_BEDROOM = ["--house", "three_rooms", "--start", "entry", "--goal", "bedroom"]


def run_json(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_robot_walks_to_the_bedroom(capsys, tmp_path):
    result = run_json(capsys, "navigate", *TO_BEDROOM, "--plot", tmp_path / "plans" / "plan é.svg")
    assert (result["outcome"], result["collisions"]) == ("success", 0)
    assert result["spl"] > 0.85 and result["seconds"] > result["shortest_path"] > 6
    assert result["start_pose"][0] < 3 and result["final_pose"][0] > 9.3
    assert "track walked" in (tmp_path / "plans" / "plan é.svg").read_text()


def test_video_has_ten_frames_a_second(capsys, tmp_path):
    ends = ["--start-pose", "1", "1", "0", "--goal-xy", "1.5", "1"]
    status = main(
        [
            "navigate",
            "--house",
            "three_rooms",
            *ends,
            "--json",
            "--size",
            "64",
            "48",
            "--video",
            str(tmp_path / "a.mp4"),
        ]
    )
    out, err = capsys.readouterr()
    if "Cannot render" in err:
        pytest.skip(err)
    with imageio.get_reader(tmp_path / "a.mp4") as video:
        assert status == 0 and video.count_frames() == round(10 * json.loads(out)["seconds"])


def test_plan_alone_is_of_the_house_that_the_seed_walks_in(capsys, tmp_path):
    house = ["navigate", "--house", "generated", "--tier", 2, "--seed", 3]
    plan = run_json(capsys, *house, "--plot", tmp_path / "plan.svg")
    assert "x (m)" in (tmp_path / "plan.svg").read_text() and "/tier2/" in plan["house"]
    assert run_json(capsys, *house, "--goal", plan["rooms"][-1])["house"] == plan["house"]


def test_long_lookahead_cuts_corners_into_walls(capsys):
    words = ["navigate", "--house", "three_rooms", "--start-pose", 2.3, 0.6, 1.57, "--goal", "bedroom"]
    assert run_json(capsys, *words)["collisions"] == 0
    assert run_json(capsys, *words, "--lookahead", 3)["collisions"] > 0


def test_robot_crosses_a_ros_map(capsys):
    path = Path(__file__).parents[3] / "shared" / "maps" / "ros" / "aws_small_house" / "map.yaml"
    if not path.is_file():
        pytest.skip("the public maps are not on this machine")
    result = run_json(capsys, "navigate", "--house", path, "--start-pose", -8, -3.5, 0, "--goal-xy", 8, -3.5)
    assert (result["outcome"], result["collisions"]) == ("success", 0) and result["shortest_path"] > 15


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--house", "three_rooms"], "--goal ROOM (entry, living_room, bedroom)"),
        (["--house", "three_rooms", "--goal", "attic"], "Unknown room 'attic'"),
        (["--house", "gone.yaml", "--goal", "hall"], "gone.yaml"),
        (["--house", "three_rooms", "--goal-xy", "nan", "1"], "finite numbers"),
        (["--house", "three_rooms", "--goal", "entry", "--start-pose", "6", "2.5", "0"], "'table'"),
        ([*TO_BEDROOM, "--goal-xy", "1", "1"], "not allowed with"),
        ([*TO_BEDROOM, "--tier", "2"], "generated"),
        ([*TO_BEDROOM, "--lookahead", "0"], "lookahead"),
        ([*TO_BEDROOM, "--lookahead", "1", "--agent", "do-nothing"], "setting of the navigator"),
        ([*TO_BEDROOM, "--walker", "gone.onnx"], "gone.onnx"),
        ([*TO_BEDROOM, "--plot", "plan.bmp"], ".png, .svg, .pdf"),
        ([*TO_BEDROOM, "--video", "walk.avi"], ".mp4 or .gif"),
        ([*TO_BEDROOM, "--plot", f"{__file__}/plan.png"], "cannot be written"),
    ],
)
def test_a_mistake_is_one_line(capsys, words, message):
    assert main(["navigate", *words]) == 2
    out, err = capsys.readouterr()
    assert not out and message in err and len(err.splitlines()) == 1


@pytest.mark.parametrize("env_id", ["H1House-v0", "H1HouseJoints-v0"])
def test_ppo_trains_a_policy_that_the_track_scores(capsys, tmp_path, env_id):
    pytest.importorskip("torch")
    recipe = f'version = 1\nenv_id = "{env_id}"\nnum_envs = 4\nsteps = 64\nthreads = 1\n'
    (tmp_path / "house.toml").write_text(f"{recipe}[ppo]\nhorizon = 8\nmirror = true\n")
    assert main(["train", str(tmp_path / "house.toml"), "--out", str(tmp_path / "run")]) == 0
    capsys.readouterr()
    result = run_json(capsys, "evaluate", "house", tmp_path / "run", "--episodes", 1)
    assert result["env_id"] == env_id and not result["uses_map"]
