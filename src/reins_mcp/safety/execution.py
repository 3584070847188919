"""Running an admitted step: hand its stop to the lease's holder, run, stop, measure, and judge the
outcome.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from reins_mcp.errors import DeadlineError, ReinsError, RobotError, UnreachableError
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.writer import Writer
from reins_mcp.safety.commands import State
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.stop import USE_HARDWARE_STOP, Stop, deliver, repeating_stop

logger = logging.getLogger(__name__)

_SETTLE_TIMEOUT_SEC = 30
_UNWIND_SEC = 1
CONFIRM_CANCEL_SEC = 5.0
_AGAIN_SEC = 0.5
_SLOWEST_CLOCK = 10
"""By how many times a job's slow clock may stretch its deadline in real time."""


async def execute(
    job: Job,
    handle: Handle,
    writer: Writer,
    timeout_sec: float | None,
    ends_command: Callable[[ReinsError | None], bool],
) -> ReinsError | None:
    """Run one step to its end, and return its error or None. The stop does not wait for the job to notice.

    `timeout_sec` is the caller's deadline, in real time. Without one, the job's own applies. `ends_command`
    gets the step's error, and says whether the whole command ends with this step.
    """
    command = handle.command
    with ExitStack() as stack:
        work = asyncio.create_task(outcome_of(_work(job, handle, stack)))
        timeout_sec = await _await_end(job, (work, command.ending), timeout_sec)
        late = DeadlineError(f"The command did not finish in {timeout_sec:g} s.", stop_reason="timeout")
        error = work.result() if work.done() else late
        if ends_command(error):
            command.end(error)
        error = command.ending.result() if command.ending.done() else error
        handle.close()
        work.cancel()
        handle.has_finished |= error is None
        error = await _stop_and_measure(job, handle, writer, work, error)
        error = await outcome_of(asyncio.wait_for(job.settle(error), _SETTLE_TIMEOUT_SEC)) or error
    for goal in handle.goals:
        goal.close()
    return _with_doubt(job, handle, error)


async def _await_end(job: Job, ends: Collection[asyncio.Future[Any]], timeout_sec: float | None) -> float:
    """Wait for one of the ends or for the deadline, and give the seconds that were allowed."""
    allowed_sec, began, job_began = timeout_sec or job.timeout_sec, time.monotonic(), job.now()
    latest, left_sec = began + allowed_sec * (1 if timeout_sec else _SLOWEST_CLOCK), allowed_sec
    while left_sec > 0.01:
        if (await asyncio.wait(ends, timeout=left_sec, return_when=asyncio.FIRST_COMPLETED))[0]:
            break
        left_sec = min(allowed_sec - (job.now() - job_began), latest - time.monotonic())
    return allowed_sec


async def _work(job: Job, handle: Handle, stack: ExitStack) -> None:
    stack.enter_context(job.following())
    await handle.lease_stop()
    handle.command.state = State.EXECUTING
    await job.run(handle)


async def _stop_and_measure(
    job: Job, handle: Handle, writer: Writer, work: asyncio.Task[ReinsError | None], error: ReinsError | None
) -> ReinsError | None:
    async def send() -> None:
        stop = handle.stop
        job.note_stop()
        stack.enter_context(repeating_stop(writer, stop.writes))
        await deliver(writer, stop, handle.cancels(stop))

    async def measure() -> None:
        job.stopped = await asyncio.wait_for(job.measure_rest(), _SETTLE_TIMEOUT_SEC)

    with ExitStack() as stack:
        undelivered = await outcome_of(send())
        handle.release(stop_delivered=undelivered is None)
        await asyncio.wait([work], timeout=_UNWIND_SEC)
        if undelivered:
            error = _undelivered(undelivered, error)
        else:
            error = await outcome_of(_confirm_cancels(handle.goals, writer, error)) or error
        if job.is_taken_over():
            job.stopped = False
        elif writer.link.connected:
            await outcome_of(measure())
    if job.stopped is not False or undelivered or job.is_taken_over():
        return error
    if handle.has_finished:
        # A server can end its goal and leave the controller beneath it running.
        await outcome_of(deliver(writer, Stop(*job.step.moved)))
    return RobotError(
        f"{error or 'The motion ended.'} The stop was sent, but the {job.step.moved[0].name} "
        "is still moving.",
        USE_HARDWARE_STOP,
        **{"stop_reason": "still_moving", **(error.data if error else {})},
    )


async def _confirm_cancels(goals: Sequence[RunningGoal], writer: Writer, ending: ReinsError | None) -> None:
    """Wait for each goal's server to end it. The cancel is repeated, since it can overtake its goal."""
    deadline = time.monotonic() + CONFIRM_CANCEL_SEC
    for goal in [goal for goal in goals if goal.may_be_running]:
        while not goal.seems_rejected and time.monotonic() < deadline and not await goal.is_over(_AGAIN_SEC):
            with suppress(ReinsError):
                await writer.repeat_stop([goal.cancel])
    if unconfirmed := [goal for goal in goals if goal.may_be_running and not goal.seems_rejected]:
        raise RobotError(
            f"{ending or 'The command ended.'} But {unconfirmed[0].goal_state.goal.name} has not confirmed "
            "the cancel, so its goal may still be running.",
            USE_HARDWARE_STOP,
            **{**(ending.data if ending else {}), "stopped": False},
        )


async def outcome_of(work: Awaitable[None]) -> ReinsError | None:
    """Await some work, and return its error or None. An unexpected exception becomes a ReinsError."""
    try:
        await work
    except ReinsError as error:
        return error
    except Exception as error:
        logger.exception("A command failed")
        return ReinsError(f"The command failed inside Reins: {error!r}.", stop_reason="internal_error")
    return None


def _undelivered(failure: ReinsError, ending: ReinsError | None) -> ReinsError:
    data = {**(ending.data if ending else {}), "stop_delivered": False}
    if isinstance(failure, UnreachableError):
        return UnreachableError(
            f"{ending or failure} The stop could not be delivered, so the robot may still be moving. "
            "Reins sends it on reconnecting.",
            USE_HARDWARE_STOP,
            **data,
        )
    return RobotError(
        f"{ending or 'The work was done.'} Its stop failed, so the robot may still be moving: {failure} "
        "Reins keeps trying.",
        USE_HARDWARE_STOP,
        **data,
    )


def _with_doubt(job: Job, handle: Handle, error: ReinsError | None) -> ReinsError | None:
    """Add to an error that the component may still be moving, if its sensors never showed rest."""
    unseen = [component.name for component in job.step.moved if component.measured_by]
    if error and unseen and handle.has_written and job.stopped is None and "stop_delivered" not in error.data:
        return type(error)(
            f"{error} The {unseen[0]} has not been measured at rest since its stop, so it may still be "
            "moving.",
            f"Ask the person to look at it, and to use the hardware stop if it moves. {error.remediation}",
            **error.data,
        )
    return error
