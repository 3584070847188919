"""Write messages that came through a link as a bag that ROS's own tools open.

A recording has a worker process of its own, which calls `start`, `append` and `finish`.
"""

import keyword
import math
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from reins_mcp.errors import InvalidArgumentError, NotReadyError
from reins_mcp.messages.definitions import Definition, Field
from reins_mcp.messages.stamps import TIME_KEYS, TIME_TYPES

# Small chunks, because the one that is open is lost if Reins is killed.
_CHUNK_BYTES = 64 * 1024
_WITHOUT_MCAP = ("foxy", "galactic", "humble")
_DTYPES = {"char": "uint8", "byte": "uint8"}


class BagWriter:
    """Writes a new ROS 1 bag or ROS 2 bag: SQLite for Foxy to Humble, and MCAP otherwise.

    `topics` gives each topic's type, and `definitions` every type that those use.
    """

    def __init__(
        self,
        path: str,
        ros_version: int,
        distro: str | None,
        topics: Mapping[str, str],
        definitions: Mapping[str, Definition],
    ) -> None:
        self._ros_version = ros_version
        self._definitions = definitions
        self._store = get_typestore(Stores.EMPTY)
        for name, definition in definitions.items():
            if name not in TIME_TYPES:
                self._store.register(get_types_from_msg(_text(definition), name))
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._writer = _writer(path, ros_version, distro)
            self._writer.open()
        except (OSError, rosbag1.WriterError, rosbag2.WriterError) as error:
            raise InvalidArgumentError(
                f"{path} cannot be written: {error}", "Choose another path."
            ) from error
        self._connections = {
            topic: self._writer.add_connection(topic, type_name, typestore=self._store)
            for topic, type_name in topics.items()
        }

    def write(self, topic: str, time_sec: float, message: Mapping[str, Any] | bytes) -> None:
        """Append a message recorded at `time_sec`. Bytes are a message that is already serialized."""
        connection = self._connections[topic]
        serialize = self._store.serialize_ros1 if self._ros_version == 1 else self._store.serialize_cdr
        kind = connection.msgtype
        data = message if isinstance(message, bytes) else serialize(self._message(kind, message), kind)
        self._writer.write(connection, round(time_sec * 1e9), data)

    def close(self) -> None:
        """Write the bag's index or metadata, and close it."""
        self._writer.close()

    def _message(self, type_name: str, message: Mapping[str, Any]) -> Any:
        kind = self._store.types[type_name]
        if type_name in TIME_TYPES:
            return kind(*(message.get(key, 0) for key in TIME_KEYS[self._ros_version]))
        fields = self._definitions[type_name].fields
        return kind(
            **{f.name + "_" * keyword.iskeyword(f.name): self._value(f, message.get(f.name)) for f in fields}
        )

    def _value(self, field: Field, value: Any) -> Any:
        if not field.is_array:
            return self._item(field, value)
        if isinstance(value, bytes):
            return np.frombuffer(value, np.uint8)
        items = [self._item(field, item) for item in value or [None] * (field.length or 0)]
        if field.is_message or field.type == "string":
            return items
        return np.array(items).astype(_DTYPES.get(field.type, field.type))

    def _item(self, field: Field, value: Any) -> Any:
        if field.is_message:
            return self._message(field.type, value or {})
        if value is None:
            return "" if field.type == "string" else math.nan if field.type.startswith("float") else 0
        return value


def _writer(path: str, ros_version: int, distro: str | None) -> rosbag1.Writer | rosbag2.Writer:
    if ros_version == 1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = _CHUNK_BYTES
        return writer
    storage = rosbag2.StoragePlugin.SQLITE3 if distro in _WITHOUT_MCAP else rosbag2.StoragePlugin.MCAP
    return rosbag2.Writer(path, version=8, storage_plugin=storage)


def _text(definition: Definition) -> str:
    constants = [
        f"{definition.constant_types[name]} {name}={value}" for name, value in definition.constants.items()
    ]
    return "\n".join([*constants, *(f"{f.type}{f.brackets} {f.name}" for f in definition.fields), ""])


_open: list[BagWriter] = []


def start(*arguments: Any) -> None:
    """Open this process's bag, with the arguments of `BagWriter`."""
    _open.append(BagWriter(*arguments))


def append(messages: Sequence[tuple[str, float, Mapping[str, Any] | bytes]]) -> None:
    """Write (topic, seconds, message) tuples to the open bag. Raise `NotReadyError` if the disk fails."""
    with _naming_the_disk():
        for message in messages:
            _open[-1].write(*message)


def finish() -> None:
    """Close the open bag. Raise `NotReadyError` if the disk fails."""
    with _naming_the_disk():
        _open.pop().close()


@contextmanager
def _naming_the_disk() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise NotReadyError(
            f"The bag cannot be written any further: {getattr(error, 'strerror', error)}.",
            "Free some disk space, or choose another output_path.",
        ) from error
