"""Errors that a user can fix, each worded as one line with the cause and the fix."""

import difflib
import importlib.util
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in what the user gave us. The command line shows it without a traceback."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist: it suggests the nearest and lists the valid ones."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Valid: {', '.join(names) or 'none'}.")


def require_extra(extra: str, *modules: str) -> None:
    """Check that the modules of an optional extra are installed, without importing them."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"This needs {module}, from the {extra!r} extra: "
                f'run `pip install ".[{extra}]"` in a clone of humanoid-envs.'
            )
