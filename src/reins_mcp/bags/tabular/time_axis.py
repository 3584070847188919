"""Turn the cells that hold a table's time into numbers."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reins_mcp.bags.log import Array
from reins_mcp.bags.tabular import cells, date_times
from reins_mcp.bags.tabular.cells import cell_at
from reins_mcp.bags.tabular.date_times import DAY_SEC
from reins_mcp.bags.tabular.layout import Layout
from reins_mcp.errors import InvalidArgumentError


@dataclass(frozen=True)
class TimeAxis:
    """Where a table's time comes from, and how to convert it to seconds."""

    name: str
    column: int | None
    """None if the rows are counted."""
    unit: str | None = None
    """A key of `SECONDS`, or None while it is unknown or the column counts samples."""
    period_sec: float | None = None
    is_clock: bool = False
    """Whether the cells are dates or times of day, and not numbers."""
    date_column: int | None = None
    fraction: tuple[int, float] | None = None
    """The column with the parts of a second, and the seconds in one of them."""
    assumption: str | None = None
    """A warning, if the log does not state the unit."""


class TimeReader:
    """Collects the time of one row after another."""

    def __init__(self, axis: TimeAxis, layout: Layout) -> None:
        self._axis = axis
        self._layout = layout
        self._times = array("d")
        self._dates: dict[str, int] = {}
        self._date_of_row = array("q")

    def add(self, row: Sequence[str]) -> bool:
        """Take a row's time, and say whether it has one."""
        axis, mark = self._axis, self._layout.decimal_mark
        date = ""
        if axis.column is None:
            is_data = any(cells.is_value(cell_at(row, column)) for column in self._layout.filled)
            time = float(len(self._times)) if is_data else None
        elif axis.is_clock:
            date, time = date_times.moment(cell_at(row, axis.column)) or ("", None)
            if axis.date_column is not None:
                # Some loggers write the date only when it changes.
                date = cell_at(row, axis.date_column) or next(reversed(self._dates), "")
        else:
            time = cells.number(cell_at(row, axis.column), mark)
        if time is not None and axis.fraction:
            part = cells.number(cell_at(row, axis.fraction[0]), mark)
            time = None if part is None else time + part * axis.fraction[1]
        if time is None or not math.isfinite(time):
            return False
        self._times.append(time)
        if axis.is_clock:
            self._date_of_row.append(self._dates.setdefault(date, len(self._dates)))
        return True

    def times(self) -> Array:
        """Return the collected times in the column's unit or, for dates and times of day, in seconds."""
        times = np.array(self._times)
        if not self._axis.is_clock or not times.size:
            return times
        if len(self._dates) == 1:
            passes_midnight = times.max() < DAY_SEC
            return np.unwrap(times, DAY_SEC - 3600, period=DAY_SEC) if passes_midnight else times
        dates, index = list(self._dates), np.array(self._date_of_row)
        readings = [times + DAY_SEC * np.array(days)[index] for days in date_times.readings(dates)]
        if len(readings) > 1:
            # 01/02 and then 02/02, with seconds between their times of day, are two days in a row.
            readings = [one for one in readings if np.abs(np.diff(one)).max() < DAY_SEC]
        if len(readings) != 1:
            raise InvalidArgumentError(
                f"In the dates of {self._axis.name}, such as {dates[0]!r} and {dates[1]!r}, "
                "the day and the month cannot be told apart.",
                "Write the dates as 2025-03-14, or give another time_field or sample_period_sec.",
            )
        return np.asarray(readings[0])
