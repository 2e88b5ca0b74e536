"""Recipes: TOML files that say what to train and how. See `docs/training.md`."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from humanoid_agents.dagger.config import DaggerConfig
from humanoid_agents.ppo.config import PPOConfig
from humanoid_agents.streaming.config import StreamConfig
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import read_text
from humanoid_envs.policies import shipped_policies

SHIPPED = Path(__file__).with_name("recipes")
MAX_BYTES = 100_000
MAX_DEPTH = 16  # Of tables within tables, and of recipes that extend others.


class Recipe(Config):
    """Everything that decides a training run."""

    version: Literal[1] = 1
    summary: str = ""
    algorithm: Literal["ppo", "stream", "dagger"] = "ppo"
    env_id: str = "H1Velocity-v0"
    env: Mapping[str, Any] = {}  # Keywords for the env.
    num_envs: PositiveInt = 128
    steps: PositiveInt = 1_000_000  # Env steps, summed over the envs.
    seed: NonNegativeInt = 0
    init: str | None = None  # A shipped policy or a run folder to go on from.
    needs_init: bool = False  # For a later stage, which makes no sense from random weights.
    skip_schedules: bool = False  # For a fine-tune: reward schedules stand at their last factor throughout.
    threads: PositiveInt | None = None  # All cores by default.
    backend: Literal["cpu", "warp"] = "cpu"  # The physics in training. Scores always come from "cpu".
    device: str = "cpu"  # Of PPO, and of Warp: "cpu", "cuda" or "cuda:1".
    checkpoint_seconds: PositiveFloat = 10.0
    ppo: PPOConfig = PPOConfig()
    stream: StreamConfig = StreamConfig()  # Also the student of DAgger.
    dagger: DaggerConfig = DaggerConfig()

    def env_options(self) -> dict[str, Any]:
        """The keywords that make the env."""
        rewards = self.env.get("rewards")
        if not self.skip_schedules or not isinstance(rewards, Mapping):
            return dict(self.env)
        scheduled = {
            name: term for name, term in rewards.items() if isinstance(term, Mapping) and term.get("schedule")
        }
        return merge(
            self.env,
            {"rewards": {name: {"schedule": term["schedule"][-1:]} for name, term in scheduled.items()}},
        )


def shipped_recipes() -> list[str]:
    """The names that `load_recipe` knows."""
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_recipe(source: str, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A shipped recipe or a TOML file, with nested `changes` laid over it."""
    return Recipe.parse(merge(_read(source, Path(), depth=0), changes or {}), source)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any], path: str = "") -> dict[str, Any]:
    """Tables are merged key by key, and other values replaced. A reward term given as a number is its weight."""
    merged = dict(base)
    for key, new in changes.items():
        old = merged.get(key)
        if (
            path == "env.rewards."
            and old is not None
            and isinstance(old, Mapping) != isinstance(new, Mapping)
        ):
            old, new = (value if isinstance(value, Mapping) else {"weight": value} for value in (old, new))
        both_tables = isinstance(old, Mapping) and isinstance(new, Mapping)
        merged[key] = merge(old or {}, new, f"{path}{key}.") if both_tables else new
    return merged


@contextmanager
def reading_toml(path: Path) -> Iterator[dict[str, Any]]:
    """A TOML file's content, for a block that may find it nested too deeply."""
    try:
        yield tomllib.loads(read_text(path, MAX_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path}: nested more than {MAX_DEPTH} levels deep.") from None


def _read(source: str, folder: Path, depth: int) -> dict[str, Any]:
    path = SHIPPED / f"{source.lower()}.toml" if source.lower() in shipped_recipes() else folder / source
    if not path.suffix and not path.is_file():
        raise unknown("recipe", source, shipped_recipes())
    if depth > MAX_DEPTH:
        raise InputError(f"{path}: `extends` goes round in a circle, or more than {MAX_DEPTH} recipes deep.")
    with reading_toml(path) as content:
        table = anchor_functions(content, path.parent, depth=0)
    if not table:
        raise InputError(f"{path}: the recipe is empty.")
    if isinstance(init := table.get("init"), str) and init.lower() not in shipped_policies():
        table["init"] = str((path.parent / init).resolve())
    parent = table.pop("extends", None)
    return table if parent is None else merge(_read(str(parent), path.parent, depth + 1), table)


def anchor_functions(table: dict[str, Any], folder: Path, depth: int) -> dict[str, Any]:
    """The table with each `function = "file.py:name"` taken as relative to the recipe's folder."""
    if depth > MAX_DEPTH:
        raise RecursionError
    anchored = {
        k: anchor_functions(v, folder, depth + 1) if isinstance(v, dict) else v for k, v in table.items()
    }
    file, _, name = str(table.get("function", "")).rpartition(":")
    if file.endswith(".py"):
        anchored["function"] = f"{(folder / file).resolve()}:{name}"
    return anchored
