"""The message in which a signal varies one field, and the check that nobody else publishes there."""

import dataclasses

from reins_mcp.errors import BusyError, InvalidArgumentError
from reins_mcp.links.writes import Message
from reins_mcp.messages.paths import leaves, set_path, split_path
from reins_mcp.robot.injection import DrivenField, Template, is_unset, other_publishers
from reins_mcp.robot.raw.publishing import resolve_publish
from reins_mcp.robot.raw.routing import owner_of
from reins_mcp.robot.robot import Robot


async def make_template(robot: Robot, topic: str, path: str, extra_fields: Message | None) -> Template:
    """Build and validate the message in which the numeric field at `path` will vary.

    `extra_fields` gives the other fields, nested or keyed by paths.
    """
    fields: Message = {}
    for key, value in leaves(extra_fields or {}):
        set_path(fields, key, value)
    given = frozenset(key for key, _ in leaves(fields))
    bare = await resolve_publish(robot, topic, {}, None)
    types = await robot.link.types()
    top = {each.name: each for each in types.definitions[bare.type].fields}
    if "twist" in top and split_path(path)[0] in ("linear", "angular"):
        path = f"twist.{path}"
    set_path(fields, path, 0)
    message = (await types.conform(dataclasses.replace(bare, message=fields))).message
    zero = dict(leaves(message)).get(path)
    if not isinstance(zero, int | float):
        raise InvalidArgumentError(f"{path} of {bare.type} is not a number.")
    stamps = {"stamp": message.get("stamp"), "header.stamp": message.get("header", {}).get("stamp")}
    holders = {name for name, each in top.items() if each.is_message}
    unset = [name for name, stamp in stamps.items() if split_path(name)[0] in holders and is_unset(stamp)]
    version = types.definitions.ros_version
    return Template(bare.name, bare.type, path, message, given, unset, version, isinstance(zero, int))


async def require_alone(robot: Robot, topic: str, remediation: str) -> None:
    """Raise BusyError if another node publishes the topic, since its commands would mix with the signal."""
    if others := await other_publishers(robot, topic):
        raise BusyError(
            f"{', '.join(others)} also publishes on {topic}, and would mix its commands with the signal.",
            remediation,
            publishers=others,
        )


async def driven_by(robot: Robot, template: Template, rest: float) -> DrivenField:
    """Ask the topic's component for the limits on a signal that varies around the value `rest`."""
    return await (await owner_of(robot, template.write(rest))).drive_field(template, rest)
