"""A Parquet file. The members of a struct are columns of their own."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from reins_mcp.bags.tabular.grid import Grid, Row
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

_BATCH_ROWS = 2048
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "512MB",
    "temp_directory": "",
    "threads": 1,
}


class Parquet(Grid):
    """A Parquet file, read through DuckDB. A struct's member is a column named `struct.member`."""

    place = "row"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._selected("count(*)") as result:
            ((self._count,),) = result.fetchall()
        with self._selected("*", "LIMIT 0") as result:
            members = [member for name, kind, *_ in result.description for member in _members((name,), kind)]
        self.names = [".".join(member) for member in members]
        quoted = (".".join('"' + step.replace('"', '""') + '"' for step in member) for member in members)
        self._cells = ", ".join(f"coalesce(CAST({member} AS VARCHAR), '')" for member in quoted)

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Yield each row, numbered from 1, with its values as text. NULL is an empty cell."""
        with self._selected(self._cells) as texts:
            number = 0
            while batch := texts.fetchmany(_BATCH_ROWS):
                if progress:
                    progress(round(number / self._count, 2), f"Reading {self.path.name}")
                yield from enumerate(map(list, batch), number + 1)
                number += len(batch)

    @contextmanager
    def _selected(self, columns: str, limit: str = "") -> Iterator[Any]:
        query = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false) {limit}"
        try:
            with duckdb.connect(config=_CONFIG) as connection:
                yield connection.execute(query, [glob.escape(str(self.path))])
        except duckdb.Error as error:
            raise InvalidArgumentError(
                f"{self.path} cannot be read as Parquet: {str(error).splitlines()[0]}",
                "A Parquet file is readable only once its writer has closed it.",
            ) from None


def _members(path: tuple[str, ...], kind: Any) -> Iterator[tuple[str, ...]]:
    if kind.id == "struct":
        for name, inner in kind.children:
            yield from _members((*path, name), inner)
    else:
        yield path
