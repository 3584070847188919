"""Reading the robot's log."""

import time
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.robot.graph.logs import RecentLogs
from reins_mcp.toolsets.arguments import FreeText
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


def _spelt(level: Any) -> Any:
    return level.strip().lower().replace("warning", "warn") if isinstance(level, str) else level


Level = Annotated[Literal["debug", "info", "warn", "error", "fatal"], BeforeValidator(_spelt)]


@tool("read")
async def get_logs(
    call: Call,
    level: Level = "info",
    node: str | None = None,
    contains: FreeText | None = None,
    max_messages: Annotated[int, Field(ge=1, le=500)] = 50,
) -> dict[str, Any]:
    """rosout, newest first, and diagnostics. They are collected from the first call on. Earlier lines appear
    only if latched.

    Args:
        level: The lowest severity.
    """
    logs = call.robot.part(RecentLogs)
    await logs.follow()
    if not logs.topics:
        raise CapabilityUnavailableError(
            "The robot has neither /rosout nor /diagnostics.", "Start its nodes."
        )
    wanted = (level, node or "", (contains or "").lower())
    lines = logs.lines(*wanted)
    return {
        "listening_for_sec": round(time.monotonic() - logs.since, 1),
        "matched": len(lines),
        "logs": lines[:max_messages],
        "diagnostics": logs.diagnostics(*wanted),
    }
