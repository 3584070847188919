"""Decodes chosen fields from a channel's serialized messages into numpy columns."""

import keyword
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.bags.decoding import (
    RosDecoder,
    decoder,
    paths_of,
    time_parts,
)
from reins_mcp.bags.layout import Layout, Number, Numbers, Text, UnsuitableError, gather
from reins_mcp.bags.scan import Block, Channel, Integers
from reins_mcp.bags.values import Column, cell_of, column_of, joined, size_of
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.paths import read_steps
from reins_mcp.messages.picking import ITEM_NAMES, AbsentNameError, Pick, Step, follow, spell

_ROS1_TIME = {"secs": "sec", "nsecs": "nanosec"}
_MIN_ALIKE = 4
"""So many payloads of one length must be seen before a layout is worth making."""
_MAX_LAYOUTS, _MAX_LAYOUTS_OF_A_LENGTH, _MAX_NAMES = 256, 16, 200


@dataclass
class Rows:
    """Messages of one channel. A field that none of them has is not among the `columns`."""

    times: Integers
    order: Integers
    """Each message's place in the file."""
    columns: dict[str, Column]


class Columns:
    """Collects some fields of one channel.

    An index such as `position[0]` may mean different joints in different messages. `meanings` then has more
    than one entry for the path, and with `one_meaning` only the messages that agree with the first have it.
    """

    def __init__(self, channel: Channel, paths: Sequence[str], *, one_meaning: bool = False) -> None:
        self._topic, self._one_meaning = channel.topic, one_meaning
        self._decode = decoder(channel)
        self._is_guessed = bool(channel.schema.strip()) and not getattr(self._decode, "is_own", True)
        self.first = self._decode(channel.sample or b"")
        is_ros = isinstance(self._decode, RosDecoder)
        self._steps = {path: _spellings(path, is_ros) for path in paths}
        self.meanings: dict[str, dict[str, None]] = {path: {} for path in paths if _has_index(path)}
        self._names_seen: dict[str, None] = {}
        self._layouts: dict[int, list[tuple[Layout, dict[str, Any]]]] = {}
        self._layouts_left = _MAX_LAYOUTS if is_ros else 0
        self._lengths: Counter[int] = Counter()
        self._pieces: list[Rows] = []
        self._damaged = 0
        self.held_bytes = 0
        for path in paths:
            self._find(self.first, path)

    def known_paths(self) -> list[str]:
        """Return the field paths to suggest in place of one that no message had."""
        return [*self._names_seen, *paths_of(self.first)]

    def warnings(self) -> dict[str, str]:
        """Return the decoding problems so far, such as damaged messages, as texts by warning code."""
        found, topic = {}, self._topic
        if self._damaged:
            found["damaged_messages"] = (
                f"{self._damaged} messages on {topic} cannot be decoded, and their values are left out."
            )
        if self._is_guessed:
            found["standard_definition"] = (
                f"The bag's definition for {topic} is incomplete or wrong, so the standard one was used."
            )
        if getattr(self._decode, "saw_extra_bytes", False):
            found["extra_bytes"] = (
                f"Messages on {topic} are longer than their definition says. The rest of each is ignored."
            )
        return found

    def add(self, block: Block, rows: Integers, place: int) -> None:
        """Collect the fields of the block's messages at `rows`. `place` counts the messages before
        the block.
        """
        left = self._gather_all(block, rows, place) if self._layouts or self._layouts_left else rows
        if left.size:
            self._hold(block.times[left], place + left, self._decoded(block, left))

    def take(self) -> Rows:
        """Remove and return all that was added since the last call, in time order."""
        pieces, self._pieces, self.held_bytes = self._pieces, [], 0
        times = np.concatenate([piece.times for piece in pieces])
        order = np.concatenate([piece.order for piece in pieces])
        is_sorted = (order[1:] > order[:-1]).all() and (times[1:] >= times[:-1]).all()
        rank = slice(None) if is_sorted else np.lexsort((order, times))
        columns = {}
        for path in self._steps:
            if column := joined([(piece.times.size, piece.columns.pop(path, None)) for piece in pieces]):
                present = None if column.present is None else column.present[rank]
                columns[path] = Column(column.values[rank], present)
        return Rows(times[rank], order[rank], columns)

    def _hold(self, times: Integers, order: Integers, columns: dict[str, Column]) -> None:
        self._pieces.append(Rows(times, order, columns))
        self.held_bytes += (2 + len(columns)) * (8 * times.size + 200)
        for values in (column.values for column in columns.values() if column.values.dtype == object):
            self.held_bytes += sum(map(size_of, values))

    def _gather_all(self, block: Block, rows: Integers, place: int) -> Integers:
        """Gather the messages that have a known layout, and give the others."""
        lengths = block.lengths[rows]
        counts = Counter(lengths.tolist())
        if len(self._lengths) > 100_000:
            self._lengths.clear()
        self._lengths.update(counts)
        common = [length for length in counts if length and self._lengths[length] >= _MIN_ALIKE]
        done = []
        for length in common:
            alike = rows if len(counts) == 1 else rows[lengths == length]
            layouts, tried = self._layouts.get(length, []), 0
            while alike.size and (tried < len(layouts) or self._learn(block.payload(alike[0]))):
                layouts = self._layouts[length]
                (layout, places), tried = layouts[tried], tried + 1
                fits = layout.fits(block.data, block.starts[alike])
                if (fitting := alike[fits]).size:
                    starts = block.starts[fitting]
                    found = {path: Column(_gathered(at, block.data, starts)) for path, at in places.items()}
                    self._hold(block.times[fitting], place + fitting, found)
                    done.append(fitting)
                alike = alike[~fits]
        if sum(map(len, done)) == rows.size:
            return rows[:0]
        return np.setdiff1d(rows, np.concatenate(done), assume_unique=True) if done else rows

    def _learn(self, payload: bytes) -> bool:
        """Add the payload's layout, if it gives what the decoder gives."""
        if not self._layouts_left or len(self._layouts.get(len(payload), ())) >= _MAX_LAYOUTS_OF_A_LENGTH:
            return False
        self._layouts_left -= 1
        assert isinstance(self._decode, RosDecoder)
        try:
            message = self._decode(payload)
        except Exception:  # As in `decoder`.
            return False
        try:
            layout = Layout(self._decode, payload, by_name=any("[" in path for path in self._steps))
            places = {}
            for path in self._steps:
                at, value = _place(self._find(layout.tree, path)), cell_of(self._find(message, path))
                if at is not None:
                    places[path] = at
                gathered = None if at is None else _gathered(at, payload, np.zeros(1, np.int64)).tolist()[0]
                if repr(gathered) != repr(value):
                    raise UnsuitableError
        except UnsuitableError:
            return False
        self._layouts.setdefault(len(payload), []).append((layout, places))
        return True

    def _decoded(self, block: Block, rows: Integers) -> dict[str, Column]:
        cells: dict[str, list[Any]] = {path: [] for path in self._steps}
        for start, length in zip(block.starts[rows].tolist(), block.lengths[rows].tolist(), strict=True):
            try:
                message = self._decode(block.data[start : start + length])
            except Exception:  # As in `decoder`.
                self._damaged += 1
                message = None
            for path, values in cells.items():
                values.append(cell_of(self._find(message, path)))
        return {path: column for path, values in cells.items() if (column := column_of(values))}

    def _find(self, message: Any, path: str) -> Any:
        """The value at a path, or None."""
        meanings = self.meanings.get(path)
        for steps in self._steps[path]:
            named: list[Step] | None = None if meanings is None else []
            try:
                value = follow(message, steps, named)
            except AbsentNameError as error:
                self._note_names(steps, error)
                return None
            except (LookupError, TypeError):
                continue
            if meanings is not None and named and tuple(named) != steps:
                meaning = spell(named)
                if len(meanings) < _MAX_NAMES:
                    meanings[meaning] = None
                if self._one_meaning and meaning != next(iter(meanings)):
                    return None
            return value
        return None

    def _note_names(self, steps: Sequence[Step], error: AbsentNameError) -> None:
        for name in error.names[: max(_MAX_NAMES - len(self._names_seen), 0)]:
            other = [Pick(name) if step == Pick(error.name) else step for step in steps]
            self._names_seen[spell(other)] = None


def _spellings(path: str, is_ros: bool) -> list[tuple[Step, ...]]:
    """Return the sequences of steps that a field path may stand for, the most likely first."""
    if not is_ros:  # A key of JSON may itself hold dots or brackets.
        try:
            return [read_steps(path, any_keys=True), (path,)]
        except InvalidArgumentError:
            return [(path,)]
    # rosbags appends _ to a name that is a Python keyword.
    steps = tuple(f"{step}_" if keyword.iskeyword(str(step)) else step for step in read_steps(path))
    return [steps, (*steps[:-1], _ROS1_TIME[steps[-1]])] if steps[-1] in _ROS1_TIME else [steps]


def _has_index(path: str) -> bool:
    """Whether a path takes an item by its index, for another purpose than to read its name."""
    steps = _spellings(path, is_ros=False)[0]
    return any(isinstance(step, int) for step in steps) and steps[-1] not in ITEM_NAMES


def _place(found: Any) -> Any:
    """Where a value of a layout's tree lies: one place, the two of a time, or None if it is no value."""
    if isinstance(found, list | Numbers):
        raise UnsuitableError
    return found if isinstance(found, Number | Text) else time_parts(found)


def _gathered(place: Any, data: bytes, starts: Integers) -> NDArray[Any]:
    if isinstance(place, tuple):
        seconds, nanoseconds = (_gathered(part, data, starts) for part in place)
        return seconds + nanoseconds * 1e-9  # type: ignore[no-any-return]
    values = gather(place, data, starts)
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):  # A signalling NaN is a NaN like any other.
            return values.astype(np.float64, copy=False)
    if values.dtype.kind in "iu":
        return values.astype(np.int64 if int(values.max()) < 2**63 else np.uint64)
    return values
