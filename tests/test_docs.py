"""Runs the examples of each page in order, in one namespace and one empty folder."""

import re
import shlex
from pathlib import Path

import pytest

from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_envs.locomotion.state import state_dtype

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# A tutorial shows the real thing, and these replacements make it small. Then come the pictures that it must leave.
TUTORIALS = {
    "robot.md": (
        {
            "--out runs/biped": "--out runs/biped --steps 64 --num-envs 4",
            "evaluate walk runs/biped": "evaluate walk runs/biped --episodes 2",
            "--seconds 3": "--seconds 0.1",
        },
        ["biped.png", "biped.gif"],
    ),
    "reward.md": (
        {
            "sweep tall.toml": "sweep tall.toml --seeds 0 --steps 64 --num-envs 4 --episodes 2 --workers 1",
            '"HumanoidWalk-v0", 16': '"HumanoidWalk-v0", 2',
        },
        ["tall.png", "runs/tall/report/ratios.svg"],
    ),
    "algorithm.md": (
        {"1_000_000, 100": "200, 10"},
        ["board/index.html"],
    ),
}


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def expanded(word):
    return sorted(Path().glob(word)) if "*" in word else [word]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, humanoid, monkeypatch):
    monkeypatch.setitem(TRACKS["walk"].options, "episodes", 4)
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
    smaller, pictures = TUTORIALS[page.name] if page.parent.name == "tutorials" else ({}, [])
    for large, small in smaller.items():
        assert large in text
        text = text.replace(large, small)
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if file := re.match(r"(?:#|<!--) file: (\S+)", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            for command in re.findall(r"^\$ humanoid (.+)", block, re.MULTILINE):
                words = shlex.split(command, comments=True)
                status, _, error = humanoid(*(each for word in words for each in expanded(word)))
                assert status == 0, error
    assert all(Path(picture).stat().st_size for picture in pictures)


def test_every_field_of_the_state_is_documented():
    text = (ROOT / "docs/reference/state.md").read_text(encoding="utf-8")
    assert [name for name in state_dtype(19).names if f"`{name}`" not in text] == []
