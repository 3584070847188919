"""The only writer of the relay's output. Nothing that sends through it can be held up by a slow reader."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from typing import Callable

from .frames import MARKER, Frame, encode, oversize
from .pacing import Pacer

MAX_BYTES_PER_STREAM = 64 * 2**20
# Reins takes a reading's age from its arrival, so a live stream must not deliver a long backlog.
MAX_WAIT_SEC = 2.0
_MAX_BULK_WAIT_SEC = 0.5
BULK_BYTES = 2**16
"""A longer frame is bulk, and so is its whole stream from then on."""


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
    """Queues frames for Reins, and writes them from its own thread.

    Answers go first, and topic streams take turns. Large frames (bulk) go between them, in paced parts. Each
    stream's queue is bounded.
    """

    def __init__(self, descriptor: int, on_closed: Callable[[str], None]) -> None:
        self._descriptor = descriptor
        self._on_closed = on_closed
        self._changed = threading.Condition()
        self._answers = [MARKER]
        self._bulk_answers: deque[bytes] = deque()
        self._streams: dict[int, _Backlog] = {}
        self._bulk_streams: set[int] = set()
        self._pacer = Pacer()
        self._writing = False
        threading.Thread(target=self._write, name="outbox", daemon=True).start()

    def answer(self, frame: Frame) -> None:
        """Queue an answer or a notice, which is never dropped. One that is too long becomes an error."""
        data = encode(frame)
        if reason := oversize(len(data)):
            data = encode({"op": "answer", "id": frame.get("id"), "error": f"The answer has {reason}."})
        with self._changed:
            (self._bulk_answers if len(data) > BULK_BYTES else self._answers).append(data)
            self._changed.notify_all()

    def stream(self, key: int, frame: Frame, live: bool, bulk: bool = False) -> None:
        """Queue a stream's message. If the queue is full, the oldest are dropped and Reins is told how many.

        A `live` stream also drops messages that have waited too long.
        """
        data, now = encode(frame), time.monotonic()
        with self._changed:
            backlog = self._streams.setdefault(key, _Backlog())
            if reason := oversize(len(data)):
                backlog.dropped += 1
                data = encode({"op": "oversize", "reason": f"a message has {reason}"})
            if bulk or len(data) > BULK_BYTES:
                self._bulk_streams.add(key)
            wait_sec = _MAX_BULK_WAIT_SEC if len(data) > BULK_BYTES else MAX_WAIT_SEC
            while backlog.frames and (
                backlog.size + len(data) > MAX_BYTES_PER_STREAM
                or (live and now - backlog.frames[0][0] > wait_sec)
            ):
                backlog.take()
                backlog.dropped += 1
            backlog.frames.append((now, data))
            backlog.size += len(data)
            self._changed.notify_all()

    def count_dropped(self, key: int, count: int) -> None:
        """Add messages that were lost before they reached the outbox to a stream's count of dropped ones."""
        with self._changed:
            self._streams.setdefault(key, _Backlog()).dropped += count
            self._changed.notify_all()

    def end_stream(self, key: int) -> None:
        """Discard what is still queued for a stream."""
        with self._changed:
            self._streams.pop(key, None)
            self._bulk_streams.discard(key)

    def acknowledge(self) -> None:
        """Note that Reins has received the oldest unacknowledged part of the bulk data."""
        with self._changed:
            self._pacer.acknowledge(time.monotonic())
            self._changed.notify_all()

    def drain(self, timeout_sec: float) -> None:
        """Wait for the answers to be written."""
        with self._changed:
            self._changed.wait_for(lambda: not self._answers and not self._writing, timeout_sec)

    def _next_round(self) -> bytes:
        with self._changed:
            self._writing = False
            self._changed.notify_all()
            parts = self._changed.wait_for(self._take_round)
            self._writing = True
            return b"".join(parts)

    def _take_round(self) -> list[bytes]:
        parts, self._answers = self._answers, []
        if self._bulk_answers and self._pacer.is_empty:
            self._pacer.load(self._bulk_answers.popleft())
        for key, backlog in list(self._streams.items()):
            if backlog.dropped:
                parts.append(encode({"op": "dropped", "stream": key, "count": backlog.dropped}))
                backlog.dropped = 0
            if key not in self._bulk_streams:
                parts.append(_batch(backlog))
            elif self._pacer.is_empty:
                self._pacer.load(_batch(backlog))
                self._streams[key] = self._streams.pop(key)  # The next turn is another stream's.
            if not backlog.frames:
                del self._streams[key]
        if part := self._pacer.next_part(time.monotonic()):
            parts.append(encode({"op": "part", "data": part}))
        return parts

    def _write(self) -> None:
        try:
            with os.fdopen(self._descriptor, "wb") as output:
                while True:
                    output.write(self._next_round())
                    output.flush()
        except OSError:
            self._on_closed("Reins stopped reading.")


def _batch(backlog: _Backlog) -> bytes:
    frames, size = [], 0
    while backlog.frames and size < BULK_BYTES:
        frames.append(backlog.take())
        size += len(frames[-1])
    return b"".join(frames)
