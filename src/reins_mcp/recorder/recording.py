"""One motion's recording, as the event loop sees it: the blocks that wait, and what its result says."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from reins_mcp.recorder.batch import Batch, Source, Written
from reins_mcp.recorder.buffer import Buffer
from reins_mcp.recorder.folder import new_id

MAX_WAITING_BYTES = 4 * 1024 * 1024
_SLOW = "The disk is slow or has stalled, so the latest part of the recording is not written yet."
_GAP = "The disk did not keep up, so the recording has a gap."
_LOST_START = "The start of the recording was deleted, to keep within recorder.max_disk_mb."


class Recording:
    """Collects the blocks of one command's recording until the store writes them.

    It keeps `recording_id` and `recording_warning` up to date in `keys`, which go into the command's result.
    """

    def __init__(
        self, command_id: str, keys: dict[str, Any], about: Mapping[str, str], before_sec: float, limit: int
    ) -> None:
        self.id = keys["recording_id"] = new_id(command_id)
        self.is_ended = False
        self.is_urgent = True
        """Whether it should be written before the next regular write, as at its start and its end."""
        self.is_closed = False
        """Whether nothing more will be written, after its end or after a failure."""
        now, now_ns = time.monotonic(), time.time_ns()
        metadata = {"recording_id": self.id, "command_id": command_id, "began_ns": str(now_ns), **about}
        self._empty = Batch(self.id, metadata, limit, now - before_sec, now_ns - round(now * 1e9), (), False)
        self._keys = keys
        self._warnings: list[str] = []
        self._buffers: dict[Buffer, Callable[[bytes], None]] = {}
        self._waiting: deque[tuple[Source, bytes]] = deque()
        self._waiting_bytes = 0
        self._next_write: asyncio.Future[None] | None = None
        self._present_write: asyncio.Future[None] | None = None

    def follow(self, buffer: Buffer, prefix: str) -> None:
        """Record what a robot's buffer holds, and all that is added to it, with `prefix` before
        each topic.
        """
        listener = self._buffers[buffer] = partial(self._add, Source(prefix))
        for block in buffer.history():
            listener(block)
        buffer.listeners.append(listener)

    def unfollow(self, buffer: Buffer) -> None:
        """Stop recording from a robot's buffer. The recording ends when no buffer is left."""
        if buffer in self._buffers:
            buffer.close_block()
            buffer.listeners.remove(self._buffers.pop(buffer))
        self.is_ended, self.is_urgent = not self._buffers, True

    def written(self) -> asyncio.Future[None]:
        """A future that is resolved when all that has been collected so far is written, or has failed."""
        self.is_urgent = True
        self._next_write = self._next_write or asyncio.get_running_loop().create_future()
        return self._next_write

    def take(self) -> Batch:
        """Remove the waiting blocks, and return them as a batch for the writing thread."""
        self._present_write, self._next_write = self._next_write, None
        for buffer in self._buffers:
            buffer.close_block()
        batch = self._empty._replace(blocks=self._waiting, is_last=self.is_ended)
        self._waiting, self._waiting_bytes, self.is_urgent = deque(), 0, False
        return batch

    def note(self, batch: Batch, written: Written) -> None:
        """Take the outcome of writing a batch: update the warnings, and resolve the future of `written`."""
        self._show()
        if written.has_lost_start:
            self.warn(_LOST_START)
        if written.failure:
            self.fail(written.failure)
        self.is_closed |= batch.is_last
        for write in filter(None, (self._present_write, self._next_write if self.is_closed else None)):
            write.set_result(None)

    def fail(self, reason: str) -> None:
        """Give up the recording, drop the waiting blocks, and put the reason in the command's result."""
        self.warn(f"The recording failed, and is missing or ends early: {reason}.")
        for buffer in list(self._buffers):
            self.unfollow(buffer)
        self._waiting.clear()
        self.is_closed = True

    def warn(self, warning: str) -> None:
        """Add a lasting sentence to `recording_warning`, unless it is there already."""
        if warning not in self._warnings:
            self._warnings.append(warning)
            self._show()

    def warn_of_delay(self) -> None:
        """Warn that the disk is slow. This warning is removed after the next write."""
        self._show(_SLOW)

    def _show(self, *passing: str) -> None:
        if warnings := [*self._warnings, *passing]:
            self._keys["recording_warning"] = " ".join(warnings)
        else:
            self._keys.pop("recording_warning", None)

    def _add(self, source: Source, block: bytes) -> None:
        self._waiting.append((source, block))
        self._waiting_bytes += len(block)
        while self._waiting_bytes > MAX_WAITING_BYTES:
            self._waiting_bytes -= len(self._waiting.popleft()[1])
            self.warn(_GAP)
