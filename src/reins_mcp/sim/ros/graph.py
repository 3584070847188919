"""Topics and services, with their publishers and subscribers."""

import copy
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Self

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.definitions import Definitions
from reins_mcp.messages.names import resolve_name
from reins_mcp.sim.clock import Clock
from reins_mcp.sim.journal import Journal
from reins_mcp.sim.ros.parameter_server import ParameterServer
from reins_mcp.sim.ros.payloads import Message, Payloads


@dataclass(eq=False)
class Subscription:
    """A node's subscription to a topic. If `journaled`, what it receives is written to the `--log` file."""

    node: str
    deliver: Callable[[Message], object]
    best_effort: bool = True
    """On ROS 2, a subscription that is not gets nothing from a publisher that is."""
    journaled: bool = True


@dataclass(eq=False)
class Topic:
    """A topic with its publishers and subscriptions. `frozen` is set by `Graph.freeze`."""

    name: str
    type: str
    publishers: list["Publisher"] = field(default_factory=list)
    subscriptions: list[Subscription] = field(default_factory=list)
    frozen: str | None = None
    on_subscribed: list[Callable[[], None]] = field(default_factory=list)

    def subscribe(self, subscription: Subscription) -> None:
        """Add a subscription and call the `on_subscribed` callbacks. Latched messages are not delivered."""
        self.subscriptions.append(subscription)
        for callback in self.on_subscribed:
            callback()


@dataclass(frozen=True)
class Service:
    """A service and its handler. If `journaled`, its requests are written to the `--log` file."""

    node: str
    type: str
    handle: Callable[[Message], Message | Awaitable[Message | None] | None]
    journaled: bool = True


class Publisher:
    """A node's publisher on a topic. It keeps its last `latch` messages in `latched`."""

    def __init__(self, graph: "Graph", node: str, topic: Topic, latch: int, best_effort: bool) -> None:
        self.node, self.topic, self.best_effort = node, topic, best_effort
        self.latched: deque[Message] = deque(maxlen=latch)
        self.last: Message | None = None
        self._graph = graph
        self._sequence = 0
        topic.publishers.append(self)

    @property
    def wanted(self) -> bool:
        """Whether the topic has a subscriber. Compute nothing for a topic that has none."""
        return bool(self.topic.subscriptions)

    def publish(self, message: Message) -> None:
        """Send a message, whose omitted fields are zero. Times may be seconds."""
        if self.topic.frozen == "silent":
            return
        if self.topic.frozen is None or self.last is None:
            self.last = self._graph.payloads.complete(self.topic.type, message)
            self._sequence += 1
            if "seq" in self.last.get("header", ()):
                self.last["header"]["seq"] = self._sequence
            self.latched.append(self.last)
        self.deliver(self.last, self.topic.subscriptions)

    def deliver(self, message: Message, subscriptions: list[Subscription]) -> None:
        """Pass a complete message to those of the subscriptions whose QoS is compatible."""
        reached = [each for each in subscriptions if each.best_effort or not self.best_effort]
        if any(each.journaled for each in reached):
            self._graph.journal.record(self.topic.name, message)
        for subscription in reached:
            subscription.deliver(message)


class Graph:
    """The topics, services and ROS 1 parameters of the simulated ROS system."""

    def __init__(self, ros_version: int, clock: Clock, journal: Journal, namespace: str = "") -> None:
        self.ros_version, self.clock, self.journal = ros_version, clock, journal
        self.namespace = resolve_name(namespace) if namespace.strip("/") else ""
        self.definitions = Definitions(ros_version)
        self.payloads = Payloads(self.definitions)
        self.parameter_server = ParameterServer()
        self.topics: dict[str, Topic] = {}
        self.services: dict[str, Service] = {}
        self.on_reset: list[Callable[[], object]] = []
        self._remapped: tuple[str, ...] = ()

    def under(self, namespace: str) -> Self:
        """Return a view of this graph in one robot's namespace. As with Nav2, each has its own TF topics."""
        view = copy.copy(self)
        view.namespace, view._remapped = namespace, ("/tf", "/tf_static", "/diagnostics")
        return view

    def resolve(self, name: str) -> str:
        """Return an absolute name. A relative name, or one that `under` remaps, goes in the namespace."""
        if name in self._remapped:
            return self.namespace + name
        return name if name.startswith("/") else f"{self.namespace}/{name}"

    def topic(self, name: str, type_name: str) -> Topic:
        """Return the topic with this absolute name, and create it with this type if it is new."""
        return self.topics.setdefault(name, Topic(name, type_name))

    def prune(self, topic: Topic) -> None:
        """Remove a topic if it has no publisher and no subscriber."""
        if not topic.publishers and not topic.subscriptions:
            self.topics.pop(topic.name, None)

    async def call(self, name: str, request: Message) -> Message:
        """Call a service by its absolute name, and return the response with omitted fields filled in."""
        service = self.services[name]
        request = self.payloads.complete(f"{service.type}_Request", request)
        if service.journaled:
            self.journal.record(name, request)
        response = service.handle(request)
        if isinstance(response, Awaitable):
            response = await response
        return self.payloads.complete(f"{service.type}_Response", response)

    def freeze(self, topic: str, how: str | None) -> None:
        """Make a topic `silent`, or `repeat` its last message, or (None) work again."""
        if topic not in self.topics or how not in ("silent", "repeat", None):
            raise InvalidArgumentError(f"{topic} cannot be frozen as {how}.")
        self.topics[topic].frozen = how

    def reset(self) -> None:
        """Unfreeze all topics, reset the parameter server, and call the `on_reset` callbacks."""
        for topic in self.topics.values():
            topic.frozen = None
        self.parameter_server.reset()
        for callback in self.on_reset:
            callback()
