"""Publishing on any topic."""

from typing import Any

from reins_mcp.robot.raw.publishing import publish_job, resolve_publish
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arguments import JsonObject, Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


@tool("command")
async def publish_message(
    call: Call,
    topic: str,
    message: JsonObject,
    msg_type: str | None = None,
    duration_sec: Positive | None = None,
) -> dict[str, Any]:
    """Publish on a topic, checked against its type and the limits. A velocity is ramped up, held, watched
    and then zeroed; prefer move for that.

    Args:
        duration_sec: Repeat it this long, at most 10. By default 1 for a velocity, otherwise once.
    """
    check_mode(call.robot.settings)
    write = await resolve_publish(call.robot, topic, message, msg_type)
    return await call.run(await publish_job(call.robot, write, duration_sec))
