"""What a field of a topic drives, which decides its limits and its stop."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from reins_mcp.errors import BusyError, InvalidArgumentError
from reins_mcp.links.writes import Message, Publish
from reins_mcp.messages.paths import leaves, set_path, split_path
from reins_mcp.robot.discovery.gimbal import COMMAND_TYPE, RATE, TRAJ, quiet
from reins_mcp.robot.raw.publishing import UnknownMessage, publish_job, quote, resolve_publish
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning import gimbal
from reins_mcp.robot.tuning.injection import Span, Template, is_unset
from reins_mcp.robot.tuning.joints import JointCommand, joint_command
from reins_mcp.safety.policy import UNLIMITED


async def make_template(robot: Robot, topic: str, path: str, extra_fields: Message | None) -> Template:
    """`extra_fields` may be nested, or keyed by paths."""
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


async def other_publishers(robot: Robot, topic: str) -> list[str]:
    return sorted({end.node for end in (await (await robot.link.reader()).endpoints(topic)).publishers})


async def require_alone(robot: Robot, topic: str, remediation: str) -> None:
    if others := await other_publishers(robot, topic):
        raise BusyError(
            f"{', '.join(others)} also publishes on {topic}, and would mix its commands with the signal.",
            remediation,
            publishers=others,
        )


@dataclass(frozen=True)
class Driven:
    template: Template
    stop: Publish | None
    ending: str
    """What else is sent and how it ends, for the summary."""
    is_limited: bool
    check: Callable[[Span], None]
    """Raises unless the field may do all that."""
    basis: Mapping[str, float] = field(default_factory=dict)


async def driven_by(robot: Robot, template: Template, rest: float) -> Driven:
    """`rest` is the value that quiets a topic of which nothing else is known."""
    if template.type == COMMAND_TYPE:
        return await _gimbal(robot, template)
    joints = await joint_command(robot, template.write(rest))
    if joints:
        _require_whole(template, joints)
    elif not isinstance(await publish_job(robot, template.write(rest), None), UnknownMessage):
        raise InvalidArgumentError(
            f"{template.topic} takes goals or a base's velocities, which cannot be driven this way.",
            "Use the topic of the controller beneath it.",
        )
    bound = robot.settings.safety.bounds.get(template.topic)
    stop: Publish | None = template.write(rest)
    if bound and bound.stop is not None:
        stop = await (await robot.link.types()).conform(Publish(template.topic, template.type, bound.stop))
    elif joints:
        # A zero position would be a move.
        stop = None if joints.quantity == "position" else _zeroed(template, list(joints.joints))
    limited = bool(joints or (bound and bound.fields))
    others = {path: value for path, value in leaves(template.fields) if path != template.path and value}
    sentences = (
        f"The other fields are {quote(others)}." if others else "",
        f"Then publish {quote(stop.message)}." if stop else "The joint then holds its last setpoint.",
        "" if limited else UNLIMITED,
    )

    def check(span: Span) -> None:
        if joints:
            for value in span.extremes:
                joints.check(template.write(value).message)
            for path in joints.joints:
                for travel in (
                    span.integrals if path == template.path else [others.get(path, 0) * span.seconds]
                ):
                    joints.check_travel(path, travel)

    return Driven(template, stop, " ".join(filter(None, sentences)), limited, check)


def _require_whole(template: Template, joints: JointCommand) -> None:
    """A joint that is left out would be sent a zero."""
    missing = [
        joint.name for path, joint in joints.joints.items() if path not in (template.path, *template.given)
    ]
    if missing:
        raise InvalidArgumentError(
            f"{template.topic} also commands {', '.join(missing)}.",
            f"Give all {len(joints.joints)} values as extra_fields.data.",
        )


def _zeroed(template: Template, paths: Sequence[str]) -> Publish:
    write = template.write(0.0)
    for path in paths:
        set_path(write.message, path, 0.0)
    return write


async def _gimbal(robot: Robot, template: Template) -> Driven:
    kind, _, direction = template.path.partition("_")
    if kind not in ("rate", "traj") or direction not in gimbal.AXES:
        raise InvalidArgumentError(
            f"A gimbal's signal goes to rate_ or traj_ yaw or pitch, not {template.path}."
        )
    mode = TRAJ if kind == "traj" else RATE
    fields = {"mode": mode, **template.fields}
    if fields["mode"] != mode:
        raise InvalidArgumentError(f"The gimbal ignores {template.path} unless mode is {mode}.")
    states = await gimbal.read_axes(robot, template.topic)
    (other,) = set(gimbal.AXES) - {direction}
    # TRAJ sets both axes, and would send one that is left out to zero.
    if kind == "traj" and not fields.get("traj_frame_id"):
        fields.setdefault(f"traj_{other}", states[other].setpoint or 0.0)
    template = dataclasses.replace(template, fields=fields)
    beside = fields.get(f"{kind}_{other}", 0.0)
    frame = f" Angles are relative to {fields['traj_frame_id']}." if fields.get("traj_frame_id") else ""

    def check(span: Span) -> None:
        for value in span.extremes:
            gimbal.check_command(
                template.write(value).message, states, span.seconds, {direction: span.integrals}
            )

    ending = f"{kind}_{other} is {beside:.3g}.{frame} Then hold the gimbal with zero rates."
    return Driven(template, quiet(template.topic), ending, True, check, {"beside": beside})
