"""Messages as rosbridge sends them: JSON, CBOR, or serialized by ROS inside CBOR."""

import functools
import keyword
from typing import Any

import cbor2
import numpy as np
import orjson

from reins_mcp.messages.definitions import Definitions, Field
from reins_mcp.messages.stamps import TIME_TYPES
from reins_mcp.sim.bridge.typetext import dependencies, full_text
from reins_mcp.sim.journal import plain
from reins_mcp.sim.ros.payloads import Message

# The tags of little-endian typed arrays (RFC 8746).
_TAGS = {
    "uint16": 69,
    "uint32": 70,
    "uint64": 71,
    "byte": 72,
    "int8": 72,
    "int16": 77,
    "int32": 78,
    "int64": 79,
    "float32": 85,
    "float64": 86,
}


def to_json(frame: Message) -> str:
    """Encode a frame as JSON. NaN and both infinities become null, as in upstream rosbridge."""
    return orjson.dumps(frame, default=plain, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def to_cbor(definitions: Definitions, topic: str, type_name: str, message: Message) -> bytes:
    """Encode a `publish` frame for `compression: cbor`, with arrays of numbers as typed arrays."""
    return cbor2.dumps({"op": "publish", "topic": topic, "msg": _tagged(definitions, type_name, message)})


def to_raw(definitions: Definitions, topic: str, type_name: str, message: Message, now: float) -> bytes:
    """Encode a `publish` frame for `compression: cbor-raw`: the serialized message and the time `now` (s)."""
    store = _store(definitions, type_name)
    serialize = store.serialize_ros1 if definitions.ros_version == 1 else store.serialize_cdr
    data = bytes(serialize(_instance(definitions, store, type_name, message), type_name))
    wrapped = {"secs": int(now), "nsecs": int(now % 1 * 1e9), "bytes": data}
    return cbor2.dumps({"op": "publish", "topic": topic, "msg": wrapped})


@functools.cache
def has_fixed_array(definitions: Definitions, type_name: str) -> bool:
    """Whether the type contains a fixed-length array of numbers.

    On ROS 2 such a field is a numpy array, on which upstream rosbridge's CBOR encoding fails.
    """
    fields = (field for name in dependencies(definitions, type_name) for field in definitions[name].fields)
    return any(field.length and field.type in _TAGS for field in fields)


def _numbers(field: Field, values: Any) -> Any:
    return np.asarray(values, dtype=np.dtype(field.type).newbyteorder("<"))


def _tagged(definitions: Definitions, type_name: str, message: Message) -> Message:
    if type_name in TIME_TYPES:
        return message
    tagged = dict(message)
    for field in definitions[type_name].fields:
        value = message[field.name]
        if field.is_message and field.is_array:
            tagged[field.name] = [_tagged(definitions, field.type, item) for item in value]
        elif field.is_message:
            tagged[field.name] = _tagged(definitions, field.type, value)
        elif field.is_array and field.type in _TAGS:
            tagged[field.name] = cbor2.CBORTag(_TAGS[field.type], _numbers(field, value).tobytes())
    return tagged


@functools.cache
def _store(definitions: Definitions, type_name: str) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(full_text(definitions, type_name), type_name))
    return store


def _instance(definitions: Definitions, store: Any, type_name: str, message: Message) -> Any:
    if type_name in TIME_TYPES:
        return store.types[type_name](*message.values())
    values = {}
    for field in definitions[type_name].fields:
        value = message[field.name]
        if field.is_bytes:
            value = np.frombuffer(value, dtype=np.uint8)
        elif field.is_message and field.is_array:
            value = [_instance(definitions, store, field.type, item) for item in value]
        elif field.is_message:
            value = _instance(definitions, store, field.type, value)
        elif field.is_array and field.type != "string":
            value = _numbers(field, value)
        values[field.name + "_" * keyword.iskeyword(field.name)] = value
    return store.types[type_name](**values)
