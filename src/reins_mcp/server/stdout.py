"""Writing MCP's messages to standard output."""

import asyncio
import os
import select
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from mcp.shared.message import SessionMessage


class Output:
    """Standard output for the client alone. Whatever else is printed goes to standard error.

    It is both the server's stream of messages and the file for the SDK's answers to malformed lines. The
    SDK's own writer wakes a task and a thread for every line, which takes longer than a short read itself.
    `on_closed` is called in the event loop when a write finds that the client has closed its end.
    """

    def __init__(self, on_closed: Callable[[], object]) -> None:
        self._on_closed, self._loop = on_closed, asyncio.get_running_loop()
        self._descriptor = os.dup(1)
        self._thread = ThreadPoolExecutor(1, "output")
        self._last: Future[None] | None = None
        with suppress(OSError):
            os.dup2(2, 1)

    async def send(self, item: SessionMessage, /) -> None:
        """Write a message as one line."""
        await self.write(item.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n")

    async def write(self, text: str) -> None:
        """Write a line, after all earlier ones. The event loop never waits for a client that is not reading.

        The line is written whole even if the caller is cancelled.
        """
        data = text.encode()
        if (self._last is None or self._last.done()) and self._takes_at_once(data):
            self._write_all(data)
        else:
            self._last = self._thread.submit(self._write_all, data)
            await self.flush()

    async def flush(self) -> None:
        """Wait until every line has been written."""
        if self._last:
            await asyncio.shield(asyncio.wrap_future(self._last))

    async def aclose(self) -> None:
        """Do nothing: lines that are waiting are still written."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _takes_at_once(self, data: bytes) -> bool:
        """A POSIX pipe that is ready for writing takes PIPE_BUF bytes without blocking."""
        is_short = os.name == "posix" and len(data) <= select.PIPE_BUF
        return is_short and bool(select.select([], [self._descriptor], [], 0)[1])

    def _write_all(self, data: bytes) -> None:
        left = memoryview(data)
        try:
            while left:
                left = left[os.write(self._descriptor, left) :]
        except OSError:
            self._loop.call_soon_threadsafe(self._on_closed)
