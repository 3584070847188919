"""The handle through which a running job writes to the robot. A job has no other way to write."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from reins_mcp.errors import CommandCancelledError, ReinsError, SafetyRejectedError, SafetyStopError
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.goal_state import GoalState
from reins_mcp.links.types import W
from reins_mcp.links.writer import Channel, Writer
from reins_mcp.links.writes import Assignment, Goal, Message, Publish, Request, StopStep, UnretriedStop, Write
from reins_mcp.safety.commands import Command, State
from reins_mcp.safety.latch import Latch, latched_error
from reins_mcp.safety.limits import check_write, written_names
from reins_mcp.safety.observer import Observer
from reins_mcp.safety.ownership import OwnerOf, check_owned_write
from reins_mcp.safety.step import Step
from reins_mcp.safety.stop import Stop, deliver
from reins_mcp.settings.sections import Safety

T = TypeVar("T")

_RENEWALS_PER_LEASE = 10
_MONITOR_SEC = 0.05
_LATCH_SEC = 0.002
"""One write passes several checks within this time, and the latch's folder is read for the first."""


def lapse_error() -> SafetyStopError:
    """The error for a command whose lease was not renewed in time."""
    return SafetyStopError(
        "The command's lease lapsed (it was not renewed in time): Reins or its control loop was frozen or "
        "disconnected, or the guard process ended.",
        "Check the robot's state. If this machine is overloaded, reduce its load or raise safety.lease_sec.",
        stop_reason="lease_lapsed",
    )


@dataclass(frozen=True)
class Rules:
    """What every handle of one gate checks its writes against."""

    safety: Safety
    latch: Latch
    owner_of: OwnerOf
    writer: Writer
    observer: Observer


class Handle:
    """Checks each write of one step against the limits, and renews the lease while the monitors pass.

    The lease is a stop that another process sends unless Reins keeps renewing it. A handle is closed when its
    step ends. It is tied to one session, so nothing that it sends can arrive after a reconnection.
    """

    def __init__(
        self, command: Command, step: Step, monitor: Callable[[], None], rules: Rules, channel: Channel | None
    ) -> None:
        self.command = command
        self.goals: list[RunningGoal] = []
        self.has_written = False
        self.has_finished = False
        """Whether the motion came to its own end, so that the components need only their finishing writes."""
        self._step, self._monitor, self._rules = step, monitor, rules
        self._open_channel = channel
        self._lease_sec = rules.safety.lease_sec
        self._is_closed = False
        self._advertised: set[str] = set()
        self._leased: Sequence[StopStep] = ()
        self._leasing = asyncio.Lock()
        self._renewed = self._latch_read = 0.0
        self._watchdog: asyncio.Task[None] | None = None

    @property
    def stop(self) -> Stop:
        """What the step's components would be sent if it ended now."""
        return Stop(*self._step.moved, occasion="finish" if self.has_finished else "stop")

    def cancels(self, stop: Stop) -> list[StopStep]:
        """The cancel for each running goal, except where `stop` already cancels all of its server's goals."""
        covered = {write.name for write in stop.writes}
        return [goal.cancel for goal in self.goals if goal.needs_cancel and goal.cancel.name not in covered]

    async def publish(self, write: Publish) -> None:
        """Check a message against the limits and publish it. Also runs the monitors and renews the lease."""
        write = await self._admit(write)
        if write.name not in self._advertised:
            await self.watch(self._channel.session.advertise(write.name, write.type))
            self._advertised.add(write.name)
        self._begin_writing(write)
        await self._channel.session.publish(write, self.command.id)

    async def flush(self) -> None:
        """Wait, with the monitors running, until the robot's side has received everything published."""
        await self.watch(self._channel.session.flush())

    async def call(self, request: Request, timeout_sec: float) -> Message:
        """Check a request against the limits, call the service, and return its response.

        The monitors keep running while it waits.
        """

        async def send() -> Message:
            self._begin_writing(conformed)
            return await self._channel.session.call(conformed, timeout_sec, self.command.id)

        conformed = await self._admit(request)
        return await self.watch(send())

    async def send_goal(
        self, goal: Goal, on_feedback: Callable[[Message], None] | None = None, cancel: StopStep | None = None
    ) -> RunningGoal:
        """Send an action goal, and return when it is accepted. Until it ends, the stop also cancels it.

        For a server that ignores cancel requests, `cancel` picks the write of the stop that ends this goal.
        """
        if cancel and cancel not in self.stop.writes:
            raise SafetyRejectedError(f"{cancel.name} is not part of the component's stop.", rule="stop")
        goal = await self._admit(goal)
        goal_state = GoalState(goal, self.command.id, partial(self._begin_writing, goal), on_feedback)
        running = RunningGoal(self._channel.session, goal_state, cancel)
        self.goals.append(running)
        await self.watch(self.lease_stop())
        await self.watch(running.send())
        return running

    async def set_parameter(self, assignment: Assignment) -> None:
        """Write to ROS 1's parameter server. A node's own parameters are set by `call`."""
        self._check(assignment)
        self._begin_writing(assignment)
        await self._channel.session.set_parameter(assignment, self.command.id)

    async def finish(self) -> None:
        """Send the components' `finish_writes` now, for a job that then goes on without moving anything."""
        self.has_finished = True
        await self.watch(deliver(self._rules.writer, self.stop))

    def supervise(self) -> None:
        """Run the monitors, and renew the lease if they pass. Raises if the step is over."""
        self._check_alive()
        self._monitor()
        self._renew()
        # The process may have been frozen meanwhile, and a write may follow at once.
        self._check_alive()

    async def watch(self, work: Awaitable[T]) -> T:
        """Await `work` with the monitors running, and return its result. If one raises, it is cancelled."""
        task = asyncio.ensure_future(work)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            while not (await asyncio.wait([task], timeout=self._monitor_sec))[0]:
                self.supervise()
            return task.result()
        finally:
            task.cancel()

    async def sleep(self, seconds: float) -> None:
        """Wait while the monitors keep running."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > self._monitor_sec:
            await asyncio.sleep(self._monitor_sec)
            self.supervise()
        await asyncio.sleep(left)
        self.supervise()

    def progress(self, fraction: float, message: str | None = None) -> None:
        """Report the part of this step that is done, from 0 to 1. Ignored once the command has ended."""
        if not self.command.ending.done():
            self.command.state = State.MONITORING
            self.command.set_progress(fraction, message)

    async def lease_stop(self) -> None:
        """Give the current stop to the lease's holder if it has changed, and wait until it is ready there."""
        async with self._leasing:
            self._check_alive()
            stop = Stop(*self._step.moved)
            covered = {write.name for write in stop.writes}
            running = (goal.cancel for goal in self.goals if goal.needs_cancel or not goal.goal_state.sent)
            writes = (*stop.writes, *(cancel for cancel in running if cancel.name not in covered))
            if writes == self._leased:
                return
            if self._watchdog is None:
                self._renewed = time.monotonic()
                self._watchdog = asyncio.create_task(self._keep_lease())
            await self._channel.set_stop(self.command.id, writes, self._lease_sec)
            self._leased = writes

    def close(self) -> None:
        """Refuse all further writes. The lease is still renewed until `release`."""
        self._is_closed = True

    def release(self, *, stop_delivered: bool) -> None:
        """Stop renewing the lease. An undelivered stop stays with the lease's holder, which then tries it."""
        if self._watchdog:
            self._watchdog.cancel()
            if stop_delivered:
                self._channel.clear_stop(self.command.id)
            elif all(isinstance(write, UnretriedStop) for write in self._leased):
                # Other commands may keep the lease alive. Sent much later, a hold would be a move.
                clear = self._channel.clear_stop
                asyncio.get_running_loop().call_later(2 * self._lease_sec, clear, self.command.id)

    @property
    def _channel(self) -> Channel:
        assert self._open_channel, "the job said that it needs no robot"
        return self._open_channel

    @property
    def _monitor_sec(self) -> float:
        return min(_MONITOR_SEC, self._lease_sec / 4)

    async def _admit(self, write: W) -> W:
        write = await self._channel.types.conform_if_defined(write)
        self._check(write)
        return write

    def _check(self, write: Write) -> None:
        if write.name not in self._step.names and not set(written_names(write)) <= set(self._step.names):
            raise SafetyRejectedError(f"{write.name} is not among what was approved.", rule="intent")
        check_write(write, self._rules.safety)
        check_owned_write(write, self._step, self._rules.owner_of)
        self._check_alive()

    def _begin_writing(self, write: Write) -> None:
        self.supervise()
        self.has_written = True
        self._rules.observer.writing(self.command, self._step, write)
        self._check_alive()

    def _check_alive(self) -> None:
        if not self._step.while_latched and time.monotonic() - self._latch_read > _LATCH_SEC:
            self._latch_read = time.monotonic()
            if self._rules.latch.is_set:
                self.command.end(latched_error())
        self._check_lease()
        if self._is_closed or self.command.ending.done():
            raise CommandCancelledError(f"The command {self.command.id} has ended.")

    def _check_lease(self) -> None:
        # After a freeze this may run before any word from the lease's holder has been read.
        if self._watchdog and not self._is_closed and time.monotonic() - self._renewed > self._lease_sec:
            self.command.end(lapse_error())

    def _renew(self) -> None:
        # The clock is read before the check, so that a freeze after the check does not count as renewed.
        now = time.monotonic()
        self._check_lease()
        if self._watchdog and now - self._renewed >= self._lease_sec / _RENEWALS_PER_LEASE / 2:
            self._renewed = now
            self._channel.session.renew()

    async def _keep_lease(self) -> None:
        """While the robot may be moving, only the job renews the lease. Before and after that, this does."""
        updating: asyncio.Task[None] | None = None
        try:
            while True:
                await asyncio.sleep(self._lease_sec / _RENEWALS_PER_LEASE)
                self._check_lease()
                if self._is_closed or not self.has_written:
                    self._renew()
                elif updating is None or updating.done():
                    updating = asyncio.create_task(self._update_stop())
        finally:
            if updating:
                updating.cancel()

    async def _update_stop(self) -> None:
        """A stop that holds a measured position changes as the motion goes on."""
        try:
            await self.lease_stop()
        except ReinsError as error:
            if not self._is_closed:
                self.command.end(error)
