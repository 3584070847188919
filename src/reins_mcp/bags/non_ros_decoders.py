"""Decoders for the messages in MCAP files that do not come from ROS. Each gives a dict."""

import json
from collections.abc import Callable
from typing import Any

from reins_mcp.bags.scan import Channel


def non_ros_decoder(channel: Channel) -> Callable[[bytes], dict[str, Any]]:
    """Return a decoder for a JSON, CBOR or protobuf channel. Raise `ValueError` for another encoding."""
    if channel.encoding == "json":
        return lambda data: _as_message(json.loads(data))
    if channel.encoding == "cbor":
        import cbor2

        return lambda data: _as_message(cbor2.loads(data))
    if channel.encoding == "protobuf":
        return _protobuf_decoder(channel)
    raise ValueError(f"it is encoded as {channel.encoding or 'an unnamed format'}")


def _as_message(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"data": value}


def _protobuf_decoder(channel: Channel) -> Callable[[bytes], dict[str, Any]]:
    from google.protobuf import descriptor_pb2, message_factory  # type: ignore[import-untyped]

    files = descriptor_pb2.FileDescriptorSet.FromString(channel.schema).file
    classes = message_factory.GetMessages({file.name: file for file in files}.values())
    if not classes:
        raise ValueError("the file has no definition of it")
    pool = next(iter(classes.values())).DESCRIPTOR.file.pool
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(channel.type))
    return lambda data: _fields(kind.FromString(data))


def _fields(message: Any) -> dict[str, Any]:
    """Protobuf's own conversion leaves zeros out and makes text of times and 64-bit numbers."""
    return {
        field.name: _value(getattr(message, field.name))
        for field in message.DESCRIPTOR.fields
        if _is_given(message, field)
    }


def _is_given(message: Any, field: Any) -> bool:
    return not field.has_presence or field.has_default_value or message.HasField(field.name)


def _value(value: Any) -> Any:
    if isinstance(value, int | float | str | bytes):
        return value
    if hasattr(value, "DESCRIPTOR"):
        return _fields(value)
    if hasattr(value, "items"):
        return {str(key): _value(item) for key, item in value.items()}
    return [_value(item) for item in value]
