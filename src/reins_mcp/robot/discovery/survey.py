"""A survey: one view of the ROS graph that all kinds of component share, so that no query is repeated."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from reins_mcp.links.session import Endpoint, Endpoints, NodeDetails, Reader
from reins_mcp.links.writes import Publish, Write
from reins_mcp.robot.discovery.options import Entry, Options
from reins_mcp.safety.actuator import Actuator
from reins_mcp.settings.sections import Settings

logger = logging.getLogger(__name__)

T = TypeVar("T")
OptionsT = TypeVar("OptionsT", bound=Options)

# By how their node names begin.
_OBSERVERS = ("record", "rosbag", "rostopic", "_ros2cli", "foxglove", "plotjuggler", "rqt", "rviz")
_SENSOR_PACKAGES = ("sensor_msgs/", "nav_msgs/", "tf2_msgs/", "rosgraph_msgs/", "vision_msgs/")


@dataclass(frozen=True)
class Seen:
    """The lidars and velocity topics that earlier surveys found.

    They are remembered so that, when a node leaves the graph, the remaining topics keep their roles.
    """

    scans: set[str] = field(default_factory=set)
    """Every lidar that has been published, so that one which vanishes is missed."""
    bases: set[str] = field(default_factory=set)
    """The topic of every base. Its sensors may outlast it, and are no other base's."""
    outranked: set[str] = field(default_factory=set)
    """The Twist topics that were no base's. They do not become one when the real base leaves."""


class Survey:
    """One view of the ROS graph, which caches each query. `topics` gives each topic's type."""

    def __init__(
        self, reader: Reader, topics: dict[str, str], settings: Settings, entries: Mapping[str, Entry] = {}
    ) -> None:
        self.reader = reader
        self.topics = topics
        self.settings = settings
        self.components: list[Actuator] = []
        """What has been discovered so far. A kind sees those of the kinds that come before it."""
        self.own_topic: str | None = None
        """The velocity topic of this robot, where the graph may hold several robots."""
        self.other_robots: tuple[str, ...] = ()
        """The namespaces of the other robots, each with its final slash."""
        self.foreign_sensors: set[str] = set()
        """Topics that measure something other than a base, such as an aircraft's odometry."""
        self.seen = Seen()
        self.faults: list[str] = []
        """A sentence for each plug-in that failed in this survey."""
        self._entries = entries
        self._by_type: dict[str, list[str]] = {}
        for topic, type_name in topics.items():
            self._by_type.setdefault(type_name, []).append(topic)
        self._assigned = {name: entry.kind for entry in entries.values() for name in entry.options.commands}
        self._answers: dict[object, asyncio.Task[Any]] = {}
        self._endpoints: dict[str, asyncio.Task[dict[str, Endpoints]]] = {}
        self._publishers: dict[str, asyncio.Task[dict[str, tuple[Endpoint, ...]]]] = {}

    def configured(self, kind: str, model: type[OptionsT]) -> dict[str, OptionsT]:
        """The options of each entry of `components:` that has this kind, by the component's name."""
        entries = ((name, entry.options) for name, entry in self._entries.items() if entry.kind == kind)
        return {name: options for name, options in entries if isinstance(options, model)}

    def configured_commands(self, name: str) -> tuple[str, ...]:
        """The topics and actions of the entry of `components:` with this name."""
        return self._entries[name].options.commands if name in self._entries else ()

    def assigned_kind(self, name: str) -> str | None:
        """The kind of the `components:` entry that lists this topic or action, or None."""
        return self._assigned.get(name)

    def claimant(self, topic: str) -> Actuator | None:
        """The component that takes commands on this topic, among those found so far, or None."""
        write = Publish(topic, self.topics.get(topic, ""), {})
        return next((component for component in self.components if claims(component, write)), None)

    def is_free(self, topic: str) -> bool:
        """Whether neither the settings nor an earlier kind has taken a topic."""
        return topic not in self._assigned and self.claimant(topic) is None

    def own(self, topics: Sequence[str]) -> list[str]:
        """The topics that are not another robot's."""
        return [topic for topic in topics if not topic.startswith(self.other_robots)]

    async def subscribed(self, types: Collection[str]) -> list[str]:
        """The topics of these types that have a subscriber, other than tools such as rosbag and RViz."""
        sides = await self.endpoints_of(self.of_type(types))
        return [topic for topic, side in sides.items() if acting_nodes(side)]

    async def wanted_type(self, topic: str) -> str:
        """The type that a topic's subscribers want. On ROS 2 its publishers may have another."""
        subscribers = (await self.endpoints(topic)).subscribers
        return next((end.type for end in subscribers if end.type), self.topics[topic])

    def of_type(self, types: Collection[str]) -> list[str]:
        """The listed topics of these types, sorted, whether or not any node publishes them."""
        return sorted(topic for type_name in set(types) for topic in self._by_type.get(type_name, ()))

    async def published(self, types: Collection[str]) -> list[str]:
        """The topics of these types that some node publishes. A subscriber alone also lists a topic."""

        async def ask() -> list[str]:
            return [
                topic for topic, nodes in (await self.publishers_of(self.of_type(types))).items() if nodes
            ]

        return list(await self.once(("published", frozenset(types)), ask))

    async def endpoints(self, topic: str) -> Endpoints:
        """The publishers and subscribers of one topic."""
        return (await self.endpoints_of([topic]))[topic]

    async def endpoints_of(self, topics: Sequence[str]) -> dict[str, Endpoints]:
        """The publishers and subscribers of each topic. Those not yet cached are fetched together."""
        return await _batched(topics, self._endpoints, self.reader.endpoints_of)

    async def publishers_of(self, topics: Sequence[str]) -> dict[str, set[str]]:
        """The nodes that publish each topic."""
        is_apart = self.reader.lists_publishers_separately
        whole = await self.endpoints_of(
            [topic for topic in topics if topic in self._endpoints or not is_apart]
        )
        ends = {topic: sides.publishers for topic, sides in whole.items()}
        ends |= await _batched(
            [t for t in topics if t not in whole], self._publishers, self.reader.publishers_of
        )
        return {topic: {end.node for end in ends[topic]} for topic in topics}

    async def ask_about(self, types: Collection[str]) -> None:
        """Prefetch the endpoints of all topics of these types. For sensors the publishers are enough."""
        is_apart = self.reader.lists_publishers_separately
        sensors = {name for name in types if is_apart and name.startswith(_SENSOR_PACKAGES)}
        await asyncio.gather(
            self.endpoints_of(self.of_type(set(types) - sensors)), self.publishers_of(self.of_type(sensors))
        )

    async def node(self, node: str) -> NodeDetails:
        """The topics and services of one node."""
        return await self.once(("node", node), lambda: self.reader.node_details(node))

    async def services(self) -> list[str]:
        """The names of all services in the graph."""
        return await self.once("services", self.reader.services)

    async def actions(self) -> list[str]:
        """The names of all actions in the graph."""
        return await self.once("actions", self.reader.actions)

    async def once(self, key: object, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run `ask` the first time that `key` is used in this survey, and give every caller its outcome."""
        if key not in self._answers:
            self._answers[key] = _start(ask())
        answer: T = await asyncio.shield(self._answers[key])
        return answer


def claims(component: Actuator, write: Write) -> bool:
    """Whether a component claims a write.

    If a plug-in's `claims` raises, its `commands` decide, so that the other kinds are still discovered.
    """
    try:
        return component.claims(write)
    except Exception:
        logger.exception("The %s did not say whether it takes %s", component.name, write.name)
        return write.name in component.commands


def acting_nodes(sides: Endpoints) -> set[str]:
    """The nodes that subscribe to a topic, without tools that only record or display it."""
    return {end.node for end in sides.subscribers if not end.node.rpartition("/")[2].startswith(_OBSERVERS)}


async def _batched(
    topics: Sequence[str],
    batches: dict[str, asyncio.Task[dict[str, T]]],
    question: Callable[[Sequence[str]], Awaitable[list[T]]],
) -> dict[str, T]:
    """The answer for each topic. Those that are in no batch yet are asked for together."""

    async def ask() -> dict[str, T]:
        return dict(zip(new, await question(new), strict=True))

    if new := [topic for topic in topics if topic not in batches]:
        batches |= dict.fromkeys(new, _start(ask()))
    for batch in {batches[topic] for topic in topics}:
        await asyncio.shield(batch)
    return {topic: batches[topic].result()[topic] for topic in topics}


def _start(question: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(question)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
