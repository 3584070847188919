"""The relay's wire format: two lengths, a JSON object, and the byte strings that the object points into.

The JSON is Python's, so it keeps infinities and NaN. The `data` of the frames whose op is `part` joins into a
second series of frames, which carries the bulk.
"""

from __future__ import annotations

import array
import json
import struct
from typing import Any, Dict

Frame = Dict[str, Any]

# Precedes the first frame, because login and setup scripts may print anything.
MARKER = b"\0reins-relay\n"
LENGTHS = struct.Struct(">II")
MAX_FRAME_BYTES = 128 * 2**20
LONG_INT8 = 2**16
"""A longer `int8[]` is an `array`: as a list, a large map would stall a process for longer than a lease."""
_BYTES = "$bytes"


class RelayError(Exception):
    """A request that cannot be met, with the reason in a sentence."""


class NobodyListensError(RelayError):
    """No living node subscribes to the topic."""


def encode(frame: Frame) -> bytes:
    """Return a frame's bytes on the wire. Byte strings and `int8` arrays follow the JSON, unencoded."""
    blobs: list[bytes] = []

    def point_at(value: object) -> Any:
        if isinstance(value, array.array):
            return {**point_at(value.tobytes()), "signed": True}
        if not isinstance(value, bytes):
            return str(value)  # a date among ROS 1's parameters
        blobs.append(value)
        return {_BYTES: [sum(map(len, blobs)) - len(value), len(value)]}

    text = json.dumps(frame, separators=(",", ":"), default=point_at).encode()
    return b"".join((LENGTHS.pack(len(text), sum(map(len, blobs))), text, *blobs))


def read_lengths(header: bytes) -> tuple[int, int]:
    """Return the lengths of a frame's JSON and binary parts. Raises ValueError if it is too long to read."""
    text_length, blob_length = LENGTHS.unpack(header)
    if reason := oversize(text_length + blob_length):
        raise ValueError(f"it has {reason}")
    return text_length, blob_length


def take_whole(received: bytearray) -> Frame | None:
    """Remove and decode the first frame of the bulk data received so far. None if it is incomplete."""
    if len(received) < LENGTHS.size:
        return None
    text_length, blob_length = read_lengths(bytes(received[: LENGTHS.size]))
    middle = LENGTHS.size + text_length
    if len(received) < middle + blob_length:
        return None
    with memoryview(received) as view:
        text, blob = bytes(view[LENGTHS.size : middle]), bytes(view[middle : middle + blob_length])
    del received[: middle + blob_length]
    return decode(text, blob)


def oversize(length: int) -> str | None:
    """Return the words for an error if a frame of this many bytes is too long, else None."""
    return f"{length} bytes, over the limit of {MAX_FRAME_BYTES}" if length > MAX_FRAME_BYTES else None


def decode(text: bytes, blob: bytes) -> Frame:
    """Rebuild a frame from its JSON and binary parts. Raises ValueError if it is malformed or has no `op`."""

    def follow(value: Frame) -> Any:
        if _BYTES not in value:
            return value
        start, length = value[_BYTES]
        if not 0 <= start <= start + length <= len(blob):
            raise ValueError("it points outside its bytes")
        data = blob[start : start + length]
        return array.array("b", data) if value.get("signed") else data

    try:
        frame = json.loads(text, object_hook=follow if _BYTES.encode() in text else None)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from error
    if not isinstance(frame, dict) or "op" not in frame:
        raise ValueError("it is not an object with an op")
    return frame
