"""A recording with a chart beside it, in step with it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from humanoid_baselines.views.figures import new_figure, paper_style
from humanoid_baselines.views.fonts import fonts_for
from humanoid_baselines.views.recording import Recording, qpos_of
from humanoid_baselines.views.walk import STEPS_A_FRAME, walk_frame
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.rendering.camera import Camera, Mark, pose

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHART_INCHES = (6.4, 4.8)
PAGE_SECONDS = 10.0
_CURSOR = (200, 30, 45)


def traced_steps(recording: Recording) -> range:
    """The steps that a video shows. The last is among them, as it may be the fall."""
    return range((len(recording.records) - 1) % STEPS_A_FRAME, len(recording.records), STEPS_A_FRAME)


def traced_frames(
    recording: Recording,
    draw: Callable[[Figure], None],
    snapshot: Snapshot,
    camera: Camera,
    marks: Callable[[int], Sequence[Mark]] = lambda step: (),
) -> Iterator[np.ndarray]:
    """The Walk view, and what `draw` plots against seconds, faded beyond the present.

    Matplotlib is slower than the renderer, so it draws once for every `PAGE_SECONDS`.
    """
    seconds, until = recording.seconds, 0.0
    span = seconds[-1] / np.ceil(round(seconds[-1] / PAGE_SECONDS, 6))
    for index, step in enumerate(traced_steps(recording)):
        if seconds[step] > until + 1e-6:
            until += span
            page, boxes = _page(draw, until - span, until, camera.height)
        chart = page.copy()
        for left, top, right, bottom in boxes:
            x = round(right - (right - left) * (until - seconds[step]) / span)
            chart[top:bottom, x:right] = 170 + chart[top:bottom, x:right] // 3
            chart[top:bottom, x - 1 : x + 1] = _CURSOR
        robot = recording.records[step]
        yield np.hstack(
            [walk_frame(camera, pose(snapshot, qpos_of(robot)), robot, not index, marks(step)), chart]
        )


def _page(draw: Callable[[Figure], None], start: float, end: float, height: int) -> tuple[np.ndarray, list]:
    """The chart's pixels, and the left, top, right and bottom of each of its panels."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    with paper_style():
        figure = new_figure(*CHART_INCHES)
        figure.set_dpi(max(height + 0.01, 100) / CHART_INCHES[1])  # FreeType refuses letters under a pixel.
        draw(figure)
        figure.axes[0].set_xlim(start, end)
        canvas = FigureCanvasAgg(figure)
        with fonts_for(figure):
            canvas.draw()
    pixels = np.array(canvas.buffer_rgba())[..., :3]
    extents = [np.rint(axes.bbox.extents).astype(int) for axes in figure.axes]
    boxes = [(x0, len(pixels) - y1, x1, len(pixels) - y0) for x0, y0, x1, y1 in extents]
    return pixels[:height, : pixels.shape[1] // 2 * 2], boxes
