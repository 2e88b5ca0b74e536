"""Values as the cells of a page's table and of a CSV file."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

Rows = Iterable[Sequence[Any]]
MISSING = "\N{EN DASH}"


def shown(value: Any) -> str:
    """A value for people to read: numbers get three significant digits."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or (isinstance(value, float) and 99.95 <= abs(value) < 1e12):
        return f"{value:,.0f}"
    return (f"{value:#.3g}" if value else "0") if isinstance(value, float) else str(value)


def as_csv(header: Sequence[str], rows: Rows) -> bytes:
    """UTF-8 CSV in which no text can be taken for a formula, and a missing number is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows([_stored(value) for value in row] for row in (header, *rows))
    return text.getvalue().encode(errors="replace")


def _stored(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return value
