"""The base of every config: frozen, typed, and checked once, on entry."""

from collections.abc import Mapping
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
Share = Annotated[float, pydantic.Field(ge=0, le=1)]


class Config(pydantic.BaseModel):
    """Settings whose keys are all known and whose numbers are all finite."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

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
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            item = ".".join(str(part) for part in first["loc"])
            cause = first["msg"].removeprefix("Value error, ")
            if first["type"] not in ("value_error", "missing"):
                cause += f", got {first['input']!r:.80}"
            raise InputError(": ".join(part for part in (source, item, cause) if part)) from None
