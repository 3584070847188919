"""Writing MCP's lines to standard output, on POSIX."""

import os
import select
from contextlib import suppress

import anyio.to_thread


class Output:
    """Standard output for the client alone. Whatever else is printed goes to standard error.

    The SDK's own writer wakes a thread twice for every line, which takes longer than a short read itself.
    """

    def __init__(self) -> None:
        self._descriptor = os.dup(1)
        with suppress(OSError):
            os.dup2(2, 1)

    async def write(self, text: str) -> None:
        """Write a line. The event loop never waits for a client that is not reading."""
        data = text.encode()
        # A pipe that is ready for writing takes this much without blocking.
        if len(data) <= select.PIPE_BUF and select.select([], [self._descriptor], [], 0)[1]:
            self._write_all(data)
        else:
            await anyio.to_thread.run_sync(self._write_all, data)

    async def flush(self) -> None:
        """Do nothing, since `write` keeps nothing back."""

    def _write_all(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            left = left[os.write(self._descriptor, left) :]
