"""A PX4 ULog as a `Log`. Topics keep PX4's names; a second instance of one ends in `_1`."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyulog
from numpy.typing import NDArray
from pyulog.exceptions import ULogException

from reins_mcp.bags.log import Array, Column, Log, Series, missing_field
from reins_mcp.bags.reporting_file import open_reporting
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

MAX_BYTES = 512 * 2**20
TEXT_TABLE = "logged_messages"
"""The lines that the autopilot printed. They are a table for SQL, and no topic."""

_Topic = dict[str, NDArray[Any]]


class ULog(Log):
    """A PX4 flight log, parsed whole into memory when it is opened."""

    def __init__(self, path: Path, progress: Progress | None = None) -> None:
        super().__init__()
        parsed = _parse(path, progress)
        self._types, self._topics = dict[str, str](), dict[str, _Topic]()
        for data in parsed.data_list:
            if "timestamp" in data.data:
                name = f"{data.name}_{data.multi_id}" if data.multi_id else data.name
                self._types[name] = data.name
                self._topics[name] = {k: v for k, v in data.data.items() if "_padding" not in k}
        stamps = np.concatenate([topic["timestamp"] for topic in self._topics.values()] or [np.zeros(0)])
        # Some modules leave the stamp at 0, long before the log starts.
        self._least_us = int(parsed.start_timestamp > 0 and stamps.any() and stamps[stamps > 0].min() > 1e6)
        if unstamped := np.count_nonzero(stamps < self._least_us):
            self.warnings["zero_time"] = f"{unstamped} messages have the timestamp 0, and are left out."
        stamps = stamps[stamps >= self._least_us]
        self._start_us = float(stamps.min()) if stamps.size else 0.0
        self._end_us = float(stamps.max(initial=0))
        lines = [*parsed.logged_messages, *(m for ms in parsed.logged_messages_tagged.values() for m in ms)]
        self._lines = sorted(lines, key=lambda line: line.timestamp)
        if parsed.file_corruption:
            self.warnings["damaged_messages"] = f"Parts of {path.name} are damaged, and are left out."
        if parsed.dropouts:
            lost = sum(dropout.duration for dropout in parsed.dropouts) / 1e3
            self.warnings["dropouts"] = (
                f"The logger lost {lost:g} s of data in {len(parsed.dropouts)} places."
            )

    def overview(self) -> dict[str, Any]:
        """Return the message count, the duration, and each uORB topic's type, count and fields."""
        topics = [
            {"name": name, "type": kind, "count": self._order(name).size, "fields": self.fields(name)}
            for name, kind in sorted(self._types.items())
        ]
        return {
            "message_count": sum(self._order(name).size for name in self._topics),
            "duration_sec": (self._end_us - self._start_us) / 1e6,
            "topics": topics,
        }

    def time_report(self) -> dict[str, Any]:
        """Report PX4's `timestamp` field, in microseconds, as the time."""
        return {"time_column": "timestamp", "time_unit": "us"}

    def topics(self) -> list[str]:
        """Return the uORB topics, sorted. They have no leading slash."""
        return sorted(self._topics)

    def fields(self, topic: str) -> list[str]:
        """Return a topic's fields without PX4's padding, or none for an unknown topic."""
        return list(self._topics.get(topic, ()))

    def qualify(self, name: str, topic_filter: str | None) -> tuple[str, str]:
        """Also accept a leading slash, which PX4's topic names do not have."""
        return super().qualify(name.lstrip("/"), topic_filter and topic_filter.lstrip("/"))

    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        """Return the fields sorted by `timestamp`, in seconds from the log's first message."""
        series = []
        for topic, path in (self.qualify(name, topic_filter) for name in names):
            series.append(Series(f"{topic}.{path}", self._seconds(topic), self._values(topic, path)))
        return series

    def tables(self) -> dict[str, list[str]]:
        """Add the table `logged_messages`, if the autopilot printed any text."""
        return ({TEXT_TABLE: ["level", "message"]} if self._lines else {}) | super().tables()

    def rows(self, table: str, columns: Sequence[str]) -> tuple[Array, list[Column]]:
        """Return a topic's columns as numbers, or the `level` and `message` of `logged_messages` as text."""
        known = self.tables().get(table, [])
        if unknown := [name for name in columns if name not in known]:
            raise missing_field(unknown[0], known)
        if table in self._topics:
            return self._seconds(table), [self._values(table, path) for path in columns]
        texts: dict[str, Column] = {
            "level": [line.log_level_str() for line in self._lines],
            "message": [line.message for line in self._lines],
        }
        stamps = np.array([line.timestamp for line in self._lines], float)
        return (stamps - self._start_us) / 1e6, [texts[name] for name in columns]

    def _order(self, topic: str) -> NDArray[np.intp]:
        stamps = self._topics[topic]["timestamp"]
        order = np.argsort(stamps, kind="stable")
        return order[stamps[order] >= self._least_us]

    def _values(self, topic: str, path: str) -> Array:
        with np.errstate(invalid="ignore"):
            return self._topics[topic][path][self._order(topic)].astype(float)

    def _seconds(self, topic: str) -> Array:
        return (self._values(topic, "timestamp") - self._start_us) / 1e6


def _parse(path: Path, progress: Progress | None) -> Any:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InvalidArgumentError(
            f"{path} has {size} bytes, over the limit of {MAX_BYTES} for a ULog.",
            "Convert the topics that you need with ulog2csv.",
        )
    try:
        with open_reporting(path, progress) as file:
            return pyulog.ULog(file)
    except (ULogException, LookupError, TypeError, ValueError, RecursionError, struct.error) as error:
        raise InvalidArgumentError(
            f"{path} starts as a ULog but cannot be read: {error}.", "Copy it from the vehicle again."
        ) from error
