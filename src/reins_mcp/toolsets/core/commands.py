"""Following and cancelling a running command."""

from typing import Any

from reins_mcp.errors import CommandCancelledError
from reins_mcp.recorder.folder import command_of
from reins_mcp.safety.commands import State
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.core.explaining import explain_command, explain_recording
from reins_mcp.toolsets.declaring import Wait, tool
from reins_mcp.toolsets.reply import Reply
from reins_mcp.toolsets.tuning.reading import DEADLINE_SEC

_CANCEL_WAIT_SEC = 40


@tool("read", deadline_sec=DEADLINE_SEC)
async def get_command_status(call: Call, command_id: str, wait_sec: Wait = 0, explain: bool = False) -> Reply:
    """A command's state, and its result once `done`.

    Args:
        command_id: An id, or `latest`.
        wait_sec: Wait this long for it to end.
        explain: Add a timeline and a plot of why it stopped.
    """
    commands, recorded = call.robot.gate.commands, command_of(command_id) or command_id
    if command_id == "latest":
        recorded = commands.latest().id
    elif explain and recorded not in commands:
        return await explain_recording(call, recorded)
    command = commands.get(recorded)
    result = await call.follow_recorded(command, wait_sec)
    return await explain_command(call, command) if explain else Reply.of_command(result, command)


@tool("stop")
async def cancel_command(call: Call, command_id: str) -> dict[str, Any]:
    """Cancel one command (or `latest`) and send its stop. Always allowed."""
    commands = call.robot.gate.commands
    command = commands.latest() if command_id == "latest" else commands.get(command_id)
    was_running = not command.ending.done()
    command.end(CommandCancelledError("The command was cancelled.", stop_reason="cancelled"))
    call.robot.gate.audit.record("cancel", command_id=command.id, by="the agent")
    result = await call.follow(command, _CANCEL_WAIT_SEC)
    is_at_rest = result["done"] and False not in (result.get("stopped"), result.get("stop_delivered"))
    if is_at_rest and (command.state is State.CANCELLED or not was_running):
        kept = {
            key: value for key, value in result.items() if key not in ("error_code", "error", "remediation")
        }
        return {**kept, "success": True, "cancelled": was_running}
    return result
