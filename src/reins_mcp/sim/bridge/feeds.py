"""Forwards topics to clients. The bridge subscribes once to a topic, however many clients want it."""

import asyncio
import time
from collections import deque
from typing import Any, Protocol

from reins_mcp.sim.bridge import encoding
from reins_mcp.sim.bridge.connection import Connection
from reins_mcp.sim.bridge.shared_publisher import SharedPublisherOwner
from reins_mcp.sim.ros.graph import Subscription, Topic
from reins_mcp.sim.ros.payloads import Message


class FeedOwner(SharedPublisherOwner, Protocol):
    """What a feed uses of `Rosbridge`."""

    feeds: dict[str, "Feed"]

    def now(self) -> float:
        """Return the time on the bridge's clock, in seconds."""


class Tap:
    """One client's subscriptions to one topic, which share the most demanding of their options."""

    def __init__(self, client: Connection, feed: "Feed", spelling: str) -> None:
        self.requests: dict[Any, Message] = {}
        self.feed = feed
        self._client, self._spelling = client, spelling
        self._compression = "none"
        self._throttle_sec = 0.0
        self._waiting: deque[Message] = deque(maxlen=0)
        self._sent_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def configure(self) -> None:
        """Recompute the compression, throttle and queue length from `requests`, and drop queued messages."""
        requests = self.requests.values()
        asked = {request.get("compression") for request in requests}
        self._compression = next((kind for kind in ("cbor-raw", "cbor") if kind in asked), "none")
        self._throttle_sec = min(request.get("throttle_rate", 0) for request in requests) / 1000
        self._waiting = deque(maxlen=min(request.get("queue_length", 0) for request in requests))

    def close(self) -> None:
        """Drop queued messages and leave the feed."""
        self._waiting.clear()
        self.feed.remove(self)

    def offer(self, message: Message) -> None:
        """Send a message now if the throttle allows. Otherwise queue it; a full queue drops its oldest."""
        if not self._waiting and time.monotonic() - self._sent_at >= self._throttle_sec:
            self._send(message)
        else:
            self._waiting.append(message)
            self._schedule()

    def _schedule(self) -> None:
        if self._waiting and self._timer is None:
            delay = self._sent_at + self._throttle_sec - time.monotonic()
            self._timer = asyncio.get_running_loop().call_later(delay, self._release)

    def _release(self) -> None:
        self._timer = None
        if self._waiting:
            self._send(self._waiting.popleft())
        self._schedule()

    def _send(self, message: Message) -> None:
        if self._client.stalled or self._fails_to_encode():
            return
        self._sent_at = time.monotonic()
        bridge, type_name = self.feed.bridge, self.feed.topic.type
        definitions = bridge.sim.graph.definitions
        if self._compression == "cbor":
            self._client.write(encoding.to_cbor(definitions, self._spelling, type_name, message))
        elif self._compression == "cbor-raw":
            self._client.write(encoding.to_raw(definitions, self._spelling, type_name, message, bridge.now()))
        else:
            self._client.send({"op": "publish", "topic": self._spelling, "msg": message})

    def _fails_to_encode(self) -> bool:
        """Whether upstream would fail to encode this subscription's messages."""
        sim = self.feed.bridge.sim
        if not sim.options.faults:
            return False
        if self.feed.raw != (self._compression == "cbor-raw"):
            return True
        if self._compression != "none" and self._client.fragment_size:
            return True
        in_cbor = self._compression == "cbor" and sim.ros_version == 2
        return in_cbor and encoding.has_fixed_array(sim.graph.definitions, self.feed.topic.type)


class Feed:
    """The bridge's one subscription to a topic, which passes each message to every client's `Tap`."""

    def __init__(self, bridge: FeedOwner, topic: Topic, raw: bool) -> None:
        self.bridge, self.topic, self.raw = bridge, topic, raw
        self.taps: list[Tap] = []
        # The QoS is chosen once, from the publishers that are there now.
        best_effort = not bridge.sim.options.faults or any(each.best_effort for each in topic.publishers)
        self._subscription = Subscription(bridge.node.name, self._offer, best_effort, journaled=False)
        topic.subscribe(self._subscription)
        bridge.feeds[topic.name] = self

    def add(self, tap: Tap) -> None:
        """Start a client's subscription with the latched messages."""
        latched = [message for publisher in self.topic.publishers for message in publisher.latched]
        if not self.taps and (shared := self.bridge.shared_publishers.get(self.topic.name)):
            latched += shared.replayed()
        elif self.taps and self.bridge.sim.ros_version == 2 and self.bridge.sim.options.faults:
            latched = latched[:1]
        if tap not in self.taps:
            self.taps.append(tap)
        for message in latched:
            tap.offer(message)

    def remove(self, tap: Tap) -> None:
        """Remove a client's subscription. After the last one, the bridge unsubscribes from the topic."""
        self.taps.remove(tap)
        if not self.taps:
            self.topic.subscriptions.remove(self._subscription)
            del self.bridge.feeds[self.topic.name]
            self.bridge.sim.graph.prune(self.topic)

    def _offer(self, message: Message) -> None:
        for tap in self.taps:
            tap.offer(message)
