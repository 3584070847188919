"""MCAP files, read from the front.

The summary at the end is never needed: a file that was cut off has none. The message indexes behind each
chunk say where to look, and a chunk that they do not fit is read record by record.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from reins_mcp.bags.ros2 import inflate
from reins_mcp.bags.scan import (
    Block,
    Channel,
    CutOffError,
    Integers,
    Message,
    Records,
    Scan,
    check_record,
    fills,
    grouped,
    headers_at,
)

MAGIC = b"\x89MCAP0\r\n"

_RECORD = struct.Struct("<BQ").unpack_from
_MESSAGE = struct.Struct("<H4xQ8x").unpack_from
_CHUNK = struct.Struct("<QQQ4xI")
_HEADER = np.dtype([("op", "u1"), ("length", "<i8"), ("id", "<u2"), ("", "V4"), ("time", "<i8"), ("", "V8")])
_MIN_INDEXED_BYTES = 1 << 12
_DECLARATIONS = (Opcode.SCHEMA, Opcode.CHANNEL)
# mcap reads as many bytes as a damaged length says, which ends in one of the last two.
_FAULTS = (
    *(McapError, struct.error, zstandard.ZstdError, KeyError, RuntimeError, ValueError),
    *(MemoryError, OverflowError),
)


@dataclass(frozen=True)
class _Chunk:
    at: int
    stored_size: int
    size: int
    compression: str
    span_ns: tuple[int, int]


def records(path: Path, scan: Scan) -> Records:
    """Yield an MCAP file's messages in file order. Raise `CutOffError` where it is truncated or damaged."""
    with path.open("rb") as file:
        try:
            yield from _Reader(file, path.stat().st_size, scan).records()
        except _FAULTS as error:
            raise CutOffError from error


class _Reader:
    def __init__(self, file: BinaryIO, size: int, scan: Scan) -> None:
        self._file, self._size, self._scan = file, size, scan
        self._schemas: dict[int, mcap.Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._skipped: list[_Chunk] = []

    def records(self) -> Records:
        file, at = self._file, len(MAGIC)
        while True:
            file.seek(at)
            opcode, length = _RECORD(file.read(9))
            at += 9 + length
            if at > self._size or not opcode:
                raise CutOffError
            if opcode == Opcode.MESSAGE:
                yield self._message(file.read(check_record(length)), 0, length)
            elif opcode == Opcode.CHUNK:
                chunk = self._chunk(at)
                indexes, at = self._indexes(at)
                yield from self._contents(chunk, indexes)
            elif opcode in _DECLARATIONS:
                self._declare(opcode, file.read(check_record(length)))
            elif opcode == Opcode.FOOTER:
                file.seek(at)
                if file.read(len(MAGIC)) != MAGIC:
                    raise CutOffError
                return
            self._scan.progress(at / self._size)

    def _chunk(self, end: int) -> _Chunk:
        file = self._file
        first, last, size, name_length = _CHUNK.unpack(file.read(_CHUNK.size))
        compression = file.read(min(name_length, 64)).decode()
        stored_size = int.from_bytes(file.read(8), "little")
        if file.tell() + stored_size > end:
            raise CutOffError
        return _Chunk(file.tell(), check_record(stored_size), size, compression, (first, last))

    def _indexes(self, at: int) -> tuple[dict[int, bytes], int]:
        """The entries of the message indexes at a place, by channel id, and where those indexes end."""
        indexes: dict[int, bytes] = {}
        self._file.seek(at)
        while len(head := self._file.read(9)) == 9:
            opcode, length = _RECORD(head)
            if opcode != Opcode.MESSAGE_INDEX:
                return indexes, at
            if at + 9 + length > self._size or length % 16 != 6:
                break
            body = self._file.read(check_record(length))
            indexes[int.from_bytes(body[:2], "little")] = body[6:]
            at += 9 + length
        return {}, at

    def _contents(self, chunk: _Chunk, indexes: dict[int, bytes]) -> Records:
        entries = np.frombuffer(b"".join(indexes.values()), "<i8").reshape(-1, 2)
        if block := self._counted_only(chunk, indexes, entries[:, 0]):
            self._skipped.append(chunk)
            yield block
            return
        data = self._data(chunk)
        if len(data) >= _MIN_INDEXED_BYTES and (block := self._block(data, np.sort(entries[:, 1]))):
            yield block
        else:
            yield from self._walk(data)

    def _counted_only(self, chunk: _Chunk, indexes: dict[int, bytes], times: Integers) -> Block | None:
        """A compressed chunk's messages without their payloads, if other topics' fields are being read."""
        if not (chunk.compression and self._scan.is_wanted and times.size):
            return None
        counts = [len(entries) // 16 for entries in indexes.values()]
        groups = grouped(np.repeat(list(indexes), counts), self._channels)
        if groups is None or any(channel.wanted or channel.sample is None for channel, _ in groups):
            return None
        nothing = np.zeros_like(times)
        is_sound = (times.min(), times.max()) == chunk.span_ns
        return Block(b"", times, nothing, nothing, groups) if is_sound else None

    def _data(self, chunk: _Chunk) -> bytes:
        self._file.seek(chunk.at)
        return inflate(self._file.read(chunk.stored_size), chunk.compression, chunk.size)

    def _block(self, data: bytes, offsets: Integers) -> Block | None:
        headers = headers_at(data, offsets, _HEADER)
        if headers is None or (headers["op"] != int(Opcode.MESSAGE)).any():
            return None
        starts, lengths = offsets + _HEADER.itemsize, headers["length"] + (9 - _HEADER.itemsize)
        times, groups = headers["time"].copy(), grouped(headers["id"], self._channels)
        if groups is None or min(times.min(), lengths.min()) < 0:
            return None
        return Block(data, times, starts, lengths, groups) if fills(data, offsets, starts + lengths) else None

    def _walk(self, data: bytes) -> Iterator[Message]:
        for opcode, body, end in _split(data):
            if opcode == Opcode.MESSAGE:
                yield self._message(data, body, end)
            elif opcode in _DECLARATIONS:
                self._declare(opcode, data[body:end])

    def _message(self, data: bytes, body: int, end: int) -> Message:
        number, time = _MESSAGE(data, body)
        if time >> 63:
            raise CutOffError
        if number not in self._channels:
            self._declare_skipped()
        return self._channels[number], time, data[body + 22 : end]

    def _declare(self, opcode: int, body: bytes) -> None:
        stream = ReadDataStream(io.BytesIO(body))
        if opcode == Opcode.SCHEMA:
            schema = mcap.Schema.read(stream)
            self._schemas[schema.id] = schema
            return
        found = mcap.Channel.read(stream)
        if found.schema_id and found.schema_id not in self._schemas:
            self._declare_skipped()
        schema = self._schemas.get(found.schema_id) or mcap.Schema(0, b"", "", "")
        self._channels[found.id] = self._scan.channel(
            Channel(
                found.topic, schema.name, found.message_encoding, schema.data, schema.encoding, found.metadata
            )
        )

    def _declare_skipped(self) -> None:
        """A writer may declare a channel in an earlier chunk than the one with its first message."""
        skipped, self._skipped = self._skipped, []
        for data in map(self._data, skipped):
            for opcode, body, end in _split(data):
                if opcode in _DECLARATIONS:
                    self._declare(opcode, data[body:end])


def _split(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Each record's opcode, and where its body begins and ends."""
    at, size = 0, len(data)
    while at < size:
        opcode, length = _RECORD(data, at)
        body, at = at + 9, at + 9 + length
        if at > size:
            raise CutOffError
        yield opcode, body, at
