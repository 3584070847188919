"""Bringing the tables that a query needs from a recording into the cache."""

import contextlib
import dataclasses
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reins_mcp.bags.bag import Bag, busiest_channels
from reins_mcp.bags.columns import Columns
from reins_mcp.bags.decoding import blank_payload, decoder, fields_of, long_arrays, paths_of
from reins_mcp.bags.folders import without_sheet
from reins_mcp.bags.log import Log
from reins_mcp.bags.scan import Block, Channel, Integers
from reins_mcp.bags.sources import Source, open_log
from reins_mcp.bags.sql.cache import Cache, key_of
from reins_mcp.bags.sql.parsing import Need
from reins_mcp.bags.sql.stored import StoredTable
from reins_mcp.bags.table import Table
from reins_mcp.bags.timing import AS_LOGGED, Timing
from reins_mcp.bags.values import Column
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

NewFolder = Callable[[], Path]
Stored = tuple[Path, StoredTable]

_PART_BYTES = 4_000_000
_TIME_AS_RECORDED = (
    "time_field, time_unit and sample_period_sec set t only for a table file. Here t is the time of "
    'recording. A stamp is a column like any other, such as "header.stamp".'
)


@dataclass
class Summary:
    """What is known of a whole recording once it has been read."""

    tables: list[str]
    start_ns: int | None
    warnings: dict[str, str]
    time_report: dict[str, Any]


@dataclass
class Loaded:
    """One recording as a query sees it: its summary, and the cached tables that the query needs."""

    summary: Summary
    tables: dict[str, Stored]
    """The tables that were needed and exist, by their names in lower case."""


def load(
    source: Source, needs: Mapping[str, Need], cache: Cache, timing: Timing | None, progress: Progress | None
) -> Loaded:
    """Return a recording's needed tables, and decode into the cache those that it lacks.

    `needs` is by table name in lower case. A bag is read in one pass, or not at all if everything is cached.
    """
    log = open_log(source, progress, timing)
    key = _identity(source, log, timing)
    summary, tables = None, {}
    for folder, about in cache.entries(key):
        summary = Summary(**about)
        os.utime(folder)
    for name, need in needs.items():
        for folder, about in cache.entries(key_of(key, name)):
            if (table := StoredTable(**about)).serves(need):
                tables[name] = folder, table
                os.utime(folder)
                break
    existing = needs if summary is None else [name.lower() for name in summary.tables]
    missing = {name: need for name, need in needs.items() if name in existing and name not in tables}
    if summary and not missing:
        return Loaded(summary, tables)
    with contextlib.ExitStack() as stack:

        def new_folder() -> Path:
            stack.callback(shutil.rmtree, folder := cache.begin(), ignore_errors=True)
            return folder

        for folder, table in _tables(log, missing, new_folder):
            name = table.name.lower()
            tables[name] = cache.finish(folder, key_of(key, name), dataclasses.asdict(table)), table
        if summary is None:
            summary = _summary(log)
            if timing not in (None, AS_LOGGED) and not isinstance(log, Table):
                summary.warnings["time_as_recorded"] = _TIME_AS_RECORDED
            cache.finish(new_folder(), key, dataclasses.asdict(summary))
    return Loaded(summary, tables)


def _identity(source: Source, log: Log, timing: Timing | None) -> str:
    if not isinstance(source, str):
        tracks = [(topic, list(track.columns), track.times.tobytes()) for topic, track in source.items()]
        return key_of(tracks, timing)
    path, sheet = without_sheet(Path(source).expanduser().absolute())
    files = log.files if isinstance(log, Bag) else [path]
    # SQLite keeps a running recording's latest messages in a journal beside the file.
    journals = [journal for file in files if (journal := Path(f"{file}-wal")).exists()]
    stats = [(str(file), file.stat()) for file in (*files, *journals)]
    return key_of([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats], sheet, timing)


def _summary(log: Log) -> Summary:
    if isinstance(log, Bag):
        topics = list(dict.fromkeys(channel.topic for channel in log.channels()))
        return Summary(topics, log.start_ns, dict(log.file_warnings), log.time_report())
    names, time_report = list(log.tables()), log.time_report()
    return Summary(names, None, dict(log.warnings), time_report)


def _tables(log: Log, needs: Mapping[str, Need], new_folder: NewFolder) -> Iterator[Stored]:
    if isinstance(log, Bag):
        yield from _bag_tables(log, needs, new_folder)
        return
    for name, listed in log.tables().items():
        if need := needs.get(name.lower()):
            table = StoredTable(name, listed)
            table.tried = list(table.columns_for(need))
            seconds, values = log.rows(name, table.tried)
            columns = [Column(np.array(each, object) if isinstance(each, list) else each) for each in values]
            table.append(folder := new_folder(), seconds, dict(zip(table.tried, columns, strict=True)))
            table.warnings = dict(log.warnings)
            yield folder, table


def _bag_tables(bag: Bag, needs: Mapping[str, Need], new_folder: NewFolder) -> Iterator[Stored]:
    writers: dict[Channel, _TopicWriter] = {}
    for block, groups, place in bag.blocks(lambda topic: topic.lower() in needs):
        for channel, rows in groups:
            if channel not in writers:
                writers[channel] = _TopicWriter(channel, needs[channel.topic.lower()], new_folder())
            writers[channel].add(block, rows, place)
    wanted = [channel for channel in bag.channels() if channel.wanted]
    spelt = {channel.topic.lower(): channel.topic for channel in wanted}
    for channel, warnings in busiest_channels(wanted):
        if channel.topic != (other := spelt[channel.topic.lower()]):
            raise InvalidArgumentError(
                f"SQL ignores letter case, so it cannot tell {channel.topic} from {other}.",
                "export_recording can copy one of them into a recording of its own.",
            )
        writer = writers.get(channel) or _TopicWriter(channel, needs[channel.topic.lower()], new_folder())
        yield writer.finish(warnings)


class _TopicWriter:
    """Decodes one channel and writes it a part at a time, so that memory does not grow with the recording."""

    def __init__(self, channel: Channel, need: Need, folder: Path) -> None:
        self._folder = folder
        self._table = table = StoredTable(channel.topic, types_only=need.types_only)
        if channel.sample is None:  # A topic without messages still has its columns.
            channel = dataclasses.replace(channel, sample=blank_payload(channel))
        self._sample = channel.sample or b""
        try:
            first = decoder(channel)(self._sample)
        except InvalidArgumentError as error:
            table.fault = str(error)
        else:
            table.listed, table.long_arrays = list(paths_of(first)), list(long_arrays(first))
            table.roots = None if channel.encoding in ("json", "cbor", "protobuf") else list(fields_of(first))
        table.tried = list(table.columns_for(need))
        self._columns = Columns(channel, table.tried) if table.tried else None
        self._times: list[Integers] = []
        self._count = self._held = 0

    def add(self, block: Block, rows: Integers, place: int) -> None:
        if self._count and self._table.types_only:
            return
        self._count += rows.size
        if self._columns:
            self._columns.add(block, rows, place)
            self._held = self._columns.held_bytes
        else:
            self._times.append(block.times[rows])
            self._held += 8 * rows.size + 200
        if self._held > _PART_BYTES:
            self._write()

    def finish(self, warnings: dict[str, str]) -> Stored:
        table = self._table
        if not self._count:
            row = np.zeros(1, np.int64)
            self.add(Block(self._sample, row, row, row + len(self._sample), []), row, 0)
            table.is_empty = True
        if self._held:
            self._write()
        table.warnings = warnings
        if self._columns:
            table.warnings = warnings | self._columns.warnings()
            table.known = self._columns.known_paths()
            table.meanings = {
                path: list(each) for path, each in self._columns.meanings.items() if len(each) > 1
            }
        return self._folder, table

    def _write(self) -> None:
        if self._columns:
            rows = self._columns.take()
            times, columns = rows.times, rows.columns
        else:
            times, columns = np.sort(np.concatenate(self._times)), {}
        self._table.append(self._folder, times, columns)
        self._times, self._held = [], 0
