"""The kick that a derivative gives when its setpoint steps.

It lasts one cycle, and ros_control reports only every tenth. So a log mostly lacks it, and otherwise shows it
ten times too long. A limit on the output may have cut it, so its size is fitted.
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
    """Add derivative kicks to the output, each spread over one sample, at the size with the highest
    `score`.
    """
    impulses = np.r_[d * np.diff(hold(setpoint.time, setpoint.values, output.time)), 0.0]
    period, largest = float(np.median(np.diff(output.time))), float(np.abs(impulses).max())
    sizes = (np.clip(impulses, -share * largest, share * largest) for share in _SHARES)
    return max((replace(output, values=output.values + each / period) for each in sizes), key=score)
