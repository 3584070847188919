"""The unit of a time column whose name states none, where its values leave little doubt."""

from dataclasses import replace

import numpy as np

from reins_mcp.bags.log import Array
from reins_mcp.bags.tabular.time_axis import TimeAxis
from reins_mcp.bags.tabular.time_names import states_unknown_unit
from reins_mcp.bags.timing import SECONDS
from reins_mcp.errors import InvalidArgumentError

_SLOWEST_UNIX_STEP_SEC = 250
# Steps of 10 or 20 are as likely to be milliseconds.
_LARGEST_STEP_IN_SECONDS = 2


def usual_step(times: Array) -> float:
    """Return the median size of the non-zero steps between consecutive times, or 0 if there are none."""
    steps = np.abs(np.diff(times))
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def is_whole(values: Array) -> bool:
    """Whether every value is a whole number."""
    return bool((values == np.round(values)).all())


def unix_unit(times: Array) -> str | None:
    """Return the unit in which these are Unix times between 2001 and 2096, or None.

    A microcontroller's tick count can have such values too, so steps that are too large rule it out.
    """
    for unit in ("s", "ms", "us", "ns"):
        if 1e9 < np.median(times) * SECONDS[unit] < 4e9:
            return unit if usual_step(times) * SECONDS[unit] < _SLOWEST_UNIX_STEP_SEC else None
    return None


def with_assumed_unit(axis: TimeAxis, times: Array) -> TimeAxis:
    """Return the axis with its one likely unit and a warning, or raise an error that asks for `time_unit`."""
    step, first = usual_step(times), float(times.min())
    if axis.name == "timestamp" and _is_px4(times, step):
        unit, words = "us", "microseconds, as PX4 writes it"
    elif step < _LARGEST_STEP_IN_SECONDS and not (states_unknown_unit(axis.name) or _is_days(first, step)):
        unit, words = "s", "seconds"
    else:
        raise InvalidArgumentError(
            f"The unit of {axis.name} is not known: it starts at {first:.12g} and rises by {step:.6g} a row.",
            "Give time_unit (s, ms, us or ns). If it counts samples or ticks, give it as time_field, and "
            "the seconds per sample or tick as sample_period_sec.",
            time_column=axis.name,
        )
    warning = f"{axis.name} is taken as the time in {words}. For another unit, give time_unit."
    return replace(axis, unit=unit, assumption=warning)


def _is_px4(times: Array, step: float) -> bool:
    """Whole microseconds since a boot that is over, at 1 Hz to 4 kHz."""
    could_be_unix = 1e9 < times.min() < 4e9 and step % 60 == 0 and step <= 86400
    return is_whole(times) and 5e5 <= times.min() < 1e11 and 250 <= step < 1e6 and not could_be_unix


def _is_days(first: float, step: float) -> bool:
    """A spreadsheet's dates of this century, saved as numbers."""
    return 36526 < first < 73050 and 0 < step < 1e-3
