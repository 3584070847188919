"""ROS 2, through rclpy."""

from __future__ import annotations

import array
import logging
import threading
import time
from typing import Any, Callable

import rclpy
import rclpy.executors
import rclpy.subscription
from rclpy.qos import QoSDurabilityPolicy, QoSProfile, QoSReliabilityPolicy

from . import ros2_types
from .frames import Frame, RelayError
from .ros import MATCH_TIMEOUT_SEC, Cancel, Deliver, OnGap, Permit, Ros, wait_until
from .ros2_graph import Graph

logger = logging.getLogger(__name__)

_DEPTH = 400  # the most that Fast DDS keeps by default
_DEPTH_OF_LARGE = 30
_LARGE = ("Image", "PointCloud2", "OccupancyGrid")
_HISTORY_SEC = 2.0
# From Iron on, a callback can ask for the number that a message's publisher gave it.
_NUMBERED = hasattr(rclpy.subscription.Subscription, "CallbackType")


def _profile(depth: int, reliable: bool, latched: bool) -> Any:
    return QoSProfile(
        depth=depth,
        reliability=QoSReliabilityPolicy.RELIABLE if reliable else QoSReliabilityPolicy.BEST_EFFORT,
        durability=QoSDurabilityPolicy.TRANSIENT_LOCAL if latched else QoSDurabilityPolicy.VOLATILE,
    )


class _Subscription:
    """Asks for the most that all of a topic's publishers offer, and changes as they come and go."""

    def __init__(
        self,
        node: Any,
        graph: Graph,
        name: str,
        type_name: str,
        raw: bool,
        deliver: Deliver,
        on_gap: OnGap | None,
        destroy: Callable[[Any], None],
    ) -> None:
        self._destroy = destroy
        self._node, self._graph, self._name, self._type_name, self._raw = node, graph, name, type_name, raw
        self._deliver, self._on_gap = deliver, on_gap
        self._last: int | None = None
        self._publisher_count = 0
        self._readers: dict[tuple[bool, bool], Any] = {}
        self._history_until = time.monotonic() + _HISTORY_SEC

    def match(self) -> None:
        ends = self._graph.endpoints(self._name)["publishers"]
        offers = [end["qos"] for end in ends if end["type"] == self._type_name]
        if len(offers) != self._publisher_count:
            self._publisher_count, self._last = len(offers), None
        if not offers and self._readers:
            return
        reliable = all(offer["reliability"] == "reliable" for offer in offers)
        latching = [offer["durability"] == "transient_local" for offer in offers]
        wanted = {(reliable, any(latching) and all(latching))}
        if any(latching) and not all(latching) and time.monotonic() < self._history_until:
            wanted.add((True, True))  # Only briefly: the latching publishers reach both readers.
        for key in wanted - set(self._readers):
            self._readers[key] = self._reader(*key)
        for key in set(self._readers) - wanted:
            self._destroy(self._readers.pop(key))

    def close(self) -> None:
        while self._readers:
            self._destroy(self._readers.popitem()[1])

    def _reader(self, reliable: bool, latched: bool) -> Any:
        depth = _DEPTH_OF_LARGE if self._type_name.endswith(_LARGE) else _DEPTH
        return self._node.create_subscription(
            ros2_types.load(self._type_name),
            self._name,
            self._take_numbered if _NUMBERED else self._take,
            _profile(depth, reliable, latched),
            raw=self._raw,
        )

    def _take(self, message: Any) -> None:
        self._deliver(message if self._raw else ros2_types.plain(message))

    def _take_numbered(self, message: Any, info: Frame) -> None:
        """The numbers do not say whose they are, so a gap counts only while the topic has one publisher."""
        number, last = info.get("publication_sequence_number"), self._last
        self._last = number
        gap = number - last - 1 if number and last else 0
        if gap > 0 and self._on_gap and self._publisher_count == self._node.count_publishers(self._name) == 1:
            self._on_gap(gap)
        self._take(message)


class Ros2(Ros):
    """The relay's rclpy node, with an executor that spins on its own thread."""

    version = 2
    discovery_sec = 3.0

    def __init__(self) -> None:
        super().__init__()
        # rclpy's handlers would shut the context down before the stop is sent. Foxy has no such option,
        # and there the relay's handlers replace them.
        options = getattr(getattr(rclpy, "signals", None), "SignalHandlerOptions", None)
        rclpy.init(args=[], **({"signal_handler_options": options.NO} if options else {}))
        self._node = rclpy.create_node(self.name[1:], enable_rosout=False, start_parameter_services=False)
        self._graph = Graph(self._node, self.name)
        self._lock = threading.RLock()
        self._subscriptions: set[_Subscription] = set()
        self._clients: dict[tuple[str, str], Any] = {}
        self._executor = rclpy.executors.SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._closed = False
        self._spinner = threading.Thread(target=self._spin, name="executor", daemon=True)
        self._spinner.start()

    def load(self, type_name: str) -> Any:
        """Return a type's class, also for the hidden services and feedback message of an action."""
        return ros2_types.load(type_name)

    def graph(self, query: str, name: str | None) -> Any:
        """Answer a query about the graph from what this node has discovered."""
        return getattr(self._graph, query)(*([name] if name else []))

    def endpoints(self, name: str) -> Frame:
        """Return a topic's publishers and subscribers, with their types and QoS."""
        return self._graph.endpoints(name)

    def definition(self, type_name: str) -> str:
        """Read the definition from the installed .msg, .srv or .action files."""
        return ros2_types.definition(type_name)

    def subscribe(
        self, name: str, type_name: str, serialized: bool, deliver: Deliver, on_gap: OnGap | None = None
    ) -> Cancel:
        """Subscribe with a QoS that matches the publishers, and that follows them as they change."""
        subscription = _Subscription(
            self._node, self._graph, name, type_name, serialized, deliver, on_gap, self._destroy
        )
        with self._lock:
            subscription.match()
            self._subscriptions.add(subscription)
        self._executor.wake()

        def cancel() -> None:
            with self._lock:
                self._subscriptions.discard(subscription)
                subscription.close()

        return cancel

    def prepare_call(self, name: str, type_name: str) -> None:
        """Make a client, which is kept, and wait for its server. Raises RelayError if none appears."""
        if (name, type_name) not in self._clients:
            with self._lock:
                if (name, type_name) not in self._clients:
                    self._clients[name, type_name] = self._node.create_client(self.load(type_name), name)
            self._executor.wake()
        if not wait_until(self._clients[name, type_name].service_is_ready, MATCH_TIMEOUT_SEC):
            raise RelayError(f"No node serves {name} as {type_name}.")

    def call(self, name: str, type_name: str, message: Frame, timeout_sec: float, permit: Permit) -> Frame:
        """Call a service. Raises TimeoutError after `timeout_sec`, or RelayError if the server goes."""
        deadline = time.monotonic() + timeout_sec
        request = self.build(self.load(type_name).Request, message)
        self.prepare_call(name, type_name)
        client, futures, answered = self._clients[name, type_name], [], threading.Event()
        permit(lambda: futures.append(client.call_async(request)))
        futures[0].add_done_callback(lambda _: answered.set())
        while not answered.wait(0.25) and not futures[0].done():
            gone = not client.service_is_ready()
            if (gone and not answered.wait(0.25)) or time.monotonic() > deadline:
                client.remove_pending_request(futures[0])
                raise RelayError(f"The server of {name} has gone.") if gone else TimeoutError()
        response: Frame = ros2_types.plain(futures[0].result())
        return response

    def poll_graph(self) -> None:
        """Follow /clock, and adapt each subscription's QoS to the current publishers."""
        self._follow_clock()
        with self._lock:
            for subscription in self._subscriptions:
                subscription.match()

    def close(self) -> None:
        """Stop the executor, destroy the node and shut rclpy down."""
        self._closed = True
        self._executor.shutdown()
        self._spinner.join()
        self._node.destroy_node()  # Otherwise the others list this node until its DDS lease runs out.
        rclpy.shutdown()

    def _destroy(self, reader: Any) -> None:
        """In the executor's thread: on Foxy and Humble, doing it in another can end the executor's loop."""
        reader.callback = lambda *_: None
        self._executor.create_task(self._node.destroy_subscription, reader)

    def _spin(self) -> None:
        while not self._closed:
            try:
                self._executor.spin_once()
            except Exception:  # One bad message must not end the loop.
                logger.debug("The executor raised", exc_info=True)
                time.sleep(0.001)

    def _follow_clock(self) -> None:
        def tick(message: Frame) -> None:
            self._clock = message["clock"]["sec"] + message["clock"]["nanosec"] / 1e9

        with self._lock:
            simulated = bool(self._node.count_publishers("/clock"))
            if simulated and not self._simulated:
                self._leave_clock = self.subscribe("/clock", "rosgraph_msgs/msg/Clock", False, tick)
            elif self._simulated and not simulated:
                self._leave_clock()
                self._clock = None
            self._simulated = simulated

    def _publisher(self, name: str, type_name: str) -> Any:
        if not self.is_advertised(name, type_name):
            # A latching publisher matches every subscriber, and repeats its last message only to one that
            # asks for that. It is used only when one does, so that no recorder replays an old command.
            wait_until(lambda: self.endpoints(name)["subscribers"], self._discovery_left())
            asked = [end["qos"]["durability"] for end in self.endpoints(name)["subscribers"]]
            profile = _profile(100, reliable=True, latched="transient_local" in asked)
            with self._lock:
                if not self.is_advertised(name, type_name):
                    publisher = self._node.create_publisher(self.load(type_name), name, profile)
                    self._publishers[name, type_name] = publisher
        return self._publishers[name, type_name]

    def _listeners(self, name: str, publisher: Any) -> int:
        own = [reader for reader in list(self._node.subscriptions) if reader.topic == name]
        latched = QoSDurabilityPolicy.TRANSIENT_LOCAL
        hearing = sum(
            reader.msg_type is publisher.msg_type
            and (reader.qos_profile.durability != latched or publisher.qos_profile.durability == latched)
            for reader in own
        )
        return max(0, int(publisher.get_subscription_count()) - hearing)

    def _fields(self, kind: Any) -> dict[str, tuple[str, Any, bool]]:
        return ros2_types.fields(kind)

    def _bytes(self, data: bytes) -> Any:
        # A fixed-size field, such as a goal's id, takes no array under Python 3.8.
        return list(data) if len(data) <= 256 else array.array("B", data)
