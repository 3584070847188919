"""One call of a tool: what the tool's function is given."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from reins_mcp.errors import CommandCancelledError
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.commands import Command
from reins_mcp.safety.job import Job
from reins_mcp.toolsets.declaring import DEFAULT_WAIT_SEC
from reins_mcp.toolsets.host import Host

OnProgress = Callable[[float, str | None], Awaitable[None]]

_PROGRESS_SEC = 0.25


@dataclass
class Call:
    host: Host
    robot: Robot
    caller: Caller
    wait_sec: float = DEFAULT_WAIT_SEC
    on_progress: OnProgress | None = None
    deadline: asyncio.Timeout | None = None
    _reported: float = field(default=-1.0, init=False)

    async def run(self, job: Job) -> dict[str, Any]:
        """Pass a job through the gate, and wait for it as the caller asked. Cancelling this stops it."""
        command = await self.robot.gate.submit(job, self.caller)
        try:
            return await self.follow(command, self.wait_sec)
        except BaseException:
            command.end(CommandCancelledError("The client cancelled the call.", stop_reason="cancelled"))
            raise

    async def follow(self, command: Command, wait_sec: float) -> dict[str, Any]:
        """A command's result once it is done or the time is up, with progress reported meanwhile."""
        until = time.monotonic() + wait_sec
        done = asyncio.ensure_future(command.done.wait())
        try:
            with self.off_the_clock():
                while not command.done.is_set() and (left := until - time.monotonic()) > 0:
                    await self.progress(command.progress, command.progress_message or command.summary)
                    await asyncio.wait([done], timeout=min(left, _PROGRESS_SEC))
        finally:
            done.cancel()
        return command.result()

    async def progress(self, fraction: float, message: str | None = None) -> None:
        """Tell the client how far the call has come. Only a rise is sent, as MCP requires."""
        if self.on_progress and fraction > self._reported:
            self._reported = fraction
            await self.on_progress(fraction, message)

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Suspend the tool's deadline, for a wait that has a bound of its own."""
        deadline, loop = self.deadline, asyncio.get_running_loop()
        if deadline is None or deadline.expired() or (when := deadline.when()) is None:
            yield
            return
        left = when - loop.time()
        deadline.reschedule(None)
        try:
            yield
        finally:
            if self.deadline is deadline:
                deadline.reschedule(loop.time() + left)
