"""The tools that stop the robot."""

from typing import Any

from reins_mcp.robot.release import Release
from reins_mcp.robot.stopping import AGENT, stop_everything
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


@tool("stop", deadline_sec=60)
async def stop(call: Call) -> dict[str, Any]:
    """Stop the robot now: cancel every command and goal, whoever sent it, and halt every component. Always
    allowed. `stopped` is measured, or null if something cannot be."""
    return await stop_everything(call.robot, AGENT)


@tool("stop", deadline_sec=60)
async def emergency_stop(call: Call) -> dict[str, Any]:
    """Stop, and refuse every write until release_emergency_stop, also after a restart. It is no
    substitute for the hardware stop."""
    return await stop_everything(call.robot, AGENT, emergency=True)


@tool("write")
async def release_emergency_stop(call: Call) -> dict[str, Any]:
    """Allow writes again after emergency_stop. Needs approval. Nothing resumes."""
    job = Release(call.robot)
    return await call.run(job) if await job.is_needed() else {"latched": False, "released": False}
