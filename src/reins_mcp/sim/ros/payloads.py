"""Fills in the fields that a message leaves out."""

from collections.abc import Callable
from typing import Any

from reins_mcp.messages.definitions import Definitions, Field
from reins_mcp.messages.stamps import TIME_TYPES, from_seconds

Message = dict[str, Any]
_Fill = Callable[[Any], Any]


class Payloads:
    """Fills in omitted fields. A time may be given in seconds, and an array of numbers as a numpy array."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._fills: dict[str, _Fill] = {}

    def complete(self, type_name: str, message: Message | None) -> Message:
        """Return the message with defaults for omitted fields. Raise `KeyError` for an unknown field."""
        whole: Message = self._fill(type_name)(message)
        return whole

    def _fill(self, type_name: str) -> _Fill:
        if type_name not in self._fills:
            self._fills[type_name] = self._compile(type_name)
        return self._fills[type_name]

    def _compile(self, type_name: str) -> _Fill:
        version = self._definitions.ros_version
        if type_name in TIME_TYPES:
            return lambda time: time if isinstance(time, dict) else from_seconds(time or 0, version)
        fills = {field.name: self._field(field) for field in self._definitions[type_name].fields}
        if version == 2 and type_name == "geometry_msgs/msg/Quaternion":
            fills["w"] = lambda w: 1.0 if w is None else float(w)

        def fill(message: Message | None) -> Message:
            given = message or {}
            if not given.keys() <= fills.keys():
                raise KeyError(f"{type_name} has no field {', '.join(given.keys() - fills.keys())}")
            return {name: fill_field(given.get(name)) for name, fill_field in fills.items()}

        return fill

    def _field(self, field: Field) -> _Fill:
        length = field.length or 0
        if field.is_bytes:
            return lambda data: bytes(length if data is None else data)
        one = self._fill(field.type) if field.is_message else _scalar(field.type)
        if not field.is_array:
            return one
        blank = [one(None)] * length

        def fill(items: Any) -> Any:
            if items is None:
                return blank
            return items if hasattr(items, "dtype") else [one(item) for item in items]

        return fill


def _scalar(type_name: str) -> _Fill:
    kind: Any = float if type_name.startswith("float") else {"bool": bool, "string": str}.get(type_name, int)
    return lambda value: kind() if value is None else kind(value)
