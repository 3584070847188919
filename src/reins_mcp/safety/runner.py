"""Running the steps of a command that the gate has admitted."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reins_mcp.errors import CommandCancelledError, DeadlineError, PermissionDeniedError, ReinsError
from reins_mcp.links.writer import Channel
from reins_mcp.safety.approvals import Approvals
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.commands import Command
from reins_mcp.safety.execution import execute, outcome_of
from reins_mcp.safety.handle import Handle, Rules
from reins_mcp.safety.job import Job
from reins_mcp.safety.ownership import check_owners
from reins_mcp.safety.policy import decide
from reins_mcp.safety.program import Program
from reins_mcp.safety.unconfirmed import UnconfirmedStops
from reins_mcp.settings.sections import Settings

_CHECK_SEC = 180


@dataclass(frozen=True)
class StepRunner:
    """Runs one command's steps on one robot. `channel` is None if none of them needs the robot."""

    command: Command
    channel: Channel | None
    settings: Settings
    rules: Rules
    approvals: Approvals
    unconfirmed: UnconfirmedStops
    audit: Audit

    async def run(
        self, job: Job, timeout_sec: float | None, ends_command: Callable[[ReinsError | None], bool]
    ) -> ReinsError | None:
        """Run a job and stop what it moved. Returns its failure, if any."""
        step = job.step
        for component in step.moved:
            self.unconfirmed.stop_resending(component)
        self.approvals.note_motion(step)
        self.rules.observer.step_began(self.command, step)
        handle = Handle(self.command, step, job.monitor, self.rules, self.channel)
        with self.rules.writer.taking_over(step.names):
            error = await execute(job, handle, self.rules.writer, timeout_sec, ends_command)
        for component in () if job.is_taken_over() else step.moved:
            self.unconfirmed.note(component, job.stopped, was_written=handle.has_written)
        return error

    async def check_again(self, job: Job) -> None:
        """Check a job again just before it runs. Raise if its step differs from the admitted one.

        If the command is ended meanwhile, this raises at once, without waiting for the check.
        """
        admitted = job.approved = job.step
        checking, ending = asyncio.create_task(outcome_of(job.check())), self.command.ending
        await asyncio.wait([checking, ending], timeout=_CHECK_SEC, return_when=asyncio.FIRST_COMPLETED)
        is_late = checking.cancel()
        if ending.done():
            raise ending.result() or CommandCancelledError("The command was ended.")
        if is_late:
            raise DeadlineError(f"A step's check took over {_CHECK_SEC} s.")
        if error := checking.result():
            raise error
        latched = self.rules.latch.is_set
        before, now = (decide(step, self.settings, latched=latched) for step in (admitted, job.step))
        check_owners(job.step, self.rules.owner_of)
        if not admitted.allows(job.step) or now.needs != before.needs:
            raise PermissionDeniedError(
                "A step would now send a different command from the one that was checked at the start.",
                "Call again with the remaining steps.",
            )


async def run_program(
    command: Command, program: Program, runners: Sequence[StepRunner], timeout_sec: float | None
) -> ReinsError | None:
    """Run a program's jobs in order, each with its own entry of `runners`. Returns its failure, if any."""
    if not program.is_predicted:
        return await runners[0].run(program.jobs[0], timeout_sec, lambda _: True)

    def ends_command(error: ReinsError | None) -> bool:
        return index == len(program.jobs) - 1 or not (error is None or program.goes_on_after(error))

    late = DeadlineError(f"The command did not finish in {timeout_sec or 0:g} s.", stop_reason="timeout")
    deadline = asyncio.get_running_loop().call_later(timeout_sec, command.end, late) if timeout_sec else None
    for index, (job, runner) in enumerate(zip(program.jobs, runners, strict=True)):
        command.begin_step(index, len(program.jobs))
        error, is_still = await outcome_of(runner.check_again(job)), True
        if not error:
            program.started.append(job)
            error = await runner.run(job, program.timeout_of(index), ends_command)
            is_still = job.stopped is True or not job.step.moved
        program.note(command, index, error)
        outcome = error.result() if error else {"success": True}
        runner.audit.record(
            "step", command_id=command.id, index=index, summary=job.step.summary, result=outcome
        )
        if error and (ends_command(error) or command.ending.done() or not is_still or _is_owed(error)):
            break
    if deadline:
        deadline.cancel()
    return program.outcome(error)


def _is_owed(error: ReinsError) -> bool:
    """Whether a failed step's stop, or the cancel of its goal, may not have taken effect."""
    return False in (error.data.get("stop_delivered"), error.data.get("stopped"))
