"""The planar range scan."""

import math

import numpy as np

from humanoid_envs.kernels import kernel

SCAN_RAYS = 64
SCAN_RANGE = 5.0

_ANGLES = 2 * np.pi * np.arange(SCAN_RAYS) / SCAN_RAYS
_COS, _SIN = np.cos(_ANGLES), np.sin(_ANGLES)


@kernel(error_model="numpy")
def scan(poses: np.ndarray, boxes: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Ranges in m to boxes of any height, shape (robots, 64): ray 0 points ahead, the rest go anticlockwise.

    `poses` holds x, y and yaw, shape (robots, 3). Robot i sees `boxes[spans[i, 0] : spans[i, 1]]`, so
    robots can share one house or each have their own rows of a pool. Inside a box every range is 0.
    """
    ranges = np.full((len(poses), SCAN_RAYS), SCAN_RANGE, np.float32)
    for i in range(len(poses)):
        for b in range(spans[i, 0], spans[i, 1]):
            dx, dy, half_x, half_y = (
                poses[i, 0] - boxes[b, 0],
                poses[i, 1] - boxes[b, 1],
                boxes[b, 3],
                boxes[b, 4],
            )
            if not dx * dx + dy * dy < (SCAN_RANGE + half_x + half_y) ** 2:
                continue
            cos, sin = math.cos(boxes[b, 2]), math.sin(boxes[b, 2])
            x, y = cos * dx + sin * dy, cos * dy - sin * dx
            cos, sin = math.cos(poses[i, 2] - boxes[b, 2]), math.sin(poses[i, 2] - boxes[b, 2])
            for k in range(SCAN_RAYS):  # The slab test, in the box's frame. The tiny term avoids 0 / 0.
                per_x = 1 / (cos * _COS[k] - sin * _SIN[k] + 1e-30)
                per_y = 1 / (sin * _COS[k] + cos * _SIN[k] + 1e-30)
                enter = max(-x * per_x - half_x * abs(per_x), -y * per_y - half_y * abs(per_y), 0.0)
                leave = min(-x * per_x + half_x * abs(per_x), -y * per_y + half_y * abs(per_y))
                ranges[i, k] = min(ranges[i, k], enter if enter <= leave else SCAN_RANGE)
    return ranges
