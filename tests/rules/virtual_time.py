"""An event loop whose clock jumps to the next timer. It has no selector, so it cannot open a socket."""

import asyncio
import time
from contextlib import contextmanager
from unittest import mock

_real_monotonic = time.monotonic
_now = None

START = 1000.0
# Each reading is later than the last, so events at one instant keep their order.
_READING_SEC = 1e-8


def monotonic():
    """Virtual inside `run`. A module that is first imported there keeps this, so outside it is real."""
    global _now
    if _now is None:
        return _real_monotonic()
    _now += _READING_SEC
    return _now


@contextmanager
def real_time():
    """For a computation that searches until a deadline."""
    global _now
    paused, _now = _now, None
    try:
        yield
    finally:
        _now = paused


def freeze(seconds):
    """Let time pass with nothing running, as under SIGSTOP."""
    global _now
    _now += seconds


class _Loop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._selector = self

    def time(self):
        return _now

    def select(self, timeout):
        global _now
        if timeout is None:
            raise RuntimeError("Every task waits, and no timer is set.")
        _now += timeout

    def run_in_executor(self, executor, function, *arguments):
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass


def run(coroutine):
    """Like `asyncio.run`, with `time.monotonic` and every sleep on the virtual clock."""
    global _now
    _now = START
    try:
        with mock.patch.object(time, "monotonic", monotonic), asyncio.Runner(loop_factory=_Loop) as runner:
            return runner.run(coroutine)
    finally:
        _now = None
