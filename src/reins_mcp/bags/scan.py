"""What the readers of the three bag formats share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

MAX_RECORD_BYTES = 2**28


@dataclass(eq=False)
class Channel:
    """A topic of one type, with what a pass over the bag has seen of it."""

    topic: str
    type: str
    encoding: str
    definition: str
    wanted: bool = False
    count: int = 0
    sample: bytes | None = None


Records = Iterator[tuple[Channel, int, bytes]]
"""Each message's channel, time in nanoseconds and payload.

The payload may be empty unless it is the channel's first or the channel is wanted.
"""


class CutOffError(Exception):
    """The file ends early or is damaged from here on. What came before is sound."""


def check_record(length: int) -> int:
    """The length that a message or a chunk claims, before any memory is spent on it."""
    if length > MAX_RECORD_BYTES:
        raise CutOffError(f"is damaged, or has a record over the limit of {MAX_RECORD_BYTES} bytes")
    return length


@dataclass
class Scan:
    """One pass over the files of a bag."""

    wanted: frozenset[str]
    progress: Callable[[float], None]
    channels: dict[tuple[str, str | bytes], Channel] = field(default_factory=dict)

    def channel(
        self, topic: str, type_name: str, encoding: str, definition: str, md5: bytes = b""
    ) -> Channel:
        """The one channel for all publishers of a type. In ROS 1, types with one checksum are one type."""
        topic = "/" + topic.lstrip("/")
        new = Channel(topic, type_name, encoding, definition, topic in self.wanted)
        return self.channels.setdefault((topic, md5 or type_name), new)
