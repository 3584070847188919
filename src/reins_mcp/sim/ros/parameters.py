"""A node's parameters: its own services on ROS 2, entries of the parameter server on ROS 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reins_mcp.sim.ros.graph import Graph, Service
from reins_mcp.sim.ros.payloads import Message

# In the order of their numbers in rcl_interfaces/ParameterType.
_KINDS = (
    *("not_set", "bool", "integer", "double", "string"),
    *("byte_array", "bool_array", "integer_array", "double_array", "string_array"),
)
_SCALARS = {bool: "bool", int: "integer", float: "double", str: "string", bytes: "byte_array"}


@dataclass(eq=False)
class Parameter:
    """A node's parameter. A part reads `value` or is told by `on_change`. A reset restores the
    first value.
    """

    name: str
    value: Any
    description: str = ""
    limits: tuple[float, float] | None = None
    read_only: bool = False
    on_change: Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        self.default = self.value

    def set(self, value: Any) -> None:
        """Set the value without any check, and call `on_change` if it differs."""
        changed, self.value = value != self.value, value
        if changed and self.on_change:
            self.on_change(value)


def kind_of(value: Any) -> str:
    """Return the ROS 2 parameter type of a value, such as `double` or `string_array`."""
    if isinstance(value, list):
        return f"{_SCALARS.get(type(value[0]), 'string') if value else 'string'}_array"
    return _SCALARS.get(type(value), "not_set")


class NodeParameters:
    """The parameters that one node has declared and, on ROS 2, its parameter services."""

    def __init__(self, graph: Graph, node_name: str) -> None:
        self.declared: dict[str, Parameter] = {}
        self._graph, self._node_name = graph, node_name
        graph.on_reset.append(self._reset)
        if graph.ros_version == 2:
            self.declare(Parameter("use_sim_time", graph.clock.simulated))
            self._serve()

    def declare(self, parameter: Parameter) -> Parameter:
        """Add a parameter and return it. On ROS 1, also put its value on the parameter server."""
        self.declared[parameter.name] = parameter
        if self._graph.ros_version == 1:
            name = f"{self._node_name}/{parameter.name.replace('.', '/')}"
            self._graph.parameter_server.declare(name, parameter.value)
        return parameter

    def assign(self, name: str, kind: str, value: Any) -> str:
        """Set a parameter with ROS 2's checks. Return why it was refused, or an empty string."""
        reason = self._refusal(name, kind, value)
        if not reason:
            self.declared[name].set(value)
        return reason

    def _refusal(self, name: str, kind: str, value: Any) -> str:
        parameter = self.declared.get(name)
        if parameter is None:
            return f"Invalid access to undeclared parameter(s): {name}"
        if parameter.read_only:
            return f"Trying to set a read-only parameter: {name}."
        if kind != (expected := kind_of(parameter.default)):
            return f"Wrong parameter type, expected 'Type.{expected.upper()}' got 'Type.{kind.upper()}'"
        if parameter.limits and not parameter.limits[0] <= value <= parameter.limits[1]:
            low, high = parameter.limits
            return f"Parameter {name} out of range Min: {low}, Max: {high}, value: {value}"
        return ""

    def _reset(self) -> None:
        for parameter in self.declared.values():
            parameter.set(parameter.default)

    def _serve(self) -> None:
        handlers: dict[str, Callable[[Message], Message]] = {
            "describe_parameters": lambda ask: {"descriptors": [_descriptor(p) for p in self._named(ask)]},
            "get_parameter_types": lambda ask: {"types": [_value(p)["type"] for p in self._named(ask)]},
            "get_parameters": lambda ask: {"values": [_value(p) for p in self._named(ask)]},
            "list_parameters": self._list,
            "set_parameters": lambda ask: {"results": [_result(self.assign(*c)) for c in _changes(ask)]},
            "set_parameters_atomically": self._set_atomically,
        }
        for name, handle in handlers.items():
            type_name = "rcl_interfaces/srv/" + name.title().replace("_", "")
            service = Service(self._node_name, type_name, handle, journaled=name.startswith("set"))
            self._graph.services[f"{self._node_name}/{name}"] = service

    def _named(self, request: Message) -> list[Parameter]:
        """Return the requested parameters, or none at all if one name is unknown."""
        names = request["names"]
        return [self.declared[name] for name in names] if set(names) <= self.declared.keys() else []

    def _list(self, request: Message) -> Message:
        wanted = tuple(f"{prefix}." for prefix in request["prefixes"]) or ("",)
        names = [name for name in self.declared if f"{name}.".startswith(wanted)]
        prefixes = dict.fromkeys(name.rpartition(".")[0] for name in names if "." in name)
        return {"result": {"names": names, "prefixes": list(prefixes)}}

    def _set_atomically(self, request: Message) -> Message:
        changes = _changes(request)
        reason = next(filter(None, (self._refusal(*change) for change in changes)), "")
        if not reason:
            for change in changes:
                self.assign(*change)
        return {"result": _result(reason)}


def _changes(request: Message) -> list[tuple[str, str, Any]]:
    changes = []
    for parameter in request["parameters"]:
        kind = dict(enumerate(_KINDS)).get(parameter["value"]["type"], "not_set")
        changes.append((parameter["name"], kind, parameter["value"].get(f"{kind}_value")))
    return changes


def _result(reason: str) -> Message:
    return {"successful": not reason, "reason": reason}


def _value(parameter: Parameter) -> Message:
    kind = kind_of(parameter.default)
    return {"type": _KINDS.index(kind), f"{kind}_value": parameter.value}


def _descriptor(parameter: Parameter) -> Message:
    descriptor = {
        "name": parameter.name,
        "type": _value(parameter)["type"],
        "description": parameter.description,
        "read_only": parameter.read_only,
    }
    if parameter.limits:
        key = "floating_point_range" if isinstance(parameter.default, float) else "integer_range"
        descriptor[key] = [dict(zip(("from_value", "to_value"), parameter.limits, strict=True))]
    return descriptor
