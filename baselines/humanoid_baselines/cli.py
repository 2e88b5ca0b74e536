"""The `humanoid` command. Each subcommand is a module of `commands`, imported only when it is run."""

import importlib
import sys
import time
from collections.abc import Sequence

from humanoid_baselines.commands.arguments import Parser
from humanoid_envs.errors import InputError, unknown

COMMANDS = {
    "train": "Train or fine-tune a policy from a recipe",
    "robot": "Show what is read from a robot's MJCF, and write a file to correct it",
    "evaluate": "Score an agent on a track",
    "sim2sim": "Run a policy on someone else's MJCF, in plain MuJoCo",
    "play": "Watch or record a policy",
    "continual": "Run one G1 lifetime",
    "navigate": "Walk the H1 to a room",
    "sweep": "Train variants of a recipe over seeds",
    "report": "Make an HTML report of a run, a sweep or the fine-tunes",
    "submit": "Make a leaderboard entry of runs or agent files",
    "leaderboard": "Verify entries, or build the board",
    "live": "Serve the interactive page",
    "list": "Show the envs, recipes and agents that are shipped",
    "bench": "Measure steps a second through each interface",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 2 for a user's mistake, and 130 when interrupted."""
    started = time.monotonic()
    name, *words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help"):
        print(
            "usage: humanoid COMMAND [--help]\n",
            *(f"  {key:<13}{job}" for key, job in COMMANDS.items()),
            sep="\n",
        )
        return 0
    try:
        if name not in COMMANDS:
            raise unknown("command", name, COMMANDS)
        command = importlib.import_module(f"humanoid_baselines.commands.{name}")
        parser = Parser(prog=f"humanoid {name}", description=command.__doc__, allow_abbrev=False)
        parser.set_defaults(started=started)
        return command.run(parser, words) or 0
    except (InputError, OSError) as error:
        print(f"humanoid: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
