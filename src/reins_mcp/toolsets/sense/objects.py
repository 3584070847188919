"""The objects that a camera sees."""

from typing import Annotated

from pydantic import Field

from reins_mcp.robot.perception.objects import find_objects
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply

Labels = Annotated[list[Annotated[str, Field(min_length=1)]], Field(max_length=100)]


@tool("read", needs="object_detection", deadline_sec=120)
async def detect_objects(call: Call, labels: Labels | None = None, topic: str | None = None) -> Reply:
    """The objects in the camera's view, with distance and position where depth or lidar measures them, and
    the picture. An object that is not listed may still be there.

    Args:
        labels: Only these, such as cup.
        topic: A camera or vision_msgs detections.
    """
    jpeg, result = await find_objects(call.robot, topic, labels or ())
    return Reply(result, Picture(jpeg, "image/jpeg") if jpeg else None)
