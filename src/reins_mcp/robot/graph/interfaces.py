"""A type's fields, as an agent needs them to write a message."""

from typing import Any

from reins_mcp.errors import CapabilityUnavailableError, NotFoundError, nearest, not_found
from reins_mcp.links.action_lookup import action_type
from reins_mcp.links.link import Link
from reins_mcp.messages.definitions import PARTS, Definitions
from reins_mcp.messages.names import canonical_type, resolve_name, wire_type
from reins_mcp.messages.stamps import TIME_TYPES


async def describe_interface(link: Link, name: str) -> dict[str, Any]:
    """Return the fields, nested types and constants of a message, a service or an action.

    `name` is a type, or the absolute name of a topic, a service or an action.
    """
    name, types = name.strip(), await link.types()
    if name.startswith("/"):
        candidates = [await _type_at(link, resolve_name(name))]
    else:
        candidates = list(dict.fromkeys(canonical_type(name, kind) for kind in PARTS))
    for candidate in candidates:
        if await types.load(candidate):
            return _describe(types.definitions, candidate)
    if name.startswith("/"):
        raise CapabilityUnavailableError(
            f"{name} is of type {candidates[0]}, whose definition the robot does not give.",
            "rosbridge on ROS 2 defines only the types of its topics; the targets ros2 and ssh:// define all "
            "that target.setup sources.",
            type=candidates[0],
        )
    known = {
        each.partition("/")[0] + "/" + each.partition("/")[2].partition("_")[0]
        for each in types.definitions.names()
    }
    suggestions = nearest(candidates[0], {*known, *(await link.topics()).values()})
    raise NotFoundError(
        f"The robot does not define {name}."
        + (f" Did you mean {' or '.join(suggestions)}?" if suggestions else ""),
        "Check the name. rosbridge on ROS 2 defines only the types of its topics.",
        suggestions=suggestions,
    )


async def _type_at(link: Link, name: str) -> str:
    await link.settle()
    reader, topics = await link.reader(), await link.topics()
    services, actions = await reader.services(), await reader.actions()
    found = topics.get(name)
    if not found and name in services:
        found = await reader.service_type(name)
    if not found and name in actions:
        found = await action_type(link, name)
    if not found:
        raise not_found("topic, service or action", name, [*topics, *services, *actions], "Give its type.")
    return found


def _describe(definitions: Definitions, type_name: str) -> dict[str, Any]:
    version, nested, constants = definitions.ros_version, {}, {}

    def fields(name: str) -> dict[str, str]:
        definition = definitions[name]
        if definition.constants:
            constants[wire_type(name, version)] = dict(definition.constants)
        for field in definition.fields:
            spelt = wire_type(field.type, version)
            if field.is_message and field.type not in TIME_TYPES and spelt not in nested:
                nested[spelt] = fields(field.type)
        return {field.name: spell(field.type) + field.brackets for field in definition.fields}

    def spell(name: str) -> str:
        return name.rpartition("/")[2].lower() if name in TIME_TYPES else wire_type(name, version)

    kind = type_name.split("/")[1]
    parts = {suffix[1:].lower() or "fields": fields(type_name + suffix) for suffix in PARTS[kind]}
    extras = {key: value for key, value in (("nested", nested), ("constants", constants)) if value}
    return {"type": wire_type(type_name, version), "kind": kind, **parts, **extras}
