"""What every format of a table file offers: rows of cells, as text."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

Row = tuple[int, list[str]]
"""The number of a line or row in its file, and its cells."""
Record = tuple[int, dict[str, str]]

HEAD_ROWS = 2000
"""How many rows decide a file's layout and its time column."""
MAX_COLUMNS = 20_000


class Grid(ABC):
    """A table file as rows of text cells, before its header and time column are known."""

    place = "line"
    """What the number of a `Row` counts."""
    first_name: str | None = None
    """The name of the first column, if the format adds that column to the rows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.names: list[str] | None = None
        """The columns, in a format that names them. Otherwise a header is looked for among the rows."""
        self.is_unfinished = False
        """Whether the file ends in the middle of a line. It is known once the last row was read."""
        self.warnings: dict[str, str] = {}

    @abstractmethod
    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Read the file from its start, and yield each row's number and cells."""


class RecordGrid(Grid):
    """A format in which each value comes with its name. Opening one reads it through, to learn the names."""

    def __init__(self, path: Path, progress: Progress | None) -> None:
        super().__init__(path)
        names: dict[str, str] = {}
        for _, record in self.records(progress):
            names |= record
            if len(names) > MAX_COLUMNS:
                raise InvalidArgumentError(f"{path} has more fields than the limit of {MAX_COLUMNS}.")
        self.names = list(names)

    @abstractmethod
    def records(self, progress: Progress | None) -> Iterator[Record]:
        """Yield each row's line number, and its values by name."""

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Yield each record's cells in the order of `names`, with an empty cell for a value that it lacks."""
        for line, record in self.records(progress):
            yield line, [record.get(name, "") for name in self.names or ()]
