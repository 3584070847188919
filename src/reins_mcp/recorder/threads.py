"""Running disk work in a thread, so that it does not block the event loop."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SEC = 30


class DiskThread(Executor):
    """Runs calls in turn. Its thread is a daemon, so a disk that hangs cannot keep the process alive."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._is_running = False

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Queue a call, and start the thread if it is not running. The thread exits when it has been idle."""
        future: Future[T] = Future()
        with self._starting:
            if not self._is_running:
                threading.Thread(target=self._serve, name="recorder", daemon=True).start()
                self._is_running = True
            self._calls.put((future, partial(function, *args, **kwargs)))
        return future

    def _serve(self) -> None:
        while True:
            try:
                _run(*self._calls.get(timeout=_IDLE_SEC))
            except queue.Empty:
                with self._starting:
                    if self._calls.empty():
                        self._is_running = False
                        return


def _run(future: Future[T], call: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)


def yielding_gil(items: Iterable[T], count: int = 64) -> Iterator[T]:
    """Yield the items, and release the GIL after every `count` of them.

    Otherwise this thread could keep the event loop waiting for 5 ms at a time.
    """
    for index, item in enumerate(items, 1):
        yield item
        if index % count == 0:
            time.sleep(0)
