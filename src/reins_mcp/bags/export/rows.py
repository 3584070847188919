"""Writing the rows of a query as CSV, or as a topic for each column."""

import csv
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import orjson
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from reins_mcp.bags.export.conversion import described
from reins_mcp.bags.export.writers import open_writer, ros_version_of
from reins_mcp.bags.sql.selection import Answer
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.plain import plain

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@]")
_NUMBER, _TEXT = "std_msgs/msg/Float64", "std_msgs/msg/String"
_DEFINITIONS = {_NUMBER: "float64 data", _TEXT: "string data"}


def write_csv(rows: Answer, path: Path) -> int:
    """Write a header and all rows to a new CSV file, and return the number of rows."""
    count = 0
    with path.open("x", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, rows.columns))
        for batch in rows.batches():
            writer.writerows(map(_cell, row) for row in batch)
            count += len(batch)
    return count


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if value is None or isinstance(value, int | float | Decimal):
        return value
    text = _text(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _text(value: Any) -> str:
    return orjson.dumps(plain(value)).decode() if isinstance(value, list | tuple | dict) else str(value)


def write_as_topics(rows: Answer, path: Path, start_ns: int) -> int:
    """Write each column as a topic of Float64 or String messages, and return the number of messages.

    A row is recorded at `start_ns` plus its column `t` (s). Raises `InvalidArgumentError` without such a
    column.
    """
    if "t" not in rows.columns or not rows.is_numeric(time_index := rows.columns.index("t")):
        raise InvalidArgumentError("A bag needs the time of each row.", "Select the seconds as the column t.")
    version, count = ros_version_of(path), 0
    stores = {name: _store_of(name) for name in _DEFINITIONS}
    columns = []
    for index, topic in _topics(rows.columns, time_index).items():
        name = _NUMBER if rows.is_numeric(index) else _TEXT
        store, convert = stores[name], float if name == _NUMBER else _text
        serialize = store.serialize_ros1 if version == 1 else store.serialize_cdr
        columns.append((index, described(topic, name, store, version, {}), convert, serialize))
    with open_writer(path, ["cdr"]) as write:
        for batch in rows.batches():
            for row in batch:
                time_ns = _time_ns(row[time_index], start_ns)
                for index, channel, convert, serialize in columns:
                    if row[index] is not None:
                        message = stores[channel.type].types[channel.type](convert(row[index]))
                        write(channel, time_ns, serialize(message, channel.type))
                        count += 1
    return count


def _time_ns(seconds: float | None, start_ns: int) -> int:
    if seconds is None or not 0 <= start_ns + float(seconds) * 1e9 < 2**63:
        raise InvalidArgumentError(f"A bag cannot hold a row whose t is {seconds}.", "Leave such rows out.")
    return start_ns + round(float(seconds) * 1e9)


def _store_of(name: str) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(_DEFINITIONS[name], name))
    return store


def _topics(columns: list[str], time_index: int) -> dict[int, str]:
    """A name that ROS allows for each column but the time: `/odom.pose[0]` becomes `/odom/pose_0`."""
    topics: dict[int, str] = {}
    for index, column in enumerate(columns):
        parts = (re.sub("[^A-Za-z0-9]+", "_", part).strip("_") for part in re.split("[/.]", column))
        topic = "".join(f"/{'column_' * part[0].isdigit()}{part}" for part in parts if part) or "/column"
        while topic in topics.values():
            topic += f"_{index}"
        if index != time_index:
            topics[index] = topic
    return topics
