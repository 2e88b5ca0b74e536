"""Sweep files: TOML that names a recipe, its variants and the seeds."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from humanoid_baselines.training.inputs import anchored
from humanoid_baselines.training.migrations import implied_collisions, renamed
from humanoid_baselines.training.recipe import Recipe, load_recipe, merge, shipped_recipes
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import reading_toml

SHIPPED = Path(__file__).parent
MAX_RUNS = 1000
MAX_EPISODES = 4096
MAX_NAME = 80
TAKEN_FOLDERS = re.compile(r"report|con|prn|aux|nul|(com|lpt)\d")  # The report's own, and Windows' devices.


class Sweep(Config):
    """Everything that decides the runs of a sweep."""

    version: Literal[1, 2] = 2
    summary: str = ""
    recipe: str
    seeds: tuple[Annotated[int, Field(strict=True, ge=0, lt=2**32)], ...] = (0, 1, 2)
    episodes: Annotated[int, Field(strict=True, ge=1, le=MAX_EPISODES)] = 64
    baseline: str | None = None  # The first variant by default.
    common: dict[str, Any] = {}  # noqa: RUF012  # Changes to the recipe for every variant.
    variants: dict[str, dict[str, Any]] = {"baseline": {}}  # noqa: RUF012

    @field_validator("seeds")
    @classmethod
    def _distinct_seeds(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if not seeds or len(set(seeds)) < len(seeds):
            raise ValueError("list one seed or more, each once, such as [0, 1, 2]")
        return seeds

    @model_validator(mode="after")
    def _distinct_variants(self) -> Self:
        if not 1 <= (runs := len(self.variants) * len(self.seeds)) <= MAX_RUNS:
            raise ValueError(f"variants times seeds must be from 1 to {MAX_RUNS:,} runs, got {runs:,}")
        seen: dict[str, str] = {}
        for name in self.variants:
            if not name.strip() or not name.isprintable() or len(name) > MAX_NAME:
                raise ValueError(
                    f"a variant's name is 1 to {MAX_NAME} printable characters, got {name!r:.90}"
                )
            for key in (unicodedata.normalize("NFKC", name).casefold().strip(), folder_name(name)):
                if seen.setdefault(key, name) != name:
                    raise ValueError(
                        f"variants {seen[key]!r} and {name!r} are too alike: names must differ by more than case"
                    )
        if self.baseline is not None and self.baseline not in self.variants:
            raise unknown("baseline", self.baseline, self.variants)
        return self

    def recipe_of(self, variant: str) -> Recipe:
        """The recipe with the common changes, and then the variant's own, on one thread."""
        changes = merge(self.common, self.variants[variant])
        if "seed" in changes:
            raise InputError("A sweep sets each run's seed: list them in `seeds`, or with --seeds.")
        if changes.get("threads", 1) != 1:
            raise InputError("Each run of a sweep has one thread: use --workers in place of `threads`.")
        return load_recipe(self.recipe, changes | {"threads": 1})


def folder_name(variant: str) -> str:
    """A name that is safe on every file system, and does not depend on the other variants."""
    plain = re.sub(r"[^a-z0-9_]+", "-", variant.lower())[:48].strip("-")
    if plain == variant and not TAKEN_FOLDERS.fullmatch(plain):
        return plain
    return f"{plain or 'variant'}-{hashlib.sha256(variant.encode()).hexdigest()[:8]}"


def shipped_sweeps() -> list[str]:
    """The names that `load_sweep` knows."""
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_sweep(source: str, changes: Mapping[str, Any] | None = None) -> Sweep:
    """A shipped sweep or a TOML file, with nested `changes` laid over it. Paths are relative to the file."""
    path = SHIPPED / f"{source.lower()}.toml" if source.lower() in shipped_sweeps() else Path(source)
    if not path.suffix and not path.is_file():
        raise unknown("sweep", source, shipped_sweeps())
    with reading_toml(path) as content:
        sweep = Sweep.parse(renamed(content), source)
    common = anchored(sweep.common, path.parent)
    variants = {name: anchored(own, path.parent) for name, own in sweep.variants.items()}
    for name, own in variants.items():
        if sweep.version == 1 and (implied := implied_collisions(merge(common, own))):
            variants[name] = merge(own, {"env": implied})
    shipped = sweep.recipe.lower() in shipped_recipes()
    recipe = sweep.recipe.lower() if shipped else str(path.parent / sweep.recipe)
    changes = dict(changes or {})
    common = merge(common, anchored(changes.pop("common", {}), Path()))
    return Sweep.parse(
        dict(sweep) | changes | {"recipe": recipe, "common": common, "variants": variants}, source
    )
