"""Recipes: TOML files that say what to train and how. See `docs/training.md`."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from humanoid_agents.dagger.config import DaggerConfig
from humanoid_agents.ppo.config import PPOConfig
from humanoid_agents.streaming.config import StreamConfig
from humanoid_baselines.training.inputs import anchored
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import read_text

SHIPPED = Path(__file__).parents[1] / "recipes"
ALGORITHMS = ("ppo", "stream", "dagger")
MAX_BYTES = 100_000
MAX_DEPTH = 16  # Of tables within tables, and of recipes that extend others.


class Recipe(Config):
    """Everything that decides a training run."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # A term's parameter may be `inf`.

    version: Literal[1] = 1
    summary: str = ""
    algorithm: str = "ppo"  # One of ALGORITHMS, or a user's "file.py:factory".
    env_id: str = "H1Velocity-v0"  # "file.py:Id" and "module:Id" first load the code that registers it.
    env: Mapping[str, Any] = {}  # Keywords for the env.
    num_envs: PositiveInt = 128
    steps: PositiveInt = 1_000_000  # Env steps, summed over the envs.
    seed: NonNegativeInt = 0
    init: str | None = None  # A shipped policy or a run folder to go on from.
    needs_init: bool = False  # For a later stage, which makes no sense from random weights.
    # Schedules stand at their last factor throughout, as they did when the weights of `init` were trained.
    skip_schedules: bool = Field(default_factory=lambda fields: bool(fields.get("init")))
    threads: PositiveInt | None = None  # All cores by default.
    backend: Literal["cpu", "warp"] = "cpu"  # The physics in training. Scores always come from "cpu".
    device: str = "cpu"  # Of PPO, and of Warp: "cpu", "cuda" or "cuda:1".
    checkpoint_seconds: PositiveFloat = 10.0
    ppo: PPOConfig = PPOConfig()
    stream: StreamConfig = StreamConfig()  # Also the student of DAgger.
    dagger: DaggerConfig = DaggerConfig()
    settings: Mapping[str, Any] = {}  # Keywords for a user's factory.

    @field_validator("algorithm")
    @classmethod
    def _known_algorithm(cls, name: str) -> str:
        if name not in ALGORITHMS and ":" not in name:
            raise unknown("algorithm", name, [*ALGORITHMS, "file.py:factory"])
        return name

    @field_validator("env")
    @classmethod
    def _only_options(cls, env: Mapping[str, Any]) -> Mapping[str, Any]:
        for key in env.keys() & {"env_id", "num_envs", "threads"}:
            raise ValueError(f"{key} is a field of the recipe, not an option of the env: use --{key}")
        return env

    def as_json(self) -> dict[str, Any]:
        """The settings as `run.json` holds them."""
        return json.loads(self.model_dump_json())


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


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's content, within the limits of size and nesting."""
    try:
        content = tomllib.loads(read_text(path, MAX_BYTES))
        _check_depth(content, 0)
        return content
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
    table = anchored(read_toml(path), path.parent)
    if not table:
        raise InputError(f"{path}: the recipe is empty.")
    parent = table.pop("extends", None)
    return table if parent is None else merge(_read(str(parent), path.parent, depth + 1), table)


def _check_depth(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def dotted(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted names, such as "env.rewards.feet_slide"."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat
