"""Check a message against its definition before it is sent.

rosbridge answers nothing when it drops a message, and on ROS 1 it turns a time in ROS 2's spelling into
zero, so every fault has to be caught here.
"""

import base64
import binascii
import math
from typing import Any

from reins_mcp.errors import InvalidArgumentError, did_you_mean
from reins_mcp.messages.definitions import Definitions, Field
from reins_mcp.messages.stamps import TIME_KEYS, TIME_TYPES, from_seconds

_FLOAT_MAX = {"float32": 3.4028234e38, "float64": 1.7976931348623157e308}
_INTEGER_RANGE = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    "char": (0, 255),
    "byte": (-128, 255),  # signed in ROS 1, unsigned in ROS 2
}


def conform(definitions: Definitions, type_name: str, message: Any, path: str = "") -> dict[str, Any]:
    """The message as the robot's ROS wants it in JSON, or an error that names the field.

    Omitted fields stay omitted, and get the robot's defaults. A time or a duration may be given in
    seconds or in either version's spelling. Bytes may be base64, a list or `bytes`.
    """
    if type_name in TIME_TYPES:
        return _time(message, path, definitions.ros_version)
    if not isinstance(message, dict):
        raise _wrong(path or "The message", f"an object ({type_name})", message)
    fields = {field.name: field for field in definitions[type_name].fields}
    conformed = {}
    for name, value in message.items():
        where = f"{path}.{name}" if path else str(name)
        if name not in fields:
            raise InvalidArgumentError(
                f"{where} is not a field of {type_name}.{did_you_mean(str(name), fields)}",
                f"Its fields are: {', '.join(fields) or 'none'}.",
            )
        check = _array if fields[name].is_array else _value
        conformed[name] = check(definitions, fields[name], value, where)
    return conformed


def _array(definitions: Definitions, field: Field, value: Any, path: str) -> Any:
    if field.is_bytes and isinstance(value, str):
        try:
            value = base64.b64decode(value, validate=True)
        except (binascii.Error, ValueError):
            raise _wrong(path, "base64 or a list of bytes", value) from None
    if not isinstance(value, list | tuple) and not (field.is_bytes and isinstance(value, bytes)):
        raise _wrong(path, f"a list of {field.type}", value)
    if field.length not in (None, len(value)) or len(value) > (field.max_length or math.inf):
        raise InvalidArgumentError(f"{path} has {len(value)} items, but is {field.type}{field.brackets}.")
    if not isinstance(value, bytes):
        value = [_value(definitions, field, item, f"{path}[{index}]") for index, item in enumerate(value)]
    return base64.b64encode(bytes(value)).decode() if field.is_bytes else value


def _value(definitions: Definitions, field: Field, value: Any, path: str) -> Any:
    if field.is_message:
        return conform(definitions, field.type, value, path)
    if field.type in _FLOAT_MAX:
        if not _is_number(value) or not abs(value) <= _FLOAT_MAX[field.type]:
            raise _wrong(path, f"a finite {field.type}", value)
        return float(value)
    if field.type in _INTEGER_RANGE:
        return _integer(value, path, *_INTEGER_RANGE[field.type])
    if not isinstance(value, bool if field.type == "bool" else str):
        raise _wrong(path, f"a {field.type}", value)
    return value


def _integer(value: Any, path: str, low: int, high: int) -> int:
    if not _is_number(value) or not low <= value <= high or value != int(value):
        raise _wrong(path, f"a whole number from {low} to {high}", value)
    return int(value)


def _time(value: Any, path: str, ros_version: int) -> dict[str, int]:
    if _is_number(value) and abs(value) < 2**31:
        return from_seconds(value, ros_version)
    for whole, nano in TIME_KEYS.values():
        if isinstance(value, dict) and value.keys() <= {whole, nano}:
            seconds = _integer(value.get(whole, 0), f"{path}.{whole}", *_INTEGER_RANGE["int32"])
            nanoseconds = _integer(value.get(nano, 0), f"{path}.{nano}", 0, 10**9 - 1)
            return dict(zip(TIME_KEYS[ros_version], (seconds, nanoseconds), strict=True))
    raise _wrong(path, "seconds, {sec, nanosec} or {secs, nsecs}", value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _wrong(path: str, expected: str, value: Any) -> InvalidArgumentError:
    return InvalidArgumentError(f"{path} must be {expected}, not {value!r:.80}.")
