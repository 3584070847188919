"""Find a table's header, its first row of data and its decimal mark, from the head of the file."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.bags.tabular import cells
from reins_mcp.bags.tabular.cells import cell_at
from reins_mcp.bags.tabular.grid import HEAD_ROWS, MAX_COLUMNS, Grid
from reins_mcp.bags.tabular.lines import SAVE_AS_UTF8
from reins_mcp.bags.tabular.time_names import UNIT_OF_WORD, TimeNameRank, time_name_rank
from reins_mcp.errors import InvalidArgumentError

Rows = Sequence[list[str]]

_SAMPLED_ROWS = 100
_SURE_UNITS = frozenset({"-", "v", "volt", "volts", "sequence", *UNIT_OF_WORD})
_UNIT = re.compile(
    r"[\[(].*[\])]|\S{0,5}|amperes?|degrees?|radians?|percent|\S+/\S+|[-+\d.e]+", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    """The structure of a table file: its column names, its decimal mark, and where its data begin."""

    names: dict[int, str]
    """The column names by index, for each column that has a name or a value."""
    decimal_mark: str
    heading: Rows
    """The rows above the data."""
    body: Rows
    """The rows of data in the head of the file."""
    filled: list[int]
    """The columns that have a number or a time in most rows."""

    def is_named(self, column: int) -> bool:
        """Whether the file names this column, so that it is not just `column_N`."""
        return self.names[column] != f"column_{column}"


def find_layout(grid: Grid) -> Layout:
    """Detect the layout from the first `HEAD_ROWS` rows. Raise `InvalidArgumentError` if none has numbers."""
    rows = [row for _, row in itertools.islice(grid.rows(), HEAD_ROWS)]
    if max(map(len, rows), default=0) > MAX_COLUMNS:
        raise InvalidArgumentError(f"{grid.path} has more columns than the limit of {MAX_COLUMNS}.")
    counts = [cells.count_numbers(row, 2) for row in rows]
    least = 2 if grid.names is None and counts.count(2) > counts.count(1) else 1
    data = [index for index, count in enumerate(counts) if count >= least]
    if not data:
        is_garbled = any("\ufffd" in cell for row in rows for cell in row)
        raise InvalidArgumentError(
            f"{grid.path} is not a bag, and has no rows of numbers.",
            SAVE_AS_UTF8 if is_garbled else "A log needs rows of values, with times or a fixed period.",
        )
    sample = [rows[index] for index in data[:: len(data) // _SAMPLED_ROWS + 1]]
    valued = Counter(column for row in sample for column, cell in enumerate(row) if cells.is_value(cell))
    filled = sorted(column for column, count in valued.items() if count > 0.6 * max(valued.values()))
    first = 0
    if grid.names is None:
        # A header may have numbers for names, but not over the first column of numbers as well.
        key = filled[min(bool(grid.first_name), len(filled) - 1)]
        data = [index for index in data if not _is_text(cell_at(rows[index], key))] or data
        # A row may have only its time and a text.
        width = min(len(rows[index]) for index in data)
        timed = (i for i, row in enumerate(rows) if len(row) >= width and cells.is_value(cell_at(row, key)))
        data = sorted({*data, *timed})
        first = _first_data_row(rows, data, grid)
        names = _column_names(rows[:first], rows[first:], filled, grid.first_name)
    else:
        names = dict(enumerate(grid.names))
    if any("\ufffd" in name for name in names.values()):
        grid.warnings["not_utf8"] = f"Some names are not UTF-8, and are shown with \ufffd. {SAVE_AS_UTF8}"
    body = [rows[index] for index in data if index >= first]
    filled = [column for column in filled if column in names]
    return Layout(names, _decimal_mark(body, grid), rows[:first], body, filled)


def _is_text(cell: str) -> bool:
    return not cells.is_value(cell) and cells.number(cell, ".") is None


def _first_data_row(rows: Rows, data: Sequence[int], grid: Grid) -> int:
    """The first row of numbers that more of them follow, which a title with numbers in it is not."""
    following = dict(itertools.pairwise(index for index, row in enumerate(rows) if cells.extent(row)))
    first = next((index for index, then in itertools.pairwise(data) if following[index] == then), data[0])
    # A capture of a serial port starts in the middle of a line, so its cells are in the wrong columns.
    widths = {len(rows[index]) for index in data[1:11]}
    if first == 0 and len(data) > 10 and len(rows[0]) < min(widths):
        grid.warnings["partial_first_row"] = "The first line has too few values, and is left out."
        return 1
    return first


def _column_names(heading: Rows, body: Rows, filled: Sequence[int], first_name: str | None) -> dict[int, str]:
    """The names in the header, with the time's unit from a row beneath it; `column_N` where there is none."""
    used = {index for row in body for index, cell in enumerate(row) if cell.strip()}
    own = used - {0} if first_name else used
    above = [[cell.strip() for cell in row] for row in heading]
    if first_name:
        above = [["", *row[1:]] for row in above]
    covers = [sum(bool(cell_at(row, column)) for column in own) * _may_be_header(row, own) for row in above]
    needed = max(min(2, len(own)), len(own & set(filled)) - 1, 1)
    wide = [row for row, cover in zip(above, covers, strict=True) if cover >= needed]
    if len(wide) > 1 and _is_units(wide[-1], wide[-2]):
        header = _with_units(wide[-2], wide[-1], used)
    else:
        best = max([needed, *covers])
        header = next(
            (row for row, cover in zip(above[::-1], covers[::-1], strict=True) if cover == best), []
        )
    names = {index: name.lstrip("# ") for index, name in enumerate(header) if name.lstrip("# ")}
    names |= {0: first_name} if first_name else {}
    return {index: names.get(index, f"column_{index}") for index in sorted(used | names.keys())}


def _may_be_header(row: list[str], columns: set[int]) -> bool:
    """Whether a row can be the header, and is not settings such as `Record Length,1200` or `Kp=1,Ki=2`.

    A header may have numbers as the names of channels.
    """
    named = [cell for column in sorted(columns) if (cell := cell_at(row, column))]
    if all("=" in cell for cell in named):
        return False
    numbers = [cell for cell in named if cells.is_value(cell)]
    if len(numbers) == len(named):
        return False
    return all(len(cell) <= 2 for cell in numbers) or time_name_rank(named[0]) >= TimeNameRank.PLAIN


def _is_units(row: list[str], above: list[str]) -> bool:
    units = [cell.strip("[]()").casefold() for cell in row]
    if cells.extent(row) > cells.extent(above) or not _SURE_UNITS & set(units):
        return False
    if any(
        time_name_rank(cell) >= TimeNameRank.PLAIN and u not in UNIT_OF_WORD
        for cell, u in zip(row, units, strict=True)
    ):
        return False
    return all(unit in _SURE_UNITS or _UNIT.fullmatch(cell) for cell, unit in zip(row, units, strict=True))


def _with_units(names: list[str], units: list[str], used: set[int]) -> list[str]:
    header = []
    for column, name in enumerate(names):
        unit = cell_at(units, column).strip("[]()")
        is_time = time_name_rank(name) >= TimeNameRank.QUALIFIED or (
            not column and unit.casefold() in UNIT_OF_WORD
        )
        if column not in used and cells.is_value(unit):
            name = ""  # An oscilloscope's setting, with its value beneath it.
        header.append(f"{name} ({unit})" if name and is_time and unit.strip("-") else name)
    return header


def _decimal_mark(rows: Rows, grid: Grid) -> str:
    marked = [cell for row in rows for cell in row if "," in cell or "." in cell]
    votes = Counter(filter(None, map(cells.decimal_mark_of, marked[:5000])))
    if votes:
        return votes.most_common(1)[0][0]
    doubtful = next((cell for cell in marked if "," in cell and cells.number(cell, ",") is not None), None)
    if doubtful:
        raise InvalidArgumentError(
            f"In {grid.path.name}, the comma in {doubtful.strip()} may mark decimals or thousands.",
            "Save the log with a decimal point and no thousands separator.",
        )
    return "."
