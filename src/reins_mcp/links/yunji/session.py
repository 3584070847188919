"""A session with a chassis. It shows as one node with a few topics, so the code that drives a base fits."""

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
    """`control` carries the writes, `feed` the status, and a third socket the queries, which may be slow."""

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
        """Ask for the streams. A chassis that refuses them can still be queried and stopped."""
        with suppress(RobotError):
            about = (await self._feed.ask("/api/robot_info", {}, _STATUS_TIMEOUT_SEC)).get("results")
            self.is_simulator = about == {"product_id": "reins-sim"}
        for topic in ("robot_velocity", "robot_status"):
            with suppress(RobotError):
                wanted = {"topic": topic, "frequency": _STREAM_HZ}
                await self._feed.ask("/api/request_data", wanted, _STATUS_TIMEOUT_SEC)
        self._heartbeat = asyncio.create_task(self._beat())

    async def close(self) -> None:
        self._guard.close()
        if self._heartbeat:
            self._heartbeat.cancel()
        for socket in (self._control.socket, self._feed, self._queries):
            if socket:
                socket.close()

    async def query(self, path: str, parameters: Mapping[str, Any]) -> Any:
        """The `results` of a request that changes nothing."""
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
        return {**_PUBLISHED, JOY: TWIST}

    async def all_nodes(self) -> list[str]:
        return [NODE]

    async def services(self) -> list[str]:
        return list(SERVICES)

    async def actions(self) -> list[str]:
        return []

    async def endpoints(self, topic: str) -> Endpoints:
        own = (Endpoint(NODE),)
        return Endpoints(own if topic in _PUBLISHED else (), own if topic == JOY else ())

    async def node_details(self, node: str) -> NodeDetails:
        return NodeDetails(tuple(_PUBLISHED), (JOY,), tuple(SERVICES)) if node == NODE else NodeDetails()

    async def service_type(self, service: str) -> str | None:
        return SERVICES.get(service)

    async def definition(self, type_name: str) -> str | None:
        return DEFINITIONS.get(type_name)

    async def now(self) -> float:
        return time.time()

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        self._subscriptions[topic] = on_message

    async def unsubscribe(self, topic: str) -> None:
        self._subscriptions.pop(topic, None)

    async def advertise(self, topic: str, type_name: str) -> None:
        """A chassis needs no notice."""

    async def publish(self, write: Publish, command: str) -> None:
        await self._control.send(write)

    async def flush(self) -> None:
        """Every write has been answered."""

    async def call(self, request: Request, timeout_sec: float, command: str | None = None) -> Message:
        return await self._control.send(request)

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        await self._control.send_stop(steps)

    async def arm(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        await self._guard.arm(command, steps, lease_sec)

    def renew(self) -> None:
        self._guard.renew()

    def disarm(self, command: str) -> None:
        self._guard.disarm(command)

    def _depend_on(self, socket: Socket) -> None:
        socket.on_malformed = lambda reason: self.on_malformed(reason)
        socket.closed.add_done_callback(lambda _: self.lose(socket.reason))

    async def _beat(self) -> None:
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
    with ExitStack() as undo:
        control = await Socket.open(url)
        undo.callback(control.close)
        feed = await Socket.open(url)
        undo.callback(feed.close)
        session = YunjiSession(url, control, feed)
        await session.start()
        undo.pop_all()
        return session
