"""MCP over standard input and output."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple, Self, cast

import anyio
from mcp.server.stdio import stdio_server

from reins_mcp.server.admission import Admission, peek
from reins_mcp.server.mcp_server import ReinsServer, arrived_at
from reins_mcp.server.stdin import InputReader
from reins_mcp.server.stdout import Output
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.fleet import Fleet

logger = logging.getLogger(__name__)

MAX_QUEUED_BYTES = 32 * 2**20
_HANDSHAKE = ("initialize", "notifications/initialized")


async def serve_stdio(fleet: Fleet, catalogue: Catalogue) -> None:
    """Serve until the client closes its input or output. Meanwhile stray output goes to standard error."""
    reins = ReinsServer(fleet, catalogue)
    options = reins.mcp.create_initialization_options()
    with anyio.CancelScope() as serving:
        lines, output = _Input(reins.admission), Output(on_closed=serving.cancel)
        files = cast(anyio.AsyncFile[str], lines), cast(anyio.AsyncFile[str], output)
        async with stdio_server(*files) as (reading, writing), writing:
            await reins.mcp.run(reading, output, options)
            # What follows waits for the client to read its answers, and a stop must not wait for that.
            fleet.client_has_gone.set()
            await output.flush()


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
        self._changed = asyncio.Event()
        self._reader = InputReader(self._take)
        self._reader.resume()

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
        self._queued_bytes -= len(line.text)
        if self._queued_bytes <= MAX_QUEUED_BYTES:
            self._reader.resume()
        arrived_at.set(line.arrived)  # The SDK runs the handler in this context.
        return line.text.decode(errors="replace")

    def _take(self, chunk: bytes) -> bool:
        """Queue the lines that a chunk completes, and return whether there is room for more."""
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
        self._changed.set()
        return self._queued_bytes <= MAX_QUEUED_BYTES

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
        self._queued_bytes += len(text)

    def _withdraw(self, request_id: object) -> bool:
        """Drop a call that was cancelled before its turn."""
        for line in self._ordinary if request_id is not None else ():
            if line.request_id == request_id:
                self._ordinary.remove(line)
                self._queued_bytes -= len(line.text)
                return True
        return False
