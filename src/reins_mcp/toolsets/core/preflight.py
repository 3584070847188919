"""Checking a robot before work."""

from typing import Any

from reins_mcp.robot.preflight import checks
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


@tool("read", deadline_sec=60)
async def preflight(call: Call) -> dict[str, Any]:
    """Check the link, the host, TF, clocks, sensors, lifecycle nodes, /diagnostics, competing publishers, and
    what a lost network would do. Gives remedies; changes nothing."""
    return await checks.preflight(call.robot)
