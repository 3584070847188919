"""How large a message is on the wire."""

from collections.abc import Mapping
from typing import Any

from reins_mcp.messages.definitions import Definitions
from reins_mcp.messages.stamps import TIME_TYPES

_BYTES = {"bool": 1, "byte": 1, "char": 1, "octet": 1} | {
    f"{kind}{bits}": bits // 8 for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)
}
_LENGTH, _TIME = 4, 8


def serialized_size(definitions: Definitions, type_name: str, message: Mapping[str, Any]) -> int:
    """A message's size in bytes in ROS 1's serialization.

    ROS 2 adds a header of 4 bytes, and up to 7 bytes of padding before a field.
    """
    if type_name in TIME_TYPES:
        return _TIME
    size = 0
    for field in definitions[type_name].fields:
        value = message.get(field.name)
        values = (value if value is not None else ()) if field.is_array else [value]
        size += _LENGTH if field.is_array and field.length is None else 0
        if field.is_message:
            size += sum(serialized_size(definitions, field.type, each or {}) for each in values)
        elif field.is_bytes and isinstance(value, str):
            size += len(value.rstrip("=")) * 3 // 4  # In base64.
        elif field.type in _BYTES:
            size += _BYTES[field.type] * len(values)
        else:
            size += sum(_LENGTH + len((each or "").encode()) for each in values)
    return size
