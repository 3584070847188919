"""What the readers of the three bag formats share."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_RECORD_BYTES = 2**28

Integers = NDArray[np.int64]

_BLOCK_BYTES, _BLOCK_MESSAGES = 2**20, 8192
_NEVER = 2**63 - 1


@dataclass(eq=False)
class Channel:
    """A topic of one type, with what a pass over the bag has seen of it."""

    topic: str
    type: str
    encoding: str
    """How the messages are serialized: `ros1`, `cdr`, `protobuf`, `json`..."""
    schema: bytes = b""
    """The type's definition as the bag stores it. It is empty if the bag has none."""
    schema_encoding: str = ""
    """The format of `schema`, as MCAP names it: `ros1msg`, `ros2msg`, `ros2idl`, `protobuf`..."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    """What the first publisher declared, such as `md5sum`, `latching` and `offered_qos_profiles`."""
    wanted: bool = False
    count: int = 0
    sample: bytes | None = None

    @property
    def definition(self) -> str:
        """The stored type definition as text."""
        return self.schema.decode("utf-8-sig", errors="replace")


Message = tuple[Channel, int, bytes]
"""A channel, a time in nanoseconds and a payload.

The payload may be empty unless it is the channel's first or the channel is wanted.
"""


@dataclass
class Block:
    """Consecutive messages whose payloads lie in one buffer. Payloads of unwanted topics may be empty."""

    data: bytes
    times: Integers
    starts: Integers
    lengths: Integers
    groups: list[tuple[Channel, Integers]]
    """Each channel with the numbers of its messages, in the order of the channels' first messages."""

    def payload(self, row: int) -> bytes:
        """Return the serialized message at this index in the block."""
        start = self.starts[row]
        return self.data[start : start + self.lengths[row]]


Records = Iterator[Message | Block]


class CutOffError(Exception):
    """The file ends early or is damaged from here on. What came before is sound."""


def check_record(length: int) -> int:
    """Return a record's declared length, or raise `CutOffError` if it is too large to allocate."""
    if length > MAX_RECORD_BYTES:
        raise CutOffError(f"is damaged, or has a record over the limit of {MAX_RECORD_BYTES} bytes")
    return length


def grouped(ids: NDArray[Any], channels: Mapping[int, Channel]) -> list[tuple[Channel, Integers]] | None:
    """Return each channel with the indices of its messages, given the channel id of every message.

    Returns None if an id is not in `channels`.
    """
    present = dict.fromkeys(ids.tolist())
    if not present.keys() <= channels.keys():
        return None
    return [(channels[number], (ids == number).nonzero()[0]) for number in present]


def headers_at(data: bytes, offsets: Integers, header: np.dtype[Any]) -> NDArray[Any] | None:
    """Read the record header at each of the sorted byte `offsets` in `data`.

    Returns None if there are no offsets, the first is not 0, or the last header would end beyond `data`.
    """
    places = len(data) - header.itemsize + 1
    if not offsets.size or offsets[0] != 0 or offsets[-1] >= places:
        return None
    everywhere = np.ndarray((places,), f"V{header.itemsize}", data, strides=(1,))
    return everywhere[offsets].view(header)


def fills(data: bytes, offsets: Integers, ends: Integers) -> bool:
    """Whether each record ends where the next begins, which shows that an index has left nothing out."""
    return bool(ends[-1] == len(data) and (ends[:-1] == offsets[1:]).all())


@dataclass
class Scan:
    """One pass over the files of a bag."""

    is_wanted: Callable[[str], bool] | None = None
    """Whether a topic's payloads are needed. None if no topic's are."""
    progress: Callable[[float], None] = lambda fraction: None
    channels: dict[tuple[str, str], Channel] = field(default_factory=dict)
    zero_times: int = 0
    """How many messages have the time 0. They do not count for `first_ns`."""
    first_ns: int = _NEVER
    last_ns: int = 0

    def channel(self, new: Channel) -> Channel:
        """Register a channel, or return the known one with its topic and type. ROS 1 types match by
        checksum.
        """
        new.topic = "/" + new.topic.lstrip("/")
        new.wanted = bool(self.is_wanted and self.is_wanted(new.topic))
        checksum = new.metadata.get("md5sum", "") if new.encoding == "ros1" else ""
        return self.channels.setdefault((new.topic, checksum or f"{new.type} {new.encoding}"), new)

    def blocks(self, records: Records) -> Iterator[Block]:
        """Pack records into blocks, and update the channels' counts and the time range as they pass."""
        for block in _packed(records):
            for channel, rows in block.groups:
                if channel.sample is None:
                    channel.sample = block.payload(rows[0])
                channel.count += rows.size
            timed = block.times[block.times != 0]
            self.zero_times += block.times.size - timed.size
            self.first_ns = int(timed.min(initial=self.first_ns))
            self.last_ns = int(timed.max(initial=self.last_ns))
            yield block

    @property
    def clock_began_late(self) -> bool:
        """Whether a long gap follows the messages at time 0, as when recording began before `/clock`."""
        if not self.zero_times or self.first_ns >= self.last_ns:
            return False
        busiest = max(channel.count for channel in self.channels.values())
        return self.first_ns > max(10**9, 10 * (self.last_ns - self.first_ns) / busiest)

    @property
    def start_ns(self) -> int:
        """The time of the first message (ns). Messages at time 0 are ignored if `clock_began_late`."""
        is_timed = self.first_ns != _NEVER and (not self.zero_times or self.clock_began_late)
        return self.first_ns if is_timed else 0


def _packed(records: Records) -> Iterator[Block]:
    held: list[Message] = []
    size = 0
    try:
        for record in records:
            if isinstance(record, tuple):
                if record[0].sample is None:
                    record[0].sample = record[2]
                held.append(record)
                size += len(record[2])
                if size < _BLOCK_BYTES and len(held) < _BLOCK_MESSAGES:
                    continue
            if held:
                yield _block_of(held)
                held, size = [], 0
            if isinstance(record, Block):
                yield record
    except CutOffError:
        if held:
            yield _block_of(held)
        raise
    if held:
        yield _block_of(held)


def _block_of(messages: list[Message]) -> Block:
    channels = [message[0] for message in messages]
    payloads = [message[2] for message in messages]
    times = np.asarray(array("q", [message[1] for message in messages]))
    lengths = np.fromiter(map(len, payloads), np.int64, len(payloads))
    ids = np.fromiter(map(id, channels), np.int64, len(channels))
    groups = [(channel, (ids == id(channel)).nonzero()[0]) for channel in dict.fromkeys(channels)]
    return Block(b"".join(payloads), times, lengths.cumsum() - lengths, lengths, groups)
