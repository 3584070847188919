"""A ROS bag of any kind as a `Log`. One pass counts every topic and decodes only the fields asked for."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reins_mcp.bags import ros1, ros2
from reins_mcp.bags.decoding import Columns, decoder, paths_of
from reins_mcp.bags.log import Log, Series
from reins_mcp.bags.scan import Channel, CutOffError, Records, Scan
from reins_mcp.errors import InvalidArgumentError, not_found
from reins_mcp.worker import Progress

_KEPT_SAMPLES = 20_000_000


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
    ros2.MCAP_MAGIC: ros2.mcap_records,
    ros2.ZSTD_MAGIC: _compressed_records,
}


def reader_of(path: Path) -> Callable[[Path, Scan], Records] | None:
    """The reader for a file, going by its first bytes, or None if it is no bag."""
    with path.open("rb") as file:
        start = file.read(16)
    return next((reader for magic, reader in _READERS.items() if start.startswith(magic)), None)


class Bag(Log):
    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__()
        self.progress: Progress = lambda fraction, text: None
        self._files = files
        self._channels: list[Channel] | None = None
        self._series: dict[str, Series] = {}
        self._start_ns = self._end_ns = 0

    def overview(self) -> dict[str, Any]:
        channels = self._scanned()
        count = sum(channel.count for channel in channels)
        return {
            "message_count": count,
            "duration_sec": (self._end_ns - self._start_ns) / 1e9 if count else 0.0,
            "start_time_sec": self._start_ns / 1e9 if count else None,
            "topics": [_describe(channel) for channel in channels],
        }

    def topics(self) -> list[str]:
        return [channel.topic for channel in self._scanned() if channel.count]

    def fields(self, topic: str) -> list[str]:
        described = (_describe(channel) for channel in self._scanned() if channel.topic == topic)
        return [path for channel in described for path in channel.get("fields", ())]

    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        asked = [self.qualify(name, topic_filter) for name in names]
        if sum(series.values.size for series in self._series.values()) > _KEPT_SAMPLES:
            self._series.clear()
        wanted: dict[str, list[str]] = {}
        for topic, path in dict.fromkeys(asked):
            if f"{topic}.{path}" not in self._series:
                wanted.setdefault(topic, []).append(path)
        if wanted:
            self._scan(wanted)
        for topic, path in asked:
            if f"{topic}.{path}" not in self._series:
                raise not_found("message on", topic, self.topics(), "inspect_bag lists the topics.")
        return [self._series[f"{topic}.{path}"] for topic, path in asked]

    def _scanned(self) -> list[Channel]:
        return self._scan({}) if self._channels is None else self._channels

    def _scan(self, wanted: Mapping[str, Sequence[str]]) -> list[Channel]:
        scan = Scan(frozenset(wanted), lambda fraction: None)
        columns: dict[Channel, Columns] = {}
        start, end = 2**63, 0
        for channel, time, data in self._records(scan):
            if not channel.count:
                channel.sample = data
                if channel.wanted:
                    columns[channel] = Columns(channel, wanted[channel.topic])
            channel.count += 1
            if channel.wanted:
                columns[channel].add(time, data)
            if time > end:
                end = time
            if time < start:
                start = time
        self._start_ns, self._end_ns = start, end
        self._channels = sorted(scan.channels.values(), key=lambda channel: channel.topic)
        if len({channel.topic for channel in columns}) < len(columns):
            self.warnings["mixed_types"] = "A topic was recorded with several types. The commonest is read."
        for channel, collected in {c.topic: (c, columns[c]) for c in sorted(columns, key=_count)}.values():
            self._series |= {series.name: series for series in collected.series(start)}
            if collected.damaged:
                self.warnings["damaged_messages"] = (
                    f"{collected.damaged} messages on {channel.topic} cannot be decoded and are left out."
                )
        return self._channels

    def _records(self, scan: Scan) -> Records:
        reported = -1.0
        for number, file in enumerate(self._files):

            def progress(fraction: float, number: int = number) -> None:
                nonlocal reported
                done = min(1.0, (number + fraction) / len(self._files))
                if done >= reported + 0.02:
                    reported = done
                    self.progress(done, f"Reading {self._files[number].name}")

            scan.progress = progress
            try:
                yield from _file_records(file, scan)
            except CutOffError as error:
                fault = str(error) or "was not closed or is damaged"
                self.warnings["cut_off"] = f"{file.name} {fault}. The messages before that point are read."


def _count(channel: Channel) -> int:
    return channel.count


def _describe(channel: Channel) -> dict[str, Any]:
    described: dict[str, Any] = {"name": channel.topic, "type": channel.type, "count": channel.count}
    if channel.sample is not None:
        try:
            described["fields"] = list(paths_of(decoder(channel)(channel.sample)))
        except InvalidArgumentError as error:
            described["undecodable"] = str(error)
    return described
