"""A motion as a picture: what was commanded and what was measured, with its start and its end marked."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reins_mcp.recorder.channels import SENT
from reins_mcp.recorder.motion import Line, Motion, Quantity

_LABELS: dict[Quantity, str] = {
    "speed": "speed (m/s)",
    "turn": "turn rate (rad/s)",
    "joint": "joints (rad or m)",
    "other": "value",
    "distance": "obstacle (m)",
}
_LINES_A_PANEL = 8
_LEAST_SPAN = 1e-3
_LEAST_BEFORE_SEC = 3
_GAP_SEC = 0.5


def plot(motion: Motion) -> bytes:
    """Draw a PNG with one panel for each quantity that the recording shows, on a shared time axis."""
    panels = {name: lines for name in _LABELS if (lines := _lines_of(motion, name))}
    rows = max(len(panels), 1)
    figure = Figure(figsize=(9, 1 + 1.7 * rows), dpi=90, layout="constrained")
    column = figure.subplots(rows, 1, squeeze=False, sharex=True)[:, 0]
    for axes, (quantity, lines) in zip(column, panels.items(), strict=False):
        for line in lines:
            _draw(axes, line, motion.end)
        axes.set_ylabel(_LABELS[quantity], fontsize=9)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, frameon=False)
    endings = motion.own("ending")
    for axes in column:
        axes.grid(alpha=0.3)
        for start in motion.own("start"):
            axes.axvline(start["t"], color="0.3", linewidth=1, linestyle="-.")
        for ending in endings[:1]:
            axes.axvline(ending["t"], color="tab:red" if ending["error_code"] else "0.3", linewidth=1.2)
    reason = next((f": ended by {each['stop_reason']}" for each in endings if each["stop_reason"]), "")
    column[0].set_title(f"{motion.metadata.get('command_id')}{reason}", fontsize=10, parse_math=False)
    column[-1].set_xlabel("t (s); the vertical lines are the start (dash-dot) and the end (solid)")
    earliest = min((line.times[0] for lines in panels.values() for line in lines), default=0)
    before = max(_LEAST_BEFORE_SEC, motion.end - motion.began)
    column[-1].set_xlim(max(min(earliest, motion.began), motion.began - before, 0), motion.end + 0.05)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _lines_of(motion: Motion, quantity: Quantity) -> list[Line]:
    """The series to draw: those that change, and a sensor's that stays constant although it should not."""
    lines = [line for line in motion.lines.values() if line.quantity == quantity]
    if quantity == "distance":
        return [line for line in lines if np.isfinite(line.values).any()]
    changing = sorted((line for line in lines if line.span > _LEAST_SPAN), key=lambda line: -line.span)
    names = {line.name for line in changing}
    still = [line for line in lines if line.is_measured and line.name in names and line.span <= _LEAST_SPAN]
    # What Reins sent comes first, so that many joints or fields cannot crowd it out.
    return sorted([*changing, *still], key=lambda line: SENT not in line.topic)[:_LINES_A_PANEL]


def _draw(axes: Axes, line: Line, end: float) -> None:
    times, values = np.array(line.times), np.array(line.values)
    label = f"{line.topic} {line.name}".replace(SENT, "sent: ").replace("$", r"\$")[-48:].lstrip("_")
    if SENT in line.topic or (not line.is_measured and line.quantity in ("speed", "turn")):
        # A command holds until the next one.
        style = "--" if SENT in line.topic else ":"
        axes.step([*times, end], [*values, values[-1]], style, where="post", linewidth=1.1, label=label)
    else:
        periods = np.diff(times)
        gaps = np.flatnonzero(periods > max(_GAP_SEC, 5 * np.median(periods) if periods.size else 0)) + 1
        axes.plot(np.insert(times, gaps, np.nan), np.insert(values, gaps, np.nan), linewidth=1.1, label=label)
