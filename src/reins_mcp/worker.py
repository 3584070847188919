"""A child process for heavy work and its imports, so that the event loop is always free to stop a robot.

Arguments and results are pickled. Return plain data: a numpy value would import numpy into the server.
"""

import asyncio
import contextlib
import os
import pickle
import pkgutil
import queue
import signal
import struct
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import IO, Any

from reins_mcp.errors import ReinsError

Progress = Callable[[float, str], None]
"""Takes the fraction that is done, from 0 to 1, and a few words on what is being done."""

_LENGTH = struct.Struct("<Q")
_NICENESS = 10
MAX_WORKERS = 3
LONG_SEC = 2
_SPARE_IDLE_SEC = 30
# The matrices here are small, and a pool of spinning threads would compete with the event loop.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

_to_parent: list[Callable[[bytes], None]] = []


def give_up(error: ReinsError) -> None:
    """Fail the worker's current call with `error`, after which the parent kills the worker.

    Call this from another thread of a worker whose function cannot be interrupted.
    """
    for send in _to_parent:
        send(_frame(("stuck", error)))


class Worker:
    """Runs functions one at a time in a process that starts on first use and keeps its modules' state."""

    def __init__(self) -> None:
        self._child: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def run(self, function: str, /, *args: Any, progress: Progress | None = None, **kwargs: Any) -> Any:
        """Call `"package.module:name"` in the child and return its result.

        With `progress`, the function gets a keyword argument of that name whose calls arrive here.
        A `ReinsError` is raised as it was; any other exception becomes a plain `ReinsError`.
        Cancelling a running call kills the child, and with it whatever it had cached.
        """
        request = _frame((function, args, kwargs, progress is not None))
        async with self._turn:
            if self._child is None or self._child.returncode is not None:
                self._child = await _start()
            child = self._child
            try:
                kind, value = await _exchange(child, request, progress)
            except (asyncio.IncompleteReadError, ConnectionError):
                raise ReinsError(
                    f"The worker process ended with status {await child.wait()} while running {function}."
                    if self._child
                    else "The work was cut short, because the robot or the mode was changed.",
                    "It may have run out of memory: ask for less. The next call starts a new one.",
                ) from None
            except BaseException:
                await self.close()
                raise
            if kind == "stuck":
                await self.close()
        if kind in ("error", "stuck"):
            raise value
        return value

    async def close(self) -> None:
        """End the child. A call that is running fails; a later one starts a new child."""
        child, self._child = self._child, None
        if child is not None:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.wait()


class WorkerPool:
    """Up to `MAX_WORKERS` workers, for functions that keep no state but caches.

    It starts with one, and adds another when all have been busy with one job for `LONG_SEC`.
    """

    def __init__(self) -> None:
        self._workers = [Worker()]
        self._busy_since: dict[Worker, float] = {}
        self._retiring: dict[Worker, asyncio.Task[None]] = {}
        self._queue, self._freed = asyncio.Lock(), asyncio.Event()

    async def run(self, function: str, /, *args: Any, progress: Progress | None = None, **kwargs: Any) -> Any:
        """Wait for a free worker, and call the function there as `Worker.run` does."""
        async with self._queue:
            worker = await self._idle_worker()
            self._busy_since[worker] = time.monotonic()
        if retiring := self._retiring.pop(worker, None):
            retiring.cancel()
        try:
            return await worker.run(function, *args, progress=progress, **kwargs)
        finally:
            del self._busy_since[worker]
            self._freed.set()
            if worker is not self._workers[0]:
                self._retiring[worker] = asyncio.create_task(_retire(worker))

    async def close(self) -> None:
        """End every worker's process. Calls that are running fail."""
        for task in self._retiring.values():
            task.cancel()
        await asyncio.gather(*(worker.close() for worker in self._workers))

    async def _idle_worker(self) -> Worker:
        while True:
            for worker in self._workers:
                if worker not in self._busy_since:
                    return worker
            self._freed.clear()
            left_sec = max(self._busy_since.values()) + LONG_SEC - time.monotonic()
            try:
                async with asyncio.timeout(left_sec if len(self._workers) < MAX_WORKERS else None):
                    await self._freed.wait()
            except TimeoutError:
                self._workers.append(Worker())


async def _retire(worker: Worker) -> None:
    await asyncio.sleep(_SPARE_IDLE_SEC)
    await worker.close()


async def _start() -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_ONE_THREAD | dict(os.environ),
        creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
    )


async def _exchange(
    child: asyncio.subprocess.Process, request: bytes, progress: Progress | None
) -> tuple[str, Any]:
    assert child.stdin and child.stdout
    child.stdin.write(request)
    await child.stdin.drain()
    while True:
        (length,) = _LENGTH.unpack(await child.stdout.readexactly(_LENGTH.size))
        kind, value = pickle.loads(await child.stdout.readexactly(length))
        if kind != "progress":
            return kind, value
        if progress:
            progress(*value)


def _frame(value: object) -> bytes:
    body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(body)) + body


def _serve() -> None:
    # The pipes move to private descriptors, so that nothing that a library prints or reads can touch them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)

    def send(frame: bytes) -> None:
        replies.write(frame)
        replies.flush()

    _to_parent.append(send)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_until_orphaned, args=(requests, inbox), daemon=True).start()
    while True:
        send(_answer(inbox.get(), lambda *report: send(_frame(("progress", report)))))


def _read_until_orphaned(requests: IO[bytes], inbox: queue.SimpleQueue[bytes]) -> None:
    while header := requests.read(_LENGTH.size):
        inbox.put(requests.read(*_LENGTH.unpack(header)))
    os._exit(0)


def _answer(request: bytes, progress: Progress) -> bytes:
    try:
        function, args, kwargs, wants_progress = pickle.loads(request)
        if wants_progress:
            kwargs["progress"] = progress
        return _frame(("result", pkgutil.resolve_name(function)(*args, **kwargs)))
    except ReinsError as error:
        return _frame(("error", error))
    except Exception as error:
        traceback.print_exc()
        return _frame(("error", ReinsError(f"The worker failed with {type(error).__name__}: {error}")))


if __name__ == "__main__":
    _serve()
