"""What a camera sees."""

from typing import Annotated

from pydantic import Field

from reins_mcp.robot.perception.camera import DEFAULT_WIDTH_PX, FRAME_WAIT_SEC, latest_picture
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply


@tool("read", needs="camera", deadline_sec=45)
async def get_camera_image(
    call: Call,
    topic: str | None = None,
    max_width_px: Annotated[int, Field(ge=16, le=4096)] = DEFAULT_WIDTH_PX,
    timeout_sec: Annotated[float, Field(gt=0, le=30)] = FRAME_WAIT_SEC,
) -> Reply:
    """The camera's latest picture. A depth topic is drawn with its scale in metres."""
    photo = await latest_picture(call.robot, topic, max_width_px, timeout_sec)
    return Reply(photo.facts, Picture(photo.jpeg, "image/jpeg"))
