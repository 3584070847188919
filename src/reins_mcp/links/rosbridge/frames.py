"""rosbridge's frames, as JSON text or CBOR."""

import array
import sys
from typing import Any

import cbor2
import orjson

from reins_mcp.links.writes import Message
from reins_mcp.messages.nesting import MAX_NESTING, is_too_deep
from reins_mcp.relay.frames import LONG_INT8

# RFC 8746's little-endian typed arrays.
_TYPE_CODES = {64: "B", 69: "H", 70: "I", 71: "Q", 72: "b", 77: "h", 78: "i", 79: "q", 85: "f", 86: "d"}


def decode_frame(data: str | bytes) -> Message:
    """One frame as a dict. Raises ValueError if it is not an operation."""
    try:
        frame = _from_json(data) if isinstance(data, str) else _from_cbor(data)
    except cbor2.CBORError as error:
        raise ValueError(str(error.__cause__ or error)) from error
    except MemoryError:
        raise ValueError(f"its {len(data)} bytes do not fit in memory once decoded") from None
    if not isinstance(frame, dict) or not isinstance(frame.get("op"), str):
        raise ValueError("it is not an object with an op")
    return frame


def _from_json(text: str) -> Any:
    frame = orjson.loads(text)
    # Counting is far quicker than walking, and clears nearly every frame.
    if text.count("{") + text.count("[") > MAX_NESTING and is_too_deep(frame):
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING}")
    return frame


def _from_cbor(data: bytes) -> Any:
    return cbor2.loads(data, tag_hook=_typed_array, semantic_decoders=_REFERENCES, max_depth=MAX_NESTING)


def _refuse_reference(value: Any, immutable: bool) -> Any:
    raise ValueError("it refers to a part of itself")


# With these two tags, a few bytes can stand for an endless value. rosbridge uses neither.
_REFERENCES = dict.fromkeys((25, 29), _refuse_reference)


def _typed_array(tag: cbor2.CBORTag, immutable: bool) -> Any:
    if tag.tag not in _TYPE_CODES or not isinstance(tag.value, bytes):
        raise ValueError(f"CBOR tag {tag.tag} is not a typed array")
    values = array.array(_TYPE_CODES[tag.tag], tag.value)
    if sys.byteorder == "big":
        values.byteswap()
    return values if values.typecode == "b" and len(values) > LONG_INT8 else values.tolist()
