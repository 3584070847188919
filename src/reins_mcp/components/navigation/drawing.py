"""The map as a picture. It runs in the worker."""

import functools
import io
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.patches import Circle, Polygon
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from reins_mcp.components.navigation.grid import Grid
from reins_mcp.components.navigation.overlay import Overlay

_MARGIN_M = 0.5
_LONG_SIDE_INCHES, _DPI = 9.0, 100
_MOST_CELLS_ACROSS = 800
_OCCUPIED_FROM, _FREE_UP_TO = 65, 25
_UNKNOWN_GREY = 0.8
_BLUE, _RED, _GREEN, _PURPLE, _ORANGE = "#0b5cd5", "#e02020", "#0a8f3c", "#8a2be2", "#f08000"


def draw_map(
    grid: Grid, overlay: Overlay, radius_m: float | None
) -> tuple[bytes, dict[str, int], list[float]]:
    """Draw the map. Returns a PNG, the counts of cells, and the area shown as [x min, x max, y min, y max].

    That area is the known part of the map or, with `radius_m`, a square that reaches that far from the robot.
    """
    cells = np.frombuffer(grid.cells, dtype=np.int8).reshape(grid.height, grid.width)
    placing = (
        Affine2D().scale(grid.resolution).rotate(grid.origin.yaw).translate(*grid.origin.translation[:2])
    )
    left, right, bottom, top = view = _view(cells, placing, overlay, radius_m)
    scale = _LONG_SIDE_INCHES / max(right - left, top - bottom)
    size = max(scale * (right - left), 6) + 0.7, max(scale * (top - bottom), 2) + 1.0
    figure = Figure(figsize=size, dpi=_DPI, layout="constrained")
    axes = figure.subplots()
    corners = placing.inverted().transform([(x, y) for x in (left, right) for y in (bottom, top)])
    column, row = np.clip(corners.min(axis=0), 0, (grid.width - 1, grid.height - 1)).astype(int)
    column_end, row_end = np.maximum(corners.max(axis=0), (column, row)).astype(int) + 1
    shown = cells[row:row_end, column:column_end]
    shades, block = _shades(shown, max(right - left, top - bottom) / grid.resolution)
    extent = (column, column + shades.shape[1] * block, row, row + shades.shape[0] * block)
    axes.imshow(
        shades,
        cmap="gray",
        vmin=0,
        vmax=1,
        origin="lower",
        interpolation="nearest",
        extent=extent,
        transform=placing + axes.transData,
    )
    _draw_overlay(axes, overlay, (right - left) / 25)
    axes.set(xlim=(left, right), ylim=(bottom, top), facecolor=str(_UNKNOWN_GREY))
    axes.set_xlabel(f"x in {grid.frame} (m); white is free, black occupied, grey unknown", parse_math=False)
    axes.set_ylabel("y (m)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(
            MaxNLocator(16, steps=[1, 2, 5, 10], integer=max(right - left, top - bottom) > 5)
        )
    axes.grid(alpha=0.35, linewidth=0.5)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper center", ncols=6, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue(), _counts(cells), [round(edge, 2) for edge in view]


def _counts(cells: NDArray[np.int8]) -> dict[str, int]:
    counts = {
        "occupied": int((cells >= _OCCUPIED_FROM).sum()),
        "free": int(((cells >= 0) & (cells <= _FREE_UP_TO)).sum()),
        "unknown": int((cells < 0).sum()),
    }
    return {**counts, "uncertain": cells.size - sum(counts.values())}


def _shades(cells: NDArray[np.int8], cells_across: float) -> tuple[NDArray[np.float32], int]:
    """Each pixel has the darkest of its cells, so that no thin wall is lost from a large map."""
    shades = np.where(cells < 0, _UNKNOWN_GREY, 1 - cells.clip(0, 100) / np.float32(100)).astype(np.float32)
    block = max(1, math.ceil(cells_across / _MOST_CELLS_ACROSS))
    shades = np.pad(shades, [(0, -side % block) for side in cells.shape], constant_values=_UNKNOWN_GREY)
    return shades.reshape(len(shades) // block, block, -1, block).min(axis=(1, 3)), block


def _view(
    cells: NDArray[np.int8], placing: Affine2D, overlay: Overlay, radius_m: float | None
) -> list[float]:
    if radius_m and overlay.robot:
        x, y, _ = overlay.robot
        return [x - radius_m, x + radius_m, y - radius_m, y + radius_m]
    known = cells >= 0 if (cells >= 0).any() else np.ones(cells.shape, dtype=bool)
    rows, columns = (np.flatnonzero(known.any(axis=axis))[[0, -1]] + (0, 1) for axis in (1, 0))
    corners = placing.transform([(column, row) for row in rows for column in columns])
    marks = [*(place[1:3] for place in overlay.places), *([overlay.robot[:2]] if overlay.robot else [])]
    points = np.array([*corners, *marks, *overlay.path])
    low, high = points.min(axis=0) - _MARGIN_M, points.max(axis=0) + _MARGIN_M
    return [float(edge) for edge in (low[0], high[0], low[1], high[1])]


def _draw_overlay(axes: Axes, overlay: Overlay, arrow_m: float) -> None:
    if overlay.geofence:
        axes.add_patch(Polygon(overlay.geofence, fill=False, color=_ORANGE, ls="--", lw=2, label="geofence"))
    for index, (name, polygon) in enumerate(overlay.zones):
        label = None if index else "keep out"
        axes.add_patch(Polygon(polygon, fill=False, color=_RED, hatch="//", lw=1.5, label=label))
        _write(axes, _legible(name, f"#{index + 1} of zones"), polygon[0], _RED, 0)
    if overlay.path:
        axes.plot(*np.transpose(overlay.path), color=_GREEN, linewidth=2, label="path")
    if overlay.scan:
        axes.plot(*np.transpose(overlay.scan), ".", markersize=3, color=_RED, label="scan", zorder=3)
    if overlay.places:
        _draw_places(axes, overlay, arrow_m)
    if overlay.robot:
        x, y, yaw = overlay.robot
        axes.add_patch(
            Circle((x, y), overlay.robot_radius_m, color=_BLUE, alpha=0.45, label="robot", zorder=4)
        )
        reach = overlay.robot_radius_m + arrow_m
        tip = x + reach * math.cos(yaw), y + reach * math.sin(yaw)
        axes.annotate("", tip, (x, y), arrowprops={"arrowstyle": "-|>", "color": _BLUE, "lw": 2}, zorder=7)


def _draw_places(axes: Axes, overlay: Overlay, near_m: float) -> None:
    """A name that the font lacks is shown as its position in the list, from #1."""
    points = [place[1:3] for place in overlay.places]
    axes.scatter(*np.transpose(points), marker="D", color=_PURPLE, label="place", zorder=5)
    for index, (name, x, y, _) in enumerate(overlay.places):
        neighbours = sum(math.dist((x, y), other) < near_m for other in points[:index])
        _write(axes, _legible(name, f"#{index + 1} of places"), (x, y), _PURPLE, neighbours)


@functools.cache
def _glyphs() -> frozenset[int]:
    return frozenset(get_font(findfont(FontProperties())).get_charmap())


def _legible(name: str, otherwise: str) -> str:
    return name[:30] if all(ord(letter) in _glyphs() for letter in name) else otherwise


def _write(axes: Axes, text: str, at: tuple[float, float], colour: str, line: int) -> None:
    axes.annotate(
        text,
        at,
        xytext=(7, 7 + 13 * line),
        textcoords="offset points",
        color=colour,
        bbox={"fc": "white", "ec": "none", "alpha": 0.7, "pad": 1},
        parse_math=False,
        zorder=6,
    )
