"""Errors that a user can fix, each worded as one line with the cause and the fix."""

import difflib
import importlib.util
import traceback
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in what the user gave us. The command line shows it without a traceback."""


def unknown(kind: str, name: object, valid: Iterable[str], listed: bool = True) -> InputError:
    """The error for a name that does not exist: it suggests the nearest and lists the valid ones."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint}" + listed * f" Valid: {', '.join(names) or 'none'}.")


def raised_in(what: str, error: Exception) -> InputError:
    """The error for users' code that raised, caught right around its call. It shows their own line."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    frames = [frame for frame in frames if not frame.filename.startswith("<frozen")]
    where = ""
    if frames:  # The deepest call in the user's own file, and not in a library that it went on to.
        frame = [frame for frame in frames if frame.filename == frames[0].filename][-1]
        where = f" at {frame.filename}, line {frame.lineno} (`{frame.line}`)"
    return InputError(f"{what} raised {type(error).__name__}{where}: {error}")


def require_extra(extra: str, *modules: str) -> None:
    """Check that the modules of an optional extra are installed, without importing them."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"This needs {module}, from the {extra!r} extra: "
                f'run `pip install ".[{extra}]"` in a clone of humanoid-envs.'
            )
