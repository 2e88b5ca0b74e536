"""Small videos for reports. They are slow to render, so each is named after what it shows, and made once."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from humanoid_baselines.reports.page import Page
from humanoid_baselines.views.three_motion import Motion, three_motion_frames
from humanoid_envs.physics.snapshot import Snapshot
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.video import write_video

FPS = 10
MOTION_SIZE = (176, 208)
LOOK = 1  # Raise it when the views change their look, so that old clips are made again.


def clip(
    page: Page,
    kind: str,
    content: Iterable[np.ndarray],
    size: tuple[int, int],
    frames: Callable[[Camera], Iterable[np.ndarray]],
    fps: float = FPS,
) -> str:
    """The name of a clip in the report's folder. `content` decides what it shows: an unchanged policy repeats it."""
    digest = hashlib.sha256(repr((LOOK, size, fps)).encode() + b"".join(part.tobytes() for part in content))
    name = f"{kind}-{digest.hexdigest()[:16]}.mp4"
    if page.folder.earlier(name) is None:
        with tempfile.TemporaryDirectory() as scratch, closing(Camera(*size)) as camera:
            write_video(video := Path(scratch, name), frames(camera), fps)
            page.folder.write({name: video.read_bytes()})
    return name


def three_motion_clip(page: Page, motions: Sequence[Motion], snapshot: Snapshot) -> str:
    """The three motions side by side."""
    poses = [motion.poses for motion in motions]
    return clip(
        page,
        "three-motion",
        poses,
        MOTION_SIZE,
        lambda camera: three_motion_frames(motions, snapshot, camera, FPS),
    )
