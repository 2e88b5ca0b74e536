"""ROS occupancy maps: a YAML file and its image."""

import difflib
import io
import os
import warnings
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from PIL import Image

from humanoid_envs.config import Share
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes
from humanoid_envs.houses.house import FREE, OCCUPIED, UNKNOWN, Occupancy, name_key
from humanoid_envs.houses.yaml_files import Coordinate, Section

MAX_PIXELS = 25_000_000
MAX_IMAGE_BYTES = 100_000_000
UNMAPPED_GREY = 205
"""What map savers write for space that was never seen."""


class RosMapFile(Section):
    """The keys of map_server."""

    image: str
    resolution: Annotated[float, pydantic.Field(ge=0.001, le=10)]
    origin: tuple[Coordinate, Coordinate, float]
    negate: bool = False
    occupied_thresh: Share = 0.65
    free_thresh: Share = 0.196
    mode: Annotated[
        Literal["trinary", "scale", "raw"], pydantic.BeforeValidator(lambda mode: str(mode).lower())
    ] = "trinary"

    @pydantic.model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh must not be above occupied_thresh")
        return self


def read_ros_map(path: Path, values: dict[str, Any]) -> Occupancy:
    """The cells of the map whose YAML file, at `path`, holds `values`."""
    file = RosMapFile.parse(_read_keys(values), str(path))
    try:
        channel_sum, opaque = _read_image(_find_image(path.parent, file.image))
    except InputError as error:
        raise InputError(f"{path}: image: {error}") from None
    cells = np.where(opaque, _classify(file, np.arange(3 * 255 + 1) / 3)[channel_sum], np.uint8(UNKNOWN))
    if not (cells == FREE).any():
        raise InputError(f"{path}: no cell of {file.image} is free. Check negate and free_thresh.")
    return Occupancy(cells[::-1], file.resolution, file.origin)


def _read_keys(values: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that map_server ignores. A misspelling of a missing key stays, to be refused."""
    missing = RosMapFile.model_fields.keys() - set(map(name_key, values))
    return {
        key: value
        for key, value in values.items()
        if name_key(key) in RosMapFile.model_fields
        or difflib.get_close_matches(name_key(key), missing, 1, 0.8)
    }


def _find_image(folder: Path, image: str) -> Path:
    """Where the YAML file says, or else beside it: savers write a path on the machine that they ran on."""
    places = folder / image, folder / PureWindowsPath(image).name  # That splits at either kind of slash.
    return next(filter(os.path.isfile, places), places[0])  # Path.is_file raises in a folder closed to us.


def _classify(file: RosMapFile, grey: np.ndarray) -> np.ndarray:
    p = grey / 100 if file.mode == "raw" else (grey if file.negate else 255 - grey) / 255
    cells = np.full(len(grey), UNKNOWN, np.uint8)
    cells[(p > file.occupied_thresh) & (p <= 1)] = OCCUPIED
    cells[(p < file.free_thresh) & ((grey != UNMAPPED_GREY) | (file.mode != "trinary"))] = FREE
    return cells


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Red plus green plus blue, and whether each pixel is opaque."""
    content = read_bytes(path, MAX_IMAGE_BYTES)
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image: Image.Image = Image.open(
                io.BytesIO(content), formats=("PNG", "PPM", "BMP", "JPEG", "TIFF")
            )
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        pixels = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError:
        raise InputError(f"{path}: more than the limit of {MAX_PIXELS:,} pixels.") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not a PGM, PNG, BMP, JPEG or TIFF image, or cut off.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: cut off or damaged ({error}).") from None
    return pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2], pixels[..., 3] == 255
