"""`humanoid live` as a user runs it, on a loopback port of its own, with the benchmark's two clients."""

import json
import re
import runpy
import shutil
import signal
import socket
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import gymnasium as gym
import numpy as np
import onnx
import pytest

from humanoid_baselines.live.g1 import G1Scene
from humanoid_baselines.live.h1 import H1Scene
from humanoid_baselines.live.page import Page
from humanoid_baselines.live.saves import Saves
from humanoid_baselines.live.server import serving, url
from humanoid_envs import load_weights
from humanoid_envs.archive import HEADER_KEY, read_arrays, stamp, write_arrays
from humanoid_envs.policies import SHIPPED, shipped_policies

clients = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "live.py")))

HOUSE = """
version: 1
rooms:
  hall: [[0, 0], [2, 0], [2, 2], [0, 2]]
  den: [[2, 0], [4, 0], [4, 2], [2, 2]]
  attic: [[4, 0], [9, 0], [9, 2], [4, 2]]
  <b>vault: [[0, 2], [2, 2], [2, 4], [0, 4]]
  thelongestroomnamethatanyonehasevertypedin: [[2, 2], [4, 2], [4, 4], [2, 4]]
doors:
  - {at: [2, 1], width: 1.3}
  - {at: [4, 1], width: 1.3}
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    (folder / "flat.yaml").write_text(HOUSE)
    with closing(clients.Served(folder, "--house", "flat.yaml")) as served:
        yield served
        assert served.process.poll() is None and served.errors == ""


@pytest.fixture
def tab(served):
    with closing(clients.SocketTab(served.url)) as tab:
        for label, value in (("Scene", "G1"), ("Max speed", False), ("Learning", True), ("Normal", True)):
            tab.tick(label, value)
        tab.sees("Normal")
        yield tab


def says(tab, text):
    tab.until(lambda: text in tab.text())


def goes_on(tab, more=0):
    steps = tab.number("steps") + more
    tab.until(lambda: tab.number("steps") > steps)


def colours(tab, under):
    return [
        node["color"] for name, node in list(tab.nodes.items()) if name.startswith(under) and "color" in node
    ]


def saved(served):
    return sorted(served.folder.glob("runs/live/*"))


def same(a, b):
    return all(np.array_equal(a[name], b[name]) for name in a)


def test_it_listens_on_loopback_and_loads_no_torch(served):
    assert urlsplit(served.url).hostname == "127.0.0.1"
    maps = Path(f"/proc/{served.process.pid}/maps")
    if maps.exists():
        assert "libmujoco" in maps.read_text() and "libtorch" not in maps.read_text()


def test_each_condition_is_visible(tab):
    floor, robot = colours(tab, "/world/floor"), colours(tab, "/world/body")
    tab.click("Ice")
    tab.until(lambda: all(blue > red + 100 for red, _, blue in colours(tab, "/world/floor")))
    tab.click("Injured leg")
    tab.until(lambda: any(red > 3 * green for red, green, _ in colours(tab, "/world/body")))
    tab.click("Backpack")
    tab.until(lambda: [242, 140, 26] in colours(tab, "/world/body"))
    for condition in ("Slope", "Wind", "Delay"):
        tab.click(condition)
        tab.sees(f"{condition}: ")
    tab.click("Normal")
    tab.until(lambda: sorted(colours(tab, "/world/body")) == sorted(robot))
    assert colours(tab, "/world/floor") == floor


def test_two_tabs_share_one_robot_and_the_last_of_many_clicks_holds(served, tab):
    with closing(clients.SocketTab(served.url)) as other:
        for _ in range(30):
            for scene in ("H1", "House", "G1"):
                other.tick("Scene", scene)
                other.tick("House", "generated")
                other.tick("Walk to", "den")
                other.click("Ice")
                other.click("Injured leg")
        other.click("Backpack")
        tab.sees("Backpack")
        other.sees("Backpack")
    goes_on(tab)
    assert tab.figures()["headline"].startswith("Backpack")


def test_a_switch_of_scene_keeps_the_agent_and_learning_off_leaves_it_alone(served, tab):
    goes_on(tab)
    tab.tick("Learning", False)
    tab.click("Save what it has learned")
    says(tab, "Saved as")
    files, steps = saved(served), tab.number("steps")
    tab.tick("Scene", "H1")
    tab.sees("h1-walk")
    tab.tick("Scene", "G1")
    tab.sees("Normal")
    tab.until(lambda: tab.number("steps") > steps and tab.figures()["Optimizer push"] == "")
    tab.click("Save what it has learned")
    says(tab, "nothing that is not saved")
    assert saved(served) == files
    assert not same(load_weights(files[-1]), load_weights("g1-walk"))


def test_back_to_the_pretrained_agent_can_be_undone(served, tab):
    def learn_a_moment_and_save():
        count = len(saved(served))
        tab.tick("Learning", True)
        goes_on(tab)
        tab.tick("Learning", False)
        tab.click("Save what it has learned")
        tab.until(lambda: len(saved(served)) > count)
        says(tab, f"Saved as runs/live/{saved(served)[-1].name}")
        return load_weights(saved(served)[-1])["actor.0.weight"]

    steps = tab.number("steps")
    tab.click("Ice")
    tab.tick("Max speed", True)
    tab.until(lambda: tab.number("steps") > steps + 5000)
    tab.tick("Max speed", False)
    tab.click("Back to the pretrained agent")
    says(tab, "The one before is kept as")
    kept = saved(served)[-1]
    content, learned = kept.read_bytes(), load_weights(kept)["actor.0.weight"]
    pretrained = load_weights("g1-walk")["actor.0.weight"]

    now = learn_a_moment_and_save()
    assert np.linalg.norm(now - pretrained) < np.linalg.norm(now - learned)
    tab.tick("Go on from", kept.name)
    says(tab, f"Now running {kept.name}")
    now = learn_a_moment_and_save()
    assert np.linalg.norm(now - learned) < np.linalg.norm(now - pretrained)
    assert kept.read_bytes() == content


def test_stream_recall_keeps_its_feet_when_ice_comes_back_and_the_page_says_why(tmp_path):
    """The scene is stepped here, so that each click comes at a known step."""

    def after(condition, steps):
        scene.set_condition(condition)
        for _ in range(steps):
            scene.step()
        return dict(re.findall(r'data-figure="([^"]*)"[^>]*>([^<]*)', scene.status(0)))

    with serving("127.0.0.1", 0) as server:
        scene = Page(server).add("G1", G1Scene, Saves(tmp_path), 0, None)
        shown = [after(*each) for each in (("normal", 1), ("ice", 400), ("ice", 20_000))]
        shown += [after("normal", 3000), after("ice", 2000)]
        start, surprised, first, _, second = shown
        names = [each["recognised"] for each in (start, surprised, first, second)]
        assert names == ["normal", "something new", "ice", "ice"]
        assert 5 * int(second["falls"]) <= int(first["falls"]) > 0

        path = scene.save()
        scene.replace_learner(None, "stream-fast")
        assert "recognised" not in after("normal", 1)
        scene.replace_learner(path)
        assert after("ice", 1)["recognised"] == "ice"


def test_the_h1_follows_commands_and_a_hard_shove_fells_it(tab):
    tab.tick("Scene", "H1")
    tab.tick("Policy", "h1-smooth")
    tab.tick("Speed, m/s", 0.2)
    tab.tick("Turn, rad/s", -0.8)
    tab.sees("h1-smooth")
    tab.until(lambda: tab.number("turn, rad/s") < -0.5 and tab.number("speed, m/s") < 0.35)
    value = tab.number("Critic's value")
    assert tab.number("Reward a second") > 0 and "feet_air_time" in tab.text()
    tab.tick("Shove, m/s", 4.0)
    tab.tick("Shove it", "back")
    tab.sees("h1-smooth: fell")
    assert tab.number("Critic's value") < value
    tab.sees("h1-smooth: on its feet")
    tab.tick("Policy", "h1-walk")


def test_every_shipped_h1_runs_with_its_critic(tab):
    tab.tick("Scene", "H1")
    for name in (name for name in shipped_policies() if name.startswith("h1-")):
        tab.tick("Policy", name)
        tab.sees(f"{name}: on its feet")
        assert np.isfinite(tab.number("Critic's value"))
    tab.tick("Policy", "h1-walk")


def test_an_unreachable_room_is_refused_and_the_goal_can_change_on_the_way(tab):
    tab.tick("Scene", "House")
    tab.tick("House", "flat.yaml")
    tab.sees("Pick a room")
    tab.tick("Walk to", "<b>vault")
    says(tab, "&lt;b&gt;vault&#x27; cannot be reached")
    tab.tick("Walk to", "attic")
    tab.until(lambda: tab.nodes["/world/house/route"]["visible"] and tab.number("seconds") > 0.5)
    assert tab.nodes["/world/house/goal"]["position"][0] > 4
    tab.tick("Walk to", "<b>vault")
    says(tab, "cannot be reached")
    assert tab.figures()["headline"] == "Walking to attic"
    tab.tick("Walk to", "den")
    tab.sees("Walking to den")
    tab.until(lambda: 2 < tab.nodes["/world/house/goal"]["position"][0] < 4)
    assert tab.number("seconds") > 0.5


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on the PATH")
class TestInABrowser:
    """One page for all of them, whose 3D view is narrow: it is drawn in software."""

    @pytest.fixture(scope="class")
    @staticmethod
    def browser(served):
        with clients.chromium(700, 600) as page:
            browser = clients.BrowserTab(page, served.url)
            yield browser
        hosts = {urlsplit(asked.removeprefix("blob:")).hostname for asked in browser.requests}
        assert hosts == {"127.0.0.1"} and browser.errors == []

    def test_the_g1_relearns_on_ice(self, tab, browser):
        browser.click("Back to the pretrained agent")
        browser.click("Ice")
        browser.sees("Ice: learning to walk")
        browser.page.get_by_text("Tick Max speed").wait_for()
        steps = browser.number("steps")
        browser.tick("Max speed", True)
        browser.page.reload()
        browser.sees("Ice: walking again")
        browser.tick("Max speed", False)
        assert browser.number("falls") > 2 and browser.number("steps") > steps
        assert browser.number("gaits kept") > 1

    def test_the_headline_says_what_the_g1_does_now_and_which_agent_it_is(self, served, tab, browser):
        browser.tick("Learning", False)
        browser.click("Back to the pretrained agent")
        browser.page.get_by_text("Started from the pretrained agent").wait_for()
        browser.click("Ice")
        browser.sees("Ice: falling, not learning")
        assert not browser.page.get_by_text("Tick Max speed").count()

        def slips_and_falls_on_the_normal_floor():
            for condition, steps in (("Ice", 20), ("Normal", 50)):
                tab.click(condition)
                tab.sees(condition)
                goes_on(tab, steps)
            return tab.number("falls")

        tab.until(slips_and_falls_on_the_normal_floor)
        browser.sees("Normal: on its feet")
        tab.tick("Go on from", name := saved(served)[-1].name)
        browser.page.get_by_text(f"Started from {name}").wait_for()

    def test_typed_commands_keep_their_sign_and_their_limits(self, tab, browser):
        browser.click("H1")
        for label, text, figure, told in (
            ("Turn, rad/s", "0.3", "turn, rad/s", "0.3"),
            ("Turn, rad/s", "-0.8", "turn, rad/s", "-0.8"),
            ("Speed, m/s", "0,25", "speed, m/s", "0.25"),
            ("Speed, m/s", "9", "speed, m/s", "1"),
        ):
            browser.type(label, text)
            browser.until(lambda: browser.figures().get(figure, "").endswith(f" of {told}"))  # noqa: B023
        browser.page.get_by_text("Speed, m/s takes a number from 0 to 1, so it is 1.").wait_for()
        browser.page.get_by_role("slider").first.press("Home")
        browser.until(lambda: browser.figures()["speed, m/s"].endswith(" of 0"))
        assert browser.page.locator(".mantine-TextInput-input:visible").first.input_value() == "0"

    def test_falls_are_each_policys_own(self, tab, browser):
        browser.click("H1")
        browser.type("Shove, m/s", "4")
        tab.until(lambda: tab.control("Shove, m/s")["value"] == 4)
        browser.click("back")
        browser.until(lambda: browser.number("falls") > 0)
        browser.click("h1-smooth")
        browser.sees("h1-smooth")
        assert browser.number("falls") == 0

    def test_house_buttons_keep_apart_and_in_the_panel_and_the_h1_walks_to_a_room(self, tab, browser):
        tab.tick("House", "flat.yaml")
        browser.click("House")
        browser.sees("Pick a room")
        page = browser.page
        house, room, longest, scene = (
            page.get_by_role("button", name=name).bounding_box()
            for name in ("generated", "hall", "thelongest", "✓ House")
        )
        lines = [line.bounding_box()["y"] for line in page.locator(".mantine-Divider-root:visible").all()]
        assert any(house["y"] + house["height"] < y < room["y"] for y in lines)
        assert longest["x"] + longest["width"] <= scene["x"] + scene["width"] + 1 < 310
        browser.click("den")
        browser.sees("Arrived: den")
        x, y, _ = tab.nodes["/world/body_1"]["position"]
        assert 2 < x < 4 and 0 < y < 2

    def test_while_its_first_step_compiles_the_h1_stands_and_the_page_says_so(self, browser, monkeypatch):
        compiled = threading.Event()
        monkeypatch.setattr(H1Scene, "_advance", lambda _: compiled.wait(clients.PATIENCE))
        with h1_page() as (address, tab):
            browser.page.goto(address)
            browser.sees("h1-walk: starting")
            pelvis, foot = (tab.nodes[f"/world/body_{body}"]["position"][2] for body in (1, 6))
            compiled.set()
        assert pelvis > 0.9 and foot < 0.2


@contextmanager
def h1_page():
    """The H1 scene alone, in this process: its address, and a tab."""
    stop = threading.Event()
    with serving("127.0.0.1", 0) as server, closing(clients.SocketTab(url(server))) as tab:
        page = Page(server)
        page.add("H1", H1Scene, 0, None)
        page.show("H1")
        (loop := threading.Thread(target=page.run, args=[stop], daemon=True)).start()
        try:
            yield url(server), tab
        finally:
            stop.set()
            loop.join(clients.PATIENCE)
        assert not loop.is_alive()


def ship_idle_policy(folder, env_id, **options):
    """A policy whose action is zero, made for this env."""
    env = gym.make(env_id, **options).unwrapped
    weights = np.zeros((*env.observation_space.shape, *env.action_space.shape), np.float32)
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("MatMul", ["obs", "weights"], ["action"])],
        "idle",
        *(
            [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])]
            for name, size in zip(("obs", "action"), weights.shape, strict=True)
        ),
        [onnx.numpy_helper.from_array(weights, "weights")],
    )
    model = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", 17)])
    onnx.helper.set_model_props(model, {HEADER_KEY: json.dumps(stamp("policy") | env.describe())})
    folder.mkdir()
    onnx.save(model, folder / "policy.onnx")


def test_a_policy_that_is_shipped_gets_its_own_env_commands_and_terrain(tmp_path, monkeypatch):
    shutil.copytree(SHIPPED / "h1-walk", tmp_path / "h1-walk")
    ship_idle_policy(tmp_path / "h1-blind", "H1Robust-v0", history=3)
    ship_idle_policy(tmp_path / "h1-scans", "H1Rough-v0", observations={"height_scan": {"size": (5, 3)}})
    monkeypatch.setattr("humanoid_envs.policies.SHIPPED", tmp_path)
    with h1_page() as (_, tab):
        tab.tick("Policy", "h1-blind")
        tab.sees("h1-blind: on its feet")
        tab.tick("Speed, m/s", -9)
        tab.until(lambda: tab.figures()["speed, m/s"].endswith(" of -0.5"))
        assert tab.control("Sideways, m/s")["visible"] and not tab.control("Terrain")["visible"]

        tab.tick("Policy", "h1-scans")
        tab.sees("h1-scans: on its feet")
        for terrain, level, riser in (("stairs up", 9, 0.23), ("stairs down", 0, -0.05)):
            tab.tick("Level", level)
            tab.tick("Terrain", terrain)
            tab.until(lambda: np.isclose(tops(tab), 3 * riser, atol=1e-3).any())  # noqa: B023
        assert (
            tab.nodes["/world/scan"]["points"].size == 5 * 3 * 3 and not tab.nodes["/world/floor"]["visible"]
        )

        tab.tick("Policy", "h1-walk")
        tab.sees("h1-walk: on its feet")
        assert "/world/terrain" not in tab.nodes and tab.nodes["/world/floor"]["visible"]
        assert not tab.nodes["/world/scan"]["points"].size and not tab.control("Level")["visible"]


def tops(tab):
    """The heights of the terrain's boxes."""
    terrain = tab.until(lambda: tab.nodes.get("/world/terrain"))
    return terrain["batched_positions"][2::3] + terrain["batched_scales"][2::3]


def test_ctrl_c_saves_even_after_a_failed_save_and_the_next_run_starts_there_and_saves_on_hangup(tmp_path):
    with closing(clients.Served(tmp_path)) as first, closing(clients.SocketTab(first.url)) as tab:
        goes_on(tab)
        (tmp_path / "runs").write_text("A file is in the folder's way.")
        tab.click("Back to the pretrained agent")
        says(tab, "could not be saved")
        first.process.send_signal(signal.SIGINT)
        tab.until(lambda: "The page stays up" in first.errors)
        goes_on(tab)
        (tmp_path / "runs").unlink()
        status, errors = first.interrupt()
    (path,) = saved(first)
    assert status == 130 and errors.endswith(f"humanoid live --weights runs/live/{path.name}\n")
    weights, header = read_arrays(path, "weights")
    assert header["env_id"] == "G1Continual-v0" and not same(weights, load_weights("g1-walk"))

    weights["obs_norm.count"] += 123  # A mark that learning leaves as it is.
    marked = tmp_path / "marked.safetensors"
    write_arrays(marked, "weights", weights, {"condition": "ice"})
    with closing(clients.Served(tmp_path, "--weights", marked.name)) as second:
        with closing(clients.SocketTab(second.url)) as tab:
            goes_on(tab)
            assert (
                tab.figures()["headline"].startswith("Ice")
                and "Started from marked.safetensors" in tab.text()
            )
            tab.tick("Learning", False)
            tab.until(lambda: tab.figures()["Optimizer push"] == "")
            tab.click("Normal")
            tab.sees("Normal")
        for _ in range(2):  # A terminal that closes sends it, and so does its shell.
            second.process.send_signal(signal.SIGHUP)
        assert second.process.wait(clients.PATIENCE) == 130
    assert [path.name for path in saved(second)[1:]] == ["g1-002-ice.safetensors"]
    assert np.array_equal(load_weights(saved(second)[1])["obs_norm.count"], weights["obs_norm.count"])


def test_a_port_in_use_is_refused(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in refused("live", "--port", port)


def test_bad_options_are_refused(refused, tmp_path):
    (tmp_path / "file").write_text("Not weights.")
    weights = load_weights("g1-walk")
    weights["critic.0.weight"][0, 0] = np.nan
    write_arrays(tmp_path / "nan.safetensors", "weights", weights, {})
    for words, cause in {
        ("--port", 70000): "0 to 65535",
        ("--host", "a..b"): "Cannot listen",
        ("--out", "file/live"): "cannot be saved there",
        ("--weights", "file"): "damaged",
        ("--weights", "h1-walk"): "not the weights of a G1",
        ("--weights", "nan.safetensors"): "NaN",
        ("--house", "palace"): "Unknown house",
        ("--policy", "g1-walk"): "follows commands",
        ("--walker", "g1-walk"): "made for G1Continual-v0",
    }.items():
        assert cause in refused("live", "--port", 0, *words)
    assert not (tmp_path / "runs").exists()
