"""Sending bulk without filling the buffers of ssh and the network, where odometry would queue behind it.

Bulk is cut into parts, and Reins acknowledges each. Only a window of bytes is on its way at a time. The
window grows while acknowledgements come promptly, and shrinks when they come late.
"""

from __future__ import annotations

import math
from collections import deque

MAX_QUEUE_SEC = 0.05
"""How much later than the quickest one an acknowledgement may come."""
_LEAST_BYTES, _FIRST_BYTES, _MOST_BYTES = 2**15, 2**16, 2**22
_PARTS_A_WINDOW = 4
_IDLE_SEC = 2.0


class Pacer:
    """Cuts bulk data into parts, and limits how many unacknowledged bytes are in transit."""

    def __init__(self) -> None:
        self._left = memoryview(b"")
        self._on_the_way: deque[tuple[float, int]] = deque()
        self._size = 0
        self._window = _FIRST_BYTES
        self._quickest_sec = math.inf
        self._last_sent = -math.inf

    @property
    def is_empty(self) -> bool:
        """Whether all loaded data has been handed out, so that more can be loaded."""
        return not self._left

    def load(self, data: bytes) -> None:
        """Set the next data to send. Call it only when `is_empty`."""
        self._left = memoryview(data)

    def next_part(self, now: float) -> bytes:
        """Return the next part to send, or no bytes if there is no data or the window is full."""
        if self.is_empty or self._size >= self._window:
            return b""
        if not self._on_the_way and now - self._last_sent > _IDLE_SEC:  # The network may have changed.
            self._window, self._quickest_sec = _FIRST_BYTES, math.inf
        size = self._window // _PARTS_A_WINDOW
        part, self._left = bytes(self._left[:size]), self._left[size:] or memoryview(b"")
        self._on_the_way.append((now, len(part)))
        self._size += len(part)
        self._last_sent = now
        return part

    def acknowledge(self, now: float) -> None:
        """Note that the oldest part has arrived, and adapt the window to its round-trip time."""
        sent, size = self._on_the_way.popleft()
        self._quickest_sec = min(self._quickest_sec, now - sent)
        if now - sent > self._quickest_sec + MAX_QUEUE_SEC:
            self._window = max(_LEAST_BYTES, self._window - size // 2)
        elif self._size >= self._window // 2:
            self._window = min(_MOST_BYTES, self._window + size // 2)
        self._size -= size
