"""Where a base takes its velocity commands."""

from dataclasses import dataclass
from functools import cached_property

from reins_mcp.errors import did_you_mean
from reins_mcp.messages.velocity import TWIST, TWIST_STAMPED
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.survey import Survey

ODOMETRY_TYPES = ("nav_msgs/msg/Odometry", "turtlesim/msg/Pose", "turtlesim_msgs/msg/Pose")
_NAME = "base"
# Tools that subscribe to a topic only to record or show it, by how their names begin.
_BYSTANDERS = ("record", "rosbag", "rostopic", "_ros2cli", "foxglove", "plotjuggler", "rqt", "rviz")


@dataclass(frozen=True)
class Wiring:
    """How velocity commands flow: through muxes, smoothers and the like, to the nodes that act on them."""

    readers: dict[str, set[str]]
    """The nodes that subscribe to each Twist topic that has any."""
    writers: dict[str, set[str]]
    odometers: set[str]
    """The nodes that publish odometry."""

    def inputs(self, node: str) -> list[str]:
        return self._inputs.get(node, [])

    def forwards(self, node: str) -> bool:
        return node in self._forwarders

    @cached_property
    def _inputs(self) -> dict[str, list[str]]:
        inputs: dict[str, list[str]] = {}
        for topic, nodes in self.readers.items():
            for node in nodes:
                inputs.setdefault(node, []).append(topic)
        return inputs

    @cached_property
    def _forwarders(self) -> set[str]:
        """The nodes that read one velocity topic and write another, which has a reader."""
        writing = {node for topic, nodes in self.readers.items() for node in self.writers[topic] - nodes}
        return (writing & self._inputs.keys()) - self.odometers

    def drivers(self, topic: str) -> set[str]:
        return {node for node in self.readers.get(topic, ()) if not self.forwards(node)}

    def mux_before(self, topic: str, seen: frozenset[str] = frozenset()) -> str | None:
        """The mux whose output reaches this topic, directly or through other forwarders."""
        for node in sorted(filter(self.forwards, self.writers.get(topic, set()) - seen)):
            if len(self.inputs(node)) > 1 or "mux" in node.rpartition("/")[2]:
                return node
            if mux := self.mux_before(self.inputs(node)[0], seen | {node}):
                return mux
        return None

    def entrances(self, topic: str, seen: frozenset[str] = frozenset()) -> list[str]:
        """Where to write to reach a topic: itself, or the inputs of the mux before it."""
        mux = self.mux_before(topic)
        if mux is None:
            return [topic]
        ways = (self.entrances(way, seen | {mux}) for way in self.inputs(mux) if mux not in seen)
        return sorted({entrance for way in ways for entrance in way})

    def ends(self) -> list[str]:
        """The topics that a base acts on. Those of a node that also publishes odometry outrank the rest."""
        ends = [topic for topic in self.readers if self.drivers(topic)]
        return [topic for topic in ends if self.drivers(topic) & self.odometers] or ends

    def end_of(self, topic: str) -> str:
        """The topic on which commands to this one arrive."""
        return next((end for end in self.ends() if topic in self.entrances(end)), topic)


async def read_wiring(survey: Survey) -> Wiring:
    async def read() -> Wiring:
        readers, writers = {}, {}
        for topic, sides in (await survey.endpoints_of(survey.of_type((TWIST, TWIST_STAMPED)))).items():
            writers[topic] = {end.node for end in sides.publishers}
            if nodes := {end.node for end in sides.subscribers if not _is_bystander(end.node)}:
                readers[topic] = nodes
        odometry = (await survey.endpoints_of(survey.of_type(ODOMETRY_TYPES))).values()
        return Wiring(readers, writers, {end.node for sides in odometry for end in sides.publishers})

    return await survey.once("wiring", read)


def _is_bystander(node: str) -> bool:
    return node.rpartition("/")[2].startswith(_BYSTANDERS)


async def command_type(survey: Survey, topic: str) -> str:
    """The type that a topic's subscribers want. On ROS 2 its publishers may have another."""
    subscribers = (await survey.endpoints(topic)).subscribers
    return next((end.type for end in subscribers if end.type), survey.topics[topic])


async def find_base(survey: Survey) -> Finding:
    wiring = await read_wiring(survey)
    if configured := survey.settings.base.cmd_vel_topic:
        return await _configured(survey, wiring, configured)
    candidates = sorted({entrance for end in wiring.ends() for entrance in wiring.entrances(end)})
    if not candidates:
        return Absent(
            _NAME,
            "No node subscribes to a Twist or TwistStamped topic, so there is no base to drive.",
            "Start the base's driver, or set base.cmd_vel_topic.",
        )
    if len(candidates) > 1:
        return Capability.ambiguous(_NAME, "base.cmd_vel_topic", candidates)
    (topic,) = candidates
    drivers = wiring.drivers(wiring.end_of(topic))
    details = {"topic": topic, "type": await command_type(survey, topic)}
    if wired := drivers & wiring.odometers:
        return Capability(_NAME, "CONFIRMED", f"It reaches {min(wired)}, which publishes odometry.", details)
    return Capability(
        _NAME, "LIKELY", f"It is the only velocity command, and reaches {min(drivers)}.", details
    )


async def _configured(survey: Survey, wiring: Wiring, topic: str) -> Finding:
    if topic not in wiring.writers:
        reason = f"base.cmd_vel_topic is {topic}, but the robot has no such Twist or TwistStamped topic."
        remediation = "Start the base's driver, or correct the setting."
        return Absent(_NAME, reason + did_you_mean(topic, wiring.writers), remediation, is_configured=True)
    if mux := wiring.mux_before(topic):
        reason = (
            f"base.cmd_vel_topic is {topic}, which comes out of {mux}: writing there would defeat its locks."
        )
        remediation = f"Set it to one of the mux's inputs: {', '.join(wiring.entrances(topic))}."
        return Absent(_NAME, reason, remediation, is_configured=True)
    details = {"topic": topic, "type": await command_type(survey, topic)}
    return Capability(_NAME, "CONFIRMED", "It is set in the configuration.", details)
