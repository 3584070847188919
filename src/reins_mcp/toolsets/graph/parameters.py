"""Reading parameters."""

from typing import Any

from reins_mcp.robot.graph.parameters import locate, overview, split_group
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool


@tool("read")
async def get_param(call: Call, param_name: str | None = None, node: str | None = None) -> dict[str, Any]:
    """A parameter with its range and description. Give only `node` for all of its parameters, or nothing for
    an overview."""
    link = call.robot.link
    if param_name and node:
        node, prefix = await split_group(link, node)
        param_name = prefix + param_name.strip()
    found = (await locate(link, param_name, node)).describe() if param_name else await overview(link, node)
    return found | (await link.reader()).provenance
