"""The gate: the one path from prepared steps to the robot, and the only holder of the link's writing half."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakSet

from reins_mcp.errors import (
    BusyError,
    CommandCancelledError,
    PendingConfirmationError,
    PermissionDeniedError,
    ReinsError,
    SafetyRejectedError,
    UnreachableError,
)
from reins_mcp.links.link import Link
from reins_mcp.links.writer import Channel, Writer
from reins_mcp.links.writes import Publish
from reins_mcp.safety.approvals import Approvals, Ticket, summarize
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.commands import Command, Commands, refusal_state
from reins_mcp.safety.handle import Rules, lapse_error
from reins_mcp.safety.job import Job
from reins_mcp.safety.latch import Latch, latched_error
from reins_mcp.safety.observer import Observer
from reins_mcp.safety.ownership import OwnerOf, check_owners
from reins_mcp.safety.policy import Decision, check_permitted, combine, decide
from reins_mcp.safety.program import Program
from reins_mcp.safety.runner import StepRunner, run_program
from reins_mcp.safety.step import Step
from reins_mcp.safety.stop import Stop, deliver, repeating_stop
from reins_mcp.safety.unconfirmed import UnconfirmedStops
from reins_mcp.settings.sections import Settings

DECISION_WAIT_SEC = 3
FORM_WAIT_SEC = 120
_LATCH_POLL_SEC = 0.1


@dataclass
class _Submission:
    """A program on its way through the gates of its jobs. The first of `gates` holds its approval."""

    command: Command
    program: Program
    caller: Caller
    gate_of: Sequence["Gate"]
    """For each job."""
    gates: Sequence["Gate"]
    channels: dict["Gate", Channel] = field(default_factory=dict)

    def jobs_of(self, gate: "Gate") -> list[Job]:
        return [job for job, its in zip(self.program.jobs, self.gate_of, strict=True) if its is gate]

    def held_at(self, gate: "Gate") -> frozenset[str]:
        return frozenset[str]().union(*(job.step.held for job in self.jobs_of(gate)))


class Gate:
    """Checks, gets approval for, runs, stops and audits every command of one robot."""

    def __init__(
        self,
        settings: Settings,
        link: Link,
        home: Path,
        owner_of: OwnerOf,
        audit_path: Path | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.settings, target = settings, settings.target
        self._observer = observer = observer or Observer()
        self.audit = Audit(
            home, target.label, settings.mode, audit_path, robot=target.name, namespace=target.namespace
        )
        self.audit.on_entry = observer.audited
        self.approvals = Approvals(self.audit, robot=target.name)
        self.commands = Commands()
        self.before_write: Sequence[Callable[[], None]] = ()
        self.latch = Latch(home, target.label, target.scope)
        self._writer = Writer(link)
        self._writer.on_stop, self._writer.on_stop_failed = observer.stopping, observer.stop_failed
        self.unconfirmed = UnconfirmedStops(self._writer, self.audit)
        self._rules = Rules(settings.safety, self.latch, owner_of, self._writer, observer)
        self._accepted: deque[float] = deque()
        self._halted_at = -1.0
        self._closed = False
        self._stops_under_way = 0
        self._latched_as = self._read_latch()
        self._latch_watcher: asyncio.Task[None] | None = None
        self._executions: set[asyncio.Task[None]] = set()
        self._on_link: WeakSet[Command] = WeakSet()
        link.on_lost.append(self._on_lost)

    async def submit(
        self, jobs: Sequence[Job] | Program, caller: Caller, gate_of: Sequence["Gate"] = ()
    ) -> Command:
        """Check some jobs, get one approval for them, and start them as one command, which is returned.

        Raises PendingConfirmationError if approval is still needed, and another ReinsError for a refusal.
        Cancelling this call before it returns starts nothing.

        `gate_of` gives each job's gate, if some jobs are for other robots. The command is then registered in
        each of those gates, and any of them can end it.
        """
        program = jobs if isinstance(jobs, Program) else Program(jobs)
        command = Command(caller.tool, summarize(program.steps), program.report)
        gates = list(dict.fromkeys([self, *gate_of]))
        submission = _Submission(command, program, caller, gate_of or [self] * len(program.jobs), gates)
        entry, audited = {"command_id": command.id, "tool": caller.tool}, []
        try:
            for gate in gates:
                gate._latch_watcher = gate._latch_watcher or asyncio.create_task(gate._watch_latch())
                gate.audit.require("intent", **entry, **caller.audited, summary=command.summary)
                audited.append(gate)
            for check in self.before_write:
                check()
            await self._admit(submission)
        except (ReinsError, asyncio.CancelledError) as error:
            reason = (
                error if isinstance(error, ReinsError) else CommandCancelledError("The call was cancelled.")
            )
            for gate in audited:
                gate._refuse(reason, entry)
            raise
        finally:
            self.approvals.void_form(caller.tool, caller.arguments)
        task = asyncio.create_task(self._run(submission))
        for gate in gates:
            gate._observer.command_began(command, program.steps, len(gates))
            gate._executions.add(task)
            task.add_done_callback(gate._executions.discard)
        return command

    def record_refusal(self, caller: Caller, error: ReinsError) -> None:
        """Audit a write that failed before it became a job."""
        if "state" not in error.data:
            self.audit.record("intent", tool=caller.tool, **caller.audited)
            self._refuse(error, {"tool": caller.tool})

    def halt(self, reason: ReinsError) -> list[Command]:
        """End the active commands, and refuse the calls that are still being checked.

        Returns the commands that were ended. Recordings are left running.
        """
        self._halted_at = time.monotonic()
        commands = [command for command in self.commands.active() if not command.only_listens]
        for command in commands:
            command.end(reason)
        return commands

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """Refuse new commands inside the block, while a stop is being sent and measured."""
        self._stops_under_way += 1
        try:
            yield
        finally:
            self._stops_under_way -= 1

    async def send_stop(self, stop: Stop) -> None:
        """Send a stop that belongs to no command. Neither the mode nor the emergency stop blocks it.

        If it cannot be delivered this raises, and the link keeps trying to send it.
        """
        await deliver(self._writer, _require_stop(stop))

    def repeating_stop(self, stop: Stop) -> AbstractContextManager[None]:
        """Inside the block, repeat the stop's writes that a robot loses if they arrive before it moves."""
        return repeating_stop(self._writer, _require_stop(stop).writes)

    async def prepare_stop(self, stop: Stop) -> None:
        """Advertise the topics of a stop, since a new publisher's first messages can be lost."""
        for write in stop.writes:
            if isinstance(write, Publish):
                await (await self._writer.channel()).session.advertise(write.name, write.type)

    async def close(self) -> None:
        """Stop what is running, and admit nothing more."""
        self._closed = True
        self.approvals.void_all()
        self.halt(CommandCancelledError("Reins is shutting down.", stop_reason="shutdown"))
        await asyncio.gather(*self._executions, return_exceptions=True)
        self.unconfirmed.close()
        if self._latch_watcher:
            self._latch_watcher.cancel()

    async def _admit(self, submission: _Submission) -> None:
        command, program, caller = submission.command, submission.program, submission.caller
        self._decide(submission)
        await program.check(
            self.approvals.steps_for(caller.confirm_token or "", caller.tool, caller.arguments)
        )
        ticket = await self._seek_approval(submission)
        for gate in submission.gates:
            if any(job.needs_robot for job in submission.jobs_of(gate)):
                submission.channels[gate] = await gate._writer.channel()
        # Nothing is awaited from here on, so nothing can change between the checks and the start.
        decision, steps = self._decide(submission), program.steps
        if ticket:
            self.approvals.validate(ticket.token, caller.tool, caller.arguments, steps)
        is_approved = ticket is not None and (decision.needs == "token" or ticket.verdict == "approved")
        if not (decision.needs == "nothing" or self._is_granted(submission, decision) or is_approved):
            raise PermissionDeniedError("The approval ended before the command began.", "Call again.")
        by = ticket.by if ticket else "mode" if decision.needs == "nothing" else "grant"
        for gate in submission.gates:
            gate._check_rate()
        for gate in submission.gates:
            gate.audit.require("decision", command_id=command.id, tool=caller.tool, decision="allowed", by=by)
        if ticket:
            self.approvals.consume(ticket)
        command.while_latched = all(step.while_latched for step in steps)
        for gate in submission.gates:
            gate._accepted.append(time.monotonic())
            gate.commands.add(command, submission.held_at(gate))
        for gate, channel in submission.channels.items():
            channel.session.on_lapse = gate._on_lapse
            gate._on_link.add(command)

    def _is_granted(self, submission: _Submission, decision: Decision) -> bool:
        kind = submission.program.steps[0].grant_class
        return decision.grantable and all(kind in gate.approvals.grants() for gate in submission.gates)

    async def _run(self, submission: _Submission) -> None:
        command, runners = submission.command, [gate._runner(submission) for gate in submission.gate_of]
        error = await run_program(command, submission.program, runners, submission.caller.timeout_sec)
        command.end(error)
        try:
            command.finish(error)
        finally:
            for gate in submission.gates:
                gate._observer.command_finished(command)
                gate.audit.record(
                    "outcome", command_id=command.id, tool=command.tool, result=command.result()
                )

    def _runner(self, submission: _Submission) -> StepRunner:
        return StepRunner(
            submission.command,
            submission.channels.get(self),
            self.settings,
            self._rules,
            self.approvals,
            self.unconfirmed,
            self.audit,
        )

    def _decide(self, submission: _Submission) -> Decision:
        program = submission.program
        for gate in submission.gates:
            gate._notice_latch()
        decisions = [self._decide_step(step) for step in program.steps if step.is_overview]
        for index, (job, gate) in enumerate(zip(program.jobs, submission.gate_of, strict=True)):
            with program.naming(index):
                decisions.append(gate._decide_step(job.step))
        for gate in submission.gates:
            if gate._closed or gate._halted_at >= submission.caller.began:
                raise CommandCancelledError(
                    "The command was not started, because a stop was requested first."
                )
            if gate._stops_under_way:
                raise BusyError("The robot is being stopped.", "Wait for the result of the stop.")
            gate.commands.check_free(submission.held_at(gate))
        return combine(program.steps, decisions)

    def _decide_step(self, step: Step) -> Decision:
        latched = self._latched_as is not None
        check_permitted(step, self.settings, latched=latched, why_latched=self.latch.read_problem)
        check_owners(step, self._rules.owner_of)
        Stop(*step.moved).require_whole()
        return decide(step, self.settings, latched=latched)

    async def _watch_latch(self) -> None:
        while True:
            await asyncio.sleep(_LATCH_POLL_SEC)
            self._notice_latch()

    def _read_latch(self) -> tuple[str, str] | None:
        """Who set the emergency stop, and its `mark`, so that setting it again counts as a new one."""
        return (by, self.latch.mark) if (by := self.latch.set_by) else None

    def _notice_latch(self) -> None:
        """Another server may have set the emergency stop. It ends commands, grants and tokens here too."""
        before, self._latched_as = self._latched_as, self._read_latch()
        if self._latched_as not in (before, None):
            self.approvals.void_all()
            for command in self.commands.active():
                if not (command.only_listens or command.while_latched):
                    command.end(latched_error())

    async def _seek_approval(self, submission: _Submission) -> Ticket | None:
        """The approved ticket that lets the steps run, or None if they need none."""
        program, caller, decision = submission.program, submission.caller, self._decide(submission)
        call = (caller.tool, caller.arguments, program.steps)
        if decision.needs == "nothing":
            return None
        if caller.confirm_token:
            ticket = self.approvals.validate(caller.confirm_token, *call)
            if decision.needs == "token" or ticket.verdict == "approved":
                return ticket
            with suppress(TimeoutError):
                await asyncio.wait_for(ticket.decided.wait(), DECISION_WAIT_SEC)
        elif self._is_granted(submission, decision):
            return None
        else:
            ticket = self.approvals.issue(*call, decision)
            for gate in submission.gates[1:]:
                gate.approvals.share(ticket)
            if decision.needs == "token":
                raise _pending(ticket)
            await self._ask(ticket, caller)
        if self.approvals.validate(ticket.token, *call).verdict != "approved":
            raise _pending(ticket, is_repeat=bool(caller.confirm_token))
        await program.check(ticket.steps)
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

    def _refuse(self, error: ReinsError, entry: Mapping[str, str]) -> None:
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


def _require_stop(stop: Stop) -> Stop:
    if not isinstance(stop, Stop):
        raise SafetyRejectedError("Only a component's own stop is sent without the gate.", rule="stop")
    return stop


def _pending(ticket: Ticket, *, is_repeat: bool = False) -> PendingConfirmationError:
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
        "Nothing has been done: this needs approval."
        + (" The token is still valid, and the person has not answered yet." if is_repeat else ""),
        remediation,
        confirm_token=ticket.token,
        trigger_reason=ticket.decision.reason,
        summary=ticket.summary,
    )
