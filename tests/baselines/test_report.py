import csv
import json
import math
import re
import shutil
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import imageio.v2 as imageio
import numpy as np
import onnx
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from scipy import stats

from humanoid_baselines.cli import main
from humanoid_baselines.reports import clips, fine_tunes, sweep, traces
from humanoid_baselines.reports.cells import as_csv
from humanoid_baselines.reports.curves import read_log, smoothed
from humanoid_baselines.reports.folder import ReportFolder
from humanoid_baselines.reports.intervals import mean_of, ratio_of
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_baselines.views.three_motion import three_motions
from humanoid_envs import InputError, load_policy
from humanoid_envs.archive import stamp
from humanoid_envs.policies import SHIPPED

MARKUP, FORMULA = "</script><img src=x onerror=alert(1)>", "=1+1 $a^{$"
HEADER = "steps,episodes,return,episode_length,fall_rate,reward,velocity_error,policy_loss,value_loss,entropy"
LOG = (
    HEADER
    + "".join(f"\n{100 * i},1,{i},{9 * i},0.5,{i / 10},{1 / i},0,{i * i},3" for i in range(1, 11))
    + "\n"
)


def make_run(path, log=LOG, finished=True, algorithm="ppo", policy=None, **score):
    config = {"algorithm": algorithm, "env_id": "H1Velocity-v0", "steps": 1000}
    RunFolder(path).write_record({"recipe": MARKUP, "finished": finished, "steps": 1000, "config": config})
    (path / "progress.csv").write_text(log, encoding="utf-8", newline="")
    if policy:
        shutil.copy(SHIPPED / policy / "policy.onnx", path)
    if score:
        (path / "score.json").write_text(json.dumps(stamp("score") | {"episodes": 2, "score": 50} | score))
    return path


def make_sweep(path, names, seeds, /, **changed):
    variants = [{"name": name, "folder": f"v{i}", "changes": {}} for i, name in enumerate(names)]
    index = {"name": MARKUP, "recipe": "h1-walk", "baseline": names[0], "seeds": seeds, "variants": variants}
    path.mkdir(exist_ok=True)
    (path / "sweep.json").write_text(json.dumps(stamp("sweep") | index | changed))


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The report of a sweep with awkward names, whose third variant falls at once and whose last has gone wrong."""
    path = tmp_path_factory.mktemp("sweep")
    make_sweep(path, ["base", MARKUP, FORMULA, "broken"], [0, 1, 2, 3])
    for variant, tilts in enumerate([(1, 2, 3, 2), (4, 6, 8, 6), (2, 2, 2, 2)]):
        for seed, tilt in enumerate(tilts):
            policy = "h1-walk" if seed or variant != 1 else "g1-walk"
            make_run(
                path / f"v{variant}/seed-{seed}", policy=policy, tilt_deg=tilt, swing_time=tilt, fall_rate=0.0
            )
    limp = onnx.load(path / "v2/seed-0/policy.onnx")
    limp.graph.node[-1].output[0], action = "unused", limp.graph.output[0].name
    limp.graph.node.append(onnx.helper.make_node("Sub", ["unused", "unused"], [action]))
    onnx.save(limp, path / "v2/seed-0/policy.onnx")
    (path / "v2/seed-3/score.json").write_text('{"format": "sco')
    make_run(path / "v3/seed-0", finished=False, tilt_deg=9)
    make_run(path / "v3/seed-1", log="steps,return\n1,x\n")
    make_run(path / "v3/seed-2").joinpath("run.json").write_text("{")
    assert main(["report", str(path), "--no-videos"]) == 0
    return path / "report"


def test_intervals_are_t_intervals():
    assert mean_of([1, 2, 3]) == pytest.approx((2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4)
    seeds, baseline = np.array([4.0, 6, 8, 7]), np.array([1.9, 2, 2.4])
    welch = stats.ttest_ind(
        seeds / seeds.mean(), baseline / baseline.mean(), equal_var=False
    ).confidence_interval()
    expected = seeds.mean() / baseline.mean() * np.exp([0, *welch])
    assert ratio_of(seeds.tolist(), baseline.tolist()) == pytest.approx(expected)


def test_what_the_seeds_cannot_tell_is_not_made_up():
    assert (
        ratio_of([3], [1, 2])[0] == 2
        and math.isnan(ratio_of([3], [1, 2]).low)
        and math.isnan(mean_of([3]).low)
    )
    assert np.isnan(
        [ratio_of([1, 2], [0, 0]), ratio_of([-1, -2], [1, 2]), ratio_of([], [1]), mean_of([])]
    ).all()


def test_smoothing_counts_episodes_and_skips_gaps():
    log = {"steps": np.arange(3.0), "episodes": np.array([3.0, 0, 1]), "fall_rate": np.array([1, np.nan, 0])}
    assert smoothed(log, "fall_rate").tolist() == [1, 0.75, 0]
    assert smoothed(log, "episodes") == pytest.approx([1.5, 4 / 3, 0.5])


def test_log_may_be_resaved_or_half_written(tmp_path):
    (tmp_path / "a").write_text(LOG)
    (tmp_path / "b").write_text(
        "\ufeff" + LOG.replace("\n", "\r\n\r\n") + "1100,1,", encoding="utf-8", newline=""
    )
    np.testing.assert_equal(read_log(tmp_path / "b"), read_log(tmp_path / "a"))
    assert read_log(tmp_path / "a")["return"].tolist() == list(range(1, 11))


def test_csv_keeps_text_as_text_and_numbers_as_numbers():
    text = as_csv(["=a"], [["+b", "-c", " @d", "e=f", -1.5, math.nan, None]]).decode()
    assert text.splitlines() == ["'=a", "'+b,'-c,' @d,e=f,-1.5,,"]


def test_run_report_has_its_curves_as_figures_and_numbers(humanoid):
    make_run(Path("run"), tilt_deg=3)
    assert humanoid("report", "run")[:2] == (0, f"{Path('run/report/report.html')}\n")
    third = rows("run/report/curves.csv")[2]
    assert (third["value_loss"], third["entropy_loss"]) == ("9", "-3")
    assert float(third["value_loss (smoothed)"]) == pytest.approx(29 / 3)
    figure = Path("run/report/curves.svg").read_text()
    assert all(
        title in figure for title in ("reward", "velocity error", "fall rate", "policy loss", "entropy loss")
    )
    assert Path("run/report/curves.pdf").read_bytes().startswith(b"%PDF")
    assert [(row["agent"], row["fall_rate"]) for row in rows("run/report/score.csv")][1] == (
        "do-nothing",
        "1",
    )


@pytest.mark.parametrize(
    ("algorithm", "log", "expected"),
    [
        ("stream", "steps,return,td_error\n5,,0.1\n", "no values for: return"),
        ("dagger", "steps,falls,loss\n5,0,0.1\n10,0,0.05\n", "curves.svg"),
        ("ppo", "steps\n", "Nothing has been logged"),
    ],
)
def test_unfinished_runs_of_each_algorithm(humanoid, algorithm, log, expected):
    make_run(Path("run"), log, finished=False, algorithm=algorithm)
    status, _, error = humanoid("report", "run", "--out", "out")
    assert status == 0 and "unfinished" in error
    assert expected in Path("out/report.html").read_text(encoding="utf-8")


def test_lifetimes_alone_and_side_by_side(humanoid, refused):
    for agent in ("g1-walk", "stream-fast"):
        assert (
            humanoid("continual", "--agent", agent, "--schedule", "normal:1000,ice:300", "--out", agent)[0]
            == 0
        )
    assert humanoid("report", "g1-walk")[::2] == (0, "")
    figure = Path("g1-walk/report/curves-1.svg").read_text(encoding="utf-8")
    assert "forward speed" in figure and "TD error" not in figure
    RunFolder(Path("new")).write_record(RunFolder(Path("g1-walk")).read_record() | {"finished": False})
    status, _, error = humanoid("report", "g1-walk", "stream-fast", "new")
    assert status == 0 and "new is unfinished" in error
    assert "TD error" in Path("lifetimes-report/curves-1.svg").read_text(encoding="utf-8")
    phases = rows("lifetimes-report/phases.csv")
    assert [(row["lifetime"], row["condition"], row["score"]) for row in phases[:2]] == [
        ("g1-walk", "normal", "100"),
        ("g1-walk", "ice", "0"),
    ]
    falls = [RunFolder(Path(name)).read_record()["result"]["falls"] for name in ("g1-walk", "stream-fast")]
    assert [int(row["falls"]) for row in rows("lifetimes-report/lifetimes.csv")] == [*falls, 0]
    assert "h1-walk is not a lifetime" in refused("report", "g1-walk", "h1-walk")


def test_sweep_ratios_and_means(swept):
    ratios = {(row["variant"], row["measure"]): row for row in rows(swept / "ratios.csv")}
    tilt = ratios[MARKUP, "tilt_deg"]
    factor = math.exp(stats.t.ppf(0.975, 507 / 97) * math.sqrt(1 / 54 + 1 / 24))
    assert [float(tilt[key]) for key in ("ratio", "low", "high")] == pytest.approx(
        [3, 3 / factor, 3 * factor]
    )
    assert ratios[f"'{FORMULA}", "tilt_deg"]["seeds"] == "3"
    assert ratios[MARKUP, "fall_rate"]["ratio"] == ratios["broken", "tilt_deg"]["ratio"] == ""
    assert rows(swept / "means.csv")[-1]["variant"] == rows(swept / "runs.csv")[-1]["variant"] == "do-nothing"


def test_sweep_names_each_run_that_went_wrong(swept):
    problems = {
        (row["variant"], row["seed"]): row["problem"] for row in rows(swept / "runs.csv") if row["problem"]
    }
    causes = {
        (MARKUP, "0"): "made for G1Continual-v0",
        (f"'{FORMULA}", "3"): "score.json is damaged",
        ("broken", "0"): "unfinished",
        ("broken", "1"): "line 2",
        ("broken", "2"): "cut off",
        ("broken", "3"): "missing",
    }
    assert problems.keys() == causes.keys() and all(causes[run] in problems[run] for run in causes)
    assert (swept / "report.html").read_text(encoding="utf-8").count("<li>broken, seed") >= 4


def test_sweep_traces_share_axes_and_keep_names_as_text(swept):
    for topic in ("feet", "feet-fast", "posture", "smoothness"):
        assert {row["variant"] for row in rows(swept / f"traces-{topic}.csv")} == {
            "base",
            MARKUP,
            f"'{FORMULA}",
        }
        text = "".join(ElementTree.parse(swept / f"traces-{topic}.svg").getroot().itertext())
        assert MARKUP in text and FORMULA in text
    assert rows(swept / "traces-feet.csv") != rows(swept / "traces-feet-fast.csv")
    html = (swept / "report.html").read_text(encoding="utf-8")
    assert MARKUP not in html and not re.search(r"""(src|href)=["'](?!data:)""", html)


def test_traces_of_variants_that_have_no_policy_give_way_to_those_that_have(humanoid, monkeypatch):
    monkeypatch.setattr(traces, "TOPICS", {"feet": traces.TOPICS["feet"]})
    make_sweep(Path("sweep"), ["base", "missing", "whole"], [0])
    make_run(Path("sweep/v2/seed-0"), log="steps\n", policy="h1-walk")
    assert humanoid("report", "sweep", "--no-videos", "--traces", "missing")[0] == 0
    assert {row["variant"] for row in rows("sweep/report/traces-feet.csv")} == {"whole"}


def test_clips_are_made_once_for_each_policy(humanoid, monkeypatch):
    made, write = [], clips.write_video
    monkeypatch.setattr(clips, "write_video", lambda *given: made.append(write(*given)))
    monkeypatch.setattr(sweep, "three_motions", partial(three_motions, seconds=0.16))
    monkeypatch.setattr(sweep, "add_traces", lambda *_: None)
    make_sweep(Path("sweep"), ["base"], [0])
    make_run(Path("sweep/v0/seed-0"), log="steps\n", policy="h1-walk")
    for words, videos in (((), 1), (("--no-videos",), 0), ((), 1)):
        assert humanoid("report", "sweep", *words)[0] == 0
        assert Path("sweep/report/report.html").read_text(encoding="utf-8").count("<video") == videos
    (first,) = Path("sweep/report").glob("*.mp4")
    assert len(made) == 1 and len(imageio.mimread(first)) == 2
    shutil.copy(SHIPPED / "h1-smooth/policy.onnx", "sweep/v0/seed-0")
    humanoid("report", "sweep")
    assert len(made) == 2 and not first.exists()


def test_policies_side_by_side(humanoid, monkeypatch):
    for steps in ("SETTLING_STEPS", "MEASURED_STEPS"):
        monkeypatch.setattr(f"humanoid_baselines.reports.maneuvers.{steps}", 10)
    shutil.copytree(SHIPPED / "h1-smooth", "=mine")
    assert humanoid("report", "h1-walk", "=mine", "--no-videos")[0] == 0
    maneuvers, walks = (rows(f"fine-tunes-report/{name}.csv") for name in ("maneuvers", "house-walk"))
    for table in (maneuvers, walks):
        assert [row["policy"] for row in table] == ["h1-walk", "'=mine", "do-nothing"]
    measured = fine_tunes.measure_maneuvers(load_policy("h1-smooth"))
    assert {key: float(maneuvers[1][key]) for key in measured} == pytest.approx(measured)
    assert walks[0]["path_length"] != walks[1]["path_length"] and walks[2]["score"] == "0"


def test_only_a_reports_own_files_are_overwritten_or_deleted(tmp_path):
    ReportFolder(tmp_path).write({"a.csv": b"1", "old.csv": b"1"})
    (tmp_path / "mine.csv").write_text("mine")
    folder = ReportFolder(tmp_path)
    with pytest.raises(InputError, match=r"mine\.csv"):
        folder.write({"a.csv": b"2", "mine.csv": b"2"})
    assert (tmp_path / "a.csv").read_text() == "1"
    folder.write({"a.csv": b"3"})
    folder.tidy(["a.csv"], ())
    assert {file.name: file.read_text() for file in tmp_path.glob("*.csv")} == {
        "a.csv": "3",
        "mine.csv": "mine",
    }
    (tmp_path / "a.csv").write_text("edited")
    with pytest.raises(InputError, match=r"a\.csv is not as a report wrote it"):
        ReportFolder(tmp_path)


@pytest.mark.parametrize(
    ("words", "index", "cause"),
    [
        ("nowhere", {}, "is not a folder"),
        (".", {}, "holds no run.json"),
        ("run --out run", {}, "neither an empty folder nor an earlier report"),
        ("run --out run/run.json", {}, "neither an empty folder nor an earlier report"),
        ("run --traces base", {}, "goes with a sweep"),
        ("sweep --traces bass", {}, "Did you mean 'base'"),
        ("sweep", {"baseline": "other"}, "Unknown baseline"),
        ("sweep", {"seeds": "many"}, "seeds"),
        ("sweep", {"seeds": list(range(1001))}, "1 to 1,000 runs"),
        ("sweep", {"version": 2}, "Upgrade"),
        ("sweep", {"variants": [{"name": "base", "folder": "../run"}]}, "within the sweep's"),
        ("h1-walk g1-walk", {}, "made for G1Continual-v0"),
        ("h1-walk h1-walk", {}, "each policy once"),
    ],
)
def test_mistake_is_one_line(refused, words, index, cause):
    make_run(Path("run"))
    make_sweep(Path("sweep"), ["base"], [0], **index)
    assert cause in refused("report", *words.split())


@pytest.fixture(scope="module")
def chromium():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@pytest.fixture
def page(chromium):
    page, errors = chromium.new_page(has_touch=True), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    yield page
    page.close()
    assert not errors


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """The report of a run with one reward term."""
    header, *lines = LOG.splitlines()
    log = "".join(f"{line},{-i or 'reward/slide'}\n" for i, line in enumerate([header, *lines]))
    path = make_run(tmp_path_factory.mktemp("run"), log)
    assert main(["report", str(path)]) == 0
    return path / "report"


def at(page, selector, share):
    """A panel, and a position in it."""
    panel = page.locator(selector).first
    return panel, {"x": share * panel.bounding_box()["width"], "y": 20}


def readouts(page):
    return [text.split() for text in page.locator(".readout:visible").all_inner_texts()]


def test_crosshair_is_shared_in_a_page_that_needs_no_other_file(page, reported, tmp_path):
    page.goto(Path(shutil.copy(reported / "report.html", tmp_path)).as_uri())
    assert page.locator(".hair:visible").count() == 0
    panel, position = at(page, ".panel", 0.41)
    panel.hover(position=position)
    assert (
        page.eval_on_selector_all(".hair:not([hidden])", "all => all.map(h => h.style.left)") == ["40%"] * 9
    )
    shown = readouts(page)
    assert shown[0] == ["400", "steps", "0.4", "raw", "0.4", "smoothed"] and shown[6] == ["16", "16.667"]
    with page.expect_download() as download:
        page.click("text=curves.csv")
    assert rows(download.value.path()) == rows(reported / "curves.csv")


def test_a_step_is_pinned_by_click_tap_typing_and_keys(page, reported):
    def return_and_term():
        """The raw values. The panel of the return is the third, and the term's is in another figure."""
        return [shown[2 * ("steps" in shown)] for shown in readouts(page)[2::6]]

    page.goto((reported / "report.html").as_uri())
    panel, position = at(page, ".panel", 0.41)
    panel.click(position=position)
    term, position = at(page, "#terms .panel", 0.9)
    term.hover(position=position)
    assert return_and_term() == ["4", "-4"]
    term.tap(position=position)
    assert return_and_term() == ["9", "-9"]
    page.mouse.move(0, 0)
    page.keyboard.press("Escape")
    assert return_and_term() == []
    page.reload()
    page.keyboard.press("Tab")
    for text, key, row in (
        ("", "ArrowUp", 1),
        ("", "ArrowUp", 2),
        ("0.68k", "Enter", 7),
        ("1,000", "ArrowDown", 9),
    ):
        if text:
            page.keyboard.press("ControlOrMeta+a")
            page.keyboard.type(text)
        page.keyboard.press(key)
        assert return_and_term() == [f"{row}", f"-{row}"]
        assert page.locator("#terms input").input_value() == f"{row}00"
    page.locator("input").first.fill("soon")
    page.keyboard.press("Enter")
    assert page.locator("input:invalid").count() == 1 and return_and_term() == ["9", "-9"]


def test_crosshair_reads_each_row_of_a_long_log(page, humanoid):
    log = "".join(f"{'' if step % 2 else -step},{step},{step}\r\n" for step in range(1, 5001))
    humanoid("report", make_run(Path("long"), f"\ufeffreturn,reward,steps\r\n{log}"))
    page.goto(Path("long/report/report.html").resolve().as_uri())
    for step, returned in ((1234, "-1234"), (1235, "none"), (1236, "-1236")):  # Closer than a pixel.
        box = page.locator(".panel").first.bounding_box()
        page.dispatch_event(".panel", "pointermove", {"clientX": box["x"] + box["width"] * step / 5000})
        first, second = readouts(page)
        assert (first[0], first[2], second[0]) == (f"{step:,}", str(step), returned)


def test_names_stay_text_in_a_browser(page, swept):
    page.goto((swept / "report.html").as_uri())
    panel, position = at(page, "#traces-feet .panel", 0.1)
    panel.hover(position=position)
    assert MARKUP in page.inner_text("h1") and MARKUP in page.inner_text("#traces-feet .readout")
    assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)") == [True] * 6


def test_sweep_prints_ratios_and_which_way_is_better_and_its_axes_hold_the_intervals(page, swept):
    page.goto((swept / "report.html").as_uri())
    table = page.locator("table").first
    tilt, swing = (
        table.locator("tr", has_text=name).locator("td").all_inner_texts() for name in ("tilt", "swing")
    )
    assert tilt[1:4] == ["lower", "3.00, worse\n1.61 to 5.59", "1.00\n0.522 to 1.91"]
    assert swing[1] == "higher" and swing[2].startswith("3.00, better")
    page.goto((swept / "ratios.svg").as_uri())
    bar = page.locator("#intervals-tilt_deg path").first
    panel = page.locator("g[id^=axes]:has(#intervals-tilt_deg)")
    ticks = {
        float(tick.text_content()): tick.evaluate("text => text.x.baseVal[0].value")
        for tick in panel.locator("g[id^=xtick] text").all()
    }
    per_log = (ticks[max(ticks)] - ticks[1]) / math.log(max(ticks))
    drawn, frame = (
        each.evaluate("e => [e.getBBox().x, e.getBBox().x + e.getBBox().width]")
        for each in (bar, panel.locator("path").first)
    )
    assert np.exp((np.array(drawn) - ticks[1]) / per_log) == pytest.approx([1.61, 5.59], rel=0.01)
    assert frame[0] < drawn[0] and drawn[1] < frame[1]


def test_traces_show_a_robot_that_falls_at_once(page, swept):
    last = [row for row in rows(swept / "traces-feet.csv") if row["variant"] == f"'{FORMULA}"][-1]
    assert float(last["seconds"]) < 3
    page.goto((swept / "report.html").as_uri())
    page.locator("#traces-feet input").fill(last["seconds"])
    page.keyboard.press("Enter")
    lines = page.locator("#traces-feet .readout").first.locator("div").all_inner_texts()
    assert len(lines) == 3 and not any(line.startswith("none") for line in lines)


def test_names_in_any_script_take_a_font_that_has_them(page, humanoid, tmp_path, monkeypatch, recwarn):
    """The machine's only font is one made here, which has the first name's letter."""
    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "knee"])
    builder.setupCharacterMap({ord("膝"): "knee"})
    builder.setupGlyf({".notdef": pen.glyph(), "knee": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "knee": (1000, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Knee", "styleName": "Regular", "psName": "Knee-Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "knee.ttf")
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: [str(tmp_path / "knee.ttf")])
    for name, has_font in (("膝" * 40, True), ("무릎", False)):
        status, _, error = humanoid("report", make_run(Path(name), f"steps,{name}\n1,2\n", algorithm="mine"))
        pdf = Path(name, "report/curves.pdf").read_bytes()
        assert status == 0 and (b"Knee-Regular" in pdf) == has_font == (b"LastResort" not in pdf)
        assert error.count("\n") == error.count("No font on this machine") == (not has_font)
        page.goto(Path(name, "report/curves.svg").resolve().as_uri())
        assert page.locator("text", has_text=name[0]).count() == 1
    assert not [warning for warning in recwarn if "font" in str(warning.message)]
