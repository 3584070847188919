"""Keeping a long-running server's memory level, by giving what it has freed back to the system."""

import asyncio
import ctypes
import gc
import mmap
import platform
import time
from pathlib import Path

from reins_mcp.toolsets.fleet import Fleet

_CHECK_SEC, _COLLECT_SEC = 1, 15
_SLACK_BYTES = 500_000
_M_ARENA_MAX = -8
_STATM = Path("/proc/self/statm")


def limit_fragmentation() -> None:
    """Have glibc keep one heap for all threads, so that what one thread frees another can use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


async def keep_releasing_memory(fleet: Fleet) -> None:
    """On glibc, release free pages whenever the process has grown. Runs until cancelled.

    glibc keeps freed pages that lie below one in use, so the short-lived buffers of messages and pictures
    spread over more and more of them. A finished command also leaves cycles that hold its readings, and
    Python may put off collecting them for minutes. Collecting holds up the event loop, so it waits until
    no command runs.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc, level, collected_at, has_grown = ctypes.CDLL(None), _resident_bytes(), time.monotonic(), False
    while True:
        await asyncio.sleep(_CHECK_SEC)
        is_due = has_grown and time.monotonic() - collected_at > _COLLECT_SEC
        if is_due and not any(robot.gate.commands.active() for robot in fleet.robots):
            gc.collect()
            collected_at, has_grown = time.monotonic(), False
        elif _resident_bytes() > level + _SLACK_BYTES:
            has_grown = True
        else:
            continue
        libc.malloc_trim(0)
        level = _resident_bytes()


def _resident_bytes() -> int:
    return int(_STATM.read_text().split()[1]) * mmap.PAGESIZE
