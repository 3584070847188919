"""Giving freed memory back to the system between commands."""

import asyncio
import ctypes
import gc
import platform

from reins_mcp.toolsets.fleet import Fleet

_PERIOD_SEC = 15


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
