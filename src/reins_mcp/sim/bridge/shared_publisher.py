"""Publishes clients' messages. The bridge has one publisher for each topic, which outlives its last
client.
"""

import asyncio
import time
from typing import Protocol

from reins_mcp.sim.bridge.connection import Connection
from reins_mcp.sim.part import Context
from reins_mcp.sim.ros.graph import Publisher, Topic
from reins_mcp.sim.ros.node import Node
from reins_mcp.sim.ros.payloads import Message

_LINGER_SEC = 10.0
_ROS1_REPLAY_SEC = 1.0
_ROS1_CONNECT_SEC = 0.02
_ROS1_REPLAY_CHANCE = 0.1
_ROS2_MATCH_SEC = 0.05
_ROS2_LOSS_CHANCE = 0.2


class SharedPublisherOwner(Protocol):
    """What a shared publisher uses of `Rosbridge`."""

    sim: Context
    node: Node
    shared_publishers: dict[str, "SharedPublisher"]


class SharedPublisher:
    """The bridge's publisher on one topic, shared by all clients that advertise it."""

    def __init__(self, bridge: SharedPublisherOwner, topic: Topic, latch: bool) -> None:
        self.topic = topic
        self.clients: set[Connection] = set()
        self._bridge, sim = bridge, bridge.sim
        self._publisher = Publisher(sim.graph, bridge.node.name, topic, int(latch), best_effort=False)
        self._opened_at = time.monotonic()
        self._closing: asyncio.TimerHandle | None = None
        self._early: list[Message] = []
        self._replays = sim.options.faults and sim.ros_version == 1 and not latch
        self._loses_first = (
            sim.options.faults and sim.ros_version == 2 and sim.random.random() < _ROS2_LOSS_CHANCE
        )
        if self._replays and sim.random.random() < _ROS1_REPLAY_CHANCE:
            asyncio.get_running_loop().call_later(_ROS1_CONNECT_SEC, self._replay_late)
        bridge.shared_publishers[topic.name] = self

    def publish(self, message: Message) -> None:
        """Publish a client's message. With faults on ROS 2, a new publisher's first message may be lost."""
        age = time.monotonic() - self._opened_at
        lost, self._loses_first = self._loses_first and age < _ROS2_MATCH_SEC, False
        if lost:
            return
        self._publisher.publish(message)
        if self._replays and age < _ROS1_REPLAY_SEC and self._publisher.last is not None:
            self._early.append(self._publisher.last)

    def replayed(self) -> list[Message]:
        """Return the messages that ROS 1's bridge, in a publisher's first second, resends to a new
        subscriber.
        """
        return list(self._early) if time.monotonic() - self._opened_at < _ROS1_REPLAY_SEC else []

    def _replay_late(self) -> None:
        """Resend the first messages to the robot's subscribers so late that newer ones may arrive before
        them.
        """
        loop = asyncio.get_running_loop()
        for message in self._early:
            loop.call_later(_ROS1_CONNECT_SEC, self._publisher.deliver, message, self.topic.subscriptions)

    def join(self, client: Connection) -> None:
        """Add a client, and cancel a pending close."""
        self.clients.add(client)
        if self._closing:
            self._closing.cancel()

    def leave(self, client: Connection) -> None:
        """Remove a client. The publisher closes 10 s after the last one has left."""
        if client in self.clients:
            self.clients.remove(client)
            if not self.clients:
                self._closing = asyncio.get_running_loop().call_later(_LINGER_SEC, self.close)

    def close(self) -> None:
        """Remove the publisher from the graph now."""
        if self._closing:
            self._closing.cancel()
        self.topic.publishers.remove(self._publisher)
        del self._bridge.shared_publishers[self.topic.name]
        self._bridge.sim.graph.prune(self.topic)
