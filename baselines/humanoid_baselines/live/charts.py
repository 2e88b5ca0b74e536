"""Metrics and small plots as HTML. viser's own plots have neither bands nor gaps."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby

import numpy as np

WIDTH, LEFT = 320, 36  # Of a plot, and of its margin for labels.
BLUE, RED, GREEN, GREY, PALE = "#1750ac", "#c92a3d", "#1a8a45", "#6b7280", "#eef1f5"


def note(text: str, colour: str = GREY) -> str:
    """A few sentences."""
    style = f"margin:2px 12px 8px;font-size:12.5px;line-height:1.35;overflow-wrap:anywhere;color:{colour}"
    return f'<p style="{style}">{escape(text)}</p>' if text else ""


def status(headline: str, colour: str, values: Mapping[str, str]) -> str:
    """What is going on, above a row of named numbers."""
    cells = "".join(
        f'<div><div data-figure="{escape(name)}" style="font-size:14px;font-weight:600">{escape(value)}</div>'
        f'<div style="font-size:11px;color:{GREY}">{escape(name)}</div></div>'
        for name, value in values.items()
    )
    return (
        '<div style="margin:2px 10px 10px;padding:8px 10px;border-radius:6px;background:#f3f5f8;'
        'font-variant-numeric:tabular-nums;overflow-wrap:anywhere">'
        f'<div data-figure="headline" style="font-size:15px;font-weight:600;color:{colour}">{escape(headline)}</div>'
        f'<div style="display:grid;grid-template-columns:4fr 4fr 3fr;gap:4px;margin-top:4px">{cells}</div></div>'
    )


def line(title: str, values: Sequence[float], slots: int, span: str, bands: Sequence[str] = ()) -> str:
    """The latest of `slots` values, over bands of a colour for each. NaN leaves a gap."""
    y, height = np.array(values, float), 104
    known = y[np.isfinite(y)]
    low, high = -_round_up(-known.min(initial=0)), _round_up(known.max(initial=0))
    high = high if high > low else 1
    parts = [_bands(bands, slots, 6, height)]
    for tick in (low, (low + high) / 2, high):
        level = 6 + height * (high - tick) / (high - low)
        parts.append(f'<path d="M{LEFT} {level:.0f}H{WIDTH}" stroke="#0002" stroke-width=".6"/>')
        parts.append(_text(LEFT - 4, level + 3, f"{tick:.3g}", "end"))
    xs = _x(np.arange(len(y)) + 0.5 + slots - len(y), slots)
    points = zip(xs.tolist(), (6 + height * (high - y) / (high - low)).tolist(), strict=True)
    path = "".join(
        "M" + " ".join([f"{x:.1f},{level:.1f}" for x, level in run])
        for gap, run in groupby(points, lambda point: math.isnan(point[1]))
        if not gap
    )
    parts.append(f'<path d="{path}" fill="none" stroke="{BLUE}" stroke-width="1.5" stroke-linejoin="round"/>')
    latest = f"{y[-1]:.3g}" if len(y) and math.isfinite(y[-1]) else ""
    return _chart(title, latest, height + 22, [*parts, _times(span, height + 19)])


def strips(title: str, rows: Mapping[str, Sequence[str]], slots: int, span: str) -> str:
    """A row of colours for each name."""
    parts = []
    for row, (name, colours) in enumerate(rows.items()):
        parts.append(_bands(colours, slots, 4 + 16 * row, 12))
        parts.append(_text(LEFT - 4, 13 + 16 * row, name, "end"))
    return _chart(title, "", 16 * len(rows) + 16, [*parts, _times(span, 16 * len(rows) + 13)])


def bars(title: str, values: Mapping[str, float]) -> str:
    """Named values as bars, which are full at 1 and -1, with their sum."""
    parts, zero, full = [], 205, 70
    for row, (name, value) in enumerate(values.items()):
        length, top = full * min(abs(value), 1), 3 + 15 * row
        left, colour = (zero, GREEN) if value > 0 else (zero - length, RED)
        parts.append(f'<rect x="{left:.1f}" y="{top}" width="{length:.1f}" height="10" fill="{colour}"/>')
        parts += [_text(0, top + 9, name, "start"), _text(WIDTH, top + 9, f"{value:z.3f}", "end")]
    parts.append(f'<path d="M{zero} 0V{15 * len(values)}" stroke="#0004" stroke-width=".6"/>')
    return _chart(title, f"{sum(values.values()):.2f}", 15 * len(values) + 4, parts)


def legend(colours: Mapping[str, str]) -> str:
    """The meaning of the bands."""
    keys = "".join(
        f'<span style="padding:1px 7px;border:1px solid #0002;border-radius:3px;background:{colour}">'
        f"{escape(name)}</span>"
        for name, colour in colours.items()
    )
    style = f"display:flex;flex-wrap:wrap;justify-content:center;gap:6px;font-size:11px;color:{GREY}"
    return f'<div style="{style}">{keys}</div>'


def _chart(title: str, value: str, height: int, parts: Sequence[str]) -> str:
    return (
        '<div style="margin:4px 12px 10px"><div style="display:flex;justify-content:space-between;font-size:13px">'
        f'<b style="font-weight:600">{escape(title)}</b><span data-figure="{escape(title)}">{value}</span></div>'
        f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{escape(title)}" font-size="10" '
        f'style="display:block;width:100%">{"".join(parts)}</svg></div>'
    )


def _bands(colours: Sequence[str], slots: int, top: int, height: int) -> str:
    parts, slot = [], slots - len(colours)
    for colour, run in groupby(colours):
        left, slot = _x(slot, slots), slot + len(list(run))
        parts.append(
            f'<path d="M{left:.1f} {top}H{_x(slot, slots):.1f}v{height}H{left:.1f}z" fill="{colour}"/>'
        )
    return "".join(parts)


def _times(span: str, y: float) -> str:
    return _text(LEFT, y, f"{span} ago", "start") + _text(WIDTH, y, "now", "end")


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y:.0f}" text-anchor="{anchor}" fill="{GREY}">{escape(text)}</text>'


def _x(slot: int | np.ndarray, slots: int) -> np.ndarray:
    return LEFT + (WIDTH - LEFT) * np.divide(slot, slots)


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that an axis seldom moves."""
    if value <= 0:
        return 0
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value * (1 - 1e-9))
