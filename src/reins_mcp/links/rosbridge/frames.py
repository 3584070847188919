"""rosbridge's frames, as JSON text or CBOR."""

import array
import sys
from typing import Any

import cbor2
import orjson

from reins_mcp.links.writes import Message

# RFC 8746's little-endian typed arrays.
_TYPE_CODES = {64: "B", 69: "H", 70: "I", 71: "Q", 72: "b", 77: "h", 78: "i", 79: "q", 85: "f", 86: "d"}


def decode_frame(data: str | bytes) -> Message:
    """One frame as a dict. Raises ValueError if it is not an operation."""
    try:
        frame = orjson.loads(data) if isinstance(data, str) else cbor2.loads(data, tag_hook=_typed_array)
    except cbor2.CBORError as error:
        raise ValueError(str(error)) from error
    if not isinstance(frame, dict) or not isinstance(frame.get("op"), str):
        raise ValueError("it is not an object with an op")
    return frame


def _typed_array(tag: cbor2.CBORTag, immutable: bool) -> Any:
    if tag.tag not in _TYPE_CODES or not isinstance(tag.value, bytes):
        raise ValueError(f"CBOR tag {tag.tag} is not a typed array")
    values = array.array(_TYPE_CODES[tag.tag], tag.value)
    if sys.byteorder == "big":
        values.byteswap()
    return values.tolist()
