"""MCAP files and ROS 1 bags, written from messages that are already serialized."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, cast

from mcap.writer import Writer as McapWriter
from rosbags import rosbag1
from rosbags.interfaces import Connection
from rosbags.rosbag1.writer import WriteChunk

from reins_mcp.bags.ros_types import full_name
from reins_mcp.bags.scan import Channel
from reins_mcp.errors import InvalidArgumentError

Write = Callable[[Channel, int, bytes | memoryview], None]
"""Takes a channel, a time in nanoseconds and a payload. A channel is declared with its first message."""

_ROS1_END_NS = 2**32 * 10**9


def ros_version_of(path: Path) -> int:
    """Return the ROS version to write: 1 for a `.bag` file, and 2 for any other."""
    return 1 if path.suffix.lower() == ".bag" else 2


def open_writer(path: Path, encodings: Collection[str]) -> AbstractContextManager[Write]:
    """Create a bag or an MCAP file, by its suffix, as a context manager that gives a `Write` function.

    `encodings` are the message encodings of the channels that will be written.
    """
    if ros_version_of(path) == 1:
        return _bag(path)
    return _mcap(path, "ros2" if set(encodings) == {"cdr"} else "")


@contextmanager
def _mcap(path: Path, profile: str) -> Iterator[Write]:
    schemas: dict[tuple[str, str, bytes], int] = {}
    channels: dict[Channel, int] = {}

    def declare(channel: Channel) -> int:
        schema = channel.type, channel.schema_encoding if channel.schema else "", channel.schema
        if channel.type and schema not in schemas:
            schemas[schema] = writer.register_schema(*schema)
        schema_id = schemas.get(schema, 0)
        return writer.register_channel(channel.topic, channel.encoding, schema_id, dict(channel.metadata))

    def write(channel: Channel, time_ns: int, data: bytes | memoryview) -> None:
        if channel not in channels:
            channels[channel] = declare(channel)
        writer.add_message(channels[channel], time_ns, bytes(data), time_ns)

    with path.open("xb") as file:
        writer = McapWriter(file)
        writer.start(profile)
        yield write
        writer.finish()  # type: ignore[no-untyped-call]


class _BagWriter(rosbag1.Writer):
    def write_chunk(self, chunk: WriteChunk) -> None:
        """ROS expects a chunk's index in time order."""
        for entries in chunk.connections.values():
            entries.sort()
        super().write_chunk(chunk)
        # rosbags would hold an entry for every message until the end, where it only counts them.
        chunk.connections = {key: cast(Any, range(len(each))) for key, each in chunk.connections.items()}


@contextmanager
def _bag(path: Path) -> Iterator[Write]:
    connections: dict[Channel, Connection] = {}

    def write(channel: Channel, time_ns: int, data: bytes | memoryview) -> None:
        if time_ns >= _ROS1_END_NS:
            raise InvalidArgumentError(
                f"{channel.topic} has a time after the year 2106, which a ROS 1 bag cannot hold.",
                "Export to .mcap.",
            )
        if channel not in connections:
            connections[channel] = writer.add_connection(
                channel.topic,
                full_name(channel.type),
                msgdef=channel.definition,
                md5sum=channel.metadata["md5sum"],
                callerid=channel.metadata.get("callerid"),
                latching=int(channel.metadata.get("latching") == "1"),
            )
        writer.write(connections[channel], time_ns, data)

    with _BagWriter(path) as writer:
        yield write
