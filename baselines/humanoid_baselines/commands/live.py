"""Serve a page on which the G1 learns, the H1 takes commands and shoves, and the navigator walks to a room."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from humanoid_baselines.commands.arguments import Parser, seed
from humanoid_baselines.live.saves import Saves
from humanoid_baselines.training.interrupts import stop_requests
from humanoid_envs.errors import InputError, require_extra

if TYPE_CHECKING:
    from humanoid_baselines.live.g1 import G1Scene


def run(parser: Parser, words: list[str]) -> int:
    add = parser.add_argument
    add("--port", type=port, default=8080, help="0 takes any that is free (default: 8080)")
    add("--host", default="127.0.0.1", help="whoever reaches it controls the page (default: 127.0.0.1)")
    add("--out", type=Path, default=Path("runs/live"), help="the folder of saved agents (default: runs/live)")
    add("--weights", help="start the G1 from a saved agent or a run folder (default: g1-walk)")
    add(
        "--policy",
        help="start in the H1 scene, with this walker: a shipped name, a run folder or an .onnx file",
    )
    add("--house", help="start in this house: a shipped name or a house file")
    add("--walker", help="the policy that walks in the house: a shipped name, a run folder or an .onnx file")
    add("--seed", type=seed, default=0, help="(default: 0)")
    args = parser.parse_args(words)
    saves = Saves(args.out)
    require_extra("live", "viser")
    from humanoid_baselines.live.server import serving, url

    with serving(args.host, args.port) as server:  # First, so that a busy port is refused at once.
        from humanoid_baselines.live.g1 import G1Scene
        from humanoid_baselines.live.h1 import H1Scene
        from humanoid_baselines.live.house import HouseScene
        from humanoid_baselines.live.page import Page

        page = Page(server)
        g1 = page.add("G1", G1Scene, saves, args.seed, args.weights)
        page.add("H1", H1Scene, args.seed, args.policy)
        page.add("House", HouseScene, args.seed, args.house, args.walker)
        page.show("H1" if args.policy else "G1")
        try:
            with stop_requests() as stop:
                print(f"Open {url(server)} in a browser. Ctrl-C saves the G1 agent and stops.", flush=True)
                page.run(stop)
            try:
                _keep(g1)
            except InputError as error:
                print(f"{error} The page stays up. Ctrl-C tries once more, and stops.", file=sys.stderr)
                with stop_requests() as stop:
                    page.run(stop)
        finally:  # Also after a crash, or a second Ctrl-C.
            _keep(g1)
    return 130


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"must be from 0 to 65535, got {text}")
    return int(text)


def _keep(g1: G1Scene) -> None:
    if path := g1.save():
        print(f"Saved. Go on with: humanoid live --weights {shlex.quote(str(path))}", file=sys.stderr)
