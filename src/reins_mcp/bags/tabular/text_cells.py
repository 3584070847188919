"""Cells with text in a column of numbers."""

from reins_mcp.bags.tabular.grid import Grid

_MOST_MARKS = 0.1


class TextCells:
    """Counts one column's numbers and texts, and keeps the first text that says most about the cause."""

    def __init__(self, grid: Grid, column: str) -> None:
        self._grid, self._column = grid, column
        self.numbers = self.texts = 0
        self._only_marks = True
        self._first = (0, "")

    def add_text(self, line: int, cell: str) -> None:
        """Count a cell that is not a number, and keep it if it is the best example so far."""
        # A cell such as #DIV/0! or ovf marks a missing value. One with digits may be a misspelt number.
        is_mark = cell.startswith("#") or not any(map(str.isdigit, cell))
        if not self.texts or (self._only_marks and not is_mark):
            self._first = line, cell
        self.texts += 1
        self._only_marks &= is_mark

    @property
    def are_gaps(self) -> bool:
        """Whether the column's text cells, if any, are few and are all markers of a missing value."""
        return self._only_marks and self.texts <= _MOST_MARKS * self.numbers

    @property
    def example(self) -> str:
        """A phrase for messages that gives the place and the content of one such cell."""
        line, cell = self._first
        place = f"{self._grid.place.title()} {line} of {self._grid.path.name}"
        return f"{place} has {cell!r:.40} under {self._column}"
