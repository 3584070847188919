"""ROS 1 bags, read from the front.

The index is never used: a bag that was cut off has none, and loading it takes memory for every message.
"""

import bz2
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import lz4.frame  # type: ignore[import-untyped]

from reins_mcp.bags.scan import Channel, CutOffError, Records, Scan, check_record
from reins_mcp.errors import InvalidArgumentError

MAGIC = b"#ROSBAG V2.0\n"

_MESSAGE, _BAG_HEADER, _CHUNK, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
_UINT32 = struct.Struct("<I").unpack_from
_TIME = struct.Struct("<II").unpack_from
_PIECE_BYTES = 1 << 20


def records(path: Path, scan: Scan) -> Records:
    size = path.stat().st_size
    channels: dict[bytes, Channel] = {}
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
        except (struct.error, KeyError, OSError, RuntimeError, ValueError, EOFError) as error:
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


def _chunk(pieces: Iterator[bytes], channels: dict[bytes, Channel], scan: Scan) -> Records:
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
            if data.find(b"\x04\0\0\0op=" + _MESSAGE, at, body) >= 0:
                connection = data.index(b"\x09\0\0\0conn=", at, body) + 9
                seconds, nanoseconds = _TIME(data, data.index(b"\x0d\0\0\0time=", at, body) + 9)
                channel = channels[data[connection : connection + 4]]
                yield channel, seconds * 1_000_000_000 + nanoseconds, data[body:end]
            elif (header := _fields(data[at + 4 : body - 4]))[b"op"] == _CONNECTION:
                details = _fields(data[body:end])
                topic, type_name, definition = (
                    text.decode(errors="replace")
                    for text in (header[b"topic"], details[b"type"], details[b"message_definition"])
                )
                channels[header[b"conn"]] = scan.channel(
                    topic, type_name, "ros1", definition, details[b"md5sum"]
                )
            at = end
        del rest[:at]
        needed = check_record(max(body, end) - at)
    if rest:
        raise CutOffError
