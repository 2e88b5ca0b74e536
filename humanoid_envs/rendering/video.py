"""Frames into a file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.files import atomic

INK = (0.1, 0.1, 0.1)  # The colour of a plain caption.


def check_video_path(path: Path) -> None:
    """Refuse, before any work is done, a video that could not be written."""
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise InputError(f"{path}: a video's name must end in .mp4 or .gif.")
    if path.suffix.lower() == ".mp4":
        require_extra("video", "imageio_ffmpeg")


def write_video(path: Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """Write an MP4, frame by frame, or a looping GIF."""
    check_video_path(path)
    gif = path.suffix.lower() == ".gif"
    options: dict = {"duration": 1000 / fps, "loop": 0} if gif else {"fps": fps, "macro_block_size": 2}
    with atomic(path) as temporary, imageio.get_writer(temporary, **options) as writer:
        for frame in frames:
            writer.append_data(frame)


def caption(frame: np.ndarray, lines: Sequence[tuple[str, Sequence[float]]]) -> np.ndarray:
    """The frame with lines of text, each with its RGB colour from 0 to 1, in its top left corner."""
    image = Image.fromarray(frame)
    size = max(len(frame) // 26, 11)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(size)
    for row, (text, colour) in enumerate(lines):
        fill = tuple(round(255 * channel) for channel in colour[:3])
        draw.text(
            (size * 0.7, size * (0.5 + 1.3 * row)), text, fill, font, stroke_width=1, stroke_fill="white"
        )
    return np.asarray(image)
