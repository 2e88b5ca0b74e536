"""Reading the command line."""

import argparse
import math
import tomllib
from collections.abc import Sequence
from typing import Any, NoReturn

from humanoid_envs.errors import InputError


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def parse_with_env_options(self, words: Sequence[str]) -> argparse.Namespace:
        """The arguments, with any `--env.OPTION VALUE` as nested `env_options`."""
        self.epilog = "--env.OPTION VALUE sets a keyword of the env, such as --env.action_delay 0.02 0.02."
        args, rest = self.parse_known_args(words)
        if strays := [word for word in rest if word.startswith("--") and not word.startswith("--env.")]:
            self.error(f"unrecognized arguments: {' '.join(strays)}")
        args.env_options = {}
        for name, value in dotted_flags(rest).items():
            *tables, key = name.split(".")[1:]
            options = args.env_options
            for table in tables:
                options = options.setdefault(table, {})
                if not isinstance(options, dict):
                    self.error(f"--{name} sets a part of {table}, which another flag sets as a whole")
            options[key] = value
        for key in args.env_options.keys() & {"env_id", "num_envs", "threads", "num_threads", "registered"}:
            self.error(f"{key} is not an option of the env")
        return args


def count(text: str) -> int:
    """A whole number from 1 up."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, got {text}")
    return int(text)


def seed(text: str) -> int:
    """A whole number from 0 up."""
    if int(text) < 0:
        raise argparse.ArgumentTypeError(f"must be 0 or more, got {text}")
    return int(text)


def seconds(text: str) -> float:
    """A finite time above 0."""
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, got {text}")
    return float(text)


def dotted_flags(words: Sequence[str]) -> dict[str, Any]:
    """`--a.b 1 --c=x --d 1 2 --e` as {"a.b": 1, "c": "x", "d": [1, 2], "e": True}."""
    given: dict[str, list[str]] = {}
    values: list[str] | None = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values = given[name.replace("-", "_")] = [value] if equals else []
        elif values is None:
            raise InputError(f"Unexpected argument {word!r}: a setting is given as --name value.")
        else:
            values.append(word)
    parsed = {name: [_value(text) for text in texts] or [True] for name, texts in given.items()}
    return {name: items[0] if len(items) == 1 else items for name, items in parsed.items()}


def _value(text: str) -> Any:
    """A TOML value, or else the text itself."""
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
