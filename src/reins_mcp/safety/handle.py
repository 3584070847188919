"""A running command's only way to write."""

import asyncio
import time
from collections.abc import Callable, Sequence

from reins_mcp.errors import CommandCancelledError, SafetyRejectedError, SafetyStopError
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.actions.track import Track
from reins_mcp.links.session import Session
from reins_mcp.links.types import Types, W
from reins_mcp.links.writes import Assignment, Goal, Message, Publish, Request, StopStep, Write
from reins_mcp.safety.commands import Command, State
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.limits import check_write, written_names
from reins_mcp.settings.sections import Safety

_RENEWALS_PER_LEASE = 10


def lapse_error() -> SafetyStopError:
    return SafetyStopError(
        "The command's lease lapsed: Reins was frozen or cut off, or the process that guards it ended.",
        "Check the robot's state. If this machine is overloaded, lighten it or raise safety.lease_sec.",
        stop_reason="lease_lapsed",
    )


class Handle:
    """Checks each message against the limits, and dies when its command ends.

    It is tied to one session, so nothing that it sends can arrive after a reconnection.
    """

    def __init__(
        self, command: Command, intent: Intent, safety: Safety, line: tuple[Session, Types] | None
    ) -> None:
        self.command = command
        self.goals: list[RunningGoal] = []
        self._steps: Sequence[StopStep] = ()
        self._intent = intent
        self._safety = safety
        self._line = line
        self._advertised: set[str] = set()
        self._renewed = 0.0
        self._renewing: asyncio.Task[None] | None = None

    @property
    def stop(self) -> Sequence[StopStep]:
        """What is sent when the command ends: its own steps, then the cancel of each running goal."""
        return self._with_cancels(self._steps)

    @property
    def _session(self) -> Session:
        assert self._line, "the job said that it needs no robot"
        return self._line[0]

    @property
    def _types(self) -> Types:
        assert self._line, "the job said that it needs no robot"
        return self._line[1]

    async def arm(self, steps: Sequence[StopStep]) -> None:
        """Replace the command's stop. Returns when the lease's holder could send it."""
        await self._lease(self._with_cancels(steps))
        self._steps = tuple(steps)

    async def publish(self, write: Publish) -> None:
        write = await self._admit(write)
        if write.name not in self._advertised:
            await self._session.advertise(write.name, write.type)
            self._advertised.add(write.name)
        self._check_alive()
        await self._session.publish(write, self.command.id)

    async def flush(self) -> None:
        """Return when the robot's side has taken everything published."""
        await self._session.flush()

    async def call(self, request: Request, timeout_sec: float) -> Message:
        request = await self._admit(request)
        return await self._session.call(request, timeout_sec, self.command.id)

    async def send_goal(
        self, goal: Goal, on_feedback: Callable[[Message], None] | None = None, cancel: StopStep | None = None
    ) -> RunningGoal:
        """Return when the goal is accepted. Until its server ends it, its cancel is part of the stop.

        `cancel` is what to send instead, to a server that does not stop when its goal is cancelled.
        """
        track = Track(await self._admit(goal), self.command.id, self._check_alive, on_feedback)
        running = RunningGoal(self._session, track, cancel)
        await self._lease((*self.stop, running.cancel))
        self.goals.append(running)
        await running.send()
        return running

    async def set_parameter(self, assignment: Assignment) -> None:
        """Write to ROS 1's parameter server. A node's own parameters are set by `call`."""
        self._check(assignment)
        await self._session.set_parameter(assignment, self.command.id)

    def progress(self, fraction: float, message: str | None = None) -> None:
        if not self.command.ending.done():
            self.command.state = State.MONITORING
            self.command.progress = min(max(fraction, 0.0), 1.0)
            self.command.progress_message = message

    def release(self, *, stop_delivered: bool) -> None:
        """Cease renewing. A stop that was not delivered stays armed, for the lease's holder to try."""
        if self._renewing:
            self._renewing.cancel()
            if stop_delivered:
                self._session.disarm(self.command.id)

    async def _admit(self, write: W) -> W:
        write = await self._types.conform_if_defined(write)
        self._check(write)
        return write

    def _check(self, write: Write) -> None:
        if write.name not in self._intent.names and not set(written_names(write)) <= set(self._intent.names):
            raise SafetyRejectedError(f"{write.name} is not among what was approved.", rule="intent")
        check_write(write, self._safety)
        self._check_alive()

    def _with_cancels(self, steps: Sequence[StopStep]) -> Sequence[StopStep]:
        return (*steps, *(goal.cancel for goal in self.goals if goal.needs_cancel))

    async def _lease(self, steps: Sequence[StopStep]) -> None:
        self._check_alive()
        if self._renewing is None:
            self._renewed = time.monotonic()
            self._renewing = asyncio.create_task(self._renew())
        await self._session.arm(self.command.id, steps, self._safety.lease_sec)

    def _check_alive(self) -> None:
        self._check_lease()
        if self.command.ending.done():
            raise CommandCancelledError(f"The command {self.command.id} has ended.")

    def _check_lease(self) -> None:
        # After a freeze this may run before any word from the lease's holder has been read.
        if self._renewing and time.monotonic() - self._renewed > self._safety.lease_sec:
            self.command.end(lapse_error())

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(self._safety.lease_sec / _RENEWALS_PER_LEASE)
            self._check_lease()
            self._renewed = time.monotonic()
            self._session.renew()
