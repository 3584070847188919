"""Finding the parameter that a user means."""

import asyncio
import dataclasses
from contextlib import suppress
from typing import Any

from reins_mcp.errors import InvalidArgumentError, NotFoundError, not_found
from reins_mcp.links.link import Link
from reins_mcp.links.node_parameters import nodes_with_parameters, read_node
from reins_mcp.links.parameters import Parameter, type_of
from reins_mcp.messages.names import namespace, resolve_name

_LIST_THEM = "get_param without arguments lists what there is."


@dataclasses.dataclass(frozen=True)
class Located:
    """A parameter, and the node that holds it."""

    node: str | None
    """The node that holds it, or None for ROS 1's parameter server."""
    parameter: Parameter

    @property
    def full_name(self) -> str:
        """The name by which the safety settings know it."""
        return f"{self.node}/{self.parameter.name}" if self.node else self.parameter.name

    def describe(self) -> dict[str, Any]:
        """The parameter's name, node, value and constraints, for a tool's result."""
        return {"param_name": self.parameter.name, "node": self.node, **self.parameter.describe()}


async def locate(link: Link, name: str, node: str | None, *, may_be_new: bool = False) -> Located:
    """Find and read a parameter. `name` may include the node, as `/node/name` or `/node:name`.

    Raises NotFoundError if it does not exist, unless `may_be_new` is set and the robot is on ROS 1. Raises
    InvalidArgumentError if it could belong to several nodes.
    """
    name = name.strip()
    if node is None and ":" in name:
        node, _, name = name.partition(":")
    if (await link.reader()).ros_version == 1:
        return await _locate_ros1(link, resolve_name(f"{node or ''}/{name}"), may_be_new)
    if node is None:
        return await _search_ros2(link, name)
    node = resolve_name(node)
    return Located(node, (await read_node(link, node, [name]))[name])


async def split_group(link: Link, name: str) -> tuple[str, str]:
    """Split `/node/yaw/pid` into `/node` and the prefix `yaw.pid.` of its parameters, on ROS 2.

    The prefix is empty for a node's own name, and on ROS 1, where each group is a server of its own.
    """
    name = resolve_name(name)
    if (await link.reader()).ros_version == 1:
        return name, ""
    await link.settle()
    above = [each for each in await nodes_with_parameters(link) if f"{name}/".startswith(f"{each}/")]
    node = max(above, key=len, default=name)
    return node, "".join(f"{part}." for part in name[len(node) :].split("/") if part)


async def overview(link: Link, node: str | None) -> dict[str, Any]:
    """List a node's parameters. Without a node, list the nodes that have any, and on ROS 1 all names."""
    reader = await link.reader()
    await link.settle()
    nodes = await nodes_with_parameters(link)
    if node is None:
        if reader.ros_version == 2:
            return {"nodes": nodes, "hint": "Give a node to see its parameters."}
        return {"names": sorted(await reader.parameter_names()), "reconfigurable_nodes": nodes}
    node, prefix = await split_group(link, node)
    if reader.ros_version == 1 and node not in nodes:
        return (await _locate_ros1(link, node, may_be_new=False)).describe()
    found = await read_node(link, node)
    listed = {name: each.describe() for name, each in found.items() if name.startswith(prefix)}
    if prefix and not listed:
        raise not_found(f"parameter of {node} under", prefix, found, "Give only that node to list them.")
    return {"node": node, "parameters": listed}


async def _locate_ros1(link: Link, name: str, may_be_new: bool) -> Located:
    # The server only mirrors what dynamic_reconfigure holds, and a write to it would be ignored.
    node, leaf = namespace(name), name.rpartition("/")[2]
    if node in await nodes_with_parameters(link) and (held := (await read_node(link, node)).get(leaf)):
        return Located(node, held)
    reader = await link.reader()
    value = await reader.get_parameter(name)
    if value is None and not may_be_new:
        raise not_found("parameter", name, await reader.parameter_names(), _LIST_THEM)
    return Located(None, Parameter(name, value, type_of(value), any_type=True))


async def _search_ros2(link: Link, name: str) -> Located:
    await link.settle()
    nodes = await nodes_with_parameters(link)
    if holders := [node for node in nodes if f"/{name.lstrip('/')}".startswith(f"{node}/")]:
        node = max(holders, key=len)
        return await locate(link, name.lstrip("/")[len(node) :], node)

    async def look(node: str) -> Located | None:
        with suppress(NotFoundError):
            return await locate(link, name.lstrip("/"), node)
        return None

    answers = await asyncio.gather(*map(look, nodes), return_exceptions=True)
    found = [answer for answer in answers if isinstance(answer, Located)]
    silent = [node for node, answer in zip(nodes, answers, strict=True) if isinstance(answer, BaseException)]
    if len(found) == 1 and not silent:
        return found[0]
    if not found:
        unasked = f", though {' and '.join(silent[:5])} did not answer" if silent else ""
        raise NotFoundError(
            f"No node has a parameter {name}{unasked}.", "Give `node` alone to list its own.", nodes=nodes
        )
    raise InvalidArgumentError(
        f"{name} could belong to more than one node, and Reins does not guess.",
        "Give `node`.",
        candidates=[each.node for each in found],
        **({"not_answering": silent} if silent else {}),
    )
