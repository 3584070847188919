"""One robot's latest messages, as compressed blocks of JSON, which the garbage collector never looks at."""

import struct
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import lz4.block  # type: ignore[import-untyped]
import orjson

from reins_mcp.messages.plain import plain

MAX_MESSAGE_BYTES = 256 * 1024
_MAX_HISTORY_BYTES = 2 * 1024 * 1024
_BLOCK_BYTES = 128 * 1024
_BLOCK_SEC = 1.0
_HEAD = struct.Struct("<dII")

Entry = tuple[float, bytes, bytes]
"""A message's monotonic time, its `channel_key` and its JSON."""


class Buffer:
    """A ring buffer of one robot's messages from the last `keep_sec` seconds, limited in size too."""

    def __init__(self, keep_sec: float) -> None:
        self.keep_sec = keep_sec
        self.listeners: list[Callable[[bytes], None]] = []
        """Each is given every block as it is closed."""
        self._block = bytearray()
        self._block_began = 0.0
        self._history: deque[tuple[float, bytes]] = deque()
        self._history_bytes = 0

    def add(self, at: float, key: bytes, message: Mapping[str, Any]) -> bool:
        """Store a message from the monotonic time `at`. Returns False, and drops it, if it is too large.

        A number that is not finite becomes null.
        """
        try:
            data = orjson.dumps(message, default=plain)
        except TypeError:
            data = orjson.dumps(plain(message))
        if len(data) > MAX_MESSAGE_BYTES:
            return False
        if at - self._block_began > _BLOCK_SEC or len(self._block) > _BLOCK_BYTES:
            self.close_block()
        self._block += _HEAD.pack(at, len(key), len(data)) + key + data
        return True

    def close_block(self) -> None:
        """Compress the open block, add it to the history, drop old blocks, and pass it to the listeners."""
        now = self._block_began = time.monotonic()
        if not self._block:
            return
        block = lz4.block.compress(self._block)
        self._block = bytearray()
        self._history.append((now, block))
        self._history_bytes += len(block)
        while self._history and (
            self._history[0][0] < now - self.keep_sec or self._history_bytes > _MAX_HISTORY_BYTES
        ):
            self._history_bytes -= len(self._history.popleft()[1])
        for listener in self.listeners:
            listener(block)

    def history(self) -> list[bytes]:
        """The closed blocks that are kept, oldest first. They may reach further back than `keep_sec`."""
        return [block for _, block in self._history]


def entries_of(block: bytes) -> Iterator[Entry]:
    """Decompress a block, and yield its messages in the order in which they were added."""
    data, start = lz4.block.decompress(block), 0
    while start < len(data):
        at, key_bytes, message_bytes = _HEAD.unpack_from(data, start)
        middle = start + _HEAD.size + key_bytes
        start = middle + message_bytes
        yield at, data[middle - key_bytes : middle], data[middle:start]
