"""A server's lifetime: however it ends, what it was driving is stopped first."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from reins_mcp.safety.stop import USE_HARDWARE_STOP
from reins_mcp.server.memory import keep_releasing_memory
from reins_mcp.server.operator import operator_channel
from reins_mcp.settings.home import home_folder
from reins_mcp.settings.sections import Settings
from reins_mcp.toolsets.fleet import Fleet

logger = logging.getLogger(__name__)

T = TypeVar("T")

CLOSE_SEC = 4
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


async def run_fleet(robots: Sequence[Settings], work: Callable[[Fleet], Coroutine[Any, Any, T]]) -> T | None:
    """Connect to the robots, run `work`, and stop and close them. Returns its result, or None if unfinished.

    After a signal the work is not waited for: a thread that reads standard input cannot be interrupted.
    """
    loop = asyncio.get_running_loop()
    signalled = asyncio.Event()
    for number in _SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    fleet = Fleet(robots, home_folder())
    async with operator_channel(fleet):
        fleet.start()
        working = asyncio.create_task(work(fleet))
        endings = [asyncio.create_task(event.wait()) for event in (signalled, fleet.client_has_gone)]
        releasing = asyncio.create_task(keep_releasing_memory(fleet))
        try:
            await asyncio.wait([working, *endings], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (*endings, releasing):
                task.cancel()
            await _close(fleet, [] if signalled.is_set() else [working])
    return working.result() if working.done() else None


async def _close(fleet: Fleet, also: Sequence[asyncio.Task[Any]]) -> None:
    """A robot that does not answer holds this up for `CLOSE_SEC`. The lease's holder then sends its stop."""
    recordings = [
        each for robot in fleet.robots for each in robot.gate.commands.active() if each.only_listens
    ]
    closing = asyncio.create_task(fleet.close())
    await asyncio.wait([closing, *also], timeout=CLOSE_SEC)
    for robot in fleet.robots:
        if robot.link.owes_stop or any(each not in recordings for each in robot.gate.commands.active()):
            name = robot.settings.target.name or robot.settings.target.label
            logger.error(
                "Reins is ending, and a stop has still not been delivered to %s. %s", name, USE_HARDWARE_STOP
            )
            robot.gate.audit.record("stop_owed", names=robot.link.owed_names)
    if closing.done() or not all(each.done.is_set() for each in recordings):
        await closing
