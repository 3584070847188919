"""The life of an admitted command: arm the stop, execute, stop, verify, audit."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Sequence
from contextlib import suppress

from reins_mcp.errors import DeadlineError, ReinsError, RobotError, UnreachableError
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.writer import Writer
from reins_mcp.links.writes import Publish, StopStep
from reins_mcp.relay.lease import REPEAT_PAUSES_SEC
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.commands import State
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job

logger = logging.getLogger(__name__)

_SETTLE_TIMEOUT_SEC = 30
_UNWIND_SEC = 1
CONFIRM_CANCEL_SEC = 5.0
_AGAIN_SEC = 0.5
USE_HARDWARE_STOP = "Tell the person at once: they may need the robot's hardware stop."


async def send_stop(writer: Writer, steps: Sequence[StopStep]) -> None:
    """Send a stop, then repeat its messages, since one can be missed or overtaken."""
    try:
        await writer.send_stop(steps)
    finally:
        messages = [step for step in steps if isinstance(step, Publish)]
        for pause in REPEAT_PAUSES_SEC if messages and writer.link.connected else ():
            await asyncio.sleep(pause)
            await writer.send_stop(messages)


async def execute(job: Job, handle: Handle, writer: Writer, audit: Audit, timeout_sec: float) -> None:
    """Run a job to its end. The stop does not wait for the job to notice that it is over."""
    command = handle.command
    work = asyncio.create_task(_work(job, handle))
    await asyncio.wait([command.ending], timeout=timeout_sec)
    command.end(DeadlineError(f"The command did not finish in {timeout_sec:g} s.", stop_reason="timeout"))
    work.cancel()
    error = command.ending.result()
    undelivered = await _outcome(send_stop(writer, handle.stop)) if handle.stop else None
    handle.release(stop_delivered=undelivered is None)
    await asyncio.wait([work], timeout=_UNWIND_SEC)
    if undelivered:
        error = _undelivered(undelivered, error)
    else:
        error = await _outcome(_confirm_cancels(handle.goals, writer, error)) or error
    error = await _outcome(asyncio.wait_for(job.settle(error), _SETTLE_TIMEOUT_SEC)) or error
    for goal in handle.goals:
        goal.close()
    try:
        command.finish(error)
    finally:
        audit.record("outcome", command_id=command.id, tool=command.tool, result=command.result())


async def _work(job: Job, handle: Handle) -> None:
    async def run() -> None:
        if job.stop:
            await handle.arm(job.stop)
        handle.command.state = State.EXECUTING
        await job.run(handle)

    handle.command.end(await _outcome(run()))


async def _confirm_cancels(goals: Sequence[RunningGoal], writer: Writer, ending: ReinsError | None) -> None:
    """Wait for each goal's server to end it. The cancel is repeated, since it can overtake its goal."""
    deadline = time.monotonic() + CONFIRM_CANCEL_SEC
    for goal in [goal for goal in goals if goal.may_be_running]:
        while not goal.seems_rejected and time.monotonic() < deadline and not await goal.is_over(_AGAIN_SEC):
            with suppress(ReinsError):
                await writer.send_stop([goal.cancel])
    if unconfirmed := [goal for goal in goals if goal.may_be_running and not goal.seems_rejected]:
        raise RobotError(
            f"{ending or 'The command ended.'} But {unconfirmed[0].track.goal.name} has not confirmed the "
            "cancel, so its goal may still be running.",
            USE_HARDWARE_STOP,
            **{**(ending.data if ending else {}), "stopped": False},
        )


async def _outcome(step: Awaitable[None]) -> ReinsError | None:
    try:
        await step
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
        f"{ending or 'The work was done.'} Its stop failed: {failure}", USE_HARDWARE_STOP, **data
    )
