"""Reading YAML that people wrote, within limits.

Every scalar stays text until a schema says what it is: a room called `no` keeps its name, and `1e-1`
is a number where one is expected.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import pydantic
import yaml

from humanoid_envs.config import Config
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_text
from humanoid_envs.houses.house import name_key

MAX_BYTES = 1_000_000
MAX_DEPTH = 8
MAX_VALUES = 50_000
"""Counted with every alias written out."""

Coordinate = Annotated[float, pydantic.Field(ge=-1e4, le=1e4)]
"""In m. Farther out, a float32 pose would lose millimetres."""


class Section(Config):
    """A mapping in a YAML file. The case of its keys does not count, and an empty value is no value."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError(f"expected the keys {', '.join(cls.model_fields)}, got {values!r:.60}")
        values = {name_key(key): value for key, value in values.items()}
        return {
            key: value
            for key, value in values.items()
            if key not in cls.model_fields or value not in ("", "~", "null", "Null", "NULL")
        }


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file, as dicts, lists and strings."""
    try:
        text = read_text(path, MAX_BYTES).replace("\N{NO-BREAK SPACE}", " ")  # As pasted from a web page.
        events = yaml.parse(text, yaml.CBaseLoader)
        reader = _Reader(path, events)
        documents = [reader.value(event, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        cause = " ".join(part for part in (error.problem, error.context) if part)
        raise InputError(
            f"{path}: line {line}: not valid YAML: {cause}. Check brackets and indentation."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}.") from None
    documents = [document for document in documents if document]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(
            f"{path}: expected one YAML mapping, with `rooms:` (a house) or `image:` (a ROS map)."
        )
    return documents[0]


class _Reader:
    """Builds values from the parser's events, so that a limit stops the work as soon as it is passed.

    `yaml.load` has no limit on what aliases expand to, lets a repeated key win in silence, and refuses an
    anchor that is defined again, which YAML allows.
    """

    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self.path, self.events = path, events
        self.count = 0
        self.anchors: dict[str | None, tuple[Any, int]] = {}

    def error(self, event: Any, message: str) -> InputError:
        return InputError(f"{self.path}: line {event.start_mark.line + 1}: {message}.")

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self.error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        value: Any
        before = self.count
        self.count += 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(event, f"the alias *{event.anchor} comes before its anchor is complete")
            value, size = self.anchors[event.anchor]
            self.count += size
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value.strip()
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self.items()]
        else:
            value = self.mapping(depth + 1)
        if self.count > MAX_VALUES:
            raise self.error(event, f"more than the limit of {MAX_VALUES:,} values, counting aliases in full")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = value, self.count - before
        return value

    def items(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, depth: int) -> dict[str, Any]:
        mapping, merged, seen = {}, {}, set()
        for event in self.items():
            key, value = self.value(event, depth), self.value(next(self.events), depth)
            if not isinstance(key, str) or not name_key(key) or len(key.splitlines()) > 1:
                raise self.error(event, f"a key must be a name on one line, got {key!r:.60}")
            if name_key(key) in seen:
                raise self.error(event, f"{key!r} is given twice (case and underscores do not count)")
            seen.add(name_key(key))
            if key == "<<" and isinstance(value, dict):
                merged = value
            else:
                mapping[key] = value
        return merged | mapping
