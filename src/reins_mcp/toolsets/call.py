"""One call of a tool: what the tool's function is given."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from reins_mcp.errors import CommandCancelledError
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.commands import Command
from reins_mcp.safety.gate import Gate
from reins_mcp.safety.job import Job, LocalChange
from reins_mcp.safety.program import Program
from reins_mcp.toolsets.access import Access
from reins_mcp.toolsets.declaring import DEFAULT_WAIT_SEC, Tool
from reins_mcp.toolsets.fleet import Fleet
from reins_mcp.toolsets.host import Host

OnProgress = Callable[[float, str | None], Awaitable[None]]
FindTool = Callable[[str, Robot], Tool]

_PROGRESS_SEC = 0.25


@dataclass(frozen=True)
class CallContext:
    """What a call needs from the server: its other tools, its fleet, and the caller's permissions."""

    find_tool: FindTool | None = None
    """The tools that this server offers, for the steps of a mission."""
    fleet: Fleet | None = None
    access: Access = field(default_factory=Access)


@dataclass
class Call:
    """A tool's first parameter. `robot` is the one that the call is for."""

    host: Host
    robot: Robot
    caller: Caller
    wait_sec: float = DEFAULT_WAIT_SEC
    on_progress: OnProgress | None = None
    deadline: asyncio.Timeout | None = None
    context: CallContext = field(default_factory=CallContext)
    _reported: float = field(default=-1.0, init=False)

    async def run(self, job: Job | Program, gate_of: Sequence[Gate] = ()) -> dict[str, Any]:
        """Pass a job through the gate, and wait for it as the caller asked. Cancelling this stops it."""
        command = await self.robot.gate.submit(
            job if isinstance(job, Program) else [job], self.caller, gate_of
        )
        try:
            return await self.follow_recorded(command, self.wait_sec)
        except BaseException:
            command.end(CommandCancelledError("The client cancelled the call.", stop_reason="cancelled"))
            raise

    async def change(self, change: LocalChange) -> dict[str, Any]:
        """Apply and log a change of Reins' own planning scene. The robot is untouched, so it skips
        the gate.
        """
        await change.apply()
        self.robot.gate.audit.record("scene_change", tool=self.caller.tool, arguments=self.caller.arguments)
        return change.report()

    async def follow(self, command: Command, wait_sec: float) -> dict[str, Any]:
        """A command's result once it is done or the time is up, with progress reported meanwhile."""
        until = time.monotonic() + wait_sec
        done = asyncio.ensure_future(command.done.wait())
        try:
            with self.deadline_paused():
                while not command.done.is_set() and (left := until - time.monotonic()) > 0:
                    await self.progress(command.progress, command.progress_message or command.summary)
                    await asyncio.wait([done], timeout=min(left, _PROGRESS_SEC))
        finally:
            done.cancel()
        return command.result()

    async def follow_recorded(self, command: Command, wait_sec: float) -> dict[str, Any]:
        """Like `follow`, but after a motion has ended, also wait briefly for its recording to be closed."""
        await self.follow(command, wait_sec)
        with self.deadline_paused():
            await self.robot.recorder.wait_until_closed(command)
        return command.result()

    async def progress(self, fraction: float, message: str | None = None) -> None:
        """Report progress from 0 to 1 to the client. Only an increase is sent, as MCP requires."""
        if self.on_progress and fraction > self._reported:
            self._reported = fraction
            await self.on_progress(fraction, message)

    @contextmanager
    def deadline_paused(self) -> Iterator[None]:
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
