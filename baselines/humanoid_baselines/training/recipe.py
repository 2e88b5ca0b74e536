"""Recipes: TOML files that say what to train and how. See `docs/guides/training.md`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from humanoid_agents.dagger.config import DaggerConfig
from humanoid_agents.ppo.config import PPOConfig
from humanoid_agents.streaming.config import StreamConfig
from humanoid_baselines.training.inputs import anchored
from humanoid_baselines.training.migrations import migrated, renamed
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import reading_toml
from humanoid_envs.locomotion.tables import Layers
from humanoid_envs.registry import TABLES

SHIPPED = Path(__file__).parents[1] / "recipes"
ALGORITHMS = ("ppo", "stream", "dagger")
MAX_DEPTH = 16  # Of recipes that extend others.


class Recipe(Config):
    """Everything that decides a training run."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # A term's parameter may be `inf`.

    version: Literal[2] = 2
    summary: str = ""
    algorithm: str = "ppo"  # One of ALGORITHMS, or a user's "file.py:factory".
    env_id: str = "H1Velocity-v0"  # "file.py:Id" and "module:Id" first load the code that registers it.
    env: Mapping[str, Any] = {}  # Keywords for the env.
    num_envs: PositiveInt = 128
    steps: PositiveInt = 1_000_000  # Env steps, summed over the envs.
    # The steps of a first round and of each later one. The run ends after the first whose policy walks.
    rounds: tuple[PositiveInt, PositiveInt] | tuple[()] = ()
    seed: NonNegativeInt = 0
    init: str | None = None  # A shipped policy or a run folder to go on from.
    needs_init: bool = False  # For a later stage, which makes no sense from random weights.
    after: str = Field(default="", exclude=True)  # The recipe of the stage before, for --all-stages.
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

    def env_options(self) -> dict[str, Any]:
        """`env`, as the keywords of one of our envs."""
        tables = {
            key: {name: Layers(term) if isinstance(term, list) else term for name, term in terms.items()}
            for key, terms in self.env.items()
            if key in TABLES and isinstance(terms, Mapping)
        }
        return {**self.env, **tables}

    def round_at(self, steps: int) -> range:
        """The steps of the round that goes on from here. A run without `rounds` is one."""
        first, later = self.rounds or (self.steps, self.steps)
        start = steps - (steps - first) % later if self.rounds and steps >= first else 0
        return range(start, min(start + (later if start else first), self.steps))

    def as_json(self) -> dict[str, Any]:
        """The settings as `run.json` holds them."""
        return json.loads(self.model_dump_json())


def shipped_recipes() -> list[str]:
    """The names that `load_recipe` knows."""
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_recipe(source: str, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A shipped recipe or a TOML file, with nested `changes` laid over it."""
    return Recipe.parse(revised(_read(source, Path(), depth=0), renamed(changes or {})), source)


def stages_of(source: str) -> list[str]:
    """The recipes that lead from random weights to this one, itself last."""
    stages = [source]
    while before := load_recipe(stages[0]).after:
        if len(stages) > MAX_DEPTH:
            raise InputError(
                f"{source}: `after` goes round in a circle, or more than {MAX_DEPTH} recipes deep."
            )
        stages.insert(0, before)
    return stages


def revised(recipe: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's table with changes. Whoever gives `steps` without `rounds` wants them all."""
    return merge({**recipe, "rounds": []} if "steps" in changes else recipe, changes)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any], path: str = "") -> dict[str, Any]:
    """Tables are merged key by key, and other values replaced."""
    merged, combine = dict(base), _merge_term if path in [f"env.{name}." for name in TABLES] else _merge_value
    for key, new in changes.items():
        merged[key] = combine(merged[key], new, f"{path}{key}.") if key in merged else new
    return merged


def _merge_value(old: Any, new: Any, path: str) -> Any:
    return merge(old, new, path) if isinstance(old, Mapping) and isinstance(new, Mapping) else new


def _merge_term(old: Any, new: Any, path: str) -> Any:
    """A reward term given as a number is its weight.

    A term that one recipe defines and a later one removes becomes `[definition, false]`: the env refuses to
    remove a name that it does not know, and to forget the name would bring back a built-in term that has it.
    """
    old = old[0] if isinstance(old, list) and old else old
    if isinstance(new, list):
        return new
    if removes(new):
        return [old, False] if isinstance(old, Mapping) and "function" in old else new
    if (
        path.startswith("env.rewards.")
        and not removes(old)
        and isinstance(old, Mapping) != isinstance(new, Mapping)
    ):
        old, new = (value if isinstance(value, Mapping) else {"weight": value} for value in (old, new))
    return _merge_value(old, new, path)


def removes(setting: Any) -> bool:
    """Whether a term's setting takes it out of its table."""
    last = setting[-1] if isinstance(setting, list) and setting else setting
    return last is False or str(last).lower() == "none"


def _read(source: str, folder: Path, depth: int) -> dict[str, Any]:
    path = SHIPPED / f"{source.lower()}.toml" if source.lower() in shipped_recipes() else folder / source
    if not path.suffix and not path.is_file():
        raise unknown("recipe", source, shipped_recipes())
    if depth > MAX_DEPTH:
        raise InputError(f"{path}: `extends` goes round in a circle, or more than {MAX_DEPTH} recipes deep.")
    with reading_toml(path) as content:
        table = anchored(migrated(content, content.get("version")), path.parent)
    if not table:
        raise InputError(f"{path}: the recipe is empty.")
    parent = table.pop("extends", None)
    return table if parent is None else revised(_read(str(parent), path.parent, depth + 1), table)


def dotted(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted names, such as "env.rewards.feet_slide"."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat
