"""Pictures of responses, as PNG bytes."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator
from numpy.typing import NDArray

from reins_mcp.bags.log import Array, Series
from reins_mcp.signals.model import Fit
from reins_mcp.signals.response import Response

_POINTS = 3000
_WANTED, _MEASURED, _OTHER = "0.35", "tab:blue", "tab:orange"


def response_plot(
    responses: Mapping[str, Response], threshold: float | None, extras: Sequence[Series] = ()
) -> bytes:
    """A column for each response: setpoint and feedback, the error, and any other series beneath."""
    figure, grid = _figure(2 + len(extras), len(responses))
    for column, (title, response) in zip(grid.T, responses.items(), strict=True):
        _line(column[0], response.time, response.setpoint, _WANTED, "setpoint", linestyle="--")
        _line(column[0], response.time, response.feedback, _MEASURED, "feedback")
        column[0].set_title(title, fontsize=10, parse_math=False)
        _line(column[1], response.time, response.error, _MEASURED, "error")
        if threshold:
            column[1].axhspan(-threshold, threshold, color="tab:green", alpha=0.2, label=f"±{threshold:g}")
            # Linear within the band and logarithmic outside, so that both the step and what is left show.
            column[1].set_yscale("symlog", linthresh=threshold, linscale=0.5)
            column[1].yaxis.set_major_locator(
                FixedLocator(np.outer((-1, 1), threshold * 10.0 ** np.arange(6)).ravel().tolist())
            )
            column[1].yaxis.set_major_formatter("{x:.3g}")
        for axes, series in zip(column[2:], extras, strict=True):
            _line(axes, series.time, series.values, _OTHER, series.name)
        column[0].set_xlim(response.time[0], response.time[-1])
    return _png(figure)


def series_plot(series: Sequence[Series]) -> bytes:
    """Return a PNG with one panel for each series, on a shared time axis."""
    figure, grid = _figure(len(series), 1)
    for axes, one in zip(grid[:, 0], series, strict=True):
        _line(axes, one.time, one.values, _MEASURED, one.name)
    return _png(figure)


def columns_plot(label: str, across: Array | list[str], columns: Sequence[tuple[str, Array]]) -> bytes:
    """Return a PNG of each column against `across`: lines if that holds numbers, or bars for labels."""
    figure, grid = _figure(len(columns), 1)
    for axes, (name, values) in zip(grid[:, 0], columns, strict=True):
        if isinstance(across, list):
            axes.bar(range(len(across)), values, color=_MEASURED, label=name.replace("$", r"\$").lstrip("_"))
            axes.set_xticks(range(len(across)), across, rotation=30, ha="right", parse_math=False)
        else:
            kept = np.isfinite(across) & np.isfinite(values)
            marker = "." if kept.sum() <= 100 else ""
            _line(axes, across[kept], values[kept], _MEASURED, name, marker=marker)
    grid[-1, 0].set_xlabel("t (s)" if label == "t" else label, parse_math=False)
    return _png(figure)


def fit_plot(time: Array, inputs: Array, fit: Fit, step: tuple[Array, Array] | None) -> bytes:
    """The data with the model's output and, if gains were found, their predicted step response."""
    figure, grid = _figure(3 if step else 2, 1, share_time=False)
    rate = " rate" if fit.model.kind == "motor_position" else ""
    _line(grid[0, 0], fit.time, fit.measured, _MEASURED, f"output{rate}", alpha=0.6)
    _line(grid[0, 0], fit.time, fit.modelled, _OTHER, f"{fit.model.kind}, fit {fit.fit_pct:.0f}%")
    _line(grid[1, 0], time, inputs, _WANTED, "input")
    if step:
        grid[2, 0].axhline(1, color=_WANTED, linestyle="--", linewidth=1)
        _line(grid[2, 0], *step, _OTHER, "predicted unit step with the proposed gains")
    return _png(figure)


def _figure(rows: int, columns: int, share_time: bool = True) -> tuple[Figure, Any]:
    figure = Figure(figsize=(7 + 2 * columns, 1.2 + 1.8 * rows), dpi=90, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharex="col" if share_time else False, sharey="row")
    for axes in grid[-1]:
        axes.set_xlabel("time (s)")
    return figure, grid


def _line(axes: Axes, time: Array, values: Array, color: str, label: str, **style: Any) -> None:
    gaps = _gaps(time)
    resumed = time[gaps]
    block = 2 * time.size // _POINTS
    if block > 2:
        # Each block's extremes, so that no peak is thinned away.
        blocks = values[: values.size // block * block].reshape(-1, block)
        ends = np.sort([blocks.argmin(axis=1), blocks.argmax(axis=1)], axis=0).T
        kept = (ends + block * np.arange(len(blocks))[:, None]).ravel()
        kept = np.unique(np.r_[kept, gaps - 1, gaps])
        time, values = time[kept], values[kept]
    if gaps.size:
        breaks = np.searchsorted(time, resumed)
        time, values = np.insert(time, breaks, resumed), np.insert(values, breaks, np.nan)
    drawn = np.r_[False, np.isfinite(values), False]
    if (alone := drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]).any():
        style |= {"marker": ".", "markevery": np.flatnonzero(alone).tolist()}
    axes.plot(time, values, color=color, label=label.replace("$", r"\$").lstrip("_"), linewidth=1.1, **style)


def _gaps(time: Array) -> NDArray[np.intp]:
    """The samples that follow a silence: far longer than the usual step, and long enough to be seen."""
    steps = np.diff(time)
    if not (steps > 0).any():
        return np.zeros(0, np.intp)
    usual = np.percentile(steps[steps > 0], 75, method="lower")
    return np.flatnonzero(steps > max(5 * usual, np.ptp(time) / 500)) + 1


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.legend(loc="best", fontsize=8, framealpha=0.7)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
