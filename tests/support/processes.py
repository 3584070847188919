"""Processes that a test started."""

import os
import signal
from contextlib import asynccontextmanager

import psutil

from tests.support.waiting import until


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@asynccontextmanager
async def killed(server):
    """Kill a server, and on leaving wait for its guard, whose stops would reach the next test."""
    children = server.process.children()
    os.killpg(os.getpgid(server.process.pid), signal.SIGKILL)
    yield
    await until(lambda: not any(is_alive(child.pid) for child in children), "the guard to end")
