"""What the worker runs for `query_recording`."""

from decimal import Decimal
from typing import Any

import numpy as np
import orjson

from reins_mcp.bags.log import Array
from reins_mcp.bags.sql.selection import Answer, Sources, select
from reins_mcp.bags.sql.workspace import Workspace
from reins_mcp.bags.timing import Timing
from reins_mcp.messages.plain import plain
from reins_mcp.signals.reports import listed
from reins_mcp.worker import Progress

MAX_ROWS = 1000
MAX_PLOTTED_ROWS = 1_000_000

_TEXT_BYTES = 19_000
_CELL_CHARS, _CELL_ITEMS = 2000, 200
_MAX_LINES, _MAX_BARS = 8, 40


def query_recording(
    sources: Sources,
    sql: str,
    workspace: Workspace,
    plot: bool = False,
    timing: Timing | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Run SQL over recordings, and return the columns and as many rows as fit in a tool's result.

    With `plot`, a picture of the numeric columns against the first column is under `png`.
    """
    with select(sources, sql, workspace, timing, progress) as answer:
        warnings, text = answer.warnings, _Text()
        curves = _Curves(answer) if plot else None
        for batch in answer.batches(256):
            text.add(batch)
            if not (curves and curves.add(batch)) and text.is_full:
                break
    result: dict[str, Any] = {"columns": answer.columns, **answer.time_report}
    png = curves.draw(warnings) if curves else None
    result["warnings"] = listed(warnings)
    result |= text.within(_TEXT_BYTES - len(orjson.dumps(plain(result))))
    return result | ({"png": png} if png else {})


class _Text:
    """The first rows, as far as a result has room for them."""

    def __init__(self) -> None:
        self._rows: list[tuple[list[Any], int, bool]] = []
        self._size = 0
        self._is_cell_cut = False
        self.is_full = False

    def add(self, batch: list[tuple[Any, ...]]) -> None:
        for row in batch:
            if len(self._rows) == MAX_ROWS or self._size > _TEXT_BYTES:
                self.is_full = True
                return
            self._is_cell_cut = False
            cells = [self._cell(value) for value in row]
            self._size += len(orjson.dumps(cells)) + 1
            self._rows.append((cells, self._size, self._is_cell_cut))

    def within(self, size: int) -> dict[str, Any]:
        kept = [row for row in self._rows if row[1] <= size] or self._rows[:1]
        cuts = {}
        if self.is_full or len(kept) < len(self._rows):
            cuts["rows"] = f"the first {len(kept)}; the query has more"
        if any(is_cut for _, _, is_cut in kept):
            cuts["values"] = f"{_CELL_CHARS} characters of each text and {_CELL_ITEMS} items of each list"
        result = {"rows": [cells for cells, _, _ in kept], "row_count": len(kept)}
        hint = (
            "Aggregate, filter, or page with LIMIT and OFFSET. export_recording writes every row to a file."
        )
        return result | ({"truncated": {"kept": cuts, "hint": hint}} if cuts else {})

    def _cell(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): self._cell(item) for key, item in self._cut(list(value.items()), _CELL_ITEMS)}
        if isinstance(value, list | tuple):
            return [self._cell(item) for item in self._cut(value, _CELL_ITEMS)]
        if isinstance(value, str | bytes):
            return plain(self._cut(value, _CELL_CHARS))
        return plain(float(value) if isinstance(value, Decimal) else value)

    def _cut(self, value: Any, most: int) -> Any:
        self._is_cell_cut |= len(value) > most
        return value[:most]


class _Curves:
    """The numeric columns of all rows, to be drawn against the first column."""

    def __init__(self, answer: Answer) -> None:
        self._names = answer.columns
        numeric = list(filter(answer.is_numeric, range(len(answer.columns))))
        self._has_labels = 0 not in numeric
        self._taken = numeric[: _MAX_LINES + (not self._has_labels)]
        self._is_cut = len(self._taken) < len(numeric)
        self._most = _MAX_BARS if self._has_labels else MAX_PLOTTED_ROWS
        self._labels: list[str] = []
        self._blocks: list[Array] = []
        self._count = 0

    def add(self, batch: list[tuple[Any, ...]]) -> bool:
        """Take rows, and say whether there was room for all."""
        rows = batch[: self._most - self._count]
        if rows:
            columns = list(zip(*rows, strict=True))
            self._blocks.append(np.array([columns[index] for index in self._taken], np.float64))
            self._labels += [f"{label!s:.40}" for label in columns[0]] if self._has_labels else []
        self._count += len(rows)
        self._is_cut |= len(rows) < len(batch)
        return len(rows) == len(batch)

    def draw(self, warnings: dict[str, str]) -> bytes | None:
        if not (self._count and any(self._taken)):
            warnings["no_plot"] = (
                "A plot needs rows, a first column for its x axis, and a numeric one after it."
            )
            return None
        from reins_mcp.signals.plots import columns_plot

        values = dict(zip(self._taken, np.concatenate(self._blocks, axis=1), strict=True))
        across = self._labels if self._has_labels else values.pop(0)
        if self._is_cut:
            warnings["plot_cut"] = f"The plot has the first {self._count} rows of {len(values)} columns."
        return columns_plot(self._names[0], across, [(self._names[index], y) for index, y in values.items()])
