"""Runs the examples of each page in order, in one namespace and one empty folder."""

import re
import shlex
from pathlib import Path

import pytest

from humanoid_envs.locomotion.state import state_dtype

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, humanoid):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if file := re.match(r"# file: (.+)", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            for command in re.findall(r"^\$ humanoid (.+)", block, re.MULTILINE):
                status, _, error = humanoid(*shlex.split(command, comments=True))
                assert status == 0, error


def test_every_field_of_the_state_is_documented():
    text = (ROOT / "docs/state.md").read_text(encoding="utf-8")
    assert [name for name in state_dtype(19).names if f"`{name}`" not in text] == []
