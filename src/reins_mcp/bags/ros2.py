"""The two storage formats of ROS 2 bags. Neither reader needs `metadata.yaml`."""

import contextlib
import io
import math
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader

from reins_mcp.bags.scan import Channel, CutOffError, Records, Scan, check_record

SQLITE_MAGIC = b"SQLite format 3\0"
MCAP_MAGIC = b"\x89MCAP0\r\n"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_ZSTD = zstandard.ZstdDecompressor()
_RECORD = struct.Struct("<BQ").unpack_from
_MESSAGE = struct.Struct("<H4xQ8x").unpack_from
# mcap reads as many bytes as a damaged length says, which ends in one of the last two.
_MCAP_FAULTS = (
    *(McapError, struct.error, zstandard.ZstdError, KeyError, RuntimeError, ValueError),
    *(MemoryError, OverflowError),
)
_DECLARATIONS: dict[int, type[mcap.Schema | mcap.Channel]] = {
    Opcode.SCHEMA: mcap.Schema,
    Opcode.CHANNEL: mcap.Channel,
}


def sqlite_records(path: Path, scan: Scan) -> Records:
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


def _rows(database: sqlite3.Connection, scan: Scan) -> Records:
    # Without this SQLite refuses a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    definitions = {}
    with contextlib.suppress(sqlite3.DatabaseError):  # There are none before Iron.
        definitions = dict(
            database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions")
        )
    topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
    channels = {
        number: scan.channel(str(name), str(type_name), str(encoding), str(definitions.get(type_name, "")))
        for number, name, type_name, encoding in topics
    }
    total = 0
    with contextlib.suppress(sqlite3.DatabaseError):
        total = database.execute("SELECT max(id) FROM messages").fetchone()[0]
    report_at = 0 if total else math.inf
    wanted = ",".join(str(int(number)) for number, channel in channels.items() if channel.wanted)
    for row, topic, time, data in database.execute(
        f"SELECT id, topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data ELSE x'' END "
        "FROM messages ORDER BY id"
    ):
        channel = channels[topic]
        if channel.sample is None:
            (data,) = database.execute("SELECT data FROM messages WHERE id = ?", (row,)).fetchone()
        if not (isinstance(time, int) and isinstance(data, bytes)):
            raise CutOffError
        if row >= report_at:
            scan.progress(row / total)
            report_at = row + total / 100
        yield channel, time, data


def mcap_records(path: Path, scan: Scan) -> Records:
    size = path.stat().st_size
    schemas: dict[int, mcap.Schema] = {}
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        try:
            for outer in StreamReader(file, emit_chunks=True, record_size_limit=size).records:
                for record in _unpack(outer):
                    if isinstance(record, tuple):
                        if record[1] >> 63:
                            raise CutOffError
                        yield channels[record[0]], record[1], record[2]
                    elif isinstance(record, mcap.Schema):
                        schemas[record.id] = record
                    elif isinstance(record, mcap.Channel):
                        schema = schemas.get(record.schema_id) or mcap.Schema(0, b"", "", "")
                        channels[record.id] = scan.channel(
                            record.topic,
                            schema.name,
                            record.message_encoding,
                            schema.data.decode(errors="replace"),
                        )
                scan.progress(file.tell() / size)
        except _MCAP_FAULTS as error:
            raise CutOffError from error


def _unpack(record: mcap.McapRecord) -> Iterator[mcap.McapRecord | tuple[int, int, bytes]]:
    """The records in a record. A message is its channel, time and payload: an object each is much slower."""
    if isinstance(record, mcap.Message):
        yield record.channel_id, record.log_time, record.data
    elif not isinstance(record, mcap.Chunk):
        yield record
    else:
        data = inflate(record.data, record.compression, record.uncompressed_size)
        at, size = 0, len(data)
        while at < size:
            opcode, length = _RECORD(data, at)
            body, at = at + 9, at + 9 + length
            if at > size:
                raise CutOffError
            if opcode == Opcode.MESSAGE:
                channel, time = _MESSAGE(data, body)
                yield channel, time, data[body + 22 : at]
            elif kind := _DECLARATIONS.get(opcode):
                yield kind.read(ReadDataStream(io.BytesIO(data[body:at])))


def inflate(data: bytes, compression: str, size: int) -> bytes:
    """A record of the size that it claims, and no larger."""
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
