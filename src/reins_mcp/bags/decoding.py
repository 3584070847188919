"""From a channel's payloads to the columns of its fields."""

import dataclasses
import functools
import keyword
import operator
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import zstandard
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from reins_mcp.bags.log import Series, missing_field
from reins_mcp.bags.ros2 import ZSTD_MAGIC, inflate
from reins_mcp.bags.scan import Channel
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.paths import split_path
from reins_mcp.messages.stamps import TIME_TYPES

_LISTED_ITEMS = 16
_ROS1_TIME = {"secs": "sec", "nsecs": "nanosec"}

Getter = Callable[[Any], Any]


def decoder(channel: Channel) -> Callable[[bytes], Any]:
    """A function from payload to message that has worked on the channel's sample."""
    try:
        if channel.encoding not in ("ros1", "cdr"):
            raise ValueError(f"it is encoded as {channel.encoding}")
        name = channel.type if channel.type.count("/") == 2 else channel.type.replace("/", "/msg/")
        store = _store(name, channel.definition)
        if name not in store.fielddefs:
            raise ValueError("the bag has no definition of it, and it is not a standard type")
        plain = store.deserialize_ros1 if channel.encoding == "ros1" else store.deserialize_cdr
        compressed = channel.encoding == "cdr" and (channel.sample or b"").startswith(ZSTD_MAGIC)

        generated = store.get_msgdef(name)
        is_cdr, usual, kind = channel.encoding == "cdr", generated.deserialize_cdr_le, generated.cls

        def decode(data: bytes) -> Any:
            # Nearly all of ROS 2 is little-endian, and rosbags' dispatch is much of a small message's cost.
            if is_cdr and data.startswith(b"\0\1"):
                message, end = usual(data[4:], 0, kind, store)
                if end + 7 >= len(data):
                    return message
            return plain(
                inflate(data, "zstd", zstandard.frame_content_size(data)) if compressed else data, name
            )

        decode(channel.sample or b"")
    except Exception as error:  # Generated code, fed a stranger's file, can raise anything.
        raise InvalidArgumentError(
            f"{channel.topic} ({channel.type}) cannot be decoded: {str(error).partition(':')[0]:.200}.",
            "The other topics can still be read. record_bag stores the definitions with the messages.",
        ) from error
    return decode


@functools.lru_cache(maxsize=128)
def _store(name: str, definition: str) -> Typestore:
    if not definition.strip() and not name.endswith("/Empty"):
        return _standard_store()
    store = get_typestore(Stores.EMPTY)
    _, *idl = re.split(r"(?m)^=+\nIDL: .*\n", definition)
    types = {} if idl else get_types_from_msg(definition, name)
    for text in idl:
        types |= get_types_from_idl(text)
    store.register(types)
    return store


@functools.cache
def _standard_store() -> Typestore:
    # Bags stopped lacking definitions after Humble.
    return get_typestore(Stores.ROS2_HUMBLE)


def paths_of(value: Any, path: str = "") -> Iterator[str]:
    """The paths of a decoded message's plain values; of a long array, only its first items."""
    if dataclasses.is_dataclass(value) and not _is_time(value):
        for field in dataclasses.fields(value):
            name = field.name[:-1] if keyword.iskeyword(field.name[:-1]) else field.name
            if not name.isupper() and name not in ("__msgtype__", "structure_needs_at_least_one_member"):
                yield from paths_of(getattr(value, field.name), f"{path}.{name}" if path else name)
    elif isinstance(value, list | np.ndarray):
        for index, item in enumerate(value[:_LISTED_ITEMS]):
            yield from paths_of(item, f"{path}[{index}]")
    else:
        yield path


def _is_time(value: Any) -> bool:
    return getattr(value, "__msgtype__", None) in TIME_TYPES


def _getter(path: str) -> Getter:
    steps = [
        step if isinstance(step, int) else step + "_" * keyword.iskeyword(step) for step in split_path(path)
    ]
    steps[-1] = _ROS1_TIME.get(str(steps[-1]), steps[-1]) if len(steps) > 1 else steps[-1]
    if all(isinstance(step, str) for step in steps):
        return operator.attrgetter(".".join(map(str, steps)))

    def get(value: Any) -> Any:
        for step in steps:
            value = value[step] if isinstance(step, int) else getattr(value, step)
        return value

    return get


class Columns:
    """Collects some fields of one channel."""

    def __init__(self, channel: Channel, paths: Sequence[str]) -> None:
        self._topic = channel.topic
        self._decode = decoder(channel)
        self._first = self._decode(channel.sample or b"")
        self._stamped = _is_time(getattr(getattr(self._first, "header", None), "stamp", None))
        self._times, self._stamps = array("q"), array("d")
        self._columns = [(path, _getter(path), array("d")) for path in paths]
        self._text: dict[str, tuple[str, str]] = {}
        self._absent = {path: array("q") for path in paths}
        self.damaged = 0

    def add(self, time_ns: int, data: bytes) -> None:
        try:
            message = self._decode(data)
        except Exception:  # As in `decoder`.
            self.damaged += 1
            return
        self._times.append(time_ns)
        if self._stamped:
            stamp = message.header.stamp
            self._stamps.append(stamp.sec + stamp.nanosec * 1e-9)
        for path, get, values in self._columns:
            try:
                values.append(get(message))
            except (AttributeError, IndexError, TypeError):
                values.append(self._unusual(path, get, message))

    def _unusual(self, path: str, get: Getter, message: Any) -> float:
        try:
            value = get(message)
        except (AttributeError, IndexError, TypeError):
            value = None
        if _is_time(value):
            return float(value.sec + value.nanosec * 1e-9)
        if isinstance(value, str):
            self._text[path] = (self._text.get(path, (value[:500],))[0], value[:500])
        else:
            self._absent[path].append(len(self._times) - 1)
        return np.nan

    def series(self, start_ns: int) -> Iterator[Series]:
        """Each field, from the messages that have it."""
        times = np.asarray(self._times)
        for path, _, values in self._columns:
            rows = np.delete(np.arange(times.size), self._absent[path])
            if not rows.size:
                known = [f"{self._topic}.{other}" for other in paths_of(self._first)]
                raise missing_field(f"{self._topic}.{path}", known)
            rows = rows[np.argsort(times[rows], kind="stable")]
            stamps = np.asarray(self._stamps)[rows] if self._stamped else None
            seconds = (times[rows] - start_ns) / 1e9
            yield Series(
                f"{self._topic}.{path}", seconds, np.asarray(values)[rows], stamps, self._text.get(path)
            )
