"""Recording bags."""

from typing import Annotated, Any, Literal

from pydantic import Field

from reins_mcp.errors import CommandCancelledError, InvalidArgumentError
from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.tuning.recording import LinkRecording, Recordings
from reins_mcp.robot.tuning.recording_on_robot import RobotRecording
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arguments import Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import DEFAULT_WAIT_SEC, Wait, tool


@tool("local", deadline_sec=60)
async def record_bag(
    call: Call,
    topics: Annotated[list[str], Field(min_length=1, max_length=200)],
    duration_sec: Annotated[Positive, Field(le=3600)],
    mode: Literal["link", "robot"] = "link",
    output_path: str | None = None,
    background: bool = False,
    trigger_on_topic: str | None = None,
    wait_sec: Wait = DEFAULT_WAIT_SEC,
) -> dict[str, Any]:
    """Record topics into a bag. Nothing is overwritten.

    Args:
        mode: link records in Reins. robot records on the robot and fetches the bag, for heavy topics.
        background: Return once it is recording; end it early with stop_record_bag.
        trigger_on_topic: One more topic to record.
    """
    robot = call.robot
    if mode == "robot":
        check_mode(robot.settings)
    names = map(resolve_name, [*topics, trigger_on_topic] if trigger_on_topic else topics)
    types = {name: await robot.link.topic_type(name) for name in names}
    recording = (LinkRecording if mode == "link" else RobotRecording)(robot, types, duration_sec)
    command = await robot.part(Recordings).start(recording, output_path)
    try:
        return await call.follow(command, 0 if background else wait_sec)
    except BaseException:
        command.end(CommandCancelledError("The client cancelled the call. The bag holds what came before."))
        raise


@tool("local")
async def stop_record_bag(call: Call, bag_handle: str) -> dict[str, Any]:
    """End a recording, and give its bag's path and contents."""
    command = call.robot.gate.commands.get(bag_handle)
    if not command.only_listens:
        raise InvalidArgumentError(f"{bag_handle} is not a recording.", "cancel_command ends any command.")
    command.end(None)
    return await call.follow(command, DEFAULT_WAIT_SEC)
