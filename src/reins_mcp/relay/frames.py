"""The relay's wire format: two lengths, a JSON object, and the byte strings that the object points into.

The JSON is Python's, so it keeps infinities and NaN.
"""

from __future__ import annotations

import json
import struct
from typing import Any, Dict

Frame = Dict[str, Any]

# Precedes the first frame, because login and setup scripts may print anything.
MARKER = b"\0reins-relay\n"
LENGTHS = struct.Struct(">II")
_BYTES = "$bytes"


class RelayError(Exception):
    """A request that cannot be met, with the reason in a sentence."""


def encode(frame: Frame) -> bytes:
    blobs: list[bytes] = []

    def point_at(value: object) -> Any:
        if not isinstance(value, bytes):
            return str(value)  # a date among ROS 1's parameters
        blobs.append(value)
        return {_BYTES: [sum(map(len, blobs)) - len(value), len(value)]}

    text = json.dumps(frame, separators=(",", ":"), default=point_at).encode()
    return b"".join((LENGTHS.pack(len(text), sum(map(len, blobs))), text, *blobs))


def decode(text: bytes, blob: bytes) -> Frame:
    def follow(value: Frame) -> Any:
        if _BYTES not in value:
            return value
        start, length = value[_BYTES]
        return blob[start : start + length]

    frame: Frame = json.loads(text, object_hook=follow if _BYTES.encode() in text else None)
    return frame
