"""One client's WebSocket, and the rosbridge operations that arrive on it."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Coroutine
from typing import Any, Protocol

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.protocol import State

from reins_mcp.errors import ReinsError, RobotError
from reins_mcp.messages.names import resolve_name
from reins_mcp.sim.bridge.calls import CallOwner, Calls
from reins_mcp.sim.bridge.connection import Connection
from reins_mcp.sim.bridge.feeds import Feed, FeedOwner, Tap
from reins_mcp.sim.bridge.shared_publisher import SharedPublisher
from reins_mcp.sim.ros.graph import Topic
from reins_mcp.sim.ros.payloads import Message


class ClientOwner(FeedOwner, CallOwner, Protocol):
    """What a client uses of `Rosbridge`."""

    frames: deque[Message]

    def spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a service call or a goal as a task that continues after its client has left."""


class Client(Connection):
    """One connected rosbridge client. Its frames are handled in the order in which they arrive."""

    def __init__(self, bridge: ClientOwner, socket: ServerConnection) -> None:
        super().__init__(socket, bridge.sim.options.faults)
        self.bridge = bridge
        self.taps: dict[str, Tap] = {}
        self._inbox: asyncio.Queue[Message] = asyncio.Queue()
        self._calls = Calls(bridge, self)
        self._at_once = {
            "subscribe": self._subscribe,
            "unsubscribe": self._unsubscribe,
            "advertise": self._advertise,
            "unadvertise": self._unadvertise,
            "publish": self._publish,
        }
        self._lasting = {"call_service": self._calls.call_service}
        if bridge.sim.ros_version == 2:
            self._at_once["cancel_action_goal"] = self._calls.cancel_action_goal
            self._lasting["send_action_goal"] = self._calls.send_action_goal

    async def serve(self) -> None:
        """Handle frames until the socket closes, then end the client's subscriptions and advertisements."""
        worker = asyncio.create_task(self._work())
        try:
            async for data in self.socket:
                self._receive(data)
        except ConnectionClosed:
            pass
        finally:
            if not self._faults:
                await self._inbox.join()
            worker.cancel()
            for tap in self.taps.values():
                tap.close()
            for shared in self.bridge.shared_publishers.values():
                shared.leave(self)

    def _receive(self, data: str | bytes) -> None:
        try:
            frame = dict(json.loads(data))
        except (ValueError, TypeError) as error:
            self._complain({}, error)
            return
        self.bridge.frames.append(frame)
        self._inbox.put_nowait(frame)

    async def _work(self) -> None:
        # Upstream drops whatever is still queued when the socket closes.
        while True:
            is_behind = not self._inbox.empty()
            frame = await self._inbox.get()
            # On a machine that is too slow, running the physics between queued frames would starve them.
            if not is_behind:
                self.bridge.sim.clock.catch_up()
            if self._faults and self.socket.state is not State.OPEN:
                return
            try:
                await self._handle(frame)
            except (ReinsError, KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
                self._complain(frame, error)
            self._inbox.task_done()

    async def _handle(self, frame: Message) -> None:
        op = frame.get("op")
        if "fragment_size" in frame:
            self.fragment_size = frame["fragment_size"] and max(1, int(frame["fragment_size"]))
        if op in self._at_once:
            self._at_once[op](frame)
        elif op in self._lasting:
            job = self.bridge.spawn(self._lasting[op](frame))
            if self._faults and self.bridge.sim.ros_version == 2:
                await asyncio.wait([job])
        else:
            raise RobotError(f"Unknown operation: {op}.")

    def _complain(self, frame: Message, error: Exception) -> None:
        text = f"{frame.get('op', 'frame')}: {error}"
        logging.info(text)
        self.bridge.node.log("error", text)
        if not self._faults:
            self.send({"op": "status", "level": "error", "msg": text, "id": frame.get("id")})

    def _topic(self, frame: Message) -> Topic:
        """The frame's topic. Naming a type adds it to the graph."""
        graph, name = self.bridge.sim.graph, resolve_name(frame["topic"])
        known = graph.topics.get(name)
        if not frame.get("type"):
            if known is None or "/_action/" in name:
                raise RobotError(f"Cannot infer topic type for topic {name} as it is not yet advertised")
            return known
        type_name = self.bridge.decoder.type(frame["type"])
        if known and known.type != type_name:
            raise RobotError(
                f"Tried to register topic {name} with type {type_name} "
                f"but it is already established with type {known.type}"
            )
        return graph.topic(name, type_name)

    def _subscribe(self, frame: Message) -> None:
        for option in ("throttle_rate", "queue_length"):
            if not isinstance(frame.get(option, 0), int) or frame.get(option, 0) < 0:
                raise RobotError(f"Expected field {option} to be a whole number")
        topic = self._topic(frame)
        raw = frame.get("compression") == "cbor-raw"
        feed = self.bridge.feeds.get(topic.name) or Feed(self.bridge, topic, raw)
        tap = self.taps.setdefault(frame["topic"], Tap(self, feed, frame["topic"]))
        tap.requests[frame.get("id")] = frame
        tap.configure()
        feed.add(tap)

    def _unsubscribe(self, frame: Message) -> None:
        tap = self.taps.get(frame["topic"])
        if tap is None:
            return
        tap.requests.pop(frame.get("id"), None)
        if tap.requests and "id" in frame:
            tap.configure()
        else:
            self.taps.pop(frame["topic"]).close()

    def _advertise(self, frame: Message) -> None:
        self._shared_publisher(frame)

    def _unadvertise(self, frame: Message) -> None:
        self.bridge.shared_publishers[resolve_name(frame["topic"])].leave(self)

    def _publish(self, frame: Message) -> None:
        shared = self._shared_publisher({**frame, "type": None})
        shared.publish(self.bridge.decoder.message(shared.topic.type, frame.get("msg", {})))

    def _shared_publisher(self, frame: Message) -> SharedPublisher:
        topic = self._topic(frame)
        shared = self.bridge.shared_publishers.get(topic.name) or SharedPublisher(
            self.bridge, topic, bool(frame.get("latch"))
        )
        shared.join(self)
        return shared
