"""Message definitions in the forms that rosapi returns."""

import functools

from reins_mcp.messages.definitions import Definitions, Field
from reins_mcp.messages.names import wire_type
from reins_mcp.messages.stamps import TIME_TYPES
from reins_mcp.sim.ros.payloads import Message


def dependencies(definitions: Definitions, type_name: str) -> list[str]:
    """Return a type's name, followed by every message type that it contains at any depth."""
    found = [type_name]
    for name in found:
        inner = dict.fromkeys(field.type for field in definitions[name].fields if field.is_message)
        found += [each for each in inner if each not in found]
    return found


@functools.cache
def full_text(definitions: Definitions, type_name: str) -> str:
    """The `.msg` text of a type and of its dependencies."""
    version = definitions.ros_version
    sections = []
    for name in dependencies(definitions, type_name):
        if version == 1 and name in TIME_TYPES:
            continue
        definition = definitions[name]
        lines = [] if name == type_name else ["=" * 80, f"MSG: {wire_type(name, 1)}"]
        lines += [
            f"{kind} {key}={definition.constants[key]}" for key, kind in definition.constant_types.items()
        ]
        lines += [
            f"{_spelt(field.type, version)}{field.brackets} {field.name}" for field in definition.fields
        ]
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


def typedefs(definitions: Definitions, type_name: str) -> list[Message]:
    """A type and its dependencies, as `message_details` lists them."""
    listed = []
    for name in dependencies(definitions, type_name):
        fields, constants = definitions[name].fields, dict(sorted(definitions[name].constants.items()))
        if definitions.ros_version == 1 and name in TIME_TYPES:
            fields = (Field("secs", "int32"), Field("nsecs", "int32"))
        listed.append(
            {
                "type": _spelt(name, definitions.ros_version).replace("_Re", "Re"),
                "fieldnames": [field.name for field in fields],
                "fieldtypes": [_spelt(field.type, definitions.ros_version) for field in fields],
                "fieldarraylen": [(field.length or 0) if field.is_array else -1 for field in fields],
                "examples": [_example(field) for field in fields],
                "constnames": list(constants),
                "constvalues": list(constants.values()),
            }
        )
    return listed


def _spelt(type_name: str, ros_version: int) -> str:
    if ros_version == 1 and type_name in TIME_TYPES:
        return type_name.rpartition("/")[2].lower()
    return wire_type(type_name, 1)


def _example(field: Field) -> str:
    if field.is_array or field.is_message:
        return "[]" if field.is_array else "{}"
    return "0.0" if "float" in field.type else {"bool": "False", "string": ""}.get(field.type, "0")
