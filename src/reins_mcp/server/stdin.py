"""Reading standard input without blocking the event loop."""

import asyncio
import os
import threading
from collections.abc import Callable

_READ_BYTES = 2**18


class InputReader:
    """Passes each chunk of standard input to `take`, in the event loop. The last chunk is empty.

    `take` returns whether it wants more. If it does not, nothing is read until `resume` is called.
    """

    def __init__(self, take: Callable[[bytes], bool]) -> None:
        self._take, self._loop = take, asyncio.get_running_loop()
        self._is_paused = True
        # Children inherit descriptor 0, and must not read the client's requests.
        self._descriptor, empty = os.dup(0), os.open(os.devnull, os.O_RDONLY)
        os.dup2(empty, 0)
        os.close(empty)

    def resume(self) -> None:
        """Start reading, or go on after a pause."""
        if not self._is_paused:
            return
        self._is_paused = False
        try:
            self._loop.add_reader(self._descriptor, self._on_readable)
        except (PermissionError, NotImplementedError):  # The loop cannot poll a file, or anything on Windows.
            self._read_in_thread()

    def _on_readable(self) -> None:
        if not self._deliver(self._read()):
            self._loop.remove_reader(self._descriptor)

    def _read_in_thread(self) -> None:
        def on_read(chunk: bytes) -> None:
            if self._deliver(chunk):
                self._read_in_thread()

        threading.Thread(
            target=lambda: self._loop.call_soon_threadsafe(on_read, self._read()), daemon=True
        ).start()

    def _read(self) -> bytes:
        try:
            return os.read(self._descriptor, _READ_BYTES)
        except OSError:
            return b""

    def _deliver(self, chunk: bytes) -> bool:
        """Hand a chunk over, and return whether to read the next."""
        wants_more = self._take(chunk)
        self._is_paused = bool(chunk) and not wants_more
        return bool(chunk) and wants_more
