"""Finding the bases in the ROS graph: the topics that reach each, and the one that Reins publishes on."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from reins_mcp.components.base.wiring import Wiring, read_wiring
from reins_mcp.errors import did_you_mean
from reins_mcp.messages.names import namespace
from reins_mcp.messages.velocity import ACKERMANN_TYPES
from reins_mcp.robot.component import names_for
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.options import TopicOptions
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.settings.sections import GraphName

_NAME = "base"


class BaseOptions(TopicOptions):
    """The settings of a `base` entry under `components:`."""

    odom_topic: GraphName | None = None
    """Its odometry. By default discovered."""
    scan_topic: GraphName | None = None
    """Its lidar. By default discovered."""


@dataclass(frozen=True)
class Layout:
    """The command topics and the driver nodes of one base."""

    name: str
    types: Mapping[str, str]
    """The type of every topic that reaches the base. The first is one that its driver acts on."""
    input_topics: tuple[str, ...]
    """The topics on which Reins may drive it. With several it cannot choose, but a stop goes to all."""
    drivers: frozenset[str] = frozenset()
    options: BaseOptions | None = None
    is_own: bool = True
    is_default: bool = False
    forwarders: frozenset[str] = frozenset()
    """The muxes and smoothers that pass commands on toward its driver."""

    @property
    def end(self) -> str:
        """The topic that the driver subscribes to, after any mux or smoother."""
        return next(iter(self.types))

    @property
    def is_steered(self) -> bool:
        """Whether the driver takes Ackermann commands."""
        return self.types[self.end] in ACKERMANN_TYPES


async def read_layouts(survey: Survey) -> list[Layout]:
    """The layouts of all configured and discovered bases, computed once for each survey."""

    async def read() -> list[Layout]:
        wiring = await read_wiring(survey)
        configured = survey.configured("base", BaseOptions) | survey.configured("steered_base", BaseOptions)
        given = [
            dataclasses.replace(
                _layout(wiring, [wiring.end_of(o.topic)]), name=name, input_topics=(o.topic,), options=o
            )
            for name, o in configured.items()
            if o.topic in wiring.types
        ]
        found = [
            each for each in _discovered(wiring) if not any(each.types.keys() & g.types.keys() for g in given)
        ]
        return _named(_with_setting(wiring, [*given, *found], survey.settings.base.cmd_vel_topic))

    return await survey.once("bases", read)


def _discovered(wiring: Wiring) -> list[Layout]:
    """The layouts that the graph shows. A driver's topics of one kind in one namespace are one base."""
    groups: dict[object, list[str]] = {}
    for end in wiring.ends:
        key = (frozenset(wiring.drivers(end)), namespace(end), wiring.types[end] in ACKERMANN_TYPES)
        groups.setdefault(key, []).append(end)
    return [_layout(wiring, ends) for ends in groups.values()]


def _layout(wiring: Wiring, ends: list[str]) -> Layout:
    types = {topic: wiring.types[topic] for end in ends for topic in wiring.upstream(end)}
    input_topics = sorted({entrance for end in ends for entrance in wiring.input_topics(end)})
    readers = (node for topic in types for node in wiring.readers.get(topic, ()))
    forwarders = frozenset(filter(wiring.forwards, readers))
    return Layout("", types, tuple(input_topics), frozenset(wiring.drivers(ends[0])), forwarders=forwarders)


def _with_setting(wiring: Wiring, layouts: list[Layout], topic: str | None) -> list[Layout]:
    """`base.cmd_vel_topic` names this robot's base. Any other that was discovered is another robot's."""
    if topic is None or topic not in wiring.types or wiring.mux_before(topic):
        # A vehicle that also takes a Twist is driven by that.
        plain = [each for each in layouts if not each.is_steered]
        is_one = len(plain) == 1 and all(each.drivers == plain[0].drivers for each in layouts)
        return [dataclasses.replace(each, is_default=is_one and not each.is_steered) for each in layouts]
    own = next((each for each in layouts if topic in each.types), None) or _layout(wiring, [topic])
    others = (each for each in layouts if each is not own)
    return [
        dataclasses.replace(own, input_topics=own.input_topics if own.options else (topic,), is_default=True),
        *(
            dataclasses.replace(
                each, is_own=bool(each.options or (each.drivers & own.drivers and _beside(each, own)))
            )
            for each in others
        ),
    ]


def _beside(one: Layout, other: Layout) -> bool:
    return namespace(one.end) == namespace(other.end)


def _named(layouts: list[Layout]) -> list[Layout]:
    names = names_for(_NAME, [each.end for each in layouts])
    return [
        dataclasses.replace(each, name=each.name or (_NAME if each.is_default else name))
        for each, name in zip(layouts, names, strict=True)
    ]


async def find_base(survey: Survey) -> Finding:
    """The `base` capability: the topic that is driven when a call names no component."""
    wiring, own = await read_wiring(survey), [each for each in await read_layouts(survey) if each.is_own]
    if fault := misconfigured(survey, wiring):
        return fault
    own = [each for each in own if each.is_default] or own
    if not (candidates := sorted({entrance for each in own for entrance in each.input_topics})):
        return Absent(
            _NAME,
            "No node subscribes to a base's Twist, TwistStamped or Ackermann topic, so there is no "
            "base to drive.",
            "Start the base's driver, or set base.cmd_vel_topic.",
        )
    if len(candidates) > 1:
        return Capability.ambiguous(_NAME, "base.cmd_vel_topic", candidates)
    (topic,), drivers = candidates, own[0].drivers
    details = {"topic": topic, "type": wiring.types[topic]}
    if survey.settings.base.cmd_vel_topic or own[0].options:
        return Capability(_NAME, "CONFIRMED", "It is set in the configuration.", details)
    if wired := drivers & wiring.odometry_publishers:
        return Capability(_NAME, "CONFIRMED", f"It reaches {min(wired)}, which publishes odometry.", details)
    return Capability(
        _NAME, "LIKELY", f"It is the only velocity command, and reaches {min(drivers)}.", details
    )


def misconfigured(survey: Survey, wiring: Wiring) -> Absent | None:
    """The finding that says what is wrong with `base.cmd_vel_topic`, or None if nothing is."""
    if (topic := survey.settings.base.cmd_vel_topic) is None:
        return None
    if topic not in wiring.types and (owner := survey.claimant(topic)):
        reason = f"base.cmd_vel_topic is {topic}, which belongs to the {owner.name}."
        remediation = f"If it does drive a base, set `components: {{base: {{kind: base, topic: {topic}}}}}`."
    elif topic not in wiring.types:
        reason = f"base.cmd_vel_topic is {topic}, but the robot has no such Twist or TwistStamped topic."
        reason += did_you_mean(topic, wiring.types)
        remediation = "Start the base's driver, or correct the setting."
    elif mux := wiring.mux_before(topic):
        reason = (
            f"base.cmd_vel_topic is {topic}, which is the output of {mux}: writing there would bypass its "
            "locks."
        )
        remediation = f"Set it to one of the mux's inputs: {', '.join(wiring.input_topics(topic))}."
    else:
        return None
    return Absent(_NAME, reason, remediation, is_configured=True)


async def own_topic(survey: Survey) -> str | None:
    """The command topic of this robot's base, or None if it is missing or ambiguous."""
    base = await survey.once("base", lambda: find_base(survey))
    return base.topic if isinstance(base, Capability) and base.is_usable else None


async def other_robots(survey: Survey, topic: str) -> tuple[str, ...]:
    """The namespaces, each ending in a slash, of the bases other than the one behind `topic`.

    Their lidars say nothing about this base's path.
    """
    wiring = await read_wiring(survey)

    async def spaces() -> set[str]:
        survey.seen.bases.update(wiring.ends)
        return {namespace(end) + "/" for end in survey.seen.bases}

    every, mine = await survey.once("base namespaces", spaces), (topic, wiring.end_of(topic))
    if not any(each in wiring.ends for each in mine):
        return ()
    return tuple(every - {each[: at + 1] for each in mine for at, sign in enumerate(each) if sign == "/"})
