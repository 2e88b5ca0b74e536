"""The manifest of an entry, and the rules that it must keep."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, NonNegativeFloat, NonNegativeInt, model_validator

from humanoid_baselines.leaderboard.tracks import TRACKS
from humanoid_envs.config import Config
from humanoid_envs.errors import unknown
from humanoid_envs.scoring.agents import named_factories

MANIFEST = "entry.json"
TEXTS = ("name", "authors", "link", "summary", "tuning")  # These may be edited after submitting.
MIN_SEEDS, MAX_SEEDS, MAX_FILES = 5, 50, 200
BUDGETS = {"1M": 1_000_000, "5M": 5_000_000, "25M": 25_000_000}
OVERSHOOT = 0.01  # A learner that collects whole rollouts cannot stop on the very step.
OUR_CODE = "humanoid_baselines.learners"  # Beside the installed names, its factories run unasked.


def _own_file(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise ValueError(
            f"{name!r:.80} is not the plain name of a file: no path may leave the entry's folder"
        )
    return name


def _agent(agent: str) -> str:
    """A policy file, `file.py:factory`, `module:factory` or a shipped name."""
    _own_file(agent.rpartition(":")[0] or agent)
    return agent


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"must be one line of printable text, got {text!r:.80}")
    return text


def _claim(result: Mapping[str, JsonValue]) -> Mapping[str, JsonValue]:
    if result.get("ranked", True) is not True:  # Results of release 0.1.0 do not say.
        raise ValueError("it is unranked, so it cannot go on the board")
    for key in ("score", "return") if result else ():
        value = result.get(key, None if key == "score" else 0)
        if not (isinstance(value, int | float) and abs(value) < 1e12):
            raise ValueError(f"it has no number for {key!r}")
    return result


FileName = Annotated[str, AfterValidator(_own_file)]
Line = Annotated[str, Field(max_length=300), AfterValidator(_one_line)]
Result = Mapping[str, JsonValue]  # What `evaluate` returned.


class Seed(Config):
    """One training seed. On the continual track, it is the lifetime's."""

    seed: Annotated[int, Field(ge=0, lt=2**63)]
    agent: Annotated[str, AfterValidator(_agent)]
    curve: FileName | None = None
    command: Annotated[str, Field(max_length=5000)] = ""
    steps: Annotated[NonNegativeInt, Field(lt=2**63)] = 0
    core_seconds: NonNegativeFloat = 0.0
    versions: Mapping[str, str] = {}  # These two are its own run's, where there is one.
    hardware: Mapping[str, str | int] = {}
    result: Annotated[Result, AfterValidator(_claim)] = Field(default_factory=dict)  # Its claim, if any.

    @property
    def is_data(self) -> bool:
        return self.agent.endswith(".onnx") and ":" not in self.agent

    @property
    def is_code(self) -> bool:
        """Whether scoring it runs anything but what is installed with the verifier."""
        ours = self.agent in named_factories() or self.agent.rpartition(":")[0] == OUR_CODE
        return not (self.is_data or ours)

    @property
    def file(self) -> str | None:
        """The entry's file that holds the agent, unless it is installed code."""
        source = self.agent.partition(":")[0]
        return source if self.is_data or (source.endswith(".py") and ":" in self.agent) else None


class Entry(Config):
    """All of `entry.json` but its stamp and its checksum."""

    name: Annotated[Line, Field(min_length=1, max_length=80)]
    authors: Line = ""
    link: Line = ""
    summary: Line = ""
    tuning: Line = ""  # How much its settings were tuned.
    track: str
    env_id: str
    budget: str | None = None  # Makes it an entry of the algorithm division.
    trained: bool = True
    replay: bool | None = None  # These two are the continual track's.
    pretrained: bool | None = None
    walker: FileName | None = None  # The house track's.
    settings: Mapping[str, JsonValue] = {}  # These three hold what all its runs have in common.
    versions: Mapping[str, str] = {}
    hardware: Mapping[str, str | int] = {}
    files: Annotated[Mapping[FileName, str], Field(max_length=MAX_FILES)]  # Their SHA-256.
    seeds: Annotated[tuple[Seed, ...], Field(max_length=MAX_SEEDS)]

    @property
    def is_code(self) -> bool:
        return any(seed.is_code for seed in self.seeds)

    @property
    def agents(self) -> set[tuple[str | None, ...]]:
        """Each of its agents, by content and not by the names of files."""
        if self.is_code:
            content = sorted(self.files[name] for name in self.files.keys() - {s.curve for s in self.seeds})
            return {(seed.agent.rpartition(":")[2], *content) for seed in self.seeds}
        known = {**named_factories(), **self.files}
        return {(known.get(seed.agent, seed.agent), self.files.get(self.walker or "")) for seed in self.seeds}

    def checksum(self) -> str:
        """Of all that bears on the ranking. Fields at their defaults are left out, so that more can be added."""
        facts = self.model_dump(mode="json", exclude=set(TEXTS), exclude_defaults=True)
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    @model_validator(mode="after")
    def _keeps_the_rules(self) -> Self:
        if self.track not in TRACKS:
            raise unknown("track", self.track, TRACKS)
        if self.env_id not in (env_ids := TRACKS[self.track].env_ids):
            raise ValueError(
                f"it is for {self.env_id:.40}, but the {self.track} track is scored on "
                f"{' or '.join(env_ids)}: scores of other envs and versions do not compare"
            )
        if self.walker and self.env_id != TRACKS["house"].env_ids[0]:
            raise ValueError(f"{self.env_id} takes no walker")
        named = [self.walker, *(name for seed in self.seeds for name in (seed.file, seed.curve))]
        for name in named:
            if name and name not in self.files:
                raise ValueError(f"{name} is not among its files")
        self._check_seeds()
        if self.budget is not None:
            self._check_budget(self.budget)
        if self.track == "continual" and None in (self.replay, self.pretrained):
            raise ValueError("a continual entry says whether it replays, and whether it starts pretrained")
        return self

    def _check_seeds(self) -> None:
        count = len(self.seeds)
        if self.trained and count < MIN_SEEDS:
            raise ValueError(f"too few seeds: a trained agent needs {MIN_SEEDS} or more, and it has {count}")
        if not self.trained and count != 1:
            raise ValueError(f"an agent that is not trained has one seed, and it has {count}")
        if not self.trained and self.track != "continual" and (self.seeds[0].steps or self.seeds[0].curve):
            raise ValueError(f"it has a record of training, so it needs {MIN_SEEDS} seeds or more")
        if repeated := _repeated([seed.seed for seed in self.seeds]):
            raise ValueError(f"seed {repeated[0]} is repeated")
        agents = [self.files[seed.agent] if seed.is_data else seed.agent for seed in self.seeds]
        if (repeated := _repeated(agents)) and self.track != "continual":  # There, a seed is a lifetime.
            raise ValueError(
                f"a seed is repeated: two have the same agent, {self.seeds[agents.index(repeated[0])].agent}"
            )

    def _check_budget(self, budget: str) -> None:
        if budget not in BUDGETS:
            raise unknown("budget", budget, BUDGETS)
        if not (TRACKS[self.track].algorithms_by and self.trained):
            raise ValueError("only trained agents have a budget, and not on the continual or house track")
        for seed in self.seeds:
            if seed.steps > BUDGETS[budget] * (1 + OVERSHOOT):
                raise ValueError(f"seed {seed.seed} took {seed.steps:,} steps, over the budget of {budget}")


def _repeated(values: list[Any]) -> list[Any]:
    return [value for index, value in enumerate(values) if value in values[:index]]
