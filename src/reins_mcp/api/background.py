"""A connection's robots, on a thread of their own. A program that is busy does not delay their monitors."""

import asyncio
import atexit
import sys
import threading
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from reins_mcp.api.result import Result, result_of
from reins_mcp.errors import CommandCancelledError, InvalidArgumentError, RobotError, UnreachableError
from reins_mcp.safety.approvals import Ticket
from reins_mcp.safety.commands import Command
from reins_mcp.safety.stop import USE_HARDWARE_STOP
from reins_mcp.server.operator import operator_channel
from reins_mcp.settings.home import home_folder
from reins_mcp.settings.sections import Settings
from reins_mcp.terminal import printable_summary
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.fleet import Fleet
from reins_mcp.toolsets.routing import Router

T = TypeVar("T")


class Background:
    """Runs the robots' event loop on a thread. Every method may be called from any thread."""

    def __init__(self, robots: Sequence[Settings]) -> None:
        self.started: Future[None] = Future()
        self.ended: Future[None] = Future()
        """Done after closing. It raises if a robot that was being driven is not known to have stopped."""
        for future in (self.started, self.ended):
            future.set_running_or_notify_cancel()
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._is_closed, self._submitting = False, threading.Lock()
        threading.Thread(target=self._run, args=(robots,), name="reins", daemon=True).start()
        atexit.register(self._at_exit)

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Future[Result]:
        """Start a tool call, and return the future of its result. Cancelling that stops its command."""
        try:
            given = to_jsonable_python(
                arguments, fallback=lambda value: value.tolist(), inf_nan_mode="constants"
            )
        except (AttributeError, ValueError) as error:
            raise InvalidArgumentError(
                f"An argument of {tool} is not a number, text, list or dict: {error}."
            ) from None
        return self._submit(
            self._call(tool, {name: value for name, value in given.items() if value is not None})
        )

    def halt(self) -> Future[None]:
        """End all of this connection's commands. The future is done when their stops are measured."""
        return self._submit(self._halt())

    def close(self) -> Future[None]:
        """Start to stop and disconnect the robots, and return `ended`. It may be called more than once."""
        with self._submitting:
            was_closed, self._is_closed = self._is_closed, True
        if not was_closed:
            with suppress(RuntimeError):  # It never started.
                self._loop.call_soon_threadsafe(self._closing.set)
            atexit.unregister(self._at_exit)
        return self.ended

    def _at_exit(self) -> None:
        self.close().result()

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        with self._submitting:
            if self._is_closed or self.ended.done():
                work.close()
                raise UnreachableError("The connection is closed.", "Connect again.")
            return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _run(self, robots: Sequence[Settings]) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve(robots))
        except BaseException as error:
            if not self.started.done():
                self.started.set_exception(error)
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)

    async def _serve(self, robots: Sequence[Settings]) -> None:
        self._fleet = fleet = Fleet(robots, home_folder())
        self._router = Router(fleet, Catalogue())
        async with operator_channel(fleet):
            fleet.start()
            self.started.set_result(None)
            await self._closing.wait()
            running = self._running()
            await fleet.close()
        _require_stopped(running)

    def _running(self) -> list[Command]:
        return [command for robot in self._fleet.robots for command in robot.gate.commands.active()]

    async def _call(self, tool: str, arguments: Mapping[str, Any]) -> Result:
        await asyncio.wrap_future(self.started)
        reply = await self._router.call(tool, arguments, _announce)
        if (
            "wait_sec" not in arguments
            and reply.data["success"]
            and self._router.catalogue.named(tool).is_gated
        ):
            reply = await self._router.finished(tool, reply)
        return result_of(reply)

    async def _halt(self) -> None:
        await asyncio.wrap_future(self.started)
        reason = CommandCancelledError("The program was interrupted.", stop_reason="cancelled")
        halted = [command for robot in self._fleet.robots for command in robot.gate.halt(reason)]
        await asyncio.gather(*(command.done.wait() for command in halted))
        _require_stopped(halted)


async def _announce(ticket: Ticket) -> bool:
    """A program cannot say yes. The gate ends this wait when the person has answered."""
    print(
        f"Reins is waiting for approval: {printable_summary(ticket.summary, ticket.tool)}\n"
        f"Answer in `reins-mcp console`, or in another terminal: reins-mcp approve {ticket.token}",
        file=sys.stderr,
        flush=True,
    )
    await ticket.decided.wait()
    return False


def _require_stopped(commands: Sequence[Command]) -> None:
    for result in (command.result() for command in commands):
        if False in (result.get("stopped"), result.get("stop_delivered")):
            raise RobotError(
                result["error"],
                USE_HARDWARE_STOP,
                command_id=result["command_id"],
                stopped=result.get("stopped"),
            )
