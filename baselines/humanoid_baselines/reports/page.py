"""A report as it is put together: blocks for one HTML page, and the files that go beside it."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from humanoid_baselines.reports.cells import Rows, as_csv, shown
from humanoid_baselines.reports.folder import ReportFolder
from humanoid_baselines.views.figures import new_figure, paper_style
from humanoid_baselines.views.fonts import fonts_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PAGE = "report.html"
WIDTH = 7.0  # inches, the width of a paper's text


class Page:
    """One self-contained HTML page, with its figures and tables as files beside it.

    Nothing but clips is written before `save`.
    """

    def __init__(self, out: Path, videos: bool) -> None:
        self.folder, self.videos = ReportFolder(out), videos
        self.problems: list[str] = []  # Shown at the top.
        self.advice = ""  # On the files beside the page. A browser draws the page with its own fonts.
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        self._add("heading", text=text)

    def text(self, text: str) -> None:
        self._add("text", text=text)

    def facts(self, facts: Mapping[str, Any]) -> None:
        """Names and values. Those without a value are left out."""
        listed = {
            name: ", ".join(f"{key} {item}" for key, item in value.items())
            if isinstance(value, dict)
            else value
            for name, value in facts.items()
        }
        self._add(
            "facts", facts={name: shown(value) for name, value in listed.items() if value not in (None, "")}
        )

    def table(self, header: Sequence[str], rows: Rows, caption: str) -> None:
        """A cell may be a pair: a value, and a remark to go under it."""
        pairs = [[cell if isinstance(cell, tuple) else (cell, "") for cell in row] for row in rows]
        self._add(
            "table", header=header, rows=[[(shown(a), b) for a, b in row] for row in pairs], caption=caption
        )

    def csv(self, name: str, header: Sequence[str], rows: Rows) -> None:
        self._files[f"{name}.csv"] = as_csv(header, rows)

    @contextmanager
    def figure(self, name: str, height: float, caption: str, crosshair: str = "") -> Iterator[Figure]:
        """A figure to draw on, kept as SVG and PDF.

        `crosshair` is the unit of its x axes: figures with the same unit share one, which reads their labelled lines.
        """
        with paper_style():
            figure = new_figure(WIDTH, height)
            yield figure
            layout = figure.get_layout_engine()
            assert layout is not None
            with fonts_for(figure) as advice:
                # Lay it out once, so that both files and the crosshair agree on where the panels are.
                layout.execute(figure)
                figure.set_layout_engine(None)
                for suffix, undated in (("svg", "Date"), ("pdf", "CreationDate")):
                    figure.savefig(content := io.BytesIO(), format=suffix, metadata={undated: None})
                    self._files[f"{name}.{suffix}"] = content.getvalue()
        self.advice = self.advice or advice
        chart = {"unit": crosshair, "panels": [_panel(axes) for axes in figure.axes]} if crosshair else None
        source = _data_url("image/svg+xml", self._files[f"{name}.svg"])
        self._add("figure", name=name, caption=caption, source=source, chart=chart)

    def clips(self, clips: Sequence[tuple[str, str]]) -> None:
        """MP4 files that are in the folder already, each with its caption."""
        embedded = [
            (_data_url("video/mp4", self.folder.earlier(name) or b""), name, text) for name, text in clips
        ]
        self._add("clips", clips=embedded)

    def save(self, title: str) -> Path:
        """Write the page and its files, and return the page's path."""
        files = self._files | {PAGE: self._html(title).encode(errors="replace")}
        self.folder.write(files)
        clips = [name for block in self._blocks for _, name, _ in block.get("clips", ())]
        self.folder.tidy([*files, *clips], kept_suffixes=() if self.videos else (".mp4",))
        return self.folder.path / PAGE

    def _html(self, title: str) -> str:
        import jinja2

        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        tables = {
            name: _data_url("text/csv", csv) for name, csv in self._files.items() if name.endswith(".csv")
        }
        return templates.get_template(PAGE).render(
            title=title, problems=self.problems, blocks=self._blocks, tables=tables
        )

    def _add(self, kind: str, **content: Any) -> None:
        self._blocks.append({"kind": kind, **content})


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _panel(axes: Axes) -> dict[str, Any]:
    """Where a panel is, in fractions of the figure from its top left corner, and the lines in it."""
    from matplotlib.colors import to_hex

    left, bottom, width, height = axes.get_position().bounds
    lines = []
    for line in axes.lines:
        points = np.asarray(line.get_xydata())
        points = points[np.isfinite(points).all(axis=1)]
        if len(points) and not str(line.get_label()).startswith("_child"):  # Matplotlib's name for no label.
            x, y = points.T
            values = {"x": x.round(4).tolist(), "y": [float(f"{value:.5g}") for value in y]}  # As in a log.
            lines.append({"name": line.get_label(), "colour": to_hex(line.get_color()), **values})
    return {"box": [left, 1 - bottom - height, width, height], "range": axes.get_xlim(), "lines": lines}
