"""A house from above, with what the navigator planned and what the robot walked."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from humanoid_agents.navigation import Plan
from humanoid_baselines.views.figures import save_figure
from humanoid_envs.errors import require_extra
from humanoid_envs.houses import ROBOT_RADIUS, Floor, House, floor_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WALL, _FURNITURE, _INFLATED, _UNKNOWN, _GOAL = "#30343b", "#c8a57c", "#e3e7ee", "#aeb3ba", "#cdebd2"


def house_plan(house: House, plan: Plan | None = None, track: np.ndarray | None = None) -> Figure:
    """The plan of a house, in metres. `track` holds the positions walked, x and y first: shape (n, 2+)."""
    require_extra("reports", "matplotlib")
    from matplotlib.figure import Figure

    left, bottom, right, top = house.bounds
    height = float(np.clip(8 * (top - bottom) / (right - left), 2.5, 10))
    figure = Figure(figsize=(9, height + 1.6), dpi=130, layout="compressed")
    axes = figure.subplots()
    handles = draw_house_plan(axes, house, plan, track)
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def save_house_plan(
    path: str | Path, house: House, plan: Plan | None = None, track: np.ndarray | None = None
) -> None:
    """Write `house_plan` as PNG, SVG or PDF, by the path's suffix."""
    save_figure(house_plan(house, plan, track), Path(path), dpi=130)


def draw_house_plan(
    axes: Axes, house: House, plan: Plan | None = None, track: np.ndarray | None = None
) -> list[Any]:
    """Draw on existing axes, and return the handles for a legend."""
    from matplotlib.patches import Patch

    floor = floor_of(house)
    x, y = (axis.ravel() for axis in floor.clearance.axes())
    axes.contourf(x, y, floor.clearance.values, [-1, ROBOT_RADIUS], colors=[_INFLATED])
    handles: list[Any] = [Patch(color=_INFLATED, label=f"inflated by {ROBOT_RADIUS} m")]
    if house.occupancy is not None:
        axes.contourf(x, y, floor.clearance.values, [-1, 1e-6], colors=[_UNKNOWN])
        handles.append(Patch(color=_UNKNOWN, label="occupied or unknown"))
    _draw_solids(axes, house)
    _draw_rooms(axes, floor)
    if plan is not None:
        axes.contourf(x, y, plan.depth.values, [0, 1], colors=[_GOAL])
        handles.append(Patch(color=_GOAL, label="goal"))
        handles += axes.plot(*plan.path.T, color="#e8912d", linewidth=1.2, label="A* path")
        handles += axes.plot(
            *plan.route.T, "o--", color="#1f63c6", linewidth=1.2, markersize=3, label="route"
        )
        handles += axes.plot(
            *plan.route[0], "o", color="black", markerfacecolor="white", zorder=4, label="start"
        )
    if track is not None and len(track):
        handles += axes.plot(
            *np.asarray(track)[:, :2].T, color="#c9283c", linewidth=1.5, label="track walked"
        )
    left, bottom, right, top = house.bounds
    axes.set(xlim=(left - 0.2, right + 0.2), ylim=(bottom - 0.2, top + 0.2), aspect="equal")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_title(house.name if len(house.name) < 70 else f"...{house.name[-67:]}", parse_math=False)
    axes.grid(alpha=0.25, linewidth=0.5)
    return handles


def _draw_solids(axes: Axes, house: House) -> None:
    from matplotlib.collections import PolyCollection

    x, y, yaw, half_x, half_y, _, is_furniture = house.boxes.T[:, :, None]
    corners = x + 1j * y + np.exp(1j * yaw) * (half_x * [-1, 1, 1, -1] + 1j * half_y * [-1, -1, 1, 1])
    outlines, furniture = np.stack([corners.real, corners.imag], axis=-1), is_furniture[:, 0] > 0
    axes.add_collection(PolyCollection(list(outlines[furniture]), fc=_FURNITURE, ec="#8a6a44", lw=0.5))
    axes.add_collection(PolyCollection(list(outlines[~furniture]), fc=_WALL, ec=_WALL, lw=0.3))
    for name, box, outline in zip(house.furniture, house.boxes[furniture], outlines[furniture], strict=True):
        width, height = np.ptp(outline, axis=0)
        if max(width, height) > 0.0075 * len(name) * (house.bounds[2] - house.bounds[0]):  # If it fits.
            turn = 90 if height > 1.2 * width else 0
            axes.text(box[0], box[1], name, ha="center", va="center", size=6, rotation=turn, parse_math=False)


def _draw_rooms(axes: Axes, floor: Floor) -> None:
    for index, (name, corners) in enumerate(floor.house.rooms.items()):
        if floor.house.occupancy is not None:
            axes.fill(*corners.T, fill=False, edgecolor="#6b4fa0", linestyle=":")
        # The name goes on the open floor nearest to the room's middle, which suits any shape of room.
        place = corners.mean(axis=0)
        if len(nodes := np.argwhere(floor.rooms == index)):
            points = floor.clearance.points(nodes)
            clearance = np.min(
                [floor.clearance.along(points + np.array([dx, 0])) for dx in (-0.4, 0, 0.4)], 0
            )
            place = points[np.argmax(6 * clearance - np.linalg.norm(points - points.mean(axis=0), axis=1))]
        axes.text(place[0], place[1], name, ha="center", va="center", size=9, zorder=5, parse_math=False)
