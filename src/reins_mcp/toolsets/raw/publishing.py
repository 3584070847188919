"""Publishing on any topic."""

from typing import Any

from reins_mcp.robot.raw.publishing import resolve_publish
from reins_mcp.robot.raw.routing import prepare_write
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arguments import JsonObject, Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


@tool("command", is_step=True)
async def publish_message(
    call: Call,
    topic: str,
    message: JsonObject,
    msg_type: str | None = None,
    duration_sec: Positive | None = None,
) -> dict[str, Any]:
    """Publish on a topic, checked against its type and the limits. A command to a component is repeated,
    monitored and then stopped. For a base, prefer move.

    Args:
        duration_sec: Repeat it this long, at most 10. By default 1 for a component, otherwise once.
    """
    check_mode(call.robot.settings)
    write = await resolve_publish(call.robot, topic, message, msg_type)
    return await call.run(await prepare_write(call.robot, write, duration_sec))
