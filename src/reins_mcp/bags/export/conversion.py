"""Converts a channel between ROS 1 and ROS 2 serialization, with the definition that readers need."""

import functools
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import zstandard
from rosbags.convert.converter import LATCH, STATIC_MSGTYPE_RENAMES
from rosbags.interfaces import Nodetype, QosDurability
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from reins_mcp.bags.decoding import RosDecoder, decoder
from reins_mcp.bags.ros2 import ZSTD_MAGIC, inflate
from reins_mcp.bags.ros_types import full_name
from reins_mcp.bags.scan import Channel
from reins_mcp.errors import InvalidArgumentError

_HEADER = "std_msgs/msg/Header"
_QOS = "offered_qos_profiles"


@dataclass(frozen=True)
class Conversion:
    """A channel as it is to be written, and the function that converts each of its payloads."""

    channel: Channel
    """The channel with the type, encoding and definition of the output file."""
    convert: Callable[[bytes], bytes | memoryview] = bytes
    """Converts one serialized message, and raises if it is damaged."""


def for_mcap(channel: Channel) -> Conversion:
    """Return the conversion for an MCAP file. ROS 1 becomes ROS 2, which more tools read; the rest
    is copied.
    """
    if channel.encoding == "ros1":
        decode = _ros_decoder(channel)
        name = STATIC_MSGTYPE_RENAMES.get(decode.name, decode.name)
        store = _store_for(2, channel, decode)
        latch = dump_qos_v8(LATCH) if channel.metadata.get("latching") == "1" else ""

        def convert(data: bytes) -> memoryview:
            try:
                return store.ros1_to_cdr(data, name)
            except Exception:  # The decoder also takes a message with bytes left over.
                return store.ros1_to_cdr(decode.store.serialize_ros1(decode(data), decode.name), name)

        return Conversion(described(channel.topic, name, store, 2, {_QOS: latch}), convert)
    if channel.encoding != "cdr":
        return Conversion(channel)
    # Bags before Iron store no definitions, and an MCAP file is of little use without them.
    with suppress(InvalidArgumentError):
        if not (decode := _ros_decoder(channel)).is_own:
            store = _store_for(2, channel, decode)
            return Conversion(described(channel.topic, decode.name, store, 2, channel.metadata), _plain)
    return Conversion(channel, _plain)


def for_bag(channel: Channel) -> Conversion:
    """Return the conversion for a ROS 1 bag. Raise `InvalidArgumentError` if the channel has no ROS
    1 form.
    """
    if channel.encoding == "ros1" and channel.schema.strip() and channel.metadata.get("md5sum"):
        return Conversion(channel)
    decode = _ros_decoder(channel)
    store = _store_for(1, channel, decode)
    if not decode.is_cdr:
        return Conversion(described(channel.topic, decode.name, store, 1, channel.metadata))

    def convert(data: bytes) -> memoryview:
        try:
            return decode.store.cdr_to_ros1(data, decode.name)
        except Exception:  # The decoder also takes a compressed, padded or big-endian message.
            plain = decode.store.serialize_cdr(decode(data), decode.name, little_endian=True)
            return decode.store.cdr_to_ros1(plain, decode.name)

    latching = {"latching": str(int(_is_transient_local(channel)))}
    return Conversion(described(channel.topic, decode.name, store, 1, latching), convert)


def described(
    topic: str, name: str, store: Typestore, ros_version: int, metadata: Mapping[str, str]
) -> Channel:
    """Build a channel whose type definition is generated from `store`.

    Raises `InvalidArgumentError` if the type is part of a service or an action.
    """
    if any("/msg/" not in each or each.count("/") != 2 for each in store.fielddefs):
        raise InvalidArgumentError(f"{topic} ({name}) is part of a service or an action.")
    text, checksum = store.generate_msgdef(name, ros_version)
    if ros_version == 1:
        return Channel(topic, name, "ros1", text.encode(), "ros1msg", {**metadata, "md5sum": checksum})
    return Channel(topic, name, "cdr", text.encode(), "ros2msg", metadata)


def _ros_decoder(channel: Channel) -> RosDecoder:
    if not isinstance(decode := decoder(channel), RosDecoder):
        raise InvalidArgumentError(f"{channel.topic} is {channel.encoding}, not a ROS message.")
    return decode


def _plain(data: bytes) -> bytes:
    """Decompress a message. rosbag2 can compress each one, and says so only in its metadata.yaml."""
    return inflate(data, "zstd", zstandard.frame_content_size(data)) if data.startswith(ZSTD_MAGIC) else data


def _is_transient_local(channel: Channel) -> bool:
    with suppress(Exception):  # A stranger's YAML may have any shape.
        profiles = parse_qos(channel.metadata.get(_QOS, ""))
        return any(profile.durability == QosDurability.TRANSIENT_LOCAL for profile in profiles)
    return False


def _store_for(ros_version: int, channel: Channel, decode: RosDecoder) -> Typestore:
    """The channel's types in a version of ROS.

    A standard type with the same layout is given that version's own definition. ROS 1 compares checksums of
    definitions, which count constants and the letter case of fields.
    """
    standard, constants = _standard_types(ros_version), _constants(channel)
    types: dict[str, Any] = {}
    for own_name, (_, fields) in decode.store.fielddefs.items():
        name = own_name if ros_version == 1 else STATIC_MSGTYPE_RENAMES.get(own_name, own_name)
        if name == _HEADER or (name in standard and _layout(standard[name][1]) == _layout(fields)):
            types[name] = standard[name]
        else:
            unbounded = [(field, _unbounded(kind)) for field, kind in fields]
            types[name] = constants.get(own_name, []), unbounded if ros_version == 1 else fields
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store


@functools.cache
def _standard_types(ros_version: int) -> Mapping[str, Any]:
    return get_typestore(Stores.ROS1_NOETIC if ros_version == 1 else Stores.ROS2_HUMBLE).fielddefs


def _constants(channel: Channel) -> dict[str, Any]:
    """Return the constants of each type in the channel's definition. The decoder's definitions have none."""
    with suppress(TypesysError, ValueError):
        types = get_types_from_msg(channel.definition, full_name(channel.type))
        return {name: constants for name, (constants, _) in types.items()}
    return {}


def _layout(fields: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    return [(name.lower(), _unbounded(kind)) for name, kind in fields]


def _unbounded(field_type: Any) -> Any:
    """ROS 1 has no bounded strings or sequences. The bounds do not change a message's bytes."""
    kind, detail = field_type
    if kind == Nodetype.BASE:
        return kind, (detail[0], 0)
    if kind == Nodetype.NAME:
        return field_type
    return kind, (_unbounded(detail[0]), detail[1] if kind == Nodetype.ARRAY else 0)
