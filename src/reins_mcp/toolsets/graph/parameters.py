"""Reading parameters."""

from typing import Any

from reins_mcp.robot.graph.parameters import locate, overview
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


@tool("read")
async def get_param(call: Call, param_name: str | None = None, node: str | None = None) -> dict[str, Any]:
    """A parameter with its range and description. With only `node`, all of that node's; with neither, an
    overview."""
    link = call.robot.link
    found = (await locate(link, param_name, node)).describe() if param_name else await overview(link, node)
    return found | (await link.reader()).provenance
