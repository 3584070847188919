"""What passes between the event loop and the thread that writes recordings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reins_mcp.recorder.channels import split_key


class Source:
    """One robot in a recording. In a recording of several robots, its topics begin with its `prefix`."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._channels: dict[bytes, tuple[str, str]] = {}

    def channel(self, key: bytes) -> tuple[str, str]:
        """The topic, with this robot's prefix, and the type under which a `channel_key` is recorded."""
        if key not in self._channels:
            topic, type_name = split_key(key)
            has_prefix = topic.startswith(f"{self._prefix}/")
            self._channels[key] = (topic if has_prefix else self._prefix + topic, type_name)
        return self._channels[key]


class Batch(NamedTuple):
    """The blocks of messages to append to one recording, with all that the writing thread needs for it."""

    recording_id: str
    metadata: Mapping[str, str]
    limit_bytes: int
    """The size limit of the whole folder of recordings."""
    since: float
    """Messages from before this monotonic time are left out."""
    epoch_ns: int
    """The Unix time at which the monotonic clock was zero."""
    blocks: Sequence[tuple[Source, bytes]]
    is_last: bool


class Written(NamedTuple):
    """The outcome of writing a batch. `failure` is the reason if it failed."""

    failure: str | None = None
    has_lost_start: bool = False
    """Whether the recording's first file was deleted to make room."""
