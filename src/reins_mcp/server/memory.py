"""Keeping a long-running server's memory level, by giving what it has freed back to the system."""

import asyncio
import ctypes
import gc
import platform

from reins_mcp.toolsets.fleet import Fleet

_PERIOD_SEC = 15
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Just over the 256 KiB that asyncio allocates for every read of a socket.
_OWN_PAGES_BYTES = 300_000


def limit_fragmentation() -> None:
    """Have glibc give each large buffer pages of its own, and keep one heap for all threads.

    By default it puts pictures and maps on the heap once it has freed one, and the gaps that they leave grow
    for hours.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _OWN_PAGES_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, 4 * _OWN_PAGES_BYTES)
        libc.mallopt(_M_ARENA_MAX, 1)


async def keep_releasing_memory(fleet: Fleet) -> None:
    """Between commands, collect cyclic garbage and release the C heap's free pages. Runs until cancelled.

    A finished command leaves cycles that hold its readings, and Python may put off collecting them for
    minutes. glibc keeps freed pages that lie below one in use, so the short-lived buffers of messages and
    pictures spread over more and more of them.
    """
    while True:
        await asyncio.sleep(_PERIOD_SEC)
        while any(robot.gate.commands.active() for robot in fleet.robots):  # noqa: ASYNC110
            await asyncio.sleep(0.25)
        gc.collect()
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
