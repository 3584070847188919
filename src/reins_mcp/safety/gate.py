"""The gate: the one path from an intent to the robot, and the only holder of the link's writing half."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from reins_mcp.errors import (
    BusyError,
    CommandCancelledError,
    PendingConfirmationError,
    ReinsError,
    SafetyRejectedError,
    UnreachableError,
)
from reins_mcp.links.link import Link
from reins_mcp.links.writer import Writer
from reins_mcp.links.writes import StopStep
from reins_mcp.safety.approvals import Approvals, Ticket
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.commands import Command, Commands, refusal_state
from reins_mcp.safety.execution import execute, send_stop
from reins_mcp.safety.handle import Handle, lapse_error
from reins_mcp.safety.job import Job
from reins_mcp.safety.latch import Latch
from reins_mcp.safety.policy import Decision, decide
from reins_mcp.settings.sections import Settings

DECISION_WAIT_SEC = 3
FORM_WAIT_SEC = 120


class Gate:
    def __init__(self, settings: Settings, link: Link, home: Path) -> None:
        self.settings = settings
        self.audit = Audit(home, settings.target.label, settings.mode)
        self.approvals = Approvals(self.audit)
        self.commands = Commands()
        self.latch = Latch(home, settings.target.label)
        self._writer = Writer(link)
        self._accepted: deque[float] = deque()
        self._halted_at = -1.0
        self._closed = False
        self._stops_under_way = 0
        self._executions: set[asyncio.Task[None]] = set()
        self._on_link: WeakSet[Command] = WeakSet()
        link.on_lost.append(self._on_lost)

    async def submit(self, job: Job, caller: Caller) -> Command:
        """Start a job, or raise why not. Cancelling this before it returns starts nothing."""
        command = Command(caller.tool, job.intent.summary, job.intent.actuators, job.report)
        entry = {"command_id": command.id, "tool": caller.tool}
        self.audit.require("intent", **entry, arguments=caller.arguments, summary=job.intent.summary)
        try:
            await self._admit(command, job, caller)
        except ReinsError as error:
            self._refuse(error, entry)
            raise
        except asyncio.CancelledError:
            self._refuse(CommandCancelledError("The call was cancelled."), entry)
            raise
        return command

    def record_refusal(self, caller: Caller, error: ReinsError) -> None:
        """Audit a write that failed before it became a job."""
        if "state" not in error.data:
            self.audit.record("intent", tool=caller.tool, arguments=caller.arguments)
            self._refuse(error, {"tool": caller.tool})

    def halt(self, reason: ReinsError) -> list[Command]:
        """End every command, and every call that is on its way to becoming one."""
        self._halted_at = time.monotonic()
        commands = [command for command in self.commands.active() if not command.only_listens]
        for command in commands:
            command.end(reason)
        return commands

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """Admit nothing while a stop is being sent and measured."""
        self._stops_under_way += 1
        try:
            yield
        finally:
            self._stops_under_way -= 1

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send a stop that belongs to no command. No mode, limit or latch holds it back."""
        await send_stop(self._writer, steps)

    async def prepare_stop(self, topic: str, type_name: str) -> None:
        """Advertise a topic that a stop may need, since a new publisher's first messages can be lost."""
        await (await self._writer.session()).advertise(topic, type_name)

    async def close(self) -> None:
        """Stop what is running, and admit nothing more."""
        self._closed = True
        self.approvals.void_all()
        self.halt(CommandCancelledError("Reins is shutting down.", stop_reason="shutdown"))
        await asyncio.gather(*self._executions, return_exceptions=True)

    async def _admit(self, command: Command, job: Job, caller: Caller) -> None:
        self._decide(job, caller)
        await job.check()
        ticket = await self._seek_approval(job, caller)
        line = (await self._writer.session(), await self._writer.link.types()) if job.needs_robot else None
        # Nothing is awaited from here on, so nothing can change between the checks and the start.
        decision = self._decide(job, caller)
        if ticket:
            self.approvals.present(ticket.token, caller.tool, caller.arguments, job.intent)
        self._check_rate()
        by = ticket.by if ticket else "mode" if decision.needs == "nothing" else "grant"
        self.audit.require("decision", command_id=command.id, tool=caller.tool, decision="allowed", by=by)
        if ticket:
            self.approvals.spend(ticket)
        self._accepted.append(time.monotonic())
        self.commands.add(command)
        if line:
            line[0].on_lapse = self._on_lapse
            self._on_link.add(command)
        handle = Handle(command, job.intent, self.settings.safety, line)
        timeout_sec = caller.timeout_sec or job.timeout_sec
        task = asyncio.create_task(execute(job, handle, self._writer, self.audit, timeout_sec))
        self._executions.add(task)
        task.add_done_callback(self._executions.discard)

    def _decide(self, job: Job, caller: Caller) -> Decision:
        decision = decide(job.intent, self.settings, latched=self.latch.is_set)
        if self._closed or self._halted_at >= caller.began:
            raise CommandCancelledError("A stop came before the command had started, so it never did.")
        if self._stops_under_way:
            raise BusyError("The robot is being stopped.", "Wait for the result of the stop.")
        self.commands.check_free(job.intent.actuators)
        return decision

    async def _seek_approval(self, job: Job, caller: Caller) -> Ticket | None:
        """The approved ticket that lets a job run, or None if it needs none."""
        decision = self._decide(job, caller)
        call = (caller.tool, caller.arguments, job.intent)
        if decision.needs == "nothing":
            return None
        if caller.confirm_token:
            ticket = self.approvals.present(caller.confirm_token, *call)
            if decision.needs == "token" or ticket.verdict == "approved":
                return ticket
            with suppress(TimeoutError):
                await asyncio.wait_for(ticket.decided.wait(), DECISION_WAIT_SEC)
        elif decision.grantable and job.intent.kind in self.approvals.grants():
            return None
        else:
            ticket = self.approvals.issue(*call, decision)
            if decision.needs == "token":
                raise _pending(ticket)
            await self._ask(ticket, caller)
        if self.approvals.present(ticket.token, *call).verdict != "approved":
            raise _pending(ticket)
        await job.check()
        return ticket

    async def _ask(self, ticket: Ticket, caller: Caller) -> None:
        """Show the caller's form, if it has one. The operator may answer first."""
        if caller.ask is None or ticket.verdict:
            return
        form = asyncio.ensure_future(caller.ask(ticket))
        elsewhere = asyncio.ensure_future(ticket.decided.wait())
        try:
            await asyncio.wait([form, elsewhere], timeout=FORM_WAIT_SEC, return_when=asyncio.FIRST_COMPLETED)
            if not ticket.decided.is_set() and form.done() and form.result():
                self.approvals.approve(ticket.token, "form")
        finally:
            form.cancel()
            elsewhere.cancel()

    def _check_rate(self) -> None:
        limit = self.settings.safety.max_commands_per_sec
        window_sec = max(1, 1 / limit)
        while self._accepted and time.monotonic() - self._accepted[0] > window_sec:
            self._accepted.popleft()
        if len(self._accepted) + 1 > max(1, limit):
            raise SafetyRejectedError(
                f"Writes are coming faster than {limit:g} a second (safety.max_commands_per_sec).",
                "Wait a moment and call again.",
                rule="safety.max_commands_per_sec",
                limit=limit,
            )

    def _refuse(self, error: ReinsError, entry: dict[str, str]) -> None:
        error.data["state"] = refusal_state(error)
        decision = "pending" if isinstance(error, PendingConfirmationError) else "refused"
        self.audit.record("decision", **entry, decision=decision, result=error.result())

    def _on_lost(self, reason: str) -> None:
        for command in self._on_link:
            command.end(UnreachableError(reason, stop_reason="link_lost"))

    def _on_lapse(self, command_ids: Sequence[str]) -> None:
        for command in self.commands.active():
            if command.id in command_ids:
                command.end(lapse_error())


def _pending(ticket: Ticket) -> PendingConfirmationError:
    again = f"repeat this call with the same arguments and confirm_token={ticket.token}"
    if ticket.decision.needs == "token":
        remediation = f"Show the summary to the person. If they agree, {again}."
    else:
        remediation = (
            "Show the summary to the person, and ask them to approve it in their console or to run "
            f"`reins-mcp approve {ticket.token}` in a terminal of their own. Never run it yourself. "
            f"Then {again}."
        )
    return PendingConfirmationError(
        "Nothing has been done: this needs approval.",
        remediation,
        confirm_token=ticket.token,
        trigger_reason=ticket.decision.reason,
        summary=ticket.intent.summary,
    )
