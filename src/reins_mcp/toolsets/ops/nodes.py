"""The states of managed nodes."""

from typing import Any, Literal

from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.lifecycle import SetNodeState
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

_LONGEST_SEC = 200


@tool("write", is_step=True, service="/change_state")
async def set_node_state(
    call: Call, node: str, state: Literal["active", "inactive", "unconfigured", "restart"]
) -> dict[str, Any]:
    """Take a ROS 2 lifecycle node to a state, and read it back."""
    check_mode(call.robot.settings)
    await call.robot.discovery.current()
    call.wait_sec = _LONGEST_SEC
    result = await call.run(SetNodeState(call.robot, resolve_name(node), state))
    # `state` is the node's here. The command's own follows from `success` and `error_code`.
    return result | {"state": result["node_state"]}
