"""MCP over standard input and output."""

import asyncio
import logging
import os
import threading
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple, Self, cast

import anyio
from mcp.server.stdio import stdio_server

from reins_mcp.server.admission import Admission, peek
from reins_mcp.server.mcp_server import ReinsServer, arrived_at
from reins_mcp.server.stdout import Output
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.fleet import Fleet

logger = logging.getLogger(__name__)

MAX_QUEUED_BYTES = 32 * 2**20
_READ_BYTES = 2**18
_HANDSHAKE = ("initialize", "notifications/initialized")


async def serve_stdio(fleet: Fleet, catalogue: Catalogue) -> None:
    """Serve until the input ends. Meanwhile stray output goes to standard error."""
    reins = ReinsServer(fleet, catalogue)
    options = reins.mcp.create_initialization_options()
    lines = _Input(reins.admission)
    output = cast(anyio.AsyncFile[str], Output()) if os.name == "posix" else None
    async with stdio_server(cast(anyio.AsyncFile[str], lines), output) as (reading, writing):
        await reins.mcp.run(reading, writing, options)
        # Leaving this block waits for the client to read its answers, and a stop must not wait for that.
        fleet.client_has_gone.set()


class _Line(NamedTuple):
    text: bytes
    request_id: object
    arrived: float


class _Input:
    """The lines of standard input, read ahead so that a stop is found behind any number of other calls."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._urgent: deque[_Line] = deque()
        self._ordinary: deque[_Line] = deque()
        self._partial = bytearray()
        self._queued_bytes = 0
        self._has_ended = False
        self._changed, self._may_read = asyncio.Event(), threading.Event()
        self._chunks_ahead = threading.Semaphore(8)
        # Children inherit descriptor 0, and must not read the client's requests.
        descriptor, empty = os.dup(0), os.open(os.devnull, os.O_RDONLY)
        os.dup2(empty, 0)
        os.close(empty)
        arguments = (descriptor, asyncio.get_running_loop())
        threading.Thread(target=self._read, args=arguments, name="input", daemon=True).start()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while not self._urgent and (self._admission.held_sec or not self._ordinary):
            if self._has_ended and not self._ordinary:
                raise StopAsyncIteration
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._admission.held_sec if self._ordinary else None):
                    await self._changed.wait()
        line = (self._urgent or self._ordinary).popleft()
        self._count(-len(line.text))
        arrived_at.set(line.arrived)  # The SDK runs the handler in this context.
        return line.text.decode(errors="replace")

    def _read(self, descriptor: int, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(OSError):
            while chunk := os.read(descriptor, _READ_BYTES):
                self._chunks_ahead.acquire()
                self._may_read.clear()
                loop.call_soon_threadsafe(self._take, chunk)
                if self._queued_bytes > MAX_QUEUED_BYTES:
                    self._may_read.wait()
        loop.call_soon_threadsafe(self._take, b"")

    def _take(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends if chunk else [b""] * bool(self._partial):
            if len(self._partial) <= MAX_QUEUED_BYTES:
                self._queue(bytes(self._partial + end))
            else:
                logger.warning("A request of over %d bytes was dropped.", MAX_QUEUED_BYTES)
            self._partial.clear()
        if len(self._partial) <= MAX_QUEUED_BYTES:
            self._partial += rest
        self._has_ended = not chunk
        self._chunks_ahead.release()
        self._count(0)
        self._changed.set()

    def _queue(self, text: bytes) -> None:
        message = peek(text)
        method = message.get("method")
        if method == "notifications/cancelled" and self._withdraw(message.get("params", {}).get("requestId")):
            return
        # Cancelling a call stops its motion.
        stops = method == "notifications/cancelled" or self._admission.is_stop(message)
        if stops:
            self._admission.hold()
        line = _Line(text, message.get("id") if method else None, time.monotonic())
        (self._urgent if stops or method in _HANDSHAKE else self._ordinary).append(line)
        self._count(len(text))

    def _withdraw(self, request_id: object) -> bool:
        """Drop a call that was cancelled before its turn."""
        for line in self._ordinary if request_id is not None else ():
            if line.request_id == request_id:
                self._ordinary.remove(line)
                self._count(-len(line.text))
                return True
        return False

    def _count(self, size: int) -> None:
        self._queued_bytes += size
        if self._queued_bytes <= MAX_QUEUED_BYTES:
            self._may_read.set()
