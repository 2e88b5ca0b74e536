"""Fonts for users' names. Matplotlib's own lacks many scripts, such as Chinese, Japanese and Korean."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def fonts_for(figure: Figure) -> Iterator[str]:
    """Save a figure within this: its texts fall back on the installed fonts that have their letters.

    Gives a line for the user if no font has some of them, or else nothing.
    """
    from matplotlib.text import Text

    lacking: set[str] = set()
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            families = {letter: _family_with(letter) for letter in text.get_text() if not letter.isascii()}
            lacking |= {letter for letter, family in families.items() if family is None}
            found = filter(None, families.values())
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *found])))
    advice = (
        "No font on this machine has some of the names' letters, so they are boxes in PDF and PNG figures. "
        "Install one that has, such as Noto Sans CJK, and run this again."
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        yield advice * bool(lacking)


@cache
def _family_with(letter: str) -> str | None:
    """Matplotlib's own list of fonts leaves out those that were installed after it first ran."""
    from matplotlib import font_manager, ft2font

    usual = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    if usual.get_char_index(ord(letter)):
        return usual.family_name
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("sans" not in path.lower(), path)):
        with suppress(OSError, RuntimeError):  # A damaged file, or a font of bitmaps.
            font = ft2font.FT2Font(path)
            if font.get_char_index(ord(letter)) and not font.style_flags & ft2font.StyleFlags.BOLD:
                _add(path)
                return font.family_name
    return None


@cache
def _add(path: str) -> None:
    from matplotlib.font_manager import fontManager

    fontManager.addfont(path)
