"""Nodes, services, actions and their types."""

import asyncio
from collections import Counter
from typing import Any

from reins_mcp.messages.names import resolve_name, wire_type
from reins_mcp.robot.graph.interfaces import describe_interface
from reins_mcp.toolsets.arguments import FreeText
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import resource, tool

# Every node has these.
_NODE_SERVICES = (
    *("/describe_parameters", "/get_parameter_types", "/get_parameters", "/list_parameters"),
    *("/set_parameters_atomically", "/get_type_description", "/get_loggers", "/set_logger_level"),
)


@tool("read")
async def list_nodes(call: Call) -> dict[str, Any]:
    """The running nodes."""
    await call.robot.link.settle()
    reader = await call.robot.link.reader()
    nodes = sorted(await reader.nodes())
    twins = [f"{count} nodes are named {node}." for node, count in Counter(nodes).items() if count > 1]
    return {
        "count": len(nodes),
        "nodes": nodes,
        **reader.provenance,
        **({"warnings": twins} if twins else {}),
    }


@tool("read")
async def list_services(call: Call, filter: FreeText | None = None) -> dict[str, Any]:  # noqa: A002
    """The services and the actions. get_interface gives the fields of one.

    Args:
        filter: Only names that contain this. Without it, rosapi and standard node services are hidden.
    """
    await call.robot.link.settle()
    reader, wanted = await call.robot.link.reader(), (filter or "").lower()
    services, actions = await asyncio.gather(reader.services(), reader.actions())
    shown = (
        [name for name in services if wanted in name.lower()] if wanted else _without_node_services(services)
    )
    return {
        "services": sorted(shown),
        "actions": sorted(name for name in actions if wanted in name.lower()),
        "services_left_out": len(services) - len(shown),
        **reader.provenance,
    }


@tool("read")
async def get_node_info(call: Call, node: str) -> dict[str, Any]:
    """What a node publishes, subscribes to and serves."""
    link, node = call.robot.link, resolve_name(node)
    reader = await link.reader()
    await link.require("node", node, reader.nodes)
    await link.settle()
    details, actions = await asyncio.gather(reader.node_details(node), reader.actions())
    statuses = ("/status", "/_action/status")
    return {
        "node": node,
        "publishing": _visible(details.publishing),
        "subscribing": _visible(details.subscribing),
        "services": _visible(details.services),
        "actions": [name for name in actions if any(name + end in details.publishing for end in statuses)],
        **reader.provenance,
    }


@tool("read")
async def get_interface(call: Call, type: str) -> dict[str, Any]:  # noqa: A002
    """The fields and constants of a message, service or action.

    Args:
        type: Such as geometry_msgs/Twist, or the name of a topic, service or action, with its leading /.
    """
    return await describe_interface(call.robot.link, type)


@resource("robot://graph-summary")
async def graph_summary(call: Call) -> dict[str, Any]:
    """The nodes, topics, services and actions."""
    link = call.robot.link
    await link.settle()
    reader = await link.reader()
    topics, nodes, services, actions = await asyncio.gather(
        link.topics(), reader.nodes(), reader.services(), reader.actions()
    )
    listings = {
        "nodes": sorted(nodes),
        "topics": {name: wire_type(topics[name], reader.ros_version) for name in _visible(tuple(topics))},
        "services": sorted(_without_node_services(services)),
        "actions": sorted(actions),
    }
    counts = {kind: len(names) for kind, names in listings.items()}
    return {"ros_version": reader.ros_version, "counts": counts, **listings, **reader.provenance}


def _without_node_services(services: list[str]) -> list[str]:
    atomic = {name.removesuffix("_atomically") for name in services if name.endswith("_atomically")}
    own = (name for name in services if not name.endswith(_NODE_SERVICES) and not name.startswith("/rosapi/"))
    return [name for name in own if name not in atomic]


def _visible(names: tuple[str, ...]) -> list[str]:
    return sorted(name for name in names if "/_action/" not in name)
