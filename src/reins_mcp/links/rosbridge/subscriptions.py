"""A session's subscriptions, on sockets that carry nothing else."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from reins_mcp.errors import DeadlineError
from reins_mcp.links.rosbridge.control import flush
from reins_mcp.links.rosbridge.socket import Address, Socket
from reins_mcp.links.session import BULKY_TYPES, Listeners, OnMessage, Snapshot
from reins_mcp.links.writes import Message
from reins_mcp.messages.names import wire_type
from reins_mcp.messages.stamps import stamp_of

# JSON turns +inf, -inf and NaN alike into null, and is slow for images. CBOR is not used for everything
# because ROS 2's rosbridge delivers nothing in it for a type with a fixed-size array.
_CBOR_TYPES = BULKY_TYPES | {"sensor_msgs/msg/LaserScan", "sensor_msgs/msg/Range"}
# ROS 2's rosbridge carries some 600 messages a second in all, and /clock alone may send 1,000.
_THROTTLE_MS = {"rosgraph_msgs/msg/Clock": 10, **dict.fromkeys(BULKY_TYPES, 100)}
# rosbridge sends the first message at once, and then none for this long.
_ONE_MESSAGE = {"throttle_rate": 600_000, "queue_length": 0}


class Subscriptions:
    """A session's subscriptions. `adopt` is given each socket whose loss must end the session."""

    def __init__(self, address: Address, ros_version: int, feed: Socket, adopt: Callable[[Socket], None]):
        self._address = address
        self._ros_version = ros_version
        self._adopt = adopt
        self._feed = self._take(feed)
        self._bulk: Socket | None = None
        self._opening_bulk = asyncio.Lock()
        self._listeners: dict[str, tuple[Socket, OnMessage]] = {}
        self._pinned: set[str] = set()
        self._last_frames: dict[str, tuple[float | None, float]] = {}
        """For each camera, the stamp of its last single frame and when that stamp first came."""

    def close(self) -> None:
        """Close the feed and bulk sockets."""
        for socket in filter(None, (self._feed, self._bulk)):
            socket.close()

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        """Deliver a topic's messages, replacing its earlier callback. Bulky types use the bulk socket."""
        socket = await self._bulk_socket() if type_name in BULKY_TYPES else self._feed
        await self.unsubscribe(topic)
        self._listeners[topic] = (socket, on_message)
        if topic not in self._pinned:
            await socket.send(self._frame(topic, type_name))

    async def unsubscribe(self, topic: str) -> None:
        """Remove a topic's callback and, unless it is pinned, unsubscribe in rosbridge."""
        if (listener := self._listeners.pop(topic, None)) and topic not in self._pinned:
            await listener[0].send({"op": "unsubscribe", "topic": topic})

    async def pin(self, topic: str, type_name: str) -> None:
        """Keep a topic subscribed in rosbridge for the rest of the session, even when it has no callback."""
        self._pinned.add(topic)
        if topic not in self._listeners:
            await self._feed.send(self._frame(topic, type_name))
        with suppress(DeadlineError):
            await flush(self._feed)

    async def listen(self, listeners: Listeners) -> Callable[[], None]:
        """Subscribe on a new socket, and return the function that closes it.

        The socket must be new, since rosbridge gives a latched message to each client only once.
        """

        def on_frame(frame: Message) -> None:
            if frame["op"] == "publish":
                listeners[frame["topic"]][1](frame["msg"])

        with ExitStack() as undo:
            socket = await Socket.open(self._address, watched=False)
            undo.callback(socket.close)
            socket.on_frame = on_frame
            for topic, (type_name, _) in listeners.items():
                await socket.send(self._frame(topic, type_name))
            return undo.pop_all().close

    async def snapshot(
        self, topic: str, type_name: str, timeout_sec: float, on_malformed: Callable[[str], None]
    ) -> Snapshot | None:
        """Fetch one frame on a new socket, or None. A stream would queue more than a slow link can carry."""
        arrived: asyncio.Future[Message] = asyncio.get_running_loop().create_future()

        def on_frame(frame: Message) -> None:
            if frame["op"] == "publish" and isinstance(frame["msg"], dict) and not arrived.done():
                arrived.set_result(frame["msg"])

        socket = await Socket.open_for_bulk(self._address)
        try:
            socket.on_frame, socket.on_malformed = on_frame, on_malformed
            await socket.send(self._frame(topic, type_name) | _ONE_MESSAGE)
            await asyncio.wait(
                (arrived, socket.closed), timeout=timeout_sec, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            socket.close()
        if not arrived.done():
            return None
        stamp = stamp_of(arrived.result())
        if stamp is None or stamp != self._last_frames.get(topic, (None, 0))[0]:
            self._last_frames[topic] = stamp, time.monotonic()
        return Snapshot(arrived.result(), self._last_frames[topic][1], None)

    def _frame(self, topic: str, type_name: str) -> Message:
        frame: Message = {"op": "subscribe", "topic": topic, "type": wire_type(type_name, self._ros_version)}
        if type_name in _CBOR_TYPES:
            frame["compression"] = "cbor"
        if type_name in _THROTTLE_MS:
            frame |= {"throttle_rate": _THROTTLE_MS[type_name], "queue_length": 1}
        return frame

    async def _bulk_socket(self) -> Socket:
        """Images get a socket apart, or odometry would queue behind them."""
        async with self._opening_bulk:
            if self._bulk is None:
                self._bulk = self._take(await Socket.open_for_bulk(self._address))
            return self._bulk

    def _take(self, socket: Socket) -> Socket:
        socket.on_frame = self._on_frame
        self._adopt(socket)
        return socket

    def _on_frame(self, frame: Message) -> None:
        if frame["op"] == "publish" and (listener := self._listeners.get(frame["topic"])):
            if not isinstance(frame["msg"], dict):
                raise ValueError(f"the message on {frame['topic']} is not an object")
            listener[1](frame["msg"])
