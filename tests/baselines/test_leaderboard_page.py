"""The order of a table, and what its pages say. The results here are made up, so that nothing is scored."""

import html
import re
import shlex
import shutil
import subprocess
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from humanoid_baselines.leaderboard import clips, scoring, worker
from humanoid_baselines.leaderboard.board import tables
from humanoid_baselines.leaderboard.entry import Entry
from humanoid_baselines.leaderboard.folders import Check, read_entry
from humanoid_baselines.leaderboard.pages import literal, render
from humanoid_baselines.leaderboard.rows import Row
from humanoid_baselines.leaderboard.tracks import TRACKS

ROOT = Path(__file__).parents[2]
HOSTILE = '<script>alert(1)</script> | [x](http://a.example) $a$ *b* href="../'
LONG = "A_long_name_that_differs_from_its_neighbours_only_at_its_very_end_"
GAIT = {
    "fall_rate": 0,
    "velocity_error": 0,
    "turn_error": 0,
    "foot_slide": 0,
    "swing_time": 0.3,
    "tilt_deg": 1,
}
COUNTS = {"episodes": 256, "swings": 1, "gait_steps": 1}


def row(name, scores, track="velocity", measures=None, **fields):
    seeds = [
        {"seed": seed, "agent": f"a:b{seed}", "steps": 10**6 * bool(scores[1:])}
        for seed in range(len(scores))
    ]
    facts = {"name": name, "track": track, "env_id": TRACKS[track].env_ids[0], "trained": len(scores) > 1}
    entry = Entry.parse(facts | {"files": {}, "seeds": seeds} | fields)
    results = [GAIT | COUNTS | {"score": score, "return": score / 2} | (measures or {}) for score in scores]
    check = Check(checksum=entry.checksum(), fresh_seed=1, results=results, versions={}, hardware={})
    return Row(
        Path(name), entry, [np.array([[0, 5e5, 1e6], [0, score / 3, score / 2]]) for score in scores], check
    )


def only_table(*rows):
    (table,) = [table for table in tables(rows) if table.rows]
    return table


STEADY, LUCKY = row("steady", [70, 71, 72, 73, 74]), row("lucky", [90, 90, 90, 90, 50])
LEANS = row("leans", [99] * 5, measures={"tilt_deg": 6})


def test_agents_that_walk_come_first_and_then_the_intervals_lower_end_decides():
    table = only_table(LEANS, LUCKY, STEADY, row("single", [100]))
    assert [each.entry.name for each in table.ranked] == ["steady", "lucky", "leans"]
    assert table.mean(STEADY).estimate() == pytest.approx((72, 70.037, 73.963), abs=1e-3)


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        ([], "steady is the only ranked entry."),
        ([LEANS], "steady leads, as the only entry that walks."),
        (
            [row("b", [60, 61, 62, 63, 64])],
            "by more than noise: its score is 10.0 above that of b (95% interval of the difference: 7.7 to 12.3)",
        ),
        ([row("b", [60, 61, 62, 63, 64]), LUCKY], "but within noise: its score is 10.0 below that of lucky"),
    ],
)
def test_the_lead_is_judged_against_every_other_entry(others, verdict):
    assert verdict in only_table(STEADY, *others).verdict()


def test_navigators_are_ranked_over_their_episodes_whatever_their_seeds():
    house = {"uses_map": True, "score_std": 16}
    one, five = row("one", [60], "house", house), row("five", [59.5] * 5, "house", house)
    table = only_table(one, five)
    assert table.mean(one).estimate() == pytest.approx((60, 58.03, 61.97), abs=0.01)
    assert [each.entry.name for each in table.ranked] == ["five", "one"]


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1).map(str.strip).filter(bool))
def test_any_name_comes_out_of_the_markdown_as_it_went_in(name):
    tokens = MarkdownIt().enable("table").parse(f"| a |\n|---|\n| {literal(name)} |")
    cell = [token for token in tokens if token.children][1]
    assert [(child.type, child.content) for child in cell.children] == [("text", name)]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """A board in a clone's layout, with a clip of its leader."""
    board = tmp_path_factory.mktemp("clone") / "leaderboard"
    walker = ROOT / "leaderboard/h1-walk"
    leader = STEADY._replace(folder=walker, entry=read_entry(walker))
    texts = dict.fromkeys(("authors", "summary", "tuning"), HOSTILE)
    rows = [
        leader,
        LEANS,
        row(HOSTILE, [50, 51, 52, 53, 54], "walk", budget="1M", link="javascript:alert(1)", **texts),
        row("unchecked", [1] * 5, "walk", budget="1M", link=HOSTILE, **texts)._replace(check=None),
        *(row(LONG + end, [60] * 5, "walk", budget="1M", link="https://a.example/" + LONG) for end in "12"),
        row(
            "learner",
            [5] * 5,
            "continual",
            {"falls": 19714, "forgetting": 57.5},
            replay=True,
            pretrained=True,
        ),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clips, "FRAMES", 2)
        clips.write_clips(board, tables(rows))
    for name, page in render(board, tables(rows)).items():
        (board / name).write_text(page, encoding="utf-8")
    return board


def test_the_markdown_keeps_entries_words_as_text(pages):
    page = MarkdownIt().enable("table").render((pages / "README.md").read_text(encoding="utf-8"))
    assert "<script" not in page and page.count("<a ") == 2 and f"<td>{html.escape(HOSTILE)}</td>" in page


def test_the_pages_links_lead_to_the_docs(pages):
    page = (pages / "index.html").read_text(encoding="utf-8")
    links = set(re.findall(r'href="\.\./((?:docs/|README)[^"#]*)#?([^"]*)"', page))
    for target, anchor in links:
        headings = re.findall(r"^#+ (.+)", (ROOT / target).read_text(encoding="utf-8"), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)]
    assert len(links) > len(TRACKS)


FAULTS = """() => {
  const luminance = colour => colour.match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
  const paper = luminance(getComputedStyle(document.body).backgroundColor), faults = [];
  for (const each of document.querySelectorAll("body *:not(.enter)")) {
    const style = getComputedStyle(each), box = each.getBoundingClientRect();
    if (!box.width || ![...each.childNodes].some(node => node.nodeType == 3 && node.data.trim())) continue;
    const cut = box.left < 0 || box.right > innerWidth || each.scrollWidth > each.clientWidth + 1;
    const faint = Math.abs(luminance(style.color) - paper) < 0.5;
    if (cut || faint || parseFloat(style.fontSize) < 12) faults.push(each.outerHTML);
  }
  return [paper, document.documentElement.scrollWidth, faults];
}"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on the PATH")
def test_the_published_page_can_be_read_on_a_laptop_and_a_phone_in_light_and_dark(pages):
    from playwright.sync_api import sync_playwright

    subprocess.run([ROOT / ".ci/make-site", "site", "https://code.example/r"], cwd=pages.parent, check=True)
    handler = partial(SimpleHTTPRequestHandler, directory=pages.parent / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url, requests, errors = f"http://127.0.0.1:{server.server_port}/", [], []
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-background-networking"]}
        with closing(playwright.chromium.launch(**options)) as browser:
            page = browser.new_page()
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: errors.append(message.text))
            page.goto(url)
            page.locator("#walk summary").click()
            page.locator("video").scroll_into_view_if_needed()
            page.wait_for_function("() => document.querySelector('video').videoWidth == 400")
            for width, scheme in ((1280, "light"), (1280, "dark"), (360, "dark"), (360, "light")):
                page.set_viewport_size({"width": width, "height": 720})
                page.emulate_media(color_scheme=scheme)
                paper, scrolls_to, faults = page.evaluate(FAULTS)
                assert (paper > 0.5, scrolls_to, faults) == (scheme == "light", width, [])
                assert page.locator("#walk tbody th").first.bounding_box()["width"] > 250
            assert page.locator("#walk tbody th > a").all_inner_texts() == [LONG + "1", LONG + "2", HOSTILE]
            assert page.locator("#walk .rank").all_inner_texts() == ["1", "2", "3"]
            assert page.locator("#walk .charts figcaption").all_inner_texts() == [
                LONG + "1",
                LONG + "2",
                HOSTILE,
            ]
            assert "unchecked" in page.inner_text("#walk .unchecked")
            assert "tilt 6° (at most 5°)" in page.inner_text("#velocity .remarked")
            for track in ("walk", "velocity", "continual"):
                headers = page.locator(f"#{track} thead th").all_text_contents()[2:]
                assert set(headers) <= set(page.locator(f"#{track} dt").all_text_contents())
            links = page.eval_on_selector_all("a", "links => links.map(link => link.href)")
        server.shutdown()
    assert all(
        link.startswith((url + "#", "https://code.example/r/blob/main/", "https://a.example/"))
        for link in links
    )
    assert all(request.startswith((url, "data:")) for request in requests) and errors == []


def test_an_entry_made_by_the_pages_three_commands_verifies(pages, humanoid, monkeypatch):
    page = (pages / "index.html").read_text(encoding="utf-8")
    commands = [shlex.split(html.unescape(each)) for each in re.findall("<pre><code>(.*)</code></pre>", page)]
    train, _, verify = commands
    train += [
        "--steps",
        "32",
        "--num-envs",
        "2",
        "--episodes",
        "1",
        "--actor-layers",
        "[8]",
        "--workers",
        "1",
    ]
    verify += ["--json", "--fresh-seed", "1"]
    monkeypatch.setitem(TRACKS["walk"].options, "episodes", 8)
    monkeypatch.setattr(scoring, "_score", lambda job, *_: worker.score(job.message(Path())))
    monkeypatch.setattr(scoring, "available_cores", lambda: 1)
    for program, *words in commands:
        words = [found for word in words for found in (sorted(Path().glob(word)) if "*" in word else [word])]
        status, out, error = humanoid(*words)
        assert (program, status) == ("humanoid", 0), error
    assert '"checked": "recomputed"' in out and read_entry(Path("leaderboard/my-entry")).budget == "1M"
