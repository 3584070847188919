"""A command's result with the timeline and the plot of its recording."""

import dataclasses
from typing import Any

from reins_mcp.errors import NotFoundError, ReinsError
from reins_mcp.safety.commands import Command, State
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.reply import Reply
from reins_mcp.toolsets.tuning.reading import run_report

_EXPLAIN = "reins_mcp.recorder.explaining:explain"
_NOT_RECORDED = "Only motions are recorded, and only while recorder.enabled is true."


async def explain_command(call: Call, command: Command) -> Reply:
    """Return a command's result with its recording's timeline, and the plot as the last picture.

    If the recording is missing or unreadable, the result is still given, with a `timeline_note`.
    """
    # Taken first, so that the result is never newer than the timeline.
    result = command.result()
    try:
        if not command.recording:
            raise NotFoundError(_NOT_RECORDED)
        report = await _report(call, command.id)
    except ReinsError as error:
        report = Reply({"timeline": [], "timeline_note": str(error)})
    keys = {key: value for key, value in report.data.items() if key not in ("outcome", "metadata")}
    pictures = [*Reply.of_command(result, command).pictures, *report.pictures]
    return Reply({**result, **keys}, next(iter(pictures), None), more_pictures=tuple(pictures[1:]))


async def explain_recording(call: Call, name: str) -> Reply:
    """Explain a command that this server does not remember, with the outcome from its recording."""
    report = await _report(call, name)
    keys = dict(report.data)
    outcome, metadata = keys.pop("outcome"), keys.pop("metadata")
    if robot := metadata.get("robot"):
        call.context.access.check_robot(robot)
    identity = {key: metadata.get(key) for key in ("command_id", "recording_id")}
    return dataclasses.replace(report, data={**_recorded_result(outcome), **identity, **keys})


async def _report(call: Call, name: str) -> Reply:
    report = await run_report(call, _EXPLAIN, str(await call.robot.recorder.store.find(name)))
    if "error" in report.data:
        raise ReinsError(f"The recording cannot be explained. {report.data['error']}")
    return report


def _recorded_result(outcome: dict[str, Any] | None) -> dict[str, Any]:
    if outcome is None:
        return NotFoundError(
            "The recording ends before its command did, so the outcome is not known. Its server was killed, "
            "could not write the rest, or is still running it.",
            "The timeline has what was recorded. get_state tells what the robot does now.",
        ).result()
    result = {"success": outcome["state"] == State.SUCCEEDED, "state": outcome["state"], "done": True}
    if result["success"]:
        return result
    facts = {key: outcome[key] for key in ("error_code", "stop_reason") if outcome[key]}
    return {**result, **facts, "error": outcome["text"], "remediation": "The timeline shows what led to it."}
