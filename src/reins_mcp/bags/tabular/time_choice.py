"""Chooses a table's time column, by its name and by whether its values advance steadily."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reins_mcp.bags.log import Array
from reins_mcp.bags.tabular import date_times
from reins_mcp.bags.tabular.cells import cell_at, number
from reins_mcp.bags.tabular.layout import Layout
from reins_mcp.bags.tabular.lines import SAVE_AS_UTF8
from reins_mcp.bags.tabular.stated_period import stated_period
from reins_mcp.bags.tabular.time_axis import TimeAxis, TimeReader
from reins_mcp.bags.tabular.time_names import TimeNameRank, stem, time_name_rank, unit_in
from reins_mcp.bags.tabular.time_units import is_whole, unix_unit, usual_step, with_assumed_unit
from reins_mcp.bags.timing import ROW_NUMBER, SECONDS, Timing
from reins_mcp.errors import InvalidArgumentError

_MAX_CANDIDATES = 32
_PARTS = ("ms", "us", "ns")


@dataclass(frozen=True)
class _Candidate:
    axis: TimeAxis
    times: Array
    """The column's times in the first rows of the file."""
    rank: TimeNameRank

    @property
    def span_sec(self) -> float:
        return float(np.ptp(self.times)) * SECONDS[self.axis.unit or "s"]

    @property
    def distinct(self) -> int:
        return np.unique(self.times).size


def choose_time(layout: Layout, timing: Timing, given_column: int | None) -> TimeAxis:
    """Choose the time column and its unit. Raise `InvalidArgumentError` if either is unclear.

    `given_column` is the index of the column that `timing.field` names, if it names one.
    """
    if timing.sample_period_sec:
        name = ROW_NUMBER if given_column is None else layout.names[given_column]
        return TimeAxis(name, given_column, period_sec=timing.sample_period_sec)
    candidates = _candidates(layout)
    running = [one for one in candidates if _runs(one)]
    if given_column is not None:
        chosen = _with_unit_from(running, _candidate(layout, given_column))
    elif running:
        chosen = _best([_with_unit_from(running, one) for one in running])
    elif found := _unnamed(layout) or next((one for one in candidates if _is_plain(one)), None):
        chosen = found
    elif period := stated_period(layout):
        return _counted(layout, period)
    else:
        raise _no_time(layout)
    return _with_unit(chosen, layout, timing)


def _with_unit(chosen: _Candidate, layout: Layout, timing: Timing) -> TimeAxis:
    axis = chosen.axis
    if not chosen.times.size:
        raise InvalidArgumentError(
            f"{axis.name} holds no times.", "Give another time_field, or sample_period_sec."
        )
    if timing.unit and timing.unit != "s" and (axis.is_clock or axis.fraction):
        raise InvalidArgumentError(
            f"{axis.name} states its own unit, so time_unit cannot be {timing.unit}.",
            "Leave time_unit out, or give another time_field.",
        )
    if timing.unit:
        return replace(axis, unit=timing.unit, assumption=None)
    if re.search("\ufffd_?s", axis.name):
        raise InvalidArgumentError(
            f"The log is not UTF-8, so the unit in {axis.name} cannot be read.",
            f"{SAVE_AS_UTF8} Or give time_unit.",
        )
    if axis.unit:
        return axis
    if _counts(chosen.times) and (period := stated_period(layout)):
        return replace(axis, period_sec=period)
    return with_assumed_unit(axis, chosen.times)


def _candidates(layout: Layout) -> list[_Candidate]:
    """The columns with a name like a time's, or with times of day in them."""
    columns = [
        column
        for column, name in layout.names.items()
        if time_name_rank(name) or (column in layout.filled and _is_clock(layout, column))
    ]
    columns.sort(key=lambda column: -time_name_rank(layout.names[column]))
    found = [_candidate(layout, column) for column in columns[:_MAX_CANDIDATES]]
    parts = {one.axis.fraction[0] for one in found if one.axis.fraction}
    parts |= {one.axis.date_column for one in found if one.axis.date_column is not None}
    return [one for one in found if one.axis.column not in parts]


def _candidate(layout: Layout, column: int) -> _Candidate:
    name = layout.names[column]
    axis, rank = TimeAxis(name, column, unit_in(name)), time_name_rank(name)
    if _is_clock(layout, column):
        axis = replace(axis, unit="s", is_clock=True, date_column=_date_beside(layout, column))
        if all(re.fullmatch(r"\d+:\d\d|", cell_at(row, column)) for row in layout.body):
            axis = replace(axis, assumption=f"{name} is taken as minutes and seconds, not hours and minutes.")
    times = _head_times(axis, layout)
    if axis.is_clock and _changes(times):
        rank = max(rank, TimeNameRank.QUALIFIED)
    if times.size and (fraction := _fraction_beside(layout, axis, times)):
        axis = replace(axis, name=f"{name} + {layout.names[fraction[0]]}", unit="s", fraction=fraction)
        times, rank = _head_times(axis, layout), max(rank, TimeNameRank.QUALIFIED)
    if times.size and not axis.unit:
        axis = replace(axis, unit=unix_unit(times))
    return _Candidate(axis, times, rank)


def _head_times(axis: TimeAxis, layout: Layout) -> Array:
    reader = TimeReader(axis, layout)
    for row in layout.body:
        reader.add(row)
    return reader.times()


def _is_clock(layout: Layout, column: int) -> bool:
    texts = [text for row in layout.body[:20] if (text := cell_at(row, column))]
    clocks = [text for text in texts if number(text, layout.decimal_mark) is None and date_times.moment(text)]
    return len(clocks) * 2 > len(texts)


def _date_beside(layout: Layout, column: int) -> int | None:
    """The column of dates next to a column of times of day."""
    row = layout.body[0]
    date, seconds = date_times.moment(cell_at(row, column)) or ("", 0.0)
    if date or seconds >= date_times.DAY_SEC:
        return None
    for other in (column - 1, column + 1):
        text = cell_at(row, other) if other in layout.names else ""
        if date_times.is_date(text) and (not text.isdigit() or "dat" in layout.names[other].casefold()):
            return other
    return None


def _fraction_beside(layout: Layout, axis: TimeAxis, seconds: Array) -> tuple[int, float] | None:
    """The next column, if this one has whole seconds and that one the rest, as in a ROS stamp."""
    assert axis.column is not None
    column = axis.column + 1
    if column not in layout.names or axis.unit not in ("s", None) or not is_whole(seconds):
        return None
    parts = _head_times(TimeAxis("", column), layout)
    if not parts.size or not is_whole(parts) or parts.min() < 0:
        return None
    if layout.is_named(column):
        name = layout.names[column]
        is_sibling = stem(name) == stem(axis.name)
        unit = unit_in(name) if is_sibling or time_name_rank(name) >= TimeNameRank.QUALIFIED else None
        is_half_of_stamp = is_sibling and bool(re.search("nano|[nu]sec", name.casefold()))
    else:
        unit = next((unit for unit in _PARTS if parts.max() * SECONDS[unit] < 1), None)
        is_half_of_stamp = unit == "ns" and bool(unix_unit(seconds))
    if unit not in _PARTS or parts.max() * SECONDS[unit] >= 1:
        return None
    fraction = (column, SECONDS[unit])
    if is_half_of_stamp:
        return fraction
    # Otherwise the values must show it: the parts start again with each second, and the sum runs evenly.
    times = _head_times(replace(axis, fraction=fraction), layout)
    starts_again = np.ptp(parts) * SECONDS[unit] > 0.4 and usual_step(seconds) == 1
    return fraction if starts_again and _changes(seconds) < 0.6 and _is_even(times) else None


def _changes(times: Array) -> float:
    """The share of rows whose time differs from that of the row before."""
    return float(np.mean(np.diff(times) != 0)) if times.size > 1 else 0.0


def _is_even(times: Array) -> bool:
    steps, usual = np.diff(times), usual_step(times)
    steps = steps[steps != 0] * np.sign(times[-1] - times[0])
    return _changes(times) > 0.2 and np.mean((steps > usual / 3) & (steps < usual * 3)) >= 0.8


def _counts(times: Array) -> bool:
    return is_whole(times) and usual_step(times) == 1 and _changes(times) > 0.9


def _runs(one: _Candidate) -> bool:
    """Whether it goes one way, as a clock does and a cycle time does not."""
    steps = np.diff(one.times)
    moves = steps[steps != 0]
    if not moves.size or max(np.mean(moves > 0), np.mean(moves < 0)) < 0.9:
        # Rows that were merged from several sources may be a little out of order.
        return bool(moves.size > 20 and np.abs(moves).max() < 0.1 * abs(one.times[-1] - one.times[0]))
    if one.rank >= TimeNameRank.PLAIN or one.axis.is_clock or one.axis.fraction:
        return True
    return (
        _is_even(one.times)
        if one.rank == TimeNameRank.UNIT_ONLY
        else _changes(one.times) > 0.2 or moves.size > 9
    )


def _is_plain(one: _Candidate) -> bool:
    """Whether it is named as the time, even if it does not advance. Reading it then says what is wrong."""
    return one.rank >= TimeNameRank.PLAIN and (one.times.size < 2 or bool(np.ptp(one.times)))


def _agree(one: _Candidate, other: _Candidate) -> bool:
    tick = max(usual_step(each.times) * SECONDS[each.axis.unit or "s"] for each in (one, other))
    longer = max(one.span_sec, other.span_sec)
    return abs(one.span_sec - other.span_sec) <= 0.05 * longer + min(tick, longer / 2)


def _with_unit_from(others: Sequence[_Candidate], one: _Candidate) -> _Candidate:
    """Give a column with no unit the one in which it agrees with another time column of the log."""
    if one.axis.unit or not one.times.size:
        return one
    known = [other for other in others if other.axis.unit and other.rank >= TimeNameRank.QUALIFIED]
    tried = (replace(one, axis=replace(one.axis, unit=unit)) for unit in ("s", *_PARTS))
    return next((each for each in tried if any(_agree(each, other) for other in known)), one)


def _best(running: Sequence[_Candidate]) -> _Candidate:
    top = [one for one in running if one.rank == max(other.rank for other in running)]
    if not all(_agree(top[0], one) for one in top):
        names = [one.axis.name for one in top]
        raise InvalidArgumentError(
            f"The time column could be {' or '.join(names[:6])}, and their times do not agree.",
            "Give one of them as time_field.",
            time_columns=names,
        )
    # A column of whole seconds gives way to a finer one that agrees with it.
    agreeing = (one for one in running if one.rank >= TimeNameRank.QUALIFIED and _agree(top[0], one))
    finest = max(agreeing, key=lambda one: one.distinct, default=top[0])
    return finest if finest.distinct > 1.5 * top[0].distinct else top[0]


def _unnamed(layout: Layout) -> _Candidate | None:
    """A column of Unix times among the first few, or else a first column with no name that rises evenly."""
    found = [_candidate(layout, column) for column in layout.filled[:4]]
    found = [one for one in found if one.times.size > 1 and np.diff(one.times).min() >= 0]
    for one in found:
        if _changes(one.times) and (one.axis.fraction or unix_unit(one.times)):
            return one
    if not found or (column := found[0].axis.column) != layout.filled[0]:
        return None
    first = found[0]
    is_unnamed = not layout.is_named(column) or first.axis.name.casefold() in ("x", "x-axis")
    if is_unnamed and _changes(first.times) > 0.9 and _is_even(first.times) and not _counts(first.times):
        return first
    return None


def _counted(layout: Layout, period_sec: float) -> TimeAxis:
    first = _candidate(layout, layout.filled[0])
    if first.times.size and _counts(first.times) and _is_even(first.times):
        return TimeAxis(first.axis.name, first.axis.column, period_sec=period_sec)
    return TimeAxis(ROW_NUMBER, None, period_sec=period_sec)


def _no_time(layout: Layout) -> InvalidArgumentError:
    names = list(layout.names.values())
    is_garbled = any("\ufffd" in name for name in names)
    return InvalidArgumentError(
        f"Reins cannot identify a time column among the log's columns: {', '.join(names[:30])}.",
        "Give time_field if one of them is the time, or sample_period_sec if the rows are evenly spaced."
        + (f" {SAVE_AS_UTF8}" if is_garbled else ""),
        columns=names[:300],
    )
