"""A CSV log as PlotJuggler, `rostopic echo -p`, a serial monitor or a spreadsheet saves it."""

import csv
import itertools
import math
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reins_mcp.bags import cells
from reins_mcp.bags.log import Array, Log, Series, missing_field, spelling
from reins_mcp.errors import InvalidArgumentError

MAX_LINE_CHARS = 2**20
_HEAD_LINES = 2000
# A comma comes late, because beside any other separator it is a decimal mark.
_SEPARATORS = "\t;|, "


class Table(Log):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._read: dict[int, Series] = {}
        self._times: Array | None = None
        head = list(itertools.islice(self._lines(), _HEAD_LINES))
        if any("\0" in line for line in head):
            raise InvalidArgumentError(
                f"{path} is neither a bag nor UTF-8 text.", "From a spreadsheet, save it as CSV UTF-8."
            )
        counts = {mark: sum(map(_is_data, self._split(head, mark))) for mark in _SEPARATORS}
        if not any(counts.values()):
            raise InvalidArgumentError(
                f"{path} is not a bag, and has no rows of numbers.",
                "A log needs a column of times and at least one of values.",
            )
        self._separator = next(mark for mark in _SEPARATORS if counts[mark] * 2 > max(counts.values()))
        rows = list(self._split(head, self._separator))
        self._first_row = _first_data_row(rows)
        self._names = _column_names(rows, self._first_row)
        self._mark = self._decimal_mark(rows[self._first_row :])
        filled = next(index for index, cell in enumerate(rows[self._first_row]) if cell.strip())
        self._time_column = next((i for i, name in self._names.items() if cells.names_time(name)), filled)

    def overview(self) -> dict[str, Any]:
        times = self._load([]) if self._times is None else self._times
        return {
            "message_count": times.size,
            "duration_sec": float(times.max()),
            "topics": [],
            "columns": list(self._names.values()),
            "time_column": self._names[self._time_column],
        }

    def topics(self) -> list[str]:
        return sorted({name.rpartition("/")[0] for name in self._names.values() if name.startswith("/")})

    def fields(self, topic: str) -> list[str]:
        return [name[len(topic) + 1 :] for name in self._names.values() if name.startswith(f"{topic}/")]

    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        columns = [self._column(name, topic_filter or "") for name in names]
        if missing := sorted(set(columns) - self._read.keys()):
            self._load(missing)
        return [self._read[column] for column in columns]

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
        )
        if not found and (numbered := re.fullmatch(r"(?:col|column)?/?(\d{1,6})", spelt)):
            found = [index for index in known if index == int(numbered[1])]
        if len(found) > 1:
            choices = " or ".join(f"column_{index} ({self._names[index]})" for index in found[:6])
            raise InvalidArgumentError(f"{name} could be {choices}.", "Name one of them.")
        if not found:
            raise missing_field(name, list(self._names.values()))
        return found[0]

    def _lines(self) -> Iterator[str]:
        with self._path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            while line := file.readline(MAX_LINE_CHARS + 1):
                if len(line) > MAX_LINE_CHARS:
                    raise InvalidArgumentError(
                        f"{self._path} is not a bag, and has a line over the limit of "
                        f"{MAX_LINE_CHARS} characters."
                    )
                yield line

    def _split(self, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
        try:
            if separator == " ":
                lines = (line.strip().lstrip("# ") for line in lines)
            yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
        except csv.Error as error:
            raise InvalidArgumentError(f"{self._path} is neither a bag nor CSV: {error}.") from error

    def _decimal_mark(self, rows: Sequence[list[str]]) -> str:
        marked = [cell for row in rows for cell in row if "," in cell or "." in cell]
        votes = Counter(filter(None, map(cells.decimal_mark_of, marked[:5000])))
        if votes:
            return votes.most_common(1)[0][0]
        doubtful = next(
            (cell for cell in marked if "," in cell and cells.number(cell, ",") is not None), None
        )
        if doubtful:
            raise InvalidArgumentError(
                f"In {self._path.name}, the comma in {doubtful.strip()} may mark decimals or thousands.",
                "Save the log with a decimal point and no thousands separator.",
            )
        return "."

    def _load(self, columns: Sequence[int]) -> Array:
        times, lines = array("d"), array("q")
        values = {column: array("d") for column in columns}
        skipped = []
        dated = False
        rows = enumerate(self._split(self._lines(), self._separator), 1)
        for line, row in itertools.islice(rows, self._first_row, None):
            cell = row[self._time_column] if self._time_column < len(row) else ""
            time = self._number(cell)
            if time is None:
                time = cells.moment(cell)
                dated |= time is not None
            if time is None or not math.isfinite(time):
                skipped += [line] if "".join(row).strip() else []
                continue
            times.append(time)
            lines.append(line)
            for column, collected in values.items():
                collected.append(self._value(row, column, line))
        if skipped:
            self.warnings["skipped_rows"] = (
                f"{len(skipped)} rows without a time are left out, the first on line {skipped[0]}."
            )
        self._times = seconds = self._seconds(np.asarray(times), lines, dated)
        order = np.argsort(seconds, kind="stable")
        for column, collected in values.items():
            kept = order[~np.isnan(np.asarray(collected)[order])]
            self._read[column] = Series(self._names[column], seconds[kept], np.asarray(collected)[kept])
        return seconds

    def _number(self, cell: str) -> float | None:
        if self._mark == ".":
            try:
                return float(cell)
            except ValueError:
                pass
        return cells.number(cell, self._mark)

    def _value(self, row: list[str], column: int, line: int) -> float:
        value = self._number(row[column]) if column < len(row) else math.nan
        if value is None:
            raise InvalidArgumentError(
                f"Line {line} of {self._path.name} has {row[column]!r:.40} under {self._names[column]}, "
                f"which is not a number with {self._mark!r} as its decimal mark.",
                "Correct or empty that cell.",
            )
        return value

    def _seconds(self, times: Array, lines: Sequence[int], dated: bool) -> Array:
        name = self._names[self._time_column]
        remedy = "Give the log one column of rising numbers or ISO times, named such as time_s or time_ms."
        if not times.size:
            raise InvalidArgumentError(f"{name} in {self._path.name} holds no times.", remedy)
        steps = np.diff(times)
        if steps.size and steps.max() > 0 and -steps.min() > 0.1 * np.ptp(times):
            line = lines[int(steps.argmin()) + 1]
            raise InvalidArgumentError(f"{name} jumps back on line {line} of {self._path.name}.", remedy)
        unit = 1.0 if dated else cells.time_unit(name, times[0])
        if unit is None:
            self.warnings["time_unit_assumed"] = (
                f"{name} is taken as the time in seconds. For another unit, name it such as time_ms."
            )
        return np.asarray((times - times.min()) * (unit or 1.0))


def _loose(name: str) -> str:
    return spelling(re.sub(r"[-_()]", " ", name))


def _is_data(row: Sequence[str]) -> bool:
    """Whether a row has a time and a number at least. Text may stand beside them."""
    filled = (cell for cell in row if any(map(str.isdigit, cell)))
    numbers = (c for c in filled if {cells.number(c, "."), cells.number(c, ","), cells.moment(c)} != {None})
    return len(list(itertools.islice(numbers, 2))) == 2


def _first_data_row(rows: Sequence[list[str]]) -> int:
    """The first row of numbers that more of them follow, which a title with numbers in it is not."""
    filled = [index for index, row in enumerate(rows) if "".join(row).strip()]
    data = [index for index in filled if _is_data(rows[index])]
    following = dict(itertools.pairwise(filled))
    return next((index for index, then in itertools.pairwise(data) if following[index] == then), data[0])


def _column_names(rows: Sequence[list[str]], first: int) -> dict[int, str]:
    """The names in the header, with the units of a row beneath it; `column_N` where there is no name."""
    used = {index for row in rows[first:] for index, cell in enumerate(row) if cell.strip()}
    above = [[cell.strip() for cell in row] for row in rows[:first]]
    above = [row for row in above if sum(map(bool, row)) >= max(2, len(used) - 1) and not _is_data(row)]
    header = above[-1] if above else []
    if len(above) > 1 and all(re.fullmatch(r"[\[(].*[\])]|\S{0,5}", cell) for cell in header):
        units = [cell.strip("[]()") for cell in header]
        if "-" in units or any(cells.time_unit(unit, 0) for unit in units):
            pairs = itertools.zip_longest(above[-2], units, fillvalue="")
            header = [
                f"{name} ({unit})" if cells.names_time(name) and unit.strip("-") else name
                for name, unit in pairs
            ]
    names = {index: name.lstrip("# ") for index, name in enumerate(header) if name}
    return {index: names.get(index, f"column_{index}") for index in sorted(used | names.keys())}
