"""`humanoid live`, measured from outside: start-up, clicks, real time, maximum speed, ice and memory.

    python benchmarks/live.py [--only socket browser] [--seconds 5] [--memory-seconds 45] [--picture FILE]

Each figure is taken with a plain websocket client, and with Chromium. Without a GPU, Chromium draws in
software and takes processor time from the server. It needs Linux's /proc. The tests use both clients.
"""

import argparse
import html
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import viser
import zstandard
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PATIENCE = 120  # s. The first start compiles the kernels.
CAMERA = {"wxyz": (1, 0, 0, 0), "position": (2, 2, 2), "look_at": (0, 0, 0), "up_direction": (0, 0, 1)}
LENS = {"fov": 1.0, "near": 0.1, "far": 100.0, "image_height": 480, "image_width": 640}


class Served:
    """The command, running in a folder, on a free port of the loopback."""

    def __init__(self, folder: Path, *words: str) -> None:
        self.folder, self._errors = folder, tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [sys.executable, "-m", "humanoid_baselines", "live", "--port", "0", *words]
        self.process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=self._errors, text=True
        )
        found = re.search(r"http://\S+", self.process.stdout.readline())
        if not found:
            raise RuntimeError(f"It did not start: {self.interrupt()}")
        self.url = found[0]

    @property
    def errors(self) -> str:
        return os.pread(self._errors.fileno(), 100_000, 0).decode()

    @property
    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    @property
    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def interrupt(self) -> tuple[int, str]:
        """Ctrl-C. Returns the exit status and standard error."""
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(PATIENCE), self.errors

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
        self._errors.close()


class Tab:
    """What both clients offer. Each has `click(label)`, `tick(label, on)` and `figures()`."""

    figures: Callable[[], dict[str, str]]

    def number(self, name: str) -> float:
        return float(self.until(lambda: self.figures().get(name)).replace(",", "").split()[0])

    def sees(self, headline: str) -> None:
        self.until(lambda: self.figures().get("headline", "").startswith(headline))

    def until(self, condition: Callable[[], Any]) -> Any:
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"The page still shows {self.figures()}")
            time.sleep(0.01)
        return found


class SocketTab(Tab):
    """Receives all that a browser would, and draws nothing."""

    def __init__(self, url: str) -> None:
        protocol = f"viser-v{viser.__version__}"
        self._socket = connect(url.replace("http", "ws"), subprotocols=[protocol], max_size=None, proxy=None)
        self.controls: dict[str, dict[str, Any]] = {}  # By uuid, as are the nodes by name.
        self.nodes: dict[str, dict[str, Any]] = {}
        self.frames: deque[float] = deque(maxlen=10_000)  # When the robot moved.
        self.send(type="ViewerCameraMessage", **CAMERA, **LENS)
        threading.Thread(target=self._receive, daemon=True).start()

    def send(self, **message: Any) -> None:
        self._socket.send(msgspec.msgpack.encode(message))

    def control(self, label: str) -> dict[str, Any]:
        controls = self.controls
        return self.until(lambda: next((c for c in list(controls.values()) if c.get("label") == label), None))

    def tick(self, label: str, value: Any) -> None:
        """Set any input, or click one of a row of buttons."""
        self.send(type="GuiUpdateMessage", uuid=self.control(label)["uuid"], updates={"value": value})

    def click(self, label: str) -> None:
        self.tick(label, True)

    def text(self) -> str:
        return "".join(control.get("content", "") for control in list(self.controls.values()))

    def figures(self) -> dict[str, str]:
        found = re.findall(r'data-figure="([^"]*)"[^>]*>([^<]*)', self.text())
        return {html.unescape(name): html.unescape(value) for name, value in found}

    def close(self) -> None:
        self._socket.close()

    def _receive(self) -> None:
        with suppress(ConnectionClosed):
            for data in self._socket:
                size, packed = (int.from_bytes(data[at : at + 8], "little") for at in (0, 8))
                window = msgspec.msgpack.decode(zstandard.decompress(data[16 : 16 + packed], size))
                buffers, end = [], 16 + packed
                for length in window["binaryBufferLengths"]:  # Each starts at a multiple of 8.
                    end += -end % 8 + length
                    buffers.append(data[end - length : end])
                for message in window["messages"]:
                    self._note(message, buffers)

    def _note(self, message: dict[str, Any], buffers: list[bytes]) -> None:
        kind, name = message["type"], message.get("name")
        values = message | message.get("props", {}) | message.get("updates", {})
        for key, value in values.items():
            if isinstance(value, dict) and "__binary_index" in value:
                values[key] = np.frombuffer(buffers[value["__binary_index"]], value["dtype"])
        if kind == "RemoveSceneNodeMessage":
            self.nodes.pop(name, None)
        elif name is not None:
            self.nodes[name] = self.nodes.get(name, {}) | values
        elif "uuid" in message:
            self.controls[message["uuid"]] = self.controls.get(message["uuid"], {}) | values
        if (kind, name) == ("SetPositionMessage", "/world/body_1"):
            self.frames.append(time.perf_counter())


class BrowserTab(Tab):
    def __init__(self, page: Any, url: str) -> None:
        self.page, self.requests, self.errors = page, [], []
        page.context.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda socket: self.requests.append(socket.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(url)

    def click(self, label: str) -> None:
        """With the mouse, but without waiting for frames in which the button stands still."""
        self.page.get_by_role("button", name=re.compile(f"^(✓ )?{label}$")).click(force=True)

    def tick(self, label: str, on: bool) -> None:
        self.page.get_by_label(label, exact=True).set_checked(on, force=True)

    def type(self, label: str, text: str) -> None:
        """Key by key, over what is in a slider's field."""
        row = self.page.get_by_text(label, exact=True).last.locator("../../..")
        row.locator("input").click(force=True, click_count=3)
        self.page.keyboard.type(text, delay=80)

    def figures(self) -> dict[str, str]:
        script = "[...document.querySelectorAll('[data-figure]')].map(e => [e.dataset.figure, e.textContent])"
        return dict(self.page.evaluate(script))

    def seconds_to_see(self, label: str, headline: str) -> float:
        """From a click to the changed page, on the browser's own clock."""
        script = """([label, headline]) => new Promise(done => {
            const start = performance.now(), watcher = new MutationObserver(() => {
                if (document.querySelector('[data-figure=headline]').textContent.startsWith(headline)) {
                    watcher.disconnect();
                    done((performance.now() - start) / 1000);
                }
            });
            watcher.observe(document.body, {childList: true, subtree: true});
            [...document.querySelectorAll('button')].find(button => button.innerText.trim() == label).click();
        })"""
        return self.page.evaluate(script, [label, headline])

    def frames_a_second(self, seconds: float) -> float:
        script = """seconds => new Promise(done => {
            let frames = 0;
            const end = performance.now() + 1000 * seconds;
            const count = now => now < end ? (frames++, requestAnimationFrame(count)) : done(frames / seconds);
            requestAnimationFrame(count);
        })"""
        return self.page.evaluate(script, seconds)


@contextmanager
def chromium(width: int, height: int) -> Iterator[Any]:
    """An empty page of the Chromium on the PATH."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        with closing(browser):
            yield browser.new_context(viewport={"width": width, "height": height}).new_page()


def show(label: str, text: str) -> None:
    print(f"  {label:<34}{text}", flush=True)


def rates(served: Served, tab: Tab, seconds: float) -> np.ndarray:
    """Steps a second of the clock and of the server's processor time, from the count on the page."""

    def next_count() -> tuple[float, np.ndarray]:
        before = tab.number("steps")
        tab.until(lambda: tab.number("steps") != before)
        return tab.number("steps"), np.array([time.perf_counter(), served.processor_seconds])

    first, start = next_count()
    time.sleep(seconds)
    last, end = next_count()
    return (last - first) / (end - start)


def rates_without_a_page(seconds: float) -> np.ndarray:
    """The loop of `humanoid continual`: no server, and nothing drawn."""
    from humanoid_envs.scoring.lifetime import Lifetime

    life = Lifetime("stream-recall", "normal", 0)
    life.live_episode()
    first, start, used = life.steps, time.perf_counter(), time.process_time()
    while time.perf_counter() - start < seconds:
        life.live_episode()
    return (life.steps - first) / np.array([time.perf_counter() - start, time.process_time() - used])


def click_seconds(tab: Any) -> str:
    times = []
    for label in ("Backpack", "Injured leg", "Ice", "Normal") * 3:
        time.sleep(0.11)
        if isinstance(tab, BrowserTab):
            times.append(tab.seconds_to_see(label, label))
        else:
            start = time.perf_counter()
            tab.click(label)
            tab.sees(label)
            times.append(time.perf_counter() - start)
    return f"median {statistics.median(times):.3f} s, slowest {max(times):.3f} s"


def measure(open_tab: Callable[[str], Any], args: argparse.Namespace) -> None:
    bare = rates_without_a_page(args.seconds)
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, closing(Served(Path(folder))) as served:
        ready, tab = time.perf_counter() - start, open_tab(served.url)
        tab.sees("Normal")
        show("page up", f"{time.perf_counter() - start:.1f} s (its address is printed at {ready:.1f} s)")
        time.sleep(1)
        start = time.perf_counter()
        show("real time", f"{rates(served, tab, args.seconds)[0]:.1f} steps a second")
        if isinstance(tab, SocketTab):
            gaps = 1000 * np.diff([at for at in list(tab.frames) if at > start])
            middle, high = np.percentile(gaps, [50, 99])
            show(
                "time between poses",
                f"median {middle:.0f} ms, 99% under {high:.0f}, longest {gaps.max():.0f}",
            )
        else:
            show("frames drawn", f"{tab.frames_a_second(args.seconds):.1f} a second")
        show("click, in real time", click_seconds(tab))

        tab.click("Back to the pretrained agent")
        tab.tick("Max speed", True)
        labels = "maximum speed", "  by the server's processor time"
        for label, fast, alone in zip(labels, rates(served, tab, args.seconds), bare, strict=True):
            show(label, f"{fast:,.0f} steps a second: {fast / alone:.0%} of {alone:,.0f} without a page")
        start, steps = time.perf_counter(), tab.number("steps")
        tab.click("Ice")
        tab.sees("Ice: walking again")
        took, steps = time.perf_counter() - start, tab.number("steps") - steps
        show("walking again on ice", f"{took:.1f} s, {steps:,.0f} steps, {tab.number('falls'):.0f} falls")
        show("click, at maximum speed", click_seconds(tab))
        if isinstance(tab, SocketTab):
            memory(served, tab, args.memory_seconds)
            tab.close()


def memory(served: Served, tab: SocketTab, seconds: float) -> None:
    """At maximum speed, with a new condition, a visit to the other scenes and a new tab every second."""
    sizes, first = [], tab.number("steps")
    for second in range(round(seconds)):
        for scene, headline in (("H1", "h1"), ("House", "Pick"), ("G1", "")):
            tab.tick("Scene", scene)
            tab.sees(headline)
        tab.click(("Ice", "Backpack", "Injured leg", "Normal")[second % 4])
        with closing(SocketTab(served.url)):
            time.sleep(1)
        sizes.append(served.megabytes)
    thirds = ", ".join(f"{np.mean(part):.1f}" for part in np.array_split(sizes, 3))
    show("memory, by thirds of the run", f"{thirds} MB, over {tab.number('steps') - first:,.0f} steps")


def take_picture(tab: BrowserTab, path: Path) -> None:
    tab.sees("Normal")
    for button in tab.page.locator(".mantine-Notification-closeButton").all():  # It warns of software WebGL.
        button.click(force=True)
    tab.click("Ice")
    tab.until(lambda: tab.number("falls") > 2)
    tab.tick("Max speed", True)
    tab.sees("Ice: walking again")
    print(tab.figures())
    tab.click("Normal")
    tab.until(lambda: tab.figures()["recognised"] == "normal")
    tab.tick("Max speed", False)
    time.sleep(3)
    tab.click("Ice")
    time.sleep(6)
    print(tab.figures())
    tab.page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=("socket", "browser"), default=("socket", "browser"))
    parser.add_argument("--seconds", type=float, default=5, help="over which each rate is taken")
    parser.add_argument("--memory-seconds", type=float, default=45)
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 600), help="of the browser's window")
    parser.add_argument(
        "--picture", type=Path, help="measure nothing, and save the page once the G1 is back on ice"
    )
    args = parser.parse_args()
    if args.picture:
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Served(Path(folder))) as served,
            chromium(*args.size) as page,
        ):
            take_picture(BrowserTab(page, served.url), args.picture)
        return
    if "socket" in args.only:
        print("A websocket client")
        measure(SocketTab, args)
    if "browser" in args.only:
        print("Chromium, {} x {}".format(*args.size))
        with chromium(*args.size) as page:
            measure(lambda url: BrowserTab(page, url), args)


if __name__ == "__main__":
    main()
