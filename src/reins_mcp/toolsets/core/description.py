"""The robot's description."""

import asyncio
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.urdf import parse_urdf
from reins_mcp.robot.description import read_description
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import resource


@resource("robot://description")
async def description(call: Call) -> dict[str, Any]:
    """The robot's URDF: its links and joints, and as much of its text as fits."""
    if not (text := await read_description(call.robot)):
        raise CapabilityUnavailableError(
            "The robot has no robot_description.", "Give its URDF file as arm.urdf."
        )
    urdf = await asyncio.to_thread(parse_urdf, text)
    joints = [
        {"name": j.name, "type": j.type, "parent": j.parent, "child": j.child} for j in urdf.joints.values()
    ]
    whole = text if isinstance(text, str) else text.decode(errors="replace")
    return {"name": urdf.name, "root_link": urdf.root, "joints": joints, "urdf": whole}
