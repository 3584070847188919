"""A server's lifetime: however it ends, what it was driving is stopped first."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from reins_mcp.server.operator import operator_channel
from reins_mcp.settings.home import home_folder
from reins_mcp.settings.sections import Settings
from reins_mcp.toolsets.host import Host

T = TypeVar("T")

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


async def run_host(settings: Settings, work: Callable[[Host], Coroutine[Any, Any, T]]) -> T | None:
    """Do some work with a robot until it is done or a signal comes, and then None is the result.

    The work is not waited for after a signal: a thread that reads standard input cannot be interrupted.
    """
    loop = asyncio.get_running_loop()
    signalled = asyncio.Event()
    for number in _SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    host = Host(settings, home_folder())
    async with operator_channel(host):
        host.robot.start()
        working = asyncio.create_task(work(host))
        waiting = asyncio.create_task(signalled.wait())
        try:
            await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
        finally:
            waiting.cancel()
            await host.robot.close()
    return working.result() if working.done() else None
