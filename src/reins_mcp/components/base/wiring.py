"""How velocity commands flow through the graph."""

from dataclasses import dataclass
from functools import cached_property

from reins_mcp.messages.velocity import ACKERMANN_TYPES, TWIST, TWIST_STAMPED
from reins_mcp.robot.discovery.survey import Survey, acting_nodes
from reins_mcp.robot.odometry import ODOMETRY_TYPES

COMMAND_TYPES = (TWIST, TWIST_STAMPED, *ACKERMANN_TYPES)


@dataclass(frozen=True)
class Wiring:
    """How velocity commands flow: through muxes, smoothers and the like, to the nodes that act on them."""

    readers: dict[str, set[str]]
    """The nodes that subscribe to each velocity topic that has any."""
    writers: dict[str, set[str]]
    odometry_publishers: set[str]
    """The nodes that publish odometry."""
    types: dict[str, str]
    """The type that each topic's subscribers want."""
    outranked: frozenset[str] = frozenset()
    """Topics that an earlier survey left out of `ends`, in favour of a driver with odometry."""

    def inputs(self, node: str) -> list[str]:
        """The velocity topics that a node subscribes to."""
        return self._inputs.get(node, [])

    def forwards(self, node: str) -> bool:
        """Whether a node passes velocities on to another topic, as a mux or a smoother does."""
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
        return (writing & self._inputs.keys()) - self.odometry_publishers

    def drivers(self, topic: str) -> set[str]:
        """The subscribers of a topic that act on its commands instead of forwarding them."""
        return {node for node in self.readers.get(topic, ()) if not self.forwards(node)}

    def mux_before(self, topic: str, seen: frozenset[str] = frozenset()) -> str | None:
        """The mux whose output reaches this topic, directly or through other forwarders."""
        for node in sorted(filter(self.forwards, self.writers.get(topic, set()) - seen)):
            if len(self.inputs(node)) > 1 or "mux" in node.rpartition("/")[2]:
                return node
            if mux := self.mux_before(self.inputs(node)[0], seen | {node}):
                return mux
        return None

    def input_topics(self, topic: str, seen: frozenset[str] = frozenset()) -> list[str]:
        """The topics to publish on to reach `topic`: the inputs of its mux, or else `topic` itself."""
        mux = self.mux_before(topic)
        if mux is None:
            return [topic]
        ways = (self.input_topics(way, seen | {mux}) for way in self.inputs(mux) if mux not in seen)
        return sorted({entrance for way in ways for entrance in way})

    def upstream(self, topic: str) -> list[str]:
        """The topic, and every other from which commands reach it."""
        found = [topic]
        for each in found:
            for node in sorted(filter(self.forwards, self.writers.get(each, ()))):
                found += [way for way in self.inputs(node) if way not in found]
        return found

    @cached_property
    def ends(self) -> list[str]:
        """The topics that a base's driver subscribes to.

        If a driver also publishes odometry, the Twist topics of drivers that do not are left out. An
        Ackermann topic always counts, since only a vehicle takes one.
        """
        ends = [topic for topic in self.readers if self.drivers(topic)]
        steered = [topic for topic in ends if self.types[topic] in ACKERMANN_TYPES]
        measured = [topic for topic in ends if self.drivers(topic) & self.odometry_publishers]
        others = [] if measured else [topic for topic in ends if topic not in self.outranked]
        return [topic for topic in ends if topic in steered or topic in measured or topic in others]

    def end_of(self, topic: str) -> str:
        """The driver's topic that commands on `topic` reach, or `topic` itself if they reach none."""
        reached = (end for end in self.ends if topic in self.upstream(end))
        return topic if topic in self.ends else next(reached, topic)


async def read_wiring(survey: Survey) -> Wiring:
    """Read the flow of velocity commands, once for each survey.

    Topics that the settings or an earlier kind gave to something other than a base are left out.
    """

    async def read() -> Wiring:
        topics = [
            topic
            for topic in survey.of_type(COMMAND_TYPES)
            if survey.is_free(topic) or survey.assigned_kind(topic) in ("base", "steered_base")
        ]
        sides = await survey.endpoints_of(topics)
        odometry = await survey.publishers_of(survey.of_type(ODOMETRY_TYPES))
        wiring = Wiring(
            {topic: nodes for topic in topics if (nodes := acting_nodes(sides[topic]))},
            {topic: {end.node for end in sides[topic].publishers} for topic in topics},
            set[str]().union(*odometry.values()),
            {topic: await survey.wanted_type(topic) for topic in topics},
            frozenset(survey.seen.outranked),
        )
        survey.seen.outranked.update(t for t in wiring.readers if wiring.drivers(t) and t not in wiring.ends)
        return wiring

    return await survey.once("wiring", read)
