"""Checks the type names and messages that a client sends, as upstream rosbridge does."""

import base64
from collections.abc import Callable
from typing import Any

from reins_mcp.errors import RobotError
from reins_mcp.messages.definitions import PARTS, Definitions, Field
from reins_mcp.messages.names import canonical_type, wire_type
from reins_mcp.messages.stamps import TIME_TYPES
from reins_mcp.sim.ros.payloads import Message


class Decoder:
    """Validates a client's JSON against the message definitions, with rosbridge's error texts."""

    def __init__(self, definitions: Definitions, now: Callable[[], float]) -> None:
        self._definitions, self._now = definitions, now
        self._version = definitions.ros_version

    def type(self, spelling: str, kind: str = "msg") -> str:
        """Return the canonical name of a type. Raise `RobotError` if it is misspelt or the robot lacks it."""
        if self._version == 1 and spelling.count("/") != 1:
            raise RobotError(f"{spelling} is not a valid type string")
        name = canonical_type(spelling, kind)
        if self._definitions.get(name + PARTS[kind][0]) is None:
            raise RobotError(f"Unable to import {kind} class {spelling}")
        return name

    def message(self, type_name: str, message: Any) -> Message:
        """Validate and return the fields that a message gives. One bad field raises `RobotError` for all of
        it.
        """
        root = wire_type(type_name, 1)
        if self._version == 1:
            root = root.replace("_Request", "Request")
        if isinstance(message, list):
            names = (field.name for field in self._definitions[type_name].fields)
            message = dict(zip(names, message, strict=False))
        return self._object(type_name, message, root, "")

    def _object(self, type_name: str, message: Any, root: str, path: str) -> Message:
        if not isinstance(message, dict):
            raise _mismatch(root, type_name, path, message)
        fields = {field.name: field for field in self._definitions[type_name].fields}
        decoded: Message = {"stamp": self._now()} if type_name == "std_msgs/msg/Header" else {}
        for name, value in message.items():
            where = f"{path}.{name}" if path else name
            if name not in fields:
                raise RobotError(f"Message type {root} does not have a field {where}")
            field = fields[name]
            if field.type in TIME_TYPES and not field.is_array:
                decoded[name] = self._time(value, decoded.get(name, 0.0))
            else:
                decoded[name] = (self._array if field.is_array else self._value)(field, value, root, where)
        return decoded

    def _array(self, field: Field, items: Any, root: str, path: str) -> Any:
        if field.is_bytes and isinstance(items, str):
            items = list(base64.b64decode(items))
        if not isinstance(items, list) or field.length not in (None, len(items)):
            raise _mismatch(root, field.type + field.brackets, path, items)
        return [self._value(field, item, root, path) for item in items]

    def _value(self, field: Field, value: Any, root: str, path: str) -> Any:
        if field.type in TIME_TYPES:
            return self._time(value, 0.0)
        if field.is_message:
            return self._object(field.type, value, root, path)
        fits = (int, float) if "float" in field.type else {"bool": bool, "string": str}.get(field.type, int)
        if not isinstance(value, fits):
            raise _mismatch(root, field.type, path, value)
        return value

    def _time(self, value: Any, otherwise: float) -> float | dict[str, int]:
        """ROS 1 ignores any spelling but its own."""
        if value == "now":
            return self._now()
        given: Any = value if isinstance(value, dict) else {}
        if self._version == 2:
            whole, nano = given.get("sec", given.get("secs", 0)), given.get("nanosec", given.get("nsecs", 0))
            return {"sec": int(whole), "nanosec": int(nano)}
        if given.keys() & {"secs", "nsecs"}:
            return {"secs": int(given.get("secs", 0)), "nsecs": int(given.get("nsecs", 0))}
        return otherwise


def _mismatch(root: str, expected: str, path: str, value: Any) -> RobotError:
    return RobotError(f"{root} message requires a {expected} for field {path}, but got a {type(value)}")
