"""The base of every config: frozen, typed, and checked once, on entry."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self

import pydantic

from humanoid_envs.errors import InputError, unknown


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"a range goes from low to high, got {bounds}")
    return bounds


Range = Annotated[tuple[float, float], pydantic.AfterValidator(_ordered)]
PositiveRange = Annotated[
    tuple[pydantic.PositiveFloat, pydantic.PositiveFloat], pydantic.AfterValidator(_ordered)
]
NonNegativeRange = Annotated[
    tuple[pydantic.NonNegativeFloat, pydantic.NonNegativeFloat], pydantic.AfterValidator(_ordered)
]
Share = Annotated[float, pydantic.Field(ge=0, le=1)]


class Config(pydantic.BaseModel):
    """Settings whose keys are all known and whose numbers are all finite."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    def __init__(self, **values: Any) -> None:
        with _refusing(type(self).__name__):
            super().__init__(**values)

    # Without this, pydantic would call it for nested settings too, whose errors would then lose their place.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise unknown("option", key, cls.model_fields)
        return values

    @classmethod
    def parse(cls, values: object, source: str = "") -> Self:
        """Check a user's settings. The error names `source` (a file, say), the item and the cause."""
        with _refusing(source):
            return cls.model_validate(values)


@contextmanager
def _refusing(source: str) -> Iterator[None]:
    try:
        yield
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        item = ".".join(str(part) for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] not in ("value_error", "missing"):
            cause += f", got {first['input']!r:.80}"
        raise InputError(": ".join(part for part in (source, item, cause) if part)) from None
