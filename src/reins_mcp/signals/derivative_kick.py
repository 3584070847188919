"""Derivative kick: the spike in a PID's output when its setpoint steps.

The spike lasts one control cycle, and ros_control reports only every tenth cycle. So a log usually misses it,
and otherwise shows it ten times too long. An output limit may have clipped it, so its size is fitted.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reins_mcp.bags.log import Series
from reins_mcp.signals.response import hold

_SHARES = (1.0, 0.5, 0.25, 0.12, 0.06, 0.0)


def without_kicks(output: Series, setpoint: Series) -> Series:
    """Remove derivative kicks from the output, by replacing the first sample after each step by the next."""
    steps = np.flatnonzero(np.diff(hold(setpoint.time, setpoint.values, output.time))[:-1]) + 1
    values = output.values.copy()
    values[steps] = values[steps + 1]
    return replace(output, values=values)


def with_kicks(output: Series, setpoint: Series, d: float, score: Callable[[Series], float]) -> Series:
    """Add a derivative kick, one sample long, to the output at each change of the setpoint.

    Several sizes of kick are tried, and the output with the highest `score` is returned.
    """
    impulses = np.r_[d * np.diff(hold(setpoint.time, setpoint.values, output.time)), 0.0]
    period, largest = float(np.median(np.diff(output.time))), float(np.abs(impulses).max())
    sizes = (np.clip(impulses, -share * largest, share * largest) for share in _SHARES)
    return max((replace(output, values=output.values + each / period) for each in sizes), key=score)
