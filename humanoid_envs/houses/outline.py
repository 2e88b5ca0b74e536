"""Few boxes that make the edge of a ROS map's free space solid."""

import numpy as np
from scipy import ndimage

from humanoid_envs.houses.house import FREE, WALL_HEIGHT, Occupancy
from humanoid_envs.kernels import kernel


def outline_boxes(occupancy: Occupancy) -> np.ndarray:
    """Wall boxes that cover every blocked cell beside a free one, and no free cell. Shape (boxes, 7).

    Unknown cells are blocked, and so is everything beyond the image.
    """
    rows, columns = ndimage.find_objects((occupancy.cells == FREE).view(np.uint8))[0]
    margin = 4
    free = np.pad(occupancy.cells[rows, columns] == FREE, margin)
    # A box may reach a few cells into the blocked space, which lets one box serve a ragged wall.
    shell = ndimage.maximum_filter(free, 2 * margin - 1) & ~free
    bottom, top, left, right = np.array(_cover(ndimage.binary_dilation(free) & ~free, shell)).T
    x, y = occupancy.to_world(
        (left + right) / 2 + columns.start - margin, (bottom + top) / 2 + rows.start - margin
    )
    half_x, half_y = (right - left) * occupancy.resolution / 2, (top - bottom) * occupancy.resolution / 2
    return np.stack(np.broadcast_arrays(x, y, occupancy.origin[2], half_x, half_y, WALL_HEIGHT, 0), axis=1)


@kernel
def _cover(bare: np.ndarray, shell: np.ndarray) -> list[tuple[int, int, int, int]]:
    """Greedily cover `bare` with rectangles inside `shell`, as half-open rows and columns."""
    rectangles = []
    for i in range(bare.shape[0]):
        for j in range(bare.shape[1]):
            if bare[i, j]:
                best = _grow(shell, i, j, True)
                tall = _grow(shell, i, j, False)
                if _count(bare, tall) > _count(bare, best):
                    best = tall
                for row in range(best[0], best[1]):
                    for column in range(best[2], best[3]):
                        bare[row, column] = False
                rectangles.append(best)
    return rectangles


@kernel
def _grow(shell: np.ndarray, i: int, j: int, wide_first: bool) -> tuple[int, int, int, int]:
    bottom, top, left, right = i, i + 1, j, j + 1
    for wide in (wide_first, not wide_first):  # The shell never touches the array's border.
        while wide and _count(shell, (bottom, top, left - 1, left)) == top - bottom:
            left -= 1
        while wide and _count(shell, (bottom, top, right, right + 1)) == top - bottom:
            right += 1
        while not wide and _count(shell, (bottom - 1, bottom, left, right)) == right - left:
            bottom -= 1
        while not wide and _count(shell, (top, top + 1, left, right)) == right - left:
            top += 1
    return bottom, top, left, right


@kernel
def _count(cells: np.ndarray, rectangle: tuple[int, int, int, int]) -> int:
    count = 0
    for i in range(rectangle[0], rectangle[1]):
        for j in range(rectangle[2], rectangle[3]):
            count += int(cells[i, j])
    return count
