"""A ROS bag of any kind as a `Log`. One pass counts every topic and decodes only the fields asked for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reins_mcp.bags import mcap_file, ros1, ros2
from reins_mcp.bags.columns import Columns, Rows
from reins_mcp.bags.decoding import decoder, paths_of
from reins_mcp.bags.log import Log, Series, missing_field
from reins_mcp.bags.scan import Block, Channel, CutOffError, Integers, Message, Records, Scan
from reins_mcp.errors import InvalidArgumentError, not_found
from reins_mcp.messages.picking import mixed_index
from reins_mcp.worker import Progress

_KEPT_SAMPLES = 20_000_000
_STAMP = "header.stamp"


def _file_records(path: Path, scan: Scan) -> Records:
    if (reader := reader_of(path)) is None:
        raise CutOffError
    return reader(path, scan)


def _compressed_records(path: Path, scan: Scan) -> Records:
    with ros2.decompressed(path) as plain:
        yield from _file_records(plain, scan)


_READERS = {
    ros1.MAGIC: ros1.records,
    ros2.SQLITE_MAGIC: ros2.sqlite_records,
    mcap_file.MAGIC: mcap_file.records,
    ros2.ZSTD_MAGIC: _compressed_records,
}


def reader_of(path: Path) -> Callable[[Path, Scan], Records] | None:
    """Return the reader for a file, chosen by its first bytes, or None if it is not a bag."""
    with path.open("rb") as file:
        start = file.read(16)
    return next((reader for magic, reader in _READERS.items() if start.startswith(magic)), None)


class Bag(Log):
    """A ROS 1 bag, a ROS 2 bag or an MCAP file, in one or more files. A damaged file is read up to the
    damage.
    """

    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__()
        self.files = files
        self.progress: Progress = lambda fraction, text: None
        self._whole: Scan | None = None
        self.file_warnings: dict[str, str] = {}
        """The warnings that hold whichever fields are read. `warnings` adds those of the last `read`."""
        self._series: dict[str, tuple[Series, dict[str, str]]] = {}
        self._described: dict[Channel, dict[str, Any]] = {}

    def channels(self) -> list[Channel]:
        """Every channel, with its count and its first payload."""
        return sorted(self._scanned().channels.values(), key=lambda channel: channel.topic)

    @property
    def start_ns(self) -> int:
        """The recording time (ns) from which seconds are counted. Only messages at time 0 can be earlier."""
        return self._scanned().start_ns

    def messages(self, topics: Collection[str] | None = None) -> Iterator[Message]:
        """The messages of some topics or of all, undecoded, in the order of the files."""
        for block, groups, _ in self.blocks(lambda topic: topics is None or topic in topics):
            rows = {row: channel for channel, numbers in groups for row in numbers.tolist()}
            for row in sorted(rows):
                yield rows[row], int(block.times[row]), block.payload(row)

    def blocks(
        self, is_wanted: Callable[[str], bool] | None
    ) -> Iterator[tuple[Block, list[tuple[Channel, Integers]], int]]:
        """Read the bag once, and yield each block that has messages on a wanted topic.

        With each block come its groups of wanted messages, and the number of messages before it in the bag.
        """
        scan, place = Scan(is_wanted), 0
        for block in scan.blocks(self._records(scan)):
            if groups := [group for group in block.groups if group[0].wanted]:
                yield block, groups, place
            place += block.times.size
        if scan.clock_began_late:
            self._warn(
                "zero_time",
                f"{scan.zero_times} messages have the time 0, as when a recording begins before /clock does. "
                "Time counts from the first of the others. SQL has them at t = 0; analyses leave them out.",
            )
        self._whole, self._described = scan, {}

    def overview(self) -> dict[str, Any]:
        """Return the message count, the duration, the start time and the topics with their fields.

        Topics that cannot be decoded are marked. This may read the whole bag.
        """
        channels = self.channels()
        count = sum(channel.count for channel in channels)
        return {
            "message_count": count,
            "duration_sec": (self._scanned().last_ns - self.start_ns) / 1e9 if count else 0.0,
            "start_time_sec": self.start_ns / 1e9 if count else None,
            "topics": [dict(self._describe(channel)) for channel in channels],
        }

    def topics(self) -> list[str]:
        """Return the topics that have messages, sorted. This may read the whole bag."""
        return [channel.topic for channel in self.channels() if channel.count]

    def fields(self, topic: str) -> list[str]:
        """Return the paths of the plain values in the topic's first message, up to 16 items of each array."""
        described = (self._describe(channel) for channel in self.channels() if channel.topic == topic)
        return [path for channel in described for path in channel.get("fields", ())]

    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        """Decode the fields that are not yet cached, in one pass. Times are the times of recording."""
        self.warnings = dict(self.file_warnings)
        asked = [self.qualify(name, topic_filter) for name in names]
        if sum(series.values.size for series, _ in self._series.values()) > _KEPT_SAMPLES:
            self._series.clear()
        wanted: dict[str, list[str]] = {}
        for topic, path in dict.fromkeys(asked):
            if f"{topic}.{path}" not in self._series:
                wanted.setdefault(topic, []).append(path)
        if wanted:
            self._collect(wanted)
        for topic, path in asked:
            if f"{topic}.{path}" not in self._series:
                raise not_found("message on", topic, self.topics(), "inspect_bag lists the topics.")
            self.warnings |= self._series[f"{topic}.{path}"][1]
        return [self._series[f"{topic}.{path}"][0] for topic, path in asked]

    def _scanned(self) -> Scan:
        if self._whole is None:
            list(self.blocks(None))
        assert self._whole
        return self._whole

    def _describe(self, channel: Channel) -> dict[str, Any]:
        if channel not in self._described:
            described: dict[str, Any] = {"name": channel.topic, "type": channel.type, "count": channel.count}
            if channel.sample is not None:
                try:
                    described["fields"] = list(paths_of(decoder(channel)(channel.sample)))
                except InvalidArgumentError as error:
                    described["undecodable"] = str(error)
            self._described[channel] = described
        return self._described[channel]

    def _collect(self, wanted: Mapping[str, Sequence[str]]) -> None:
        collectors: dict[Channel, Columns | InvalidArgumentError] = {}
        for block, groups, place in self.blocks(wanted.__contains__):
            for channel, rows in groups:
                if channel not in collectors:
                    try:
                        paths = [*wanted[channel.topic], _STAMP]
                        collectors[channel] = Columns(channel, paths, one_meaning=True)
                    except InvalidArgumentError as error:
                        collectors[channel] = error
                if isinstance(columns := collectors[channel], Columns):
                    columns.add(block, rows, place)
        for channel, warnings in busiest_channels(collectors):
            if isinstance(columns := collectors[channel], InvalidArgumentError):
                raise columns
            found = columns.take()
            for path in wanted[channel.topic]:
                name = f"{channel.topic}.{path}"
                if (series := _series(name, found, path, self.start_ns)) is None:
                    raise missing_field(name, [f"{channel.topic}.{other}" for other in columns.known_paths()])
                notes = warnings | columns.warnings()
                if len(meanings := list(columns.meanings.get(path, ()))) > 1:
                    notes["mixed_index"] = mixed_index(name, meanings) + f" Only {meanings[0]} is read."
                self._series[name] = series, notes

    def _warn(self, code: str, text: str) -> None:
        self.warnings[code] = self.file_warnings[code] = text

    def _records(self, scan: Scan) -> Records:
        reported = -1.0
        for number, file in enumerate(self.files):

            def progress(fraction: float, number: int = number) -> None:
                nonlocal reported
                done = (number + fraction) / len(self.files)
                if done >= reported + 0.02:
                    reported = done
                    self.progress(min(1.0, done), f"Reading {self.files[number].name}")

            scan.progress = progress
            try:
                yield from _file_records(file, scan)
            except CutOffError as error:
                fault = str(error) or "was not closed or is damaged"
                self._warn("cut_off", f"{file.name} {fault}. The messages before that point are read.")


def busiest_channels(channels: Collection[Channel]) -> Iterator[tuple[Channel, dict[str, str]]]:
    """For each topic, yield the channel with the most messages, and a warning if the topic has others."""
    for topic in dict.fromkeys(channel.topic for channel in channels):
        own = [channel for channel in channels if channel.topic == topic]
        warning = {"mixed_types": f"{topic} was recorded with several types. The commonest is read."}
        yield max(own, key=lambda channel: channel.count), warning if len(own) > 1 else {}


def _series(name: str, rows: Rows, path: str, start_ns: int) -> Series | None:
    """A field, from the messages that have it. None if it is not a single value in any."""
    if (column := rows.columns.get(path)) is None:
        return None
    kept = np.ones(rows.times.size, bool) if column.present is None else column.present
    if (timed := kept & (rows.times >= start_ns)).any():
        kept = timed
    values, text = column.values[kept], None
    if values.dtype == object:
        if not (isinstance(values[0], str) and isinstance(values[-1], str)):
            return None
        values, text = np.full(values.size, np.nan), (values[0][:500], values[-1][:500])
    stamp, stamps = rows.columns.get(_STAMP), None
    if stamp and stamp.values.dtype.kind == "f" and (stamp.present is None or stamp.present[kept].all()):
        stamps = stamp.values[kept]
    seconds = np.maximum(rows.times[kept] - start_ns, 0) / 1e9
    return Series(name, seconds, values.astype(np.float64, copy=False), stamps, text)
