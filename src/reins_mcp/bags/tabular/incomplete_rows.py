"""Leave out a last row that its writer did not finish, where `250.0` may have become `2`."""

import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from reins_mcp.bags.tabular import cells
from reins_mcp.bags.tabular.grid import Grid, Row

_COMPARED_ROWS = 20
_LEAST_ROWS = 4
_PARTS = re.compile(r"[-+]?(\d*)(.*)", re.DOTALL)


def whole_rows(rows: Iterable[Row], grid: Grid, decimal_mark: str) -> Iterator[Row]:
    """Yield the rows, but skip the last one, with a warning, if it was cut short.

    Many complete files lack a final line break too, so the row's cells must also look cut short.
    """
    recent: deque[list[str]] = deque(maxlen=_COMPARED_ROWS)
    last = None
    for row in rows:
        if last:
            yield last
            recent.append(last[1])
        last = row
    if last and grid.is_unfinished and _is_cut(last[1], [row for row in recent if any(row)], decimal_mark):
        grid.warnings["unfinished_row"] = f"The last line, {last[0]}, is unfinished, and is left out."
    elif last:
        yield last


def _is_cut(row: list[str], recent: Sequence[list[str]], mark: str) -> bool:
    width = cells.extent(row)
    if not width or len(recent) < _LEAST_ROWS:
        return False
    if width < min(map(cells.extent, recent)):
        return True
    cell = row[width - 1].strip()
    before = [text for other in recent if (text := cells.cell_at(other, width - 1))]
    values = [value for text in before if (value := cells.number(text, mark)) is not None]
    if len(values) < max(len(before), _LEAST_ROWS):
        return False
    if (value := cells.number(cell, mark)) is None or cell == "-":
        return True
    ending, endings = _ending(cell), set(map(_ending, before))
    if len(endings) == 1 and (usual := endings.pop()) and len(before) == _COMPARED_ROWS:
        return usual != ending and usual.startswith(ending)
    # With no fixed format, only a value that is both shorter and far off tells.
    is_short = len(cell) < min(map(len, before[-_LEAST_ROWS:])) and (cell != "0" or abs(values[-1]) < 1)
    changes = [abs(b - a) for a, b in itertools.pairwise(values)]
    return is_short and abs(value - values[-1]) > 3 * max(changes[-_LEAST_ROWS:])


def _ending(cell: str) -> str:
    """The form of what follows a number's whole part: `.99e+99` for `12.50e-03`."""
    return re.sub(r"\d", "9", _PARTS.sub(r"\2", cell, count=1)).replace("-", "+")
