"""Checking a lifecycle transition before it is requested. An unavailable one crashes an rclpy node."""

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.links.link import Link
from reins_mcp.links.writes import Request
from reins_mcp.messages.names import namespace

CHANGE_STATE = "lifecycle_msgs/srv/ChangeState"


async def require_offered(link: Link, request: Request) -> None:
    """Raise if a call asks a lifecycle node for a transition that it does not offer now."""
    if request.type != CHANGE_STATE:
        return
    node, wanted = namespace(request.name), request.message.get("transition", {})
    question = Request(f"{node}/get_available_transitions", "lifecycle_msgs/srv/GetAvailableTransitions", {})
    offered = [each["transition"] for each in (await link.query(question))["available_transitions"]]
    # As in the node, a label outranks the id.
    key = "label" if wanted.get("label") else "id"
    if wanted.get(key, 0) not in [each[key] for each in offered]:
        raise InvalidArgumentError(
            f"In its present state {node} does not offer the transition {wanted.get(key, 0)!r:.60}.",
            "It offers: "
            + (", ".join(f"{each['label']} ({each['id']})" for each in offered) or "none")
            + ".",
        )
