"""Processes that a test started."""

import os
import platform
import signal
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.waiting import until

EPOLL_CALLS = {"x86_64": {"232", "281"}, "aarch64": {"22"}}


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def frozen(process):
    """Hold a `psutil.Process` with SIGSTOP for the length of a block."""
    process.suspend()
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):  # It may have been ending already.
            process.resume()


@asynccontextmanager
async def frozen_between_writes(process):
    """Freeze a server while its event loop waits, and so not between a write's last check and its sending."""

    async def is_caught():
        process.suspend()
        await until(lambda: process.status() == psutil.STATUS_STOPPED, "the process to stop")
        if _system_call(process) in EPOLL_CALLS[platform.machine()]:
            return True
        process.resume()
        return False

    try:
        await until(is_caught, "the event loop to wait")
        yield
    finally:
        process.resume()


def _system_call(process):
    return Path(f"/proc/{process.pid}/syscall").read_text().split()[0]


@asynccontextmanager
async def killed(server):
    """Kill a server, and on leaving wait for its guard, whose stops would reach the next test."""
    children = server.process.children()
    os.killpg(os.getpgid(server.process.pid), signal.SIGKILL)
    yield
    await until(lambda: not any(is_alive(child.pid) for child in children), "the guard to end")
