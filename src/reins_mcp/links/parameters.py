"""A parameter, and its value in the messages of rcl_interfaces and dynamic_reconfigure. No network."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.links.writes import Assignment, Message, Request, Write
from reins_mcp.messages.names import namespace

# In the order of their numbers in rcl_interfaces/ParameterType.
TYPES = (
    *("not_set", "bool", "integer", "double", "string"),
    *("byte_array", "bool_array", "integer_array", "double_array", "string_array"),
)
CONFIG_LISTS = {"bool": "bools", "integer": "ints", "double": "doubles", "string": "strs"}
RECONFIGURE = "dynamic_reconfigure/srv/Reconfigure"
SET_ATOMICALLY = "rcl_interfaces/srv/SetParametersAtomically"
SETTERS = frozenset({RECONFIGURE, SET_ATOMICALLY, "rcl_interfaces/srv/SetParameters"})
_SCALARS = {bool: "bool", int: "integer", float: "double", str: "string"}


@dataclass(frozen=True)
class Parameter:
    """A ROS parameter's value and type, with the description and range that its node declares."""

    name: str
    value: Any
    type: str
    """One of `TYPES`. ROS 1's server also has `list` and `namespace`."""
    description: str = ""
    minimum: float | None = None
    maximum: float | None = None
    step: float | None = None
    read_only: bool = False
    any_type: bool = False

    def describe(self) -> dict[str, Any]:
        """Return the parameter as a tool's result shows it, without the fields that are empty."""
        described = {"value": self.value, "type": self.type}
        if self.minimum is not None or self.maximum is not None:
            described["range"] = {"min": self.minimum, "max": self.maximum} | _present(step=self.step)
        return described | _present(description=self.description, read_only=self.read_only)

    def coerce(self, value: Any) -> Any:
        """Convert a value to this parameter's type, or raise InvalidArgumentError.

        JSON text is parsed, because clients that cannot send an untyped value send that.
        """
        if isinstance(value, str) and self.type not in ("string", "not_set"):
            with suppress(ValueError):
                value = json.loads(value)
        with suppress(TypeError, OverflowError):
            return _as_type(self.type, value)
        if self.any_type or self.type == "not_set":
            return value
        raise InvalidArgumentError(
            f"{self.name} is of type {self.type}, and {value!r:.80} is not of that type."
        )


def type_of(value: Any) -> str:
    """Return the parameter type of a Python value: one of `TYPES`, `list` or `namespace`."""
    if isinstance(value, list):
        kinds = {type_of(item) for item in value} or {"string"}
        kinds = {"double"} if kinds == {"double", "integer"} else kinds
        return f"{min(kinds)}_array" if len(kinds) == 1 and kinds <= CONFIG_LISTS.keys() else "list"
    return "namespace" if isinstance(value, dict) else _SCALARS.get(type(value), "not_set")


def is_same(first: Any, second: Any) -> bool:
    """Whether two values are equal, allowing for a node that stores a double as a 32-bit float."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(is_same, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=1e-6)
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def change_request(
    node: str, ros_version: int, declared: Mapping[str, Parameter], values: Mapping[str, Any]
) -> Request:
    """Build the service request that sets several of a node's parameters at once.

    It can also be sent as part of a stop. Raises InvalidArgumentError for a value of the wrong type.
    """
    typed = []
    for name, given in values.items():
        parameter, value = declared[name], declared[name].coerce(given)
        is_open = parameter.type == "not_set" or (parameter.any_type and value != [])
        kind = type_of(value) if is_open else parameter.type
        if kind not in TYPES[1:]:
            raise InvalidArgumentError(
                f"{name} cannot hold {value!r:.80}: ROS 2 has no such type of parameter."
            )
        typed.append((name, kind, value))
    if ros_version == 2:
        parameters = [{"name": n, "value": {"type": TYPES.index(k), f"{k}_value": v}} for n, k, v in typed]
        return Request(f"{node}/set_parameters_atomically", SET_ATOMICALLY, {"parameters": parameters})
    config: Message = {}
    for name, kind, value in typed:
        config.setdefault(CONFIG_LISTS[kind], []).append({"name": name, "value": value})
    return Request(f"{node}/set_parameters", RECONFIGURE, {"config": config})


def refusal(response: Message) -> str | None:
    """The node's reason, if the answer to a `change_request` is a refusal. dynamic_reconfigure gives none."""
    result = response.get("result", {"successful": True})
    return None if result["successful"] else result["reason"] or "it gave no reason"


def assignments(write: Write) -> list[Assignment]:
    """Return the parameters that a service request sets, each named `/node/parameter`.

    The list is empty if the write is not a call of a service that sets parameters.
    """
    if write.type not in SETTERS:
        return []
    values = config_entries(write.message.get("config", {})) + [
        (entry.get("name", ""), rcl_value(entry.get("value", {})))
        for entry in write.message.get("parameters", ())
    ]
    return [Assignment.of(f"{namespace(write.name)}/{name}", value) for name, value in values]


def config_entries(config: Message) -> list[tuple[str, Any]]:
    """Return the (name, value) pairs of a dynamic_reconfigure/Config message."""
    lists = (config.get(key, ()) for key in CONFIG_LISTS.values())
    return [(entry.get("name", ""), entry.get("value", 0)) for entries in lists for entry in entries]


def rcl_value(value: Message) -> Any:
    """Return the Python value of an rcl_interfaces/ParameterValue, or None if it is not set."""
    kind = dict(enumerate(TYPES)).get(value.get("type", 0), "not_set")
    return None if kind == "not_set" else value.get(f"{kind}_value", 0)


def _as_type(kind: str, value: Any) -> Any:
    if kind.endswith("_array") and isinstance(value, list):
        element = kind.removesuffix("_array").replace("byte", "integer")
        return [_as_type(element, item) for item in value]
    given = type_of(value)
    if (kind, given) == ("double", "integer"):
        return float(value)
    if (kind, given) == ("integer", "double") and value.is_integer():
        return int(value)
    if kind != given:
        raise TypeError
    return value


def _present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
