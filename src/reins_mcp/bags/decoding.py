"""Deserializes a channel's messages, and lists the fields of a decoded message."""

import contextlib
import keyword
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import zstandard

from reins_mcp.bags.non_ros_decoders import non_ros_decoder
from reins_mcp.bags.ros2 import ZSTD_MAGIC, inflate
from reins_mcp.bags.ros_types import Candidate, blank_message, candidates, full_name
from reins_mcp.bags.scan import Channel
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.picking import members_of

LISTED_ITEMS = 16
ARRAYS = (list, np.ndarray, bytes)

_HIDDEN = ("__msgtype__", "structure_needs_at_least_one_member")
_TIME_KEYS = (("sec", "nanosec"), ("seconds", "nanos"), ("sec", "nsec"), ("secs", "nsecs"))
_CDR_PADDING = 3


class RosDecoder:
    """Decodes ROS 1 or CDR payloads by one definition."""

    def __init__(self, name: str, candidate: Candidate, is_cdr: bool) -> None:
        self.name, self.store, self.is_own, self.is_cdr = name, candidate.store, candidate.is_own, is_cdr
        self.saw_extra_bytes = False
        self._generated = self.store.get_msgdef(name)

    def __call__(self, data: bytes) -> Any:
        """Decode one serialized message."""
        generated = self._generated
        if not self.is_cdr:
            message, end = generated.deserialize_ros1(data, 0, generated.cls, self.store)
            # ROS 1 itself ignores what follows a message, and rosserial's publishers leave bytes there.
            is_extra, is_allowed = end < len(data), self.is_own
        else:
            if data.startswith(ZSTD_MAGIC):
                data = inflate(data, "zstd", zstandard.frame_content_size(data))
            if data[:2] not in (b"\0\0", b"\0\1"):
                raise ValueError("it is not plain CDR")
            read = generated.deserialize_cdr_le if data[1] else generated.deserialize_cdr_be
            message, end = read(data[4:], 0, generated.cls, self.store)
            is_extra = 4 + end + _CDR_PADDING < len(data)
            is_allowed = is_extra and self.is_own and not any(data[4 + end :])
        if is_extra:
            if not is_allowed:
                raise ValueError("its messages are longer than its definition says")
            self.saw_extra_bytes = True
        return message


def decoder(channel: Channel) -> Callable[[bytes], Any]:
    """Return a function that deserializes the channel's messages.

    It is tried on the channel's first message. Raises `InvalidArgumentError` if that cannot be decoded.
    """
    try:
        if channel.encoding in ("ros1", "cdr"):
            return _ros_decoder(channel)
        decode = non_ros_decoder(channel)
        decode(channel.sample or b"")
    except Exception as error:  # Generated code, fed a stranger's file, can raise anything.
        raise InvalidArgumentError(
            f"{channel.topic} ({channel.type}) cannot be decoded: "
            f"{str(error).partition(':')[0].rstrip('.'):.200}.",
            "The other topics can still be read. record_bag stores the definitions with the messages.",
        ) from error
    return decode


def _ros_decoder(channel: Channel) -> RosDecoder:
    name, faults = full_name(channel.type), []
    for candidate in candidates(name, channel.definition, channel.encoding == "ros1"):
        try:
            decode = RosDecoder(name, candidate, channel.encoding == "cdr")
            decode(channel.sample or b"")
        except Exception as error:  # As in `decoder`.
            faults.append(error)
        else:
            return decode
    if faults:
        raise ValueError(f"its first message does not fit its definition ({faults[0]})".replace(":", ","))
    lack = "definition of it is incomplete or unreadable" if channel.schema.strip() else ""
    subject = f"the bag's {lack}" if lack else "the bag has no definition of it"
    raise ValueError(f"{subject}, and it is not a standard type")


def blank_payload(channel: Channel) -> bytes:
    """Serialize a message of zeros and empty strings, for a channel with no messages.

    If the type is unknown, the result is empty, or `{}` for a JSON channel.
    """
    name, is_cdr = full_name(channel.type), channel.encoding == "cdr"
    with contextlib.suppress(Exception):  # As in `decoder`.
        store = next(candidates(name, channel.definition, not is_cdr)).store
        message = blank_message(store, name)
        return bytes(store.serialize_cdr(message, name) if is_cdr else store.serialize_ros1(message, name))
    return b"{}" if channel.encoding == "json" else b""


def fields_of(message: Any) -> dict[str, Any]:
    """A decoded message's fields, under the names that its definition gives them."""
    if isinstance(message, dict):
        return message
    return {
        name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name: value
        for name, value in members_of(message).items()
        if name not in _HIDDEN
    }


def time_parts(value: Any) -> tuple[Any, Any] | None:
    """The seconds and nanoseconds of a time or a duration, or None if the value is something else."""
    members = members_of(value)
    if len(members) - (_HIDDEN[0] in members) == 2:
        for seconds, nanoseconds in _TIME_KEYS:
            if seconds in members and nanoseconds in members:
                return members[seconds], members[nanoseconds]
    return None


def is_message(value: Any) -> bool:
    """Whether a decoded value has fields: it is a rosbags message or a dict."""
    return isinstance(value, dict) or hasattr(value, _HIDDEN[0])


def paths_of(value: Any, path: str = "") -> Iterator[str]:
    """The paths of a decoded message's plain values; of a long array, only its first items."""
    if is_message(value) and not (path and time_parts(value)):
        for name, item in fields_of(value).items():
            yield from paths_of(item, f"{path}.{name}" if path else str(name))
    elif isinstance(value, ARRAYS):
        for index, item in enumerate(value[:LISTED_ITEMS]):
            yield from paths_of(item, f"{path}[{index}]")
    else:
        yield path


def long_arrays(value: Any, path: str = "") -> Iterator[str]:
    """The paths of the arrays that `paths_of` does not give in full."""
    if is_message(value):
        for name, item in fields_of(value).items():
            yield from long_arrays(item, f"{path}.{name}" if path else str(name))
    elif isinstance(value, ARRAYS) and len(value) > LISTED_ITEMS:
        yield path
