"""Open whatever a `bag_path` names. Files that have not changed keep what was already read from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reins_mcp.bags.bag import Bag, reader_of
from reins_mcp.bags.capture import Capture
from reins_mcp.bags.folders import BAG_SUFFIXES, files_of, without_sheet
from reins_mcp.bags.log import Log, Series, missing_field
from reins_mcp.bags.table import Table
from reins_mcp.bags.timing import Timing
from reins_mcp.bags.ulog import ULog
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

Source = str | Capture

_ULOG_MAGIC = b"ULog\x01\x12\x35"
_KEPT_LOGS = 4
_opened: dict[object, Log] = {}


def open_log(source: Source, progress: Progress | None = None, timing: Timing | None = None) -> Log:
    """Open a bag, ULog, table file or capture. Raise `NotFoundError` or `InvalidArgumentError` on failure.

    `timing` chooses a table file's time column. For the other logs, `Log.read_timed` applies it.
    """
    if not isinstance(source, str):
        return CaptureLog(source)
    try:
        path, sheet = without_sheet(Path(source).expanduser().absolute())
        log = _kept(files_of(path), timing or Timing(), sheet, progress)
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidArgumentError(f"{source} cannot be read: {error}.") from error
    log.progress = progress or (lambda fraction, text: None)
    return log


def _kept(files: list[Path], timing: Timing, sheet: str | None, progress: Progress | None) -> Log:
    key = (*((file, file.stat().st_size, file.stat().st_mtime_ns) for file in files), timing, sheet)
    log = _opened[key] = _opened.pop(key) if key in _opened else _open(files, timing, sheet, progress)
    if len(_opened) > _KEPT_LOGS:
        del _opened[next(iter(_opened))]
    return log


def _open(files: list[Path], timing: Timing, sheet: str | None, progress: Progress | None) -> Log:
    if any(reader_of(file) for file in files):
        return Bag(files)
    if files[0].name.lower().endswith(BAG_SUFFIXES):
        raise InvalidArgumentError(
            f"{files[0]} does not start as a bag does.", "It may be empty, or a pointer left by Git LFS."
        )
    with files[0].open("rb") as file:
        if file.read(len(_ULOG_MAGIC)) == _ULOG_MAGIC:
            return ULog(files[0], progress)
    return Table(files[0], timing, sheet, progress)


class CaptureLog(Log):
    """An in-memory capture as a `Log`. Topics that got no message are left out."""

    def __init__(self, capture: Capture) -> None:
        super().__init__()
        self._topics = {topic: captured for topic, captured in capture.items() if captured.times}
        self._start = min((captured.times[0] for captured in self._topics.values()), default=0.0)

    def overview(self) -> dict[str, Any]:
        """Return the message count, the duration, and each topic's type, count and captured fields."""
        topics = self._topics
        return {
            "message_count": sum(len(captured.times) for captured in topics.values()),
            "duration_sec": max(
                (captured.times[-1] - self._start for captured in topics.values()), default=0.0
            ),
            "topics": [
                {
                    "name": topic,
                    "type": captured.type,
                    "count": len(captured.times),
                    "fields": list(captured.columns),
                }
                for topic, captured in topics.items()
            ],
        }

    def topics(self) -> list[str]:
        """Return the captured topics that got a message."""
        return list(self._topics)

    def fields(self, topic: str) -> list[str]:
        """Return the numeric fields that were captured from a topic, or none for an unknown topic."""
        return list(self._topics[topic].columns) if topic in self._topics else []

    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        """Return the fields on their times of arrival, in seconds from the capture's first message."""
        return [self._series(*self.qualify(name, topic_filter)) for name in names]

    def _series(self, topic: str, path: str) -> Series:
        if path not in self.fields(topic):
            known = [f"{other}.{field}" for other in self._topics for field in self.fields(other)]
            raise missing_field(f"{topic}.{path}", known)
        captured = self._topics[topic]
        time = np.array(captured.times) - self._start
        return Series(f"{topic}.{path}", time, np.array(captured.columns[path]), np.array(captured.stamps))
