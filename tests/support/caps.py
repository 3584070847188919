"""Caps on this process's memory and processor time. A busy machine changes neither."""

import resource
import signal
from contextlib import contextmanager

import psutil
import pytest

HEADROOM_BYTES = 2**29


def cap_memory(process, headroom=HEADROOM_BYTES):
    """Let a process grow by so much and no more."""
    process.rlimit(resource.RLIMIT_AS, (process.memory_info().vms + headroom, resource.RLIM_INFINITY))


@contextmanager
def capped(cpu_sec=5):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"it took over {cpu_sec} s"))
    signal.setitimer(signal.ITIMER_PROF, cpu_sec)
    cap_memory(psutil.Process())
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
