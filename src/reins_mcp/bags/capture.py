"""Messages kept in memory as columns of numbers. The server imports this, so it needs no numpy."""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.paths import get_path, split_path
from reins_mcp.messages.stamps import TIME_KEYS, stamp_of, to_seconds

_LISTED_ITEMS = 16
_MAX_FIELDS = 128


@dataclass
class Track:
    """One topic of a capture. Without `paths`, it keeps the numbers that its first message has."""

    type: str
    paths: Sequence[str] = ()
    times: "array[float]" = field(default_factory=lambda: array("d"))
    stamps: "array[float]" = field(default_factory=lambda: array("d"))
    columns: "dict[str, array[float]]" = field(default_factory=dict)

    def add(self, time: float, message: Mapping[str, Any]) -> None:
        """Append a message. The first one raises if it lacks a path, or has no number there."""
        if not self.times:
            for path in self.paths:
                if not _is_number(found := get_path(message, path)):
                    raise InvalidArgumentError(
                        f"{path} is not a number but {found!r:.60}.", "Name numbers, or use echo_topic."
                    )
            paths = self.paths or list(_numeric_paths(message))[:_MAX_FIELDS]
            self.columns = {path: array("d") for path in paths}
        self.times.append(time)
        self.stamps.append(stamp_of(message) or 0.0)
        for path, column in self.columns.items():
            value: Any = message
            try:
                for step in split_path(path):
                    value = value[step]
                column.append(to_seconds(value) if isinstance(value, dict) else value)
            except (LookupError, TypeError):
                column.append(math.nan)

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return len(self.times) * (len(self.columns) + 2)


Capture = dict[str, Track]
"""Tracks by topic, with times of arrival from one clock."""


def _is_number(value: Any) -> bool:
    is_time = isinstance(value, dict) and any(value.keys() == set(keys) for keys in TIME_KEYS.values())
    return is_time or value is None or isinstance(value, int | float)


def _numeric_paths(value: Any, path: str = "") -> Iterator[str]:
    if _is_number(value):
        yield path
    elif isinstance(value, dict):
        for name, item in value.items():
            if name != "header":
                yield from _numeric_paths(item, f"{path}.{name}" if path else name)
    elif isinstance(value, list) and len(value) <= _LISTED_ITEMS:
        for index, item in enumerate(value):
            yield from _numeric_paths(item, f"{path}[{index}]")
