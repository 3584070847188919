"""One table of a recording as it lies in the cache, and the names of its columns in SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.bags.sql.database import own_connection
from reins_mcp.bags.sql.parsing import Need
from reins_mcp.bags.sql.quoting import identifier, literal
from reins_mcp.bags.values import Column
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.paths import read_steps


@dataclass
class StoredTable:
    """The metadata of one cached table: which fields were decoded into its Parquet files, and with what
    result.
    """

    name: str
    listed: list[str] = field(default_factory=list)
    """The columns of `SELECT *`."""
    roots: list[str] | None = field(default_factory=list)
    """The fields at which other paths may begin. None if each message may have its own, as in JSON."""
    tried: list[str] = field(default_factory=list)
    """The paths that were looked for. A path's place here names its column in the files."""
    found: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)
    """The paths that hold whole arrays."""
    known: list[str] = field(default_factory=list)
    """Further paths to offer in place of a wrong one."""
    long_arrays: list[str] = field(default_factory=list)
    meanings: dict[str, list[str]] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)
    fault: str | None = None
    """Why it has no column but t."""
    parts: int = 0
    is_sorted: bool = True
    last_time: float = 0
    types_only: bool = False
    is_empty: bool = False
    """Whether its one row only stands in for messages, to give the columns their types."""

    def columns_for(self, need: Need) -> dict[str, str]:
        """Return the SQL column name of each field path that the query may refer to."""
        spelt = sql_names(self.listed)
        by_name = {name.lower(): path for path, name in spelt.items()}
        others = [name for name in need.names if name.lower() not in by_name and self._may_have(name)]
        named = {by_name.get(name.lower()) for name in need.names}
        spelt = sql_names([*self.listed, *others])
        return {path: spelt[path] for path in spelt if need.every_column or path in named or path in others}

    def serves(self, need: Need) -> bool:
        """Whether the cached files already have all that the query needs of this table."""
        return self.columns_for(need).keys() <= set(self.tried) and (need.types_only or not self.types_only)

    def _may_have(self, name: str) -> bool:
        if name.lower() == "t" or self.roots is None:
            return name.lower() != "t"
        try:
            return read_steps(name)[0] in self.roots
        except InvalidArgumentError:
            return False

    def append(self, folder: Path, times: NDArray[Any], columns: Mapping[str, Column]) -> None:
        """Write rows as the table's next Parquet file in `folder`. `times` must be sorted."""
        arrays = {"time": times}
        for path, column in columns.items():
            arrays[f"c{self.tried.index(path)}"] = _with_nulls(column)
            if path not in self.found:
                self.found.append(path)
                if column.values.dtype == object and not any(isinstance(v, str) for v in column.values):
                    self.lists.append(path)
        connection = own_connection()
        connection.register("part", arrays)
        try:
            # Sensors' numbers hardly compress, and trying doubles the time.
            options = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0"
            connection.execute(f"COPY part TO {literal(_file(folder, self.parts))} ({options})").fetchall()
        finally:
            connection.unregister("part")
        if times.size:
            self.is_sorted &= bool(not self.parts or times[0] >= self.last_time)
            self.last_time = times[-1].item()
        self.parts += 1

    def files(self, folder: Path) -> list[Path]:
        """Return the paths of the table's Parquet files in `folder`, in the order of writing."""
        return [_file(folder, part) for part in range(self.parts)]

    def view(self, folder: Path, need: Need, start_ns: int | None) -> str:
        """Return the SELECT that defines the table's view. Without `start_ns`, the stored times are
        seconds.
        """
        seconds = "time" if start_ns is None else f"greatest(time - {start_ns}, 0) / 1e9"
        columns = [
            f"c{self.tried.index(path)} AS {identifier(name)}"
            for path, name in self.columns_for(need).items()
            if path in self.found
        ]
        files = ", ".join(map(literal, self.files(folder)))
        return (
            f"SELECT {', '.join([f'{seconds} AS t', *columns])} "
            f"FROM read_parquet([{files}], union_by_name = true, hive_partitioning = false)"
            f"{' WHERE false' if self.is_empty else ''}{'' if self.is_sorted else ' ORDER BY time'}"
        )


def sql_names(paths: Iterable[str]) -> dict[str, str]:
    """Return a unique column name for each field path.

    SQL ignores letter case, and `t` is the time, so a path that would clash gets a number, as in `T_1`.
    """
    names: dict[str, str] = {}
    taken = {"t", ""}
    for path in dict.fromkeys(paths):
        name, number = path, 0
        while name.lower() in taken:
            name = f"{path}_{(number := number + 1)}"
        taken.add(name.lower())
        names[path] = name
    return names


def _file(folder: Path, part: int) -> Path:
    return folder / f"{part}.parquet"


def _with_nulls(column: Column) -> NDArray[Any]:
    if column.present is None:
        return column.values
    if column.values.dtype == object:
        column.values[~column.present] = None
        return column.values
    return np.ma.array(column.values, mask=~column.present)
