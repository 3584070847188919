"""The only writer of the relay's output. Nothing that sends through it can be held up by a slow reader."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from typing import Callable

from .frames import MARKER, Frame, encode, oversize

MAX_BYTES_PER_STREAM = 64 * 2**20
# Reins takes a reading's age from its arrival, so a live stream must not deliver a long backlog.
MAX_WAIT_SEC = 2.0


class _Backlog:
    def __init__(self) -> None:
        self.frames: deque[tuple[float, bytes]] = deque()
        self.size = 0
        self.dropped = 0

    def take(self) -> bytes:
        _, data = self.frames.popleft()
        self.size -= len(data)
        return data


class Outbox:
    """Answers go first. Streams take turns, so that images do not starve odometry, and each is bounded."""

    def __init__(self, descriptor: int, on_closed: Callable[[str], None]) -> None:
        self._descriptor = descriptor
        self._on_closed = on_closed
        self._changed = threading.Condition()
        self._answers = [MARKER]
        self._streams: dict[int, _Backlog] = {}
        self._writing = False
        threading.Thread(target=self._write, name="outbox", daemon=True).start()

    def answer(self, frame: Frame) -> None:
        data = encode(frame)
        if reason := oversize(len(data)):
            data = encode({"op": "answer", "id": frame.get("id"), "error": f"The answer has {reason}."})
        with self._changed:
            self._answers.append(data)
            self._changed.notify_all()

    def stream(self, key: int, frame: Frame, live: bool) -> None:
        """Queue a message of a stream. The oldest give way, and the reader is told how many did."""
        data, now = encode(frame), time.monotonic()
        with self._changed:
            backlog = self._streams.setdefault(key, _Backlog())
            if reason := oversize(len(data)):
                backlog.dropped += 1
                data = encode({"op": "oversize", "reason": f"a message has {reason}"})
            while backlog.frames and (
                backlog.size + len(data) > MAX_BYTES_PER_STREAM
                or (live and now - backlog.frames[0][0] > MAX_WAIT_SEC)
            ):
                backlog.take()
                backlog.dropped += 1
            backlog.frames.append((now, data))
            backlog.size += len(data)
            self._changed.notify_all()

    def count_dropped(self, key: int, count: int) -> None:
        """Tell the reader of messages that were lost before they came here."""
        with self._changed:
            self._streams.setdefault(key, _Backlog()).dropped += count
            self._changed.notify_all()

    def drain(self, timeout_sec: float) -> None:
        """Wait for the answers to be written."""
        with self._changed:
            self._changed.wait_for(lambda: not self._answers and not self._writing, timeout_sec)

    def _next_round(self) -> bytes:
        with self._changed:
            self._writing = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._answers or self._streams)
            parts, self._answers, self._writing = self._answers, [], True
            for key, backlog in list(self._streams.items()):
                if backlog.dropped:
                    parts.append(encode({"op": "dropped", "stream": key, "count": backlog.dropped}))
                    backlog.dropped = 0
                taken = 0
                while backlog.frames and taken < 2**16:
                    parts.append(backlog.take())
                    taken += len(parts[-1])
                if not backlog.frames:
                    del self._streams[key]
            return b"".join(parts)

    def _write(self) -> None:
        try:
            with os.fdopen(self._descriptor, "wb") as output:
                while True:
                    output.write(self._next_round())
                    output.flush()
        except OSError:
            self._on_closed("Reins stopped reading.")
