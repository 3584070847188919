"""Running a caller's SELECT over recordings."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from reins_mcp.bags.sources import Source, open_log
from reins_mcp.bags.sql import advice
from reins_mcp.bags.sql.cache import Cache
from reins_mcp.bags.sql.database import Connection, limited, locked_connection
from reins_mcp.bags.sql.loading import Loaded, load
from reins_mcp.bags.sql.parsing import Need, Query, parse
from reins_mcp.bags.sql.quoting import identifier, literal
from reins_mcp.bags.sql.stored import sql_names
from reins_mcp.bags.sql.workspace import Workspace
from reins_mcp.bags.timing import Timing
from reins_mcp.errors import InvalidArgumentError, NotReadyError, not_found
from reins_mcp.worker import Progress

Sources = Mapping[str, Source]
"""Recordings by the name of their schema. A recording that was given alone has the name ""."""

_TABLES_OF_ALL = (
    "SELECT table_schema AS schema, table_name AS name FROM information_schema.tables ORDER BY 1, 2"
)
_NUMBERS = ("BOOLEAN", "FLOAT", "DOUBLE", "DECIMAL", "INT", "INTEGER")
_READING = 0.9
"""The share of the progress that is given to reading the recordings."""


class Answer:
    """The result of a query, which runs when its rows are asked for."""

    def __init__(self, connection: Connection, sql: str, output: Path | None) -> None:
        self._connection, self._sql, self._output = connection, sql, output
        self._relation = connection.sql(sql)
        self.columns: list[str] = list(self._relation.columns)
        self._types = [str(kind) for kind in self._relation.types]
        self.warnings: dict[str, str] = {}
        self.time_report: dict[str, Any] = {}
        """The keys by which a result says what was taken for time."""

    def is_numeric(self, column: int) -> bool:
        """Whether the column at this index holds single numbers or booleans."""
        kind = self._types[column]
        return "[" not in kind and kind.partition("(")[0].endswith(_NUMBERS)

    def batches(self, size: int = 2048) -> Iterator[list[tuple[Any, ...]]]:
        """Run the query, and yield its rows in lists of at most `size`."""
        self._connection.execute(self._sql)
        while rows := self._connection.fetchmany(size):
            yield rows

    def write_parquet(self) -> int:
        """Write all rows to the `output` that `select` was given, replacing it. Return the number of rows."""
        self._relation.write_parquet(str(self._output), use_tmp_file=False)
        counting = f"SELECT num_rows FROM parquet_file_metadata({literal(self._output)})"
        return int(self._connection.execute(counting).fetchall()[0][0])


@contextlib.contextmanager
def select(
    sources: Sources,
    sql: str,
    workspace: Workspace,
    timing: Timing | None = None,
    progress: Progress | None = None,
    output: Path | None = None,
    window: tuple[float, float] = (0, math.inf),
) -> Iterator[Answer]:
    """Check a query, and read the fields that it names. The limits on time and memory hold inside the block.

    Besides the recordings' fields, DuckDB can touch only `output`, which must be an absolute path. The
    tables have only the rows within the seconds of `window`.
    """
    query = parse(sql)
    needs = _by_recording(query, sources)
    with _cache(workspace) as cache:
        loaded = {
            schema: load(source, needs[schema], cache, timing, _share(progress, number, len(sources)))
            for number, (schema, source) in enumerate(sources.items())
        }
        advice.check_names(query, needs, loaded)
        statements, files = _views(needs, loaded, query.lists_tables, window)
        if progress:
            progress(_READING, "Running the query")
        connection = locked_connection(statements, (*files, *filter(None, [output])), workspace)
        if query.is_show_tables:
            sql = _TABLES_OF_ALL if len(sources) > 1 else "SHOW TABLES"
        try:
            with limited(workspace):
                answer = Answer(connection, sql, output)
                answer.warnings = advice.warnings(query, needs, loaded)
                answer.time_report = _time_report(loaded)
                yield answer
        except duckdb.Error as error:
            locked_connection.cache_clear()
            if isinstance(error, duckdb.IOException):
                raise
            raise advice.explain(error, query, loaded) from None
        finally:
            with contextlib.suppress(duckdb.Error):
                connection.abort()


def fields_query(
    source: Source, fields: Sequence[str], timing: Timing | None = None, progress: Progress | None = None
) -> str:
    """Return a SELECT of the time `t` and these fields, in time order. Each column has its field's name.

    Each message is a row, so fields of different topics are in different rows.
    """
    log = open_log(source, progress, timing)
    tables = {} if all(name.startswith("/") and "." in name for name in fields) else log.tables()
    columns: dict[str, list[str]] = {}
    for name, title in sql_names(fields).items():
        if list(tables) == ["log"]:
            known = sql_names(tables["log"])
            table, path = "log", known.get(name, name)
        else:
            table, path = log.qualify(name, None)
        columns.setdefault(table, []).append(f"{identifier(path)} AS {identifier(title)}")
    selects = [f"SELECT t, {', '.join(each)} FROM {identifier(table)}" for table, each in columns.items()]
    if len(selects) == 1:
        return selects[0]
    titles = ", ".join(map(identifier, sql_names(fields).values()))
    return f"SELECT t, {titles} FROM ({' UNION ALL BY NAME '.join(selects)}) ORDER BY t"


@contextlib.contextmanager
def _cache(workspace: Workspace) -> Iterator[Cache]:
    try:
        cache = Cache(workspace.folder)
        try:
            yield cache
        finally:
            cache.trim(workspace.cache_mb * 10**6)
    except (OSError, duckdb.IOException) as error:
        raise NotReadyError(
            f"The query's files cannot be read or written: {error!s:.1000}",
            f"Check that {workspace.folder}, and an export's output_path, can be written and have room.",
        ) from error


def _by_recording(query: Query, sources: Sources) -> dict[str, dict[str, Need]]:
    needs: dict[str, dict[str, Need]] = {schema: {} for schema in sources}
    schemas = {schema.lower(): schema for schema in sources}
    if len(schemas) < len(sources):
        raise InvalidArgumentError("Two names in bag_path differ only in letter case, which SQL ignores.")
    if len(sources) == 1:
        schemas[""] = next(iter(sources))
    for (schema, table), need in query.needs.items():
        if schema in schemas:
            joint = needs[schemas[schema]].setdefault(table, need)
            joint.names |= need.names
            joint.every_column |= need.every_column
        elif schema:
            remediation = "The schemas are the names in bag_path. SHOW TABLES and DESCRIBE list the rest."
            raise not_found("recording named", schema, filter(None, sources), remediation)
        elif table not in query.own_tables:
            raise InvalidArgumentError(
                f"There are several recordings, so {table} needs the name of one.",
                f"Write it as {identifier(next(iter(sources)))}.{identifier(table)}.",
            )
    return needs


def _share(progress: Progress | None, number: int, count: int) -> Progress | None:
    if progress is None:
        return None
    return lambda fraction, text: progress(_READING * (number + fraction) / count, text)


def _views(
    needs: advice.Needs, loaded: Mapping[str, Loaded], with_all_names: bool, window: tuple[float, float]
) -> tuple[tuple[str, ...], list[Path]]:
    statements, files = [], []
    for name, recording in loaded.items():
        schema = f"memory.{identifier(name or 'main')}"
        statements.append(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        views = dict.fromkeys(recording.summary.tables if with_all_names else (), "SELECT 0.0 AS t")
        for key, (folder, table) in recording.tables.items():
            view = table.view(folder, needs[name][key], recording.summary.start_ns)
            if window != (0, math.inf):
                start, end = (f"{literal(seconds)}::DOUBLE" for seconds in window)
                view = f"FROM ({view}) WHERE t BETWEEN {start} AND {end}"
            views[table.name] = view
            files += table.files(folder)
        statements += [
            f"CREATE OR REPLACE VIEW {schema}.{identifier(table)} AS {view}" for table, view in views.items()
        ]
        if len(loaded) == 1:
            statements.append(f"USE {schema}")
    return tuple(statements), files


def _time_report(loaded: Mapping[str, Loaded]) -> dict[str, Any]:
    reports = {name: recording.summary.time_report for name, recording in loaded.items()}
    first = next(iter(reports.values()))
    if all(report == first for report in reports.values()):
        return first
    keys = dict.fromkeys(key for report in reports.values() for key in report)
    return {key: {name: report.get(key) for name, report in reports.items()} for key in keys}
