"""What the worker runs for `export_recording`."""

from pathlib import Path
from typing import Any

from reins_mcp.bags.bag import Bag
from reins_mcp.bags.export.messages import copy_messages
from reins_mcp.bags.export.rows import write_as_topics, write_csv
from reins_mcp.bags.export.selection import TABLE_SUFFIXES, Selection
from reins_mcp.bags.log import Log
from reins_mcp.bags.sources import Source, open_log
from reins_mcp.bags.sql.quoting import identifier
from reins_mcp.bags.sql.selection import fields_query, select
from reins_mcp.bags.sql.workspace import MAX_SQL_CHARS, Workspace
from reins_mcp.bags.timing import Timing
from reins_mcp.errors import InvalidArgumentError, NotReadyError
from reins_mcp.worker import Progress

_START_NS = 10**9
"""The start time of a bag that is made from a table. Time 0 is not valid in ROS 1."""


def export(
    source: Source, path: Path, selection: Selection, timing: Timing, workspace: Workspace, progress: Progress
) -> dict[str, Any]:
    """Write the selected part of a recording to `path`, and return the counts and warnings.

    The suffix of `path` chooses the format. Its folder is created, and must not exist yet.
    """
    log = open_log(source, progress, timing)
    try:
        path.parent.mkdir(mode=0o700)
        if isinstance(log, Bag) and _keeps_messages(log, path, selection):
            result = copy_messages(log, path, selection)
            warnings = [*log.file_warnings.values(), *result["warnings"]]
            return result | log.time_report() | {"warnings": warnings}
        sql = selection.sql or _query(source, log, selection, timing, progress)
        window = (selection.start_sec, selection.end_sec)
        with select({"": source}, sql, workspace, timing, progress, path, window) as rows:
            if path.suffix == ".parquet":
                count = rows.write_parquet()
            elif path.suffix == ".csv":
                count = write_csv(rows, path)
            else:
                count = write_as_topics(rows, path, log.start_ns if isinstance(log, Bag) else _START_NS)
    except OSError as error:
        raise NotReadyError(
            f"The export cannot be written: {error.strerror or error}.",
            "Free some disk space, or choose another output_path.",
        ) from error
    # A query may rightly find nothing.
    if not count and not (selection.sql and path.suffix in TABLE_SUFFIXES):
        raise selection.nothing_found(log.overview()["duration_sec"])
    return {
        "row_count": count,
        "columns": rows.columns,
        **rows.time_report,
        "warnings": list(rows.warnings.values()),
    }


def _keeps_messages(bag: Bag, path: Path, selection: Selection) -> bool:
    """Whether whole messages are copied, and not field values. A ROS 1 bag cannot hold JSON or protobuf."""
    if path.suffix in TABLE_SUFFIXES or selection.fields or selection.sql:
        return False
    named = selection.topics_among(bag.topics())
    encodings = {channel.encoding for channel in bag.channels() if not named or channel.topic in named}
    return path.suffix == ".mcap" or bool(encodings & {"ros1", "cdr"})


def _query(source: Source, log: Log, selection: Selection, timing: Timing, progress: Progress) -> str:
    """Build the export's SQL. Columns are named by field path, with the topic in front if there are
    several.
    """
    if selection.fields and not selection.topics:
        return fields_query(source, selection.fields, timing, progress)
    tables = log.tables()
    if list(tables) == ["log"]:
        return _columns_query(source, log, selection, timing, progress)
    named = selection.topics_among(tables) or list(tables)
    if not named:
        raise selection.nothing_found(0)
    if selection.fields:
        return fields_query(source, _fields_within(log, named, selection), timing, progress)
    if len(named) == 1:
        return f"FROM {identifier(named[0])}"
    sql = " UNION ALL BY NAME ".join(_prefixed(topic, tables[topic]) for topic in named) + " ORDER BY t"
    if len(sql) > MAX_SQL_CHARS:
        raise InvalidArgumentError(
            f"{len(named)} topics are too many for one table.", "Choose some with topics or fields."
        )
    return sql


def _prefixed(topic: str, fields: list[str]) -> str:
    others = ", COLUMNS('(?s)^([^t].*|t.+)$') AS " + identifier(f"{topic}.\\1") if fields else ""
    return f"SELECT t{others} FROM {identifier(topic)}"


def _columns_query(source: Source, log: Log, selection: Selection, timing: Timing, progress: Progress) -> str:
    """A table file has topics only in the names of its columns, as PlotJuggler writes them."""
    if not selection.topics or list(selection.topics) == ["log"]:
        return fields_query(source, selection.fields, timing, progress) if selection.fields else "FROM log"
    columns = log.tables()["log"]
    prefixes = tuple(f"/{topic.strip().strip('/')}{mark}" for topic in selection.topics for mark in "/.")
    if not (chosen := [column for column in columns if column.startswith(prefixes)]):
        raise InvalidArgumentError("No column of this table is of those topics.", "Name columns in fields.")
    return fields_query(source, selection.fields or chosen, timing, progress)


def _fields_within(log: Log, topics: list[str], selection: Selection) -> list[str]:
    """Qualify the selected fields. One that names no topic is taken from each of `topics`."""
    return [
        name if name.startswith("/") else ".".join(log.qualify(name, topic))
        for name in selection.fields
        for topic in topics
    ]
