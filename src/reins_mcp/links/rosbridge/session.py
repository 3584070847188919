"""A session with rosbridge, spread over several sockets so that nothing slow delays anything urgent."""

import asyncio
import dataclasses
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from reins_mcp.links.actions.track import Outcome, Track
from reins_mcp.links.guard.process import Guard
from reins_mcp.links.rosbridge import goals
from reins_mcp.links.rosbridge.control import Control
from reins_mcp.links.rosbridge.master import PROVENANCE
from reins_mcp.links.rosbridge.rosapi import Rosapi
from reins_mcp.links.rosbridge.socket import Address, Socket, call_apart
from reins_mcp.links.session import BULKY_TYPES, Endpoints, Listeners, NodeDetails, OnMessage, Session
from reins_mcp.links.writes import Assignment, Message, Publish, Request, StopStep
from reins_mcp.messages.names import wire_type

# JSON turns +inf, -inf and NaN alike into null, and is slow for images. CBOR is not used for everything
# because ROS 2's rosbridge delivers nothing in it for a type with a fixed-size array.
_CBOR_TYPES = BULKY_TYPES | {"sensor_msgs/msg/LaserScan", "sensor_msgs/msg/Range"}
# ROS 2's rosbridge carries some 600 messages a second in all, and /clock alone may send 1,000.
_THROTTLE_MS = {"rosgraph_msgs/msg/Clock": 10, **dict.fromkeys(BULKY_TYPES, 100)}


class RosbridgeSession(Session):
    chooses_goal_ids = False

    def __init__(self, address: Address, rosapi: Rosapi, control: Control, feed: Socket) -> None:
        super().__init__()
        self.ros_version = rosapi.ros_version
        self.is_simulator = feed.is_simulator
        self._address = address
        self._rosapi = rosapi
        self._control = control
        self._feed = self._adopt(feed)
        self._bulk: Socket | None = None
        self._opening_bulk = asyncio.Lock()
        self._subscriptions: dict[str, tuple[Socket, OnMessage]] = {}
        self._guard = Guard(
            "reins_mcp.links.rosbridge.control",
            {"address": dataclasses.asdict(address), "ros_version": self.ros_version},
            lambda commands: self.on_lapse(commands),
        )
        control.closed.add_done_callback(self._on_closed)

    @property
    def provenance(self) -> dict[str, str]:
        return PROVENANCE if self._rosapi.master else {}

    async def close(self) -> None:
        self._guard.close()
        for socket in (self._rosapi, self._control, self._feed, self._bulk):
            if socket:
                socket.close()

    async def topics(self) -> dict[str, str]:
        return await self._rosapi.topics()

    async def nodes(self) -> list[str]:
        return await self._rosapi.names("nodes", "nodes")

    async def services(self) -> list[str]:
        return await self._rosapi.names("services", "services")

    async def actions(self) -> list[str]:
        return await self._rosapi.names("action_servers", "action_servers")

    async def endpoints(self, topic: str) -> Endpoints:
        return await self._rosapi.endpoints(topic)

    async def node_details(self, node: str) -> NodeDetails:
        return await self._rosapi.node_details(node)

    async def service_type(self, service: str) -> str | None:
        return await self._rosapi.service_type(service)

    async def action_type(self, action: str) -> str | None:
        return await goals.action_type(self._rosapi, self._address, action)

    async def parameter_names(self) -> list[str]:
        return await self._rosapi.names("get_param_names", "names")

    async def get_parameter(self, name: str) -> Any:
        return await self._rosapi.get_parameter(name)

    async def definition(self, type_name: str) -> str | None:
        return await self._rosapi.definition(type_name)

    async def now(self) -> float:
        return await self._rosapi.now()

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        socket = await self._bulk_socket() if type_name in BULKY_TYPES else self._feed
        await self.unsubscribe(topic)
        self._subscriptions[topic] = (socket, on_message)
        await socket.send(self._subscription(topic, type_name))

    async def listen(self, listeners: Listeners) -> Callable[[], None]:
        """On a socket of its own, since rosbridge gives a latched message to each client only once."""

        def on_frame(frame: Message) -> None:
            if frame["op"] == "publish":
                listeners[frame["topic"]][1](frame["msg"])

        with ExitStack() as undo:
            socket = await Socket.open(self._address, watched=False)
            undo.callback(socket.close)
            socket.on_frame = on_frame
            for topic, (type_name, _) in listeners.items():
                await socket.send(self._subscription(topic, type_name))
            return undo.pop_all().close

    async def unsubscribe(self, topic: str) -> None:
        if subscription := self._subscriptions.pop(topic, None):
            await subscription[0].send({"op": "unsubscribe", "topic": topic})

    async def advertise(self, topic: str, type_name: str) -> None:
        await self._control.advertise(topic, type_name)

    async def publish(self, write: Publish, command: str) -> None:
        await self._control.publish(write)

    async def flush(self) -> None:
        await self._control.flush()

    async def call(self, request: Request, timeout_sec: float, command: str | None = None) -> Message:
        return await call_apart(self._address, request.name, request.message, timeout_sec)

    async def pursue(self, track: Track) -> Outcome:
        return await goals.pursue(self, self._address, track)

    async def set_parameter(self, assignment: Assignment, command: str) -> None:
        await self._rosapi.set_parameter(assignment.name, assignment.message["value"])

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        await self._control.send_stop(steps)

    async def arm(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        await self._control.prepare(steps)
        await self._guard.arm(command, steps, lease_sec)

    def renew(self) -> None:
        self._guard.renew()

    def disarm(self, command: str) -> None:
        self._guard.disarm(command)

    def _subscription(self, topic: str, type_name: str) -> Message:
        frame: Message = {"op": "subscribe", "topic": topic, "type": wire_type(type_name, self.ros_version)}
        if type_name in _CBOR_TYPES:
            frame["compression"] = "cbor"
        if type_name in _THROTTLE_MS:
            frame |= {"throttle_rate": _THROTTLE_MS[type_name], "queue_length": 1}
        return frame

    async def _bulk_socket(self) -> Socket:
        """Images get a socket apart, or odometry would queue behind them."""
        async with self._opening_bulk:
            if self._bulk is None:
                self._bulk = self._adopt(await Socket.open(self._address, watched=False))
            return self._bulk

    def _adopt(self, socket: Socket) -> Socket:
        socket.on_frame = self._on_frame
        socket.on_malformed = lambda reason: self.on_malformed(reason)
        socket.closed.add_done_callback(self._on_closed)
        return socket

    def _on_closed(self, _: object) -> None:
        self.lose(f"The connection to {self._address.label} was lost.")

    def _on_frame(self, frame: Message) -> None:
        if frame["op"] == "publish" and (subscription := self._subscriptions.get(frame["topic"])):
            if not isinstance(frame["msg"], dict):
                raise ValueError(f"the message on {frame['topic']} is not an object")
            subscription[1](frame["msg"])


async def open_rosbridge(address: Address, master_uri: str | None = None) -> Session:
    with ExitStack() as undo:
        rosapi = Rosapi(address, master_uri)
        undo.callback(rosapi.close)
        distro = await rosapi.identify()
        control = await Control.open(address, rosapi.ros_version)
        undo.callback(control.close)
        session = RosbridgeSession(address, rosapi, control, await Socket.open(address))
        session.distro = distro
        undo.pop_all()
        return session
