"""The SQLite storage of ROS 2 bags, which is read without `metadata.yaml`, and their compression."""

import contextlib
import math
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import lz4.frame  # type: ignore[import-untyped]
import numpy as np
import zstandard

from reins_mcp.bags.scan import Block, Channel, CutOffError, Records, Scan, check_record, grouped

SQLITE_MAGIC = b"SQLite format 3\0"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_ZSTD = zstandard.ZstdDecompressor()
_BLOCK_ROWS, _BLOCK_BYTES = 4096, 2**23


def sqlite_records(path: Path, scan: Scan) -> Records:
    """Yield a `.db3` file's messages in row order. Raise `CutOffError` where it is damaged."""
    # SQLite recovers a journal by writing, so a bag that has one is read from a copy.
    journals = [file for end in ("-wal", "-journal") if (file := Path(f"{path}{end}")).exists()]
    with contextlib.ExitStack() as stack:
        address = f"{path.absolute().as_uri()}?immutable=1"
        if journals:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            copies = [shutil.copyfile(file, Path(folder, file.name)) for file in (path, *journals)]
            address = copies[0].as_uri()
        try:
            database = stack.enter_context(contextlib.closing(sqlite3.connect(address, uri=True)))
            yield from _rows(database, scan)
        except (sqlite3.DatabaseError, KeyError, TypeError, ValueError) as error:
            raise CutOffError from error


def _channels(database: sqlite3.Connection, scan: Scan) -> dict[int, Channel]:
    database.text_factory = lambda text: text.decode(errors="replace")
    definitions = {}
    with contextlib.suppress(sqlite3.DatabaseError):  # There are none before Iron.
        stored = database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions")
        definitions = {type_name: str(text) for type_name, text in stored}
    qos = {}
    with contextlib.suppress(sqlite3.DatabaseError):  # There is none before Foxy.
        offered = database.execute("SELECT id, offered_qos_profiles FROM topics")
        qos = {number: {"offered_qos_profiles": str(profiles)} for number, profiles in offered}
    channels = {}
    for number, *texts in database.execute("SELECT id, name, type, serialization_format FROM topics"):
        topic, type_name, encoding = map(str, texts)
        text = definitions.get(type_name, "")
        language = "ros2idl" if "\nIDL: " in text else "ros2msg"
        channel = Channel(topic, type_name, encoding, text.encode(), language, qos.get(number, {}))
        channels[number] = scan.channel(channel)
    return channels


def _rows(database: sqlite3.Connection, scan: Scan) -> Records:
    # Without this SQLite refuses a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    channels = _channels(database, scan)
    total = 0
    with contextlib.suppress(sqlite3.DatabaseError):
        total = database.execute("SELECT max(rowid) FROM messages").fetchone()[0]
    wanted = ",".join(str(int(number)) for number, channel in channels.items() if channel.wanted)
    last, report_at = -math.inf, 0 if total else math.inf

    def report(row: int) -> None:
        nonlocal report_at
        if row >= report_at:
            scan.progress(row / total)
            report_at = row + total / 100

    after = "SELECT rowid FROM messages WHERE rowid > ? ORDER BY rowid LIMIT 1"
    while found := database.execute(after, (last,)).fetchone():
        first, last = found[0], found[0] + _BLOCK_ROWS - 1
        report(first)
        rows = f"FROM messages NOT INDEXED WHERE rowid BETWEEN {first} AND {last}"
        block = _at_once(database, rows, wanted, channels)
        yield from [block] if block else _one_by_one(database, rows, wanted, channels, report)


def _at_once(
    database: sqlite3.Connection, rows: str, wanted: str, channels: dict[int, Channel]
) -> Block | None:
    """Read rows as one block, with no Python object for an unwanted row.

    Return None if the rows are too large or damaged, or include a topic's first message.
    """
    try:
        *texts, count, size = database.execute(
            "SELECT group_concat(topic_id), group_concat(timestamp), count(*), "
            f"total(CASE WHEN topic_id IN ({wanted}) THEN length(data) END) {rows}"
        ).fetchone()
        ids, times = (np.loadtxt([text], np.int64, delimiter=",", ndmin=1) for text in texts)
        groups = grouped(ids, channels) if ids.size == times.size == count else None
        if size > _BLOCK_BYTES or not groups or any(channel.sample is None for channel, _ in groups):
            return None
        chosen = database.execute(f"SELECT data {rows} AND topic_id IN ({wanted})") if wanted else ()
        data = b"".join(payloads := [payload for (payload,) in chosen])
    except (sqlite3.DatabaseError, TypeError, ValueError):
        return None
    lengths, is_wanted = np.zeros(count, np.int64), np.zeros(count, bool)
    for channel, numbers in groups:
        is_wanted[numbers] = channel.wanted
    lengths[is_wanted] = np.fromiter(map(len, payloads), np.int64, len(payloads))
    return Block(data, times, lengths.cumsum() - lengths, lengths, groups)


def _one_by_one(
    database: sqlite3.Connection,
    rows: str,
    wanted: str,
    channels: dict[int, Channel],
    report: Callable[[int], None],
) -> Records:
    for row, topic, time, data in database.execute(
        f"SELECT rowid, topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data ELSE x'' END {rows}"
    ):
        channel = channels[topic]
        if channel.sample is None:
            (data,) = database.execute("SELECT data FROM messages WHERE rowid = ?", (row,)).fetchone()
        if not (isinstance(time, int) and isinstance(data, bytes)):
            raise CutOffError
        report(row)
        yield channel, time, data


def inflate(data: bytes, compression: str, size: int) -> bytes:
    """Decompress a zstd or lz4 record, to no more than its declared `size`. Raise `CutOffError` if it is
    less.
    """
    most = check_record(max(size, 0))
    if compression == "zstd":
        data = _ZSTD.stream_reader(data).read(most)
    elif compression == "lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, most)
    if compression and len(data) != size:
        raise CutOffError
    return data


@contextlib.contextmanager
def decompressed(path: Path) -> Iterator[Path]:
    """A temporary copy of a file that rosbag2 compressed whole, as far as it can be decompressed."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        with path.open("rb") as source, plain.open("wb") as copy, contextlib.suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(source, copy)
        yield plain
