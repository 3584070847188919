"""A node: what a part uses to appear in the graph. Names without a leading / are in the robot's namespace."""

from collections.abc import Awaitable, Callable
from typing import Any

from reins_mcp.sim.clock import Clock
from reins_mcp.sim.journal import Journal
from reins_mcp.sim.ros.actionlib import ActionlibServer
from reins_mcp.sim.ros.actions import Accept, ActionServer, Execute, Ros2ActionServer
from reins_mcp.sim.ros.graph import Graph, Publisher, Service, Subscription
from reins_mcp.sim.ros.parameters import NodeParameters, Parameter
from reins_mcp.sim.ros.payloads import Message

_LEVELS = ("debug", "info", "warn", "error", "fatal")
_SKIP_WHEN_BEHIND_SEC = 0.25


class NodeGraph(Graph):
    """The graph of topics and services, with its nodes and their actions."""

    def __init__(self, ros_version: int, clock: Clock, journal: Journal, namespace: str = "") -> None:
        super().__init__(ros_version, clock, journal, namespace)
        self.nodes: dict[str, Node] = {}
        self.actions: dict[str, ActionServer] = {}


class Node:
    """A simulated ROS node, with one interface for ROS 1 and ROS 2. Creating it adds it to the graph."""

    def __init__(self, graph: NodeGraph, name: str) -> None:
        self.graph, self.name = graph, name
        graph.nodes[name] = self
        self.parameters = NodeParameters(graph, name)
        self._static: dict[str, Message] = {}
        self._publishers: dict[str, Publisher] = {}
        if graph.ros_version == 1:
            self._rosout = self.publisher("/rosout", "rosgraph_msgs/msg/Log")
        else:
            self._rosout = self.publisher("/rosout", "rcl_interfaces/msg/Log", latch=20)

    def header(self, frame: str = "") -> Message:
        """Return a Header for this frame, stamped now."""
        return {"stamp": self.graph.clock.now(), "frame_id": frame}

    def publisher(self, topic: str, type_name: str, latch: int = 0, best_effort: bool = False) -> Publisher:
        """The node's publisher on a topic. `latch` is how many messages it keeps for later subscribers."""
        name = self.graph.resolve(topic)
        if name not in self._publishers:
            lossy = best_effort and self.graph.ros_version == 2
            found = self.graph.topic(name, type_name)
            self._publishers[name] = Publisher(self.graph, self.name, found, latch, lossy)
        return self._publishers[name]

    def stream(
        self,
        topic: str,
        type_name: str,
        rate_hz: float,
        read: Callable[[], Message | None],
        best_effort: bool = False,
    ) -> Publisher:
        """Publish what `read` gives at a fixed rate, calling it only while somebody listens."""
        publisher = self.publisher(topic, type_name, best_effort=best_effort)
        clock, ticking = self.graph.clock, False

        def tick() -> None:
            nonlocal ticking
            if not publisher.wanted:
                publisher.last, ticking = None, False
                return
            clock.at_next_period(1 / rate_hz, tick)
            if clock.lag() < _SKIP_WHEN_BEHIND_SEC and (message := read()) is not None:
                publisher.publish(message)

        def resume() -> None:
            nonlocal ticking
            if publisher.wanted and not ticking:
                ticking = True
                clock.at_next_period(1 / rate_hz, tick)

        publisher.topic.on_subscribed.append(resume)
        resume()
        return publisher

    def subscribe(self, topic: str, type_name: str, on_message: Callable[[Message], object]) -> None:
        """Receive whole messages, with times as that version of ROS spells them. They are logged."""
        found = self.graph.topic(self.graph.resolve(topic), type_name)
        found.subscribe(Subscription(self.name, on_message))

    def service(
        self,
        name: str,
        type_name: str,
        handle: Callable[[Message], Message | Awaitable[Message | None] | None],
        journaled: bool = True,
    ) -> None:
        """Offer a service. `handle` may be a coroutine function, and fails the call with a `RobotError`."""
        self.graph.services[self.graph.resolve(name)] = Service(self.name, type_name, handle, journaled)

    def action(
        self, name: str, type_name: str, execute: Execute, accept: Accept | None = None
    ) -> ActionServer:
        """Offer an action, as ROS 2's or as actionlib's topics. See `ActionServer`."""
        kind = ActionlibServer if self.graph.ros_version == 1 else Ros2ActionServer
        server = kind(self, self.graph.resolve(name), type_name, execute, accept)
        self.graph.actions[server.name] = server
        return server

    def parameter(self, name: str, value: Any, **details: Any) -> Parameter:
        """Declare a parameter; `details` are those of `Parameter`. On ROS 1 it is under the node's name."""
        return self.parameters.declare(Parameter(name, value, **details))

    def static_transforms(self, *transforms: Message) -> None:
        """Add to the node's latched message on /tf_static."""
        self._static |= {transform["child_frame_id"]: transform for transform in transforms}
        publisher = self.publisher("/tf_static", "tf2_msgs/msg/TFMessage", latch=1)
        publisher.publish({"transforms": list(self._static.values())})

    def log(self, level: str, text: str) -> None:
        """Write to /rosout at debug, info, warn, error or fatal."""
        rank = _LEVELS.index(level)
        if self.graph.ros_version == 1:
            entry = {"header": self.header(), "level": 2**rank, "name": self.name}
        else:
            name = self.name[1:].replace("/", ".")
            entry = {"stamp": self.graph.clock.now(), "level": 10 * (rank + 1), "name": name}
        self._rosout.publish({**entry, "msg": text})
