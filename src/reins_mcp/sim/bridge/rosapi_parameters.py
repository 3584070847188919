"""rosapi's parameter services. Values travel as JSON in strings."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from reins_mcp.errors import RobotError
from reins_mcp.messages.paths import leaves
from reins_mcp.sim.bridge.calls import never
from reins_mcp.sim.journal import plain
from reins_mcp.sim.ros.node import NodeGraph
from reins_mcp.sim.ros.parameter_server import ParameterServer
from reins_mcp.sim.ros.parameters import Parameter, kind_of
from reins_mcp.sim.ros.payloads import Message

_MISSING_NODE_WAIT_SEC = 5.0


class Ros1Parameters:
    """rosapi's parameter services on ROS 1, which use the parameter server."""

    def __init__(self, server: ParameterServer) -> None:
        self._server = server

    def handlers(self) -> dict[str, Any]:
        """Return the handler of each service, by its name under `/rosapi`."""
        return {
            "get_param": self._get,
            "set_param": self._set,
            "has_param": lambda ask: {"exists": self._server.get(ask["name"]) is not None},
            "delete_param": lambda ask: self._server.delete(ask["name"]),
            "get_param_names": lambda _: {"names": list(self._server.leaves)},
        }

    def _get(self, request: Message) -> Message:
        value = self._server.get(request["name"])
        return {"value": (request["default"] or "null") if value is None else json.dumps(value)}

    def _set(self, request: Message) -> None:
        try:
            value = json.loads(request["value"])
        except ValueError:
            raise RobotError("the value argument to set_param must be a JSON-formatted string.") from None
        for _, leaf in leaves(value):
            if leaf is None:
                raise RobotError("cannot marshal None unless allow_none is enabled")
            if isinstance(leaf, int) and not -(2**31) <= leaf < 2**31:
                raise RobotError("int exceeds XML-RPC limits")
        self._server.set(request["name"], value)


class Ros2Parameters:
    """rosapi's parameter services on ROS 2, where a name is `/node:parameter`."""

    def __init__(self, graph: NodeGraph, faults: bool, die: Callable[[], Awaitable[None]]) -> None:
        self._graph, self._faults, self._die = graph, faults, die

    def handlers(self) -> dict[str, Any]:
        """Return the handler of each service, by name. With faults on, `delete_param` crashes rosapi."""
        return {
            "get_param": self._get,
            "set_param": self._set,
            "has_param": lambda ask: {"exists": self._find(ask["name"]) is not None},
            "delete_param": lambda _: self._die(),
            "get_param_names": self._names,
        }

    def _find(self, name: str) -> Parameter | None:
        node, _, parameter = name.partition(":")
        return (
            self._graph.nodes[node].parameters.declared.get(parameter) if node in self._graph.nodes else None
        )

    async def _get(self, request: Message) -> Message:
        node, colon, _ = request["name"].partition(":")
        if not colon:
            return {}
        if self._faults and node not in self._graph.nodes:
            await asyncio.sleep(_MISSING_NODE_WAIT_SEC)
        parameter = self._find(request["name"])
        if parameter is None:
            return {"value": request["default_value"] or '""'}
        if kind_of(parameter.value) in ("double_array", "integer_array"):
            await self._die()
        return {"value": json.dumps(parameter.value, default=plain)}

    async def _set(self, request: Message) -> None:
        try:
            value = json.loads(request["value"])
        except ValueError:
            await self._die()
            raise RobotError("the value argument to set_param must be a JSON-formatted string.") from None
        node, _, name = request["name"].partition(":")
        # A refusal looks like success.
        if node in self._graph.nodes:
            self._graph.nodes[node].parameters.assign(name, kind_of(value), value)

    async def _names(self, _: Message) -> Message:
        if self._faults:
            await never()
        nodes = self._graph.nodes.values()
        return {"names": [f"{node.name}:{name}" for node in nodes for name in node.parameters.declared]}
