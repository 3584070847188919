"""The numbers in the cells of a table."""

import itertools
import math
import re
import unicodedata
from collections.abc import Sequence

from reins_mcp.bags.tabular.date_times import moment

_BLANK = frozenset({"", "-", "--", "na", "n/a", "#n/a", "null", "none"})
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+(\{mark}\d*)?")
    for mark, separators in {".": ", '", ",": ". '"}.items()
}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def number(cell: str, decimal_mark: str) -> float | None:
    """A cell's number, NaN if it is blank, or None if it is text."""
    if decimal_mark == ".":
        try:
            return float(cell)
        except ValueError:
            pass
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip().lower()
    if text in _BLANK or text in _TRUTH:
        return _TRUTH.get(text, math.nan)
    if _GROUPED[decimal_mark].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal_mark}]", "", text)
    elif decimal_mark == "," and "." in text:
        return None
    try:
        return float(text.replace(decimal_mark, "."))
    except ValueError:
        return None


def decimal_mark_of(cell: str) -> str | None:
    """Return the decimal mark that a cell's number must have, or None if that is unclear, as in `1,234`."""
    text = cell.strip()
    marks = [mark for mark in ".," if mark in text and number(text, mark) is not None]
    return None if not marks or _EITHER.fullmatch(text) else max(marks, key=text.rindex)


def is_value(cell: str) -> bool:
    """Whether a cell has a number, with either decimal mark, or a time."""
    if not any(map(str.isdigit, cell)):
        return False
    return number(cell, ".") is not None or number(cell, ",") is not None or moment(cell) is not None


def count_numbers(row: Sequence[str], most: int) -> int:
    """How many of a row's cells are numbers or times, counting no further than `most`."""
    return len(list(itertools.islice(filter(is_value, row), most)))


def cell_at(row: Sequence[str], column: int) -> str:
    """Return a cell without surrounding spaces, or an empty string if the row is too short."""
    return row[column].strip() if column < len(row) else ""


def extent(row: Sequence[str]) -> int:
    """The length of a row without the blank cells at its end."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index].strip()), 0)
