"""ROS 1 bags, read from the front.

The index at the end is never used: a bag that was cut off has none. The index records behind each chunk only
say where to look, and a chunk that they do not fit is read record by record.
"""

import bz2
import contextlib
import functools
import itertools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame  # type: ignore[import-untyped]
import numpy as np

from reins_mcp.bags.scan import (
    Block,
    Channel,
    CutOffError,
    Integers,
    Records,
    Scan,
    check_record,
    fills,
    grouped,
    headers_at,
)
from reins_mcp.errors import InvalidArgumentError

MAGIC = b"#ROSBAG V2.0\n"

_MESSAGE, _BAG_HEADER, _INDEX, _CHUNK, _CONNECTION = b"\x02", b"\x03", b"\x04", b"\x05", b"\x07"
_UINT32 = struct.Struct("<I").unpack_from
_TIME = struct.Struct("<II").unpack_from
_PIECE_BYTES = 1 << 20
_INDEXED_BYTES = range(1 << 12, 1 << 24)
"""The sizes of chunk that are worth reading by their index, and small enough to hold whole."""
_FAULTS = (struct.error, KeyError, OSError, RuntimeError, ValueError, EOFError)
# What comes before the values in a message's header, in whichever order the writer chose.
_OP, _CONN, _STAMP = b"\x04\0\0\0op=" + _MESSAGE, b"\x09\0\0\0conn=", b"\x0d\0\0\0time="
_HEADER_BYTES = 38


def records(path: Path, scan: Scan) -> Records:
    """Yield a ROS 1 bag's messages in file order. Raise `CutOffError` if it is damaged or was not closed."""
    size = path.stat().st_size
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        index_at = 0
        try:
            while file.tell() < (index_at or size):
                header = _fields(file.read(min(_PIECE_BYTES, *_UINT32(file.read(4)))))
                if not header and not any(file.read(check_record(max(index_at - file.tell(), 0)))):
                    break  # Zeros, which some writers leave before the index, and a power loss at the end.
                (length,) = _UINT32(file.read(4))
                if header[b"op"] == _CHUNK:
                    if block := _indexed_chunk(file, length, header, channels):
                        yield block
                    else:
                        # A chunk's length is written when it is closed; until then it is zero.
                        pieces = _pieces(file, length or size, header[b"compression"])
                        yield from _chunk(pieces, channels, scan)
                    scan.progress(file.tell() / size)
                    continue
                if header.get(b"encryptor"):
                    raise InvalidArgumentError(f"{path} is encrypted.", "Run `rosbag decrypt` on it first.")
                if header[b"op"] == _BAG_HEADER:
                    index_at = int.from_bytes(header[b"index_pos"], "little")
                file.seek(length, 1)
        except _FAULTS as error:
            raise CutOffError from error
        if not index_at:
            raise CutOffError


def _fields(header: bytes) -> dict[bytes, bytes]:
    fields = {}
    at = 0
    while at < len(header):
        end = at + 4 + _UINT32(header, at)[0]
        name, _, fields[name] = header[at + 4 : end].partition(b"=")
        at = end
    return fields


def _pieces(file: BinaryIO, length: int, compression: bytes) -> Iterator[bytes]:
    codecs = {b"none": None, b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}
    codec = codecs[compression]
    inflater = codec() if codec else None
    while length and (piece := file.read(min(length, _PIECE_BYTES))):
        length -= len(piece)
        yield inflater.decompress(piece, _PIECE_BYTES) if inflater else piece
        while inflater and not (inflater.needs_input or inflater.eof):
            yield inflater.decompress(b"", _PIECE_BYTES)


def _indexed_chunk(
    file: BinaryIO, length: int, header: dict[bytes, bytes], channels: dict[int, Channel]
) -> Block | None:
    """A chunk of nothing but messages, with the file moved past its index. Else None, with no move."""
    began = file.tell()
    size = int.from_bytes(header.get(b"size", b""), "little")
    if size in _INDEXED_BYTES and 0 < length < _INDEXED_BYTES.stop:
        with contextlib.suppress(*_FAULTS):
            if header[b"compression"] == b"none":
                data = file.read(length)
            else:
                pieces = _pieces(file, length, header[b"compression"])
                data = b"".join(itertools.islice(pieces, 2 * size // _PIECE_BYTES + 4))
            if len(data) == size and (block := _block(data, _offsets(file), channels)):
                return block
    file.seek(began)
    return None


def _offsets(file: BinaryIO) -> Integers:
    """Where the index records that come next say that messages begin."""
    entries: list[bytes] = []
    while True:
        began = file.tell()
        header = file.read(min(256, int.from_bytes(file.read(4), "little")))
        if b"\x04\0\0\0op=" + _INDEX not in header:
            file.seek(began)
            return np.sort(np.frombuffer(b"".join(entries), "<u4")[2::3]).astype(np.int64)
        entries.append(file.read(min(_INDEXED_BYTES.stop, *_UINT32(file.read(4)))))


def _block(data: bytes, offsets: Integers, channels: dict[int, Channel]) -> Block | None:
    first = data[: 4 + _HEADER_BYTES]
    layout = _header_layout(first.index(_OP), first.index(_CONN), first.index(_STAMP))
    headers = headers_at(data, offsets, layout)
    if headers is None or _UINT32(first)[0] != _HEADER_BYTES:
        return None
    # Every header must be spelt as the first is.
    if any((headers[name] != headers[name][0]).any() for name in ("size", "op", "conn_key", "time_key")):
        return None
    starts, lengths = offsets + layout.itemsize, headers["length"].astype(np.int64)
    groups = grouped(headers["conn"], channels)
    if groups is None or not fills(data, offsets, starts + lengths):
        return None
    times = headers["sec"].astype(np.int64) * 1_000_000_000 + headers["nsec"]
    return Block(data, times, starts, lengths, groups)


@functools.cache
def _header_layout(op: int, conn: int, time: int) -> np.dtype[Any]:
    places = {"size": 0, "op": op, "conn_key": conn, "conn": conn + 9, "time_key": time}
    places |= {"sec": time + 9, "nsec": time + 13, "length": 4 + _HEADER_BYTES}
    formats = ["<u8" if name in ("op", "conn_key", "time_key") else "<u4" for name in places]
    return np.dtype({"names": list(places), "formats": formats, "offsets": list(places.values())})


def _channel(topic: bytes, details: dict[bytes, bytes]) -> Channel:
    schema = details.pop(b"message_definition", b"")
    declared = {key.decode(errors="replace"): text.decode(errors="replace") for key, text in details.items()}
    declared.pop("topic", None)
    type_name = declared.pop("type", "")
    return Channel(topic.decode(errors="replace"), type_name, "ros1", schema, "ros1msg", declared)


def _chunk(pieces: Iterator[bytes], channels: dict[int, Channel], scan: Scan) -> Records:
    rest, needed = bytearray(), 0
    for piece in pieces:
        rest += piece
        if (size := len(rest)) < needed:
            continue
        data, at = bytes(rest), 0
        body = end = 0
        while at + 4 <= size and (body := at + 8 + _UINT32(data, at)[0]) <= size:
            end = body + _UINT32(data, body - 4)[0]
            if end > size:
                break
            # Searching a message's header for its fields is several times faster than splitting it.
            if data.find(_OP, at, body) >= 0:
                channel = channels[_UINT32(data, data.index(_CONN, at, body) + 9)[0]]
                seconds, nanoseconds = _TIME(data, data.index(_STAMP, at, body) + 9)
                yield channel, seconds * 1_000_000_000 + nanoseconds, data[body:end]
            elif (header := _fields(data[at + 4 : body - 4]))[b"op"] == _CONNECTION:
                channel = _channel(header[b"topic"], _fields(data[body:end]))
                channels[_UINT32(header[b"conn"])[0]] = scan.channel(channel)
            at = end
        del rest[:at]
        needed = check_record(max(body, end) - at)
    if rest:
        raise CutOffError
