"""ROS 1's dynamic_reconfigure, which like the Python server clamps silently and echoes unknown keys."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from reins_mcp.sim.ros.node import Node
from reins_mcp.sim.ros.parameters import Parameter
from reins_mcp.sim.ros.payloads import Message

_NAMES = {bool: "bool", int: "int", str: "str", float: "double"}
_WIDEST: dict[type, tuple[Any, Any]] = {
    bool: (False, True),
    int: (-(2**31), 2**31 - 1),
    str: ("", ""),
    float: (-math.inf, math.inf),
}


class Reconfigure:
    """Serves `parameters` under `namespace`. The parameter server shows their values, but cannot set them."""

    def __init__(self, node: Node, namespace: str, parameters: Sequence[Parameter]) -> None:
        self._graph, self._namespace = node.graph, node.graph.resolve(namespace)
        self._parameters = {parameter.name: parameter for parameter in parameters}
        self._unknown: dict[str, Any] = {}
        package = "dynamic_reconfigure"
        descriptions = f"{namespace}/parameter_descriptions"
        node.publisher(descriptions, f"{package}/msg/ConfigDescription", latch=1).publish(self._describe())
        self._updates = node.publisher(f"{namespace}/parameter_updates", f"{package}/msg/Config", latch=1)
        node.service(f"{namespace}/set_parameters", f"{package}/srv/Reconfigure", self._set)
        node.graph.on_reset.append(self._reset)

    def _describe(self) -> Message:
        parameters = self._parameters.values()
        limits = {p.name: p.limits or _WIDEST[type(p.default)] for p in parameters}
        listed = [
            {"name": p.name, "type": _NAMES[type(p.default)], "description": p.description}
            for p in parameters
        ]
        return {
            "groups": [{"name": "Default", "parameters": listed}],
            "min": _config({p.name: type(p.default)(limits[p.name][0]) for p in parameters}),
            "max": _config({p.name: type(p.default)(limits[p.name][1]) for p in parameters}),
            "dflt": _config({p.name: p.default for p in parameters}),
        }

    def _set(self, request: Message) -> Message:
        for entry in (entry for name in _NAMES.values() for entry in request["config"][f"{name}s"]):
            name, value = entry["name"], entry["value"]
            if parameter := self._parameters.get(name):
                low, high = parameter.limits or (value, value)
                parameter.set(min(max(value, low), high))
            else:
                self._unknown[name] = value
        return {"config": self.announce()}

    def _reset(self) -> None:
        self._unknown.clear()
        for parameter in self._parameters.values():
            parameter.set(parameter.default)
        self.announce()

    def announce(self) -> Message:
        """Publish the current values, copy them to the parameter server, and return them as a Config."""
        values = {name: parameter.value for name, parameter in self._parameters.items()}
        for name, value in values.items():
            self._graph.parameter_server.set(f"{self._namespace}/{name}", value)
        config = {**_config(values | self._unknown), "groups": [{"name": "Default", "state": True}]}
        self._updates.publish(config)
        return config


def _config(values: Mapping[str, Any]) -> Message:
    config: Message = {}
    for name, value in values.items():
        config.setdefault(f"{_NAMES[type(value)]}s", []).append({"name": name, "value": value})
    return config
