"""Messages kept in memory as columns of numbers. The server imports this, so it needs no numpy."""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.paths import absent_items, get_path, read_steps
from reins_mcp.messages.picking import AbsentNameError, Pick, Step, follow, names_in
from reins_mcp.messages.stamps import TIME_KEYS, stamp_of, to_seconds

_LISTED_ITEMS = 16
_MAX_FIELDS = 128


@dataclass
class CapturedTopic:
    """One topic of a capture. Without `paths`, it keeps the numbers that its first message has.

    An index stays with the joint or frame that it had in the first message. A message that has none of the
    joints and frames that are kept is passed over.
    """

    type: str
    paths: Sequence[str] = ()
    times: "array[float]" = field(default_factory=lambda: array("d"))
    stamps: "array[float]" = field(default_factory=lambda: array("d"))
    columns: "dict[str, array[float]]" = field(default_factory=dict)
    named: dict[str, Sequence[Step]] = field(default_factory=dict)
    """For each column of a joint or a frame, the steps that reach it by name."""
    is_mixed: bool = False
    """Whether some messages named other items than the first did."""
    _first_names: list[Any] = field(default_factory=list, repr=False)

    def add(self, time: float, message: Mapping[str, Any]) -> None:
        """Append a message. The first one raises if it lacks a path, or has no number there."""
        if not self.times:
            self._choose(message)
        is_usual = not self.named or names_in(message) == self._first_names
        self.is_mixed |= not is_usual
        values, absent = [], 0
        for path in self.columns:
            try:
                value = follow(message, (not is_usual and self.named.get(path)) or read_steps(path))
                values.append(to_seconds(value) if isinstance(value, dict) else value)
            except (LookupError, TypeError) as error:
                values.append(None)
                absent += isinstance(error, AbsentNameError)
        if absent and absent >= len(self.named):
            return
        self.times.append(time)
        self.stamps.append(stamp_of(message) or 0.0)
        for column, value in zip(self.columns.values(), values, strict=True):
            column.append(value if isinstance(value, int | float) else math.nan)

    def _choose(self, message: Mapping[str, Any]) -> None:
        absent = absent_items(message, self.paths)
        for path in self.paths:
            if path not in absent and not _is_number(found := get_path(message, path)):
                raise InvalidArgumentError(
                    f"{path} is not a number but {found!r:.60}.", "Name numbers, or use echo_topic."
                )
        paths = self.paths or list(_numeric_paths(message))[:_MAX_FIELDS]
        self.columns = {path: array("d") for path in paths}
        self.named, self._first_names = {path: read_steps(path) for path in absent}, names_in(message)
        for path in self.columns.keys() - absent.keys():
            steps: list[Step] = []
            follow(message, read_steps(path), steps)
            if any(isinstance(step, Pick) for step in steps):
                self.named[path] = steps

    @property
    def size(self) -> int:
        """The number of stored numbers, including times and stamps."""
        return len(self.times) * (len(self.columns) + 2)


Capture = dict[str, CapturedTopic]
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
