"""A session with a Yunji chassis. It appears as one ROS node, so that the code for ROS bases can drive it."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from reins_mcp.errors import RobotError, SafetyRejectedError, UnreachableError
from reins_mcp.links.guard.process import Guard
from reins_mcp.links.session import Endpoint, Endpoints, NodeDetails, OnMessage, Session
from reins_mcp.links.writes import Message, Publish, Request, StopStep
from reins_mcp.links.yunji.api import DEFINITIONS, JOY, QUERIES, SERVICES, STATUS
from reins_mcp.links.yunji.control import Control
from reins_mcp.links.yunji.socket import Socket
from reins_mcp.links.yunji.status import Odometer, Speeds, Status
from reins_mcp.messages.velocity import TWIST

NODE = "/yunji"
STATUS_TYPE = "yunji/msg/Status"
POSE, _BATTERY = f"{STATUS}/current_pose", f"{STATUS}/power_percent"
_PUBLISHED = {STATUS: STATUS_TYPE, POSE: "nav_msgs/msg/Odometry", _BATTERY: "sensor_msgs/msg/BatteryState"}
_STREAM_HZ = 10
_HEARTBEAT_SEC = 1
_STATUS_TIMEOUT_SEC, _QUERY_TIMEOUT_SEC = 5, 15


class YunjiSession(Session):
    """A session over three sockets: `control` for writes, `feed` for status, and one for slow queries."""

    ros_version = 2  # Only for the spelling of the messages that are made here.

    def __init__(self, url: str, control: Socket, feed: Socket) -> None:
        super().__init__()
        self._notifications: deque[tuple[float, Message]] = deque(maxlen=50)
        self._url = url
        self._control = Control(control)
        self._feed = feed
        self._queries: Socket | None = None
        self._opening = asyncio.Lock()
        self._heartbeat: asyncio.Task[None] | None = None
        self._odometer = Odometer()
        self._subscriptions: dict[str, OnMessage] = {}
        self._guard = Guard("reins_mcp.links.yunji.control", {"url": url}, lambda ids: self.on_lapse(ids))
        feed.on_frame = self._on_frame
        self._depend_on(control)
        self._depend_on(feed)

    async def start(self) -> None:
        """Request the status and velocity streams. If they are refused, queries and stops still work."""
        with suppress(RobotError):
            about = (await self._feed.ask("/api/robot_info", {}, _STATUS_TIMEOUT_SEC)).get("results")
            self.is_simulator = about == {"product_id": "reins-sim"}
        for topic in ("robot_velocity", "robot_status"):
            with suppress(RobotError):
                wanted = {"topic": topic, "frequency": _STREAM_HZ}
                await self._feed.ask("/api/request_data", wanted, _STATUS_TIMEOUT_SEC)
        self._heartbeat = asyncio.create_task(self._send_heartbeats())

    async def close(self) -> None:
        """Close the sockets and leave the guard, which sends any stop that is still registered."""
        self._guard.close()
        if self._heartbeat:
            self._heartbeat.cancel()
        for socket in (self._control.socket, self._feed, self._queries):
            if socket:
                socket.close()

    async def query(self, path: str, parameters: Mapping[str, Any]) -> Any:
        """Send a read-only request and return its `results`. The path must be one of `QUERIES`."""
        if path not in QUERIES:
            raise SafetyRejectedError(f"{path} is not a query.", rule="no_raw_command")
        if path == STATUS:
            # On the stream's socket, so that no older status can come after the answer.
            return (await self._feed.ask(path, parameters, _STATUS_TIMEOUT_SEC)).get("results")
        async with self._opening:
            if self._queries is None or self._queries.closed.done():
                self._queries = await Socket.open(self._url)
        return (await self._queries.ask(path, parameters, _QUERY_TIMEOUT_SEC)).get("results")

    def notified(self, since: float = -math.inf) -> list[Message]:
        """The latest notifications that came after a monotonic time, oldest first."""
        now = time.monotonic()
        return [
            {**notice, "age_sec": round(now - at, 1)} for at, notice in self._notifications if at >= since
        ]

    async def topics(self) -> dict[str, str]:
        """Return the fixed topics: status, odometry, battery and the velocity command."""
        return {**_PUBLISHED, JOY: TWIST}

    async def all_nodes(self) -> list[str]:
        """Return the one node that stands for the chassis."""
        return [NODE]

    async def services(self) -> list[str]:
        """Return the API paths that appear as services: move, cancel and emergency stop."""
        return list(SERVICES)

    async def actions(self) -> list[str]:
        """Return an empty list: a chassis has no actions."""
        return []

    async def endpoints(self, topic: str) -> Endpoints:
        """Report the chassis as the subscriber of the velocity topic and the publisher of the others."""
        own = (Endpoint(NODE),)
        return Endpoints(own if topic in _PUBLISHED else (), own if topic == JOY else ())

    async def node_details(self, node: str) -> NodeDetails:
        """Return the fixed topics and services for the chassis' node, and none for another."""
        return NodeDetails(tuple(_PUBLISHED), (JOY,), tuple(SERVICES)) if node == NODE else NodeDetails()

    async def service_type(self, service: str) -> str | None:
        """Return the type that Reins gives to an API path, or None."""
        return SERVICES.get(service)

    async def definition(self, type_name: str) -> str | None:
        """Return Reins' own definition of a chassis service type, or None."""
        return DEFINITIONS.get(type_name)

    async def now(self) -> float:
        """Return this machine's wall clock, in seconds."""
        return time.time()

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        """Deliver the topic's messages, which are made from the status stream. Nothing is sent."""
        self._subscriptions[topic] = on_message

    async def unsubscribe(self, topic: str) -> None:
        """Remove the topic's callback. The chassis goes on streaming."""
        self._subscriptions.pop(topic, None)

    async def advertise(self, topic: str, type_name: str) -> None:
        """Do nothing: a chassis has no publishers to set up."""

    async def publish(self, write: Publish, command: str) -> None:
        """Send a velocity, and wait for the chassis' reply."""
        await self._control.send(write)

    async def flush(self) -> None:
        """Do nothing: `publish` has already waited for each reply."""

    async def call(self, request: Request, timeout_sec: float, command: str | None = None) -> Message:
        """Send a request on the control socket. Its fixed timeout applies, not `timeout_sec`."""
        return await self._control.send(request)

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send the steps on the control socket, after any write that is in progress."""
        await self._control.send_stop(steps)

    async def set_stop(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        """Register the stop with the guard, which opens its own connection to the chassis."""
        await self._guard.set_stop(command, steps, lease_sec)

    def renew(self) -> None:
        """Renew the guard's lease, without waiting."""
        self._guard.renew()

    def clear_stop(self, command: str) -> None:
        """Remove a command's stop from the guard."""
        self._guard.clear_stop(command)

    def _depend_on(self, socket: Socket) -> None:
        socket.on_malformed = lambda reason: self.on_malformed(reason)
        socket.closed.add_done_callback(lambda _: self.lose(socket.reason))

    async def _send_heartbeats(self) -> None:
        """TCP alone would not notice a dead network for minutes."""
        with suppress(UnreachableError):
            while True:
                await asyncio.sleep(_HEARTBEAT_SEC)
                with suppress(RobotError):
                    await self.query(STATUS, {})

    def _on_frame(self, frame: Message) -> None:
        try:
            if frame["type"] == "notification":
                notice = {key: value for key, value in frame.items() if key != "type"}
                self._notifications.append((time.monotonic(), notice))
                self.on_notice(notice)
            elif frame["topic"] == "robot_velocity":
                self._odometer.take_speeds(Speeds.read(frame["results"]))
            elif frame["topic"] == "robot_status":
                self._deliver(frame["results"])
        except RobotError as error:
            raise ValueError(str(error)) from error

    def _deliver(self, results: Message) -> None:
        status = Status.read(results)
        odometry = self._odometer.odometry(status.current_pose)
        for topic, message in ((STATUS, results), (POSE, odometry), (_BATTERY, status.battery())):
            if message and (subscriber := self._subscriptions.get(topic)):
                subscriber(message)


async def open_yunji(url: str) -> Session:
    """Connect to a chassis and start its streams. Raises UnreachableError if it does not answer."""
    with ExitStack() as undo:
        control = await Socket.open(url)
        undo.callback(control.close)
        feed = await Socket.open(url)
        undo.callback(feed.close)
        session = YunjiSession(url, control, feed)
        await session.start()
        undo.pop_all()
        return session
