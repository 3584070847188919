"""A table file as a `Log`: CSV, a serial monitor's text, a topic's echo, a spreadsheet or Parquet."""

import itertools
import math
import re
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.bags.log import Array, Column, Log, Series, missing_field, spelling
from reins_mcp.bags.tabular import cells
from reins_mcp.bags.tabular.cells import cell_at
from reins_mcp.bags.tabular.formats import open_grid
from reins_mcp.bags.tabular.incomplete_rows import whole_rows
from reins_mcp.bags.tabular.layout import find_layout
from reins_mcp.bags.tabular.named_items import Items, by_name, items_of
from reins_mcp.bags.tabular.text_cells import TextCells
from reins_mcp.bags.tabular.time_axis import TimeReader
from reins_mcp.bags.tabular.time_choice import choose_time
from reins_mcp.bags.tabular.time_names import without_unit
from reins_mcp.bags.tabular.time_units import usual_step
from reins_mcp.bags.timing import SECONDS, Timing
from reins_mcp.errors import InvalidArgumentError, NotFoundError, not_found
from reins_mcp.worker import Progress

_OTHER_TIME = "Split the log there, or give another time_field or sample_period_sec."


class _Field:
    """Finds one field's cell in each row. An item of an array is followed by its name, not by its index."""

    def __init__(self, name: str, column: int, items: Items | None, item: str | None = None) -> None:
        self.name, self.column, self.items, self.item = name, column, items, item
        self.items_seen: dict[str, None] = {}
        """The names that the item in its own column has had."""

    def cell(self, row: Sequence[str]) -> str:
        if self.items is None:
            return cell_at(row, self.column)
        if own := cell_at(row, self.items.columns[self.column]):
            self.items_seen[own] = None
            self.item = self.item or own
        column = self.column if own == (self.item or "") else self.items.find(row, self.item or "")
        return "" if column is None else cell_at(row, column)


class Table(Log):
    """A file of rows and columns. Opening it detects the format, the header and the time column."""

    def __init__(
        self, path: Path, timing: Timing, sheet: str | None = None, progress: Progress | None = None
    ) -> None:
        super().__init__()
        self._grid = open_grid(path, sheet, progress)
        self.warnings = self._grid.warnings
        self._layout = find_layout(self._grid)
        self._names = self._layout.names
        given = self._time_column(timing.field) if timing.field else None
        self._axis = choose_time(self._layout, timing, given)
        if self._axis.assumption:
            self.warnings["time_unit_assumed"] = self._axis.assumption
        self._read: dict[str, tuple[Series, str | None]] = {}
        self._times: Array | None = None

    def overview(self) -> dict[str, Any]:
        """Return the row count, the duration, the column names and the time column. `topics` is empty."""
        times = self._scan(lambda line, row: None)[0] if self._times is None else self._times
        return {
            "message_count": times.size,
            "duration_sec": float(times[-1]),
            "topics": [],
            "columns": list(self._names.values()),
            **self.time_report(),
        }

    def time_report(self) -> dict[str, Any]:
        """Return the chosen time column and its unit, and the sample period if samples are counted."""
        axis = self._axis
        period = {"sample_period_sec": axis.period_sec} if axis.period_sec else {}
        return {"time_column": axis.name, "time_unit": axis.unit or "sample", **period}

    def topics(self) -> list[str]:
        """Return the prefixes of column names such as `/odom/x`, as PlotJuggler writes them."""
        return sorted({name.rpartition("/")[0] for name in self._names.values() if name.startswith("/")})

    def fields(self, topic: str) -> list[str]:
        """Return the names of the columns under `topic/`, without that prefix."""
        return [name[len(topic) + 1 :] for name in self._names.values() if name.startswith(f"{topic}/")]

    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        """Read columns as numbers, without their empty cells. Raise `InvalidArgumentError` for a
        text column.
        """
        fields = [self._field(name, topic_filter or "") for name in names]
        keys = [f"{field.column} {field.item}" for field in fields]
        if missing := {key: field for key, field in zip(keys, fields, strict=True) if key not in self._read}:
            self._read |= zip(missing, self._load(list(missing.values())), strict=True)
        self.warnings.pop("mixed_index", None)
        self.warnings.pop("mixed_rows", None)
        if mixed := [warning for key in keys if (warning := self._read[key][1])]:
            self.warnings["mixed_index"] = " ".join(dict.fromkeys(mixed))
        elif any(field.items is None for field in fields):
            self._note_mixed_rows()
        return [self._read[key][0] for key in keys]

    def read_timed(
        self, names: Sequence[str], timing: Timing, topic_filter: str | None = None, *, stamps: bool = True
    ) -> tuple[list[Series], dict[str, Any]]:
        """Read columns, ignoring `timing` and `stamps`: the time axis was chosen when the file was opened."""
        return self.read(names, topic_filter), self.time_report()

    def tables(self) -> dict[str, list[str]]:
        """Return the one table, `log`, with every column."""
        return {"log": list(self._names.values())}

    def rows(self, table: str, columns: Sequence[str]) -> tuple[Array, list[Column]]:
        """Return every row that has a time. A column is text unless its cells are numbers or
        missing values.
        """
        # A column is as the file has it, unless an item is asked for by name.
        fields = [self._field(name, "") for name in columns]
        fields = [field if field.item else _Field(field.name, field.column, None) for field in fields]
        seconds, order, numbers, text_cells = self._numbers(fields)
        texts: dict[int, list[str | None]] = {
            index: [] for index, each in enumerate(text_cells) if not each.are_gaps
        }
        for each in text_cells:
            if each.numbers > each.texts and not each.are_gaps:
                self.warnings["text_column"] = (
                    f"{each.example}, so that column is text, and is compared letter by letter."
                )

        def take_texts(line: int, row: list[str]) -> None:
            for index, collected in texts.items():
                collected.append(fields[index].cell(row) or None)

        if texts:
            seconds, order = self._scan(take_texts)
        return seconds, [
            [texts[index][row] for row in order] if index in texts else numbers[index]
            for index in range(len(fields))
        ]

    def _time_column(self, name: str) -> int:
        """Find a time column, also by the name in a result, or by the name that a stamp's two
        columns share.
        """
        for spelt in (name, f"{name}.sec", f"{name}.secs", name.partition(" + ")[0]):
            with suppress(NotFoundError):
                return self._column(spelt, "")
        raise missing_field(name, list(self._names.values()))

    def _field(self, name: str, topic_filter: str) -> _Field:
        if name not in self._names.values() and (picked := by_name(name)):
            for spelt in picked[1]:
                with suppress(NotFoundError):
                    if items := items_of(column := self._column(spelt, topic_filter), self._names):
                        return _Field(name, column, items, picked[0])
        column = self._column(name, topic_filter)
        return _Field(self._names[column], column, items_of(column, self._names))

    def _column(self, name: str, topic_filter: str) -> int:
        spelt = _loose(name)
        known = {index: _loose(other) for index, other in self._names.items()}
        found = (
            [index for index, other in self._names.items() if other == name]
            or [index for index, other in known.items() if other == spelt]
            or [
                i
                for i, other in known.items()
                if other.endswith(f"/{spelt}") and _loose(topic_filter) in other
            ]
            or [index for index, other in self._names.items() if _loose(without_unit(other)) == spelt]
        )
        if not found and (numbered := re.fullmatch(r"(?:col|column)?/?(\d{1,6})", spelt)):
            found = [index for index in known if index == int(numbered[1])]
        if len(found) > 1:
            choices = " or ".join(f"column_{index} ({self._names[index]})" for index in found[:6])
            raise InvalidArgumentError(f"{name} could be {choices}.", "Name one of them.")
        if not found:
            raise missing_field(name, list(self._names.values()))
        return found[0]

    def _load(self, fields: Sequence[_Field]) -> list[tuple[Series, str | None]]:
        """Each field's series, and a warning if its index names several items."""
        asked_by_name = [field.item is not None for field in fields]
        seconds, _, columns, text_cells = self._numbers(fields)
        if refused := next((each for each in text_cells if not each.are_gaps), None):
            raise InvalidArgumentError(
                f"{refused.example}, which is not a number with {self._layout.decimal_mark!r} as its "
                "decimal mark.",
                "Correct or empty that cell. query_recording reads such a column as text.",
            )
        loaded = []
        for field, values, is_by_name in zip(fields, columns, asked_by_name, strict=True):
            kept = ~np.isnan(values)
            if is_by_name and not kept.any():
                raise not_found(
                    "item", field.item or "", self._item_names(field), "Pick one that the log has."
                )
            warning = None
            if len(field.items_seen) > 1 and not is_by_name:
                other = list(field.items_seen)[1]
                warning = (
                    f"{field.name} is {' or '.join(list(field.items_seen)[:6])} in different rows. Only "
                    f"{field.item} is read. For another, write its name in place of the index, as [{other}]."
                )
            loaded.append((Series(field.name, seconds[kept], values[kept]), warning))
        return loaded

    def _item_names(self, field: _Field) -> list[str]:
        namings = field.items.columns.values() if field.items else ()
        return sorted({cell_at(row, naming) for row in self._layout.body for naming in namings} - {""})

    def _note_mixed_rows(self) -> None:
        """Warn of a text column whose few values take turns, as the joints do in a log of several."""
        body = self._layout.body[:200]
        for column in sorted(self._names.keys() - self._layout.filled)[:50]:
            texts = [cell_at(row, column) for row in body]
            kinds = list(dict.fromkeys(texts))
            turns = sum(one != other for one, other in itertools.pairwise(texts))
            is_text = all(cells.number(kind, self._layout.decimal_mark) is None for kind in kinds)
            if is_text and 1 < len(kinds) <= len(texts) / 4 and turns > len(texts) / 4:
                self.warnings["mixed_rows"] = (
                    f"The rows alternate between {', '.join(kinds[:6])} in {self._names[column]}, so a "
                    "column may mix their values. query_recording can select one of them."
                )
                return

    def _numbers(
        self, fields: Sequence[_Field]
    ) -> tuple[Array, NDArray[np.intp], list[Array], list[TextCells]]:
        """Return the result of `_scan`, each field's values in time order (NaN for text), and its
        text cells.
        """
        columns, text_cells = (
            [array("d") for _ in fields],
            [TextCells(self._grid, field.name) for field in fields],
        )

        def take(line: int, row: list[str]) -> None:
            for field, column, texts in zip(fields, columns, text_cells, strict=True):
                value = (
                    cells.number(cell, self._layout.decimal_mark) if (cell := field.cell(row)) else math.nan
                )
                if value is None:
                    texts.add_text(line, cell)
                column.append(math.nan if value is None else value)

        seconds, order = self._scan(take)
        values = [np.asarray(column)[order] for column in columns]
        for each, numbers in zip(text_cells, values, strict=True):
            each.numbers = int(np.count_nonzero(~np.isnan(numbers)))
            if each.texts and each.are_gaps:
                self.warnings["missing_values"] = (
                    f"{each.example}. Such cells count as empty: {each.texts} there."
                )
        return seconds, order, values, text_cells

    def _scan(self, take: Callable[[int, list[str]], None]) -> tuple[Array, NDArray[np.intp]]:
        """Give `take` each row that has a time. Return the seconds in order, and the order of those rows."""
        reader, lines, skipped = TimeReader(self._axis, self._layout), array("q"), array("q")
        rows = itertools.islice(self._grid.rows(self.progress), len(self._layout.heading), None)
        for line, row in whole_rows(rows, self._grid, self._layout.decimal_mark):
            if reader.add(row):
                lines.append(line)
                take(line, row)
            elif cells.extent(row):
                skipped.append(line)
        if skipped:
            self.warnings["skipped_rows"] = (
                f"{len(skipped)} rows without a time are left out, "
                f"the first on {self._grid.place} {skipped[0]}."
            )
        seconds = self._seconds(reader.times(), lines)
        order = np.argsort(seconds, kind="stable")
        self._times = seconds[order]
        return self._times, order

    def _seconds(self, times: Array, lines: Sequence[int]) -> Array:
        axis, file = self._axis, self._grid.path.name
        if not times.size:
            raise InvalidArgumentError(f"{axis.name} in {file} holds no times.", _OTHER_TIME)
        steps = np.diff(times)
        if steps.size and steps.max() > 0 > steps.min():
            where = (
                f"{axis.name} jumps back on {self._grid.place} {lines[int(steps.argmin()) + 1]} of {file}."
            )
            if -steps.min() > 0.1 * np.ptp(times):
                raise InvalidArgumentError(where, _OTHER_TIME)
            if -steps.min() > 10 * usual_step(times):
                self.warnings["rows_sorted"] = f"{where} The rows are sorted by time, which may mix two runs."
        if steps.size > 10 and np.mean(steps == 0) >= 0.75:
            self.warnings["repeated_times"] = (
                f"{np.mean(steps == 0):.0%} of the rows repeat the {axis.name} of the row before, so short "
                "times are rough. If the rows are evenly spaced, give sample_period_sec."
            )
        scale = axis.period_sec or SECONDS[axis.unit or "s"]
        seconds = (times - times.min()) * scale
        # A float keeps a Unix time only to a fraction of a microsecond.
        return np.asarray(seconds.round(6 if abs(times[0]) * scale > 1e8 else 9 if axis.is_clock else 15))


def _loose(name: str) -> str:
    return spelling(re.sub(r"[-_()]", " ", name))
