"""A session with rosbridge, spread over several sockets so that nothing slow delays anything urgent."""

import asyncio
import dataclasses
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from reins_mcp.links.goal_state import GoalState, Outcome
from reins_mcp.links.guard.process import Guard
from reins_mcp.links.rosbridge import goals
from reins_mcp.links.rosbridge.control import Control
from reins_mcp.links.rosbridge.master import PROVENANCE
from reins_mcp.links.rosbridge.rosapi import Rosapi
from reins_mcp.links.rosbridge.socket import Address, Socket, call_on_new_socket
from reins_mcp.links.rosbridge.subscriptions import Subscriptions
from reins_mcp.links.scope import own_names, own_topics
from reins_mcp.links.session import Endpoint, Endpoints, Listeners, NodeDetails, OnMessage, Session, Snapshot
from reins_mcp.links.writes import Assignment, Message, Publish, Request, StopStep
from reins_mcp.messages.velocity import VELOCITY_TYPES

# Commands that go on into a silent network pile up, and reach the robot in a burst when it returns.
_SILENCE_SEC = 1.5


class RosbridgeSession(Session):
    """A session through rosbridge and rosapi. The guard process holds its lease."""

    chooses_goal_ids = False
    lists_publishers_separately = True

    def __init__(self, address: Address, rosapi: Rosapi, control: Control, feed: Socket) -> None:
        super().__init__()
        self.ros_version = rosapi.ros_version
        self.is_simulator = feed.is_simulator
        self._address = address
        self._rosapi = rosapi
        self._control = control
        self._subscriptions = Subscriptions(address, self.ros_version, feed, self._adopt)
        self._is_heard: dict[str, bool] = {}
        self._patience_sec = _SILENCE_SEC
        self._pinning = asyncio.Lock()
        self._guard = Guard(
            "reins_mcp.links.rosbridge.control",
            {"address": dataclasses.asdict(address), "ros_version": self.ros_version},
            lambda commands: self.on_lapse(commands),
        )
        control.closed.add_done_callback(self._on_closed)

    @property
    def provenance(self) -> dict[str, str]:
        """Names the ROS master as the source, while it answers in place of rosapi."""
        return PROVENANCE if self._rosapi.master else {}

    async def close(self) -> None:
        """Close the sockets and leave the guard, which sends any stop that is still registered."""
        self._guard.close()
        for part in (self._rosapi, self._control, self._subscriptions):
            part.close()

    async def topics(self) -> dict[str, str]:
        """Ask rosapi for this robot's topics and their types."""
        return own_topics(await self._rosapi.topics(), self.namespace)

    async def all_nodes(self) -> list[str]:
        """Ask rosapi for the nodes of every namespace."""
        return await self._rosapi.names("nodes", "nodes")

    async def services(self) -> list[str]:
        """Ask rosapi for this robot's services."""
        return own_names(await self._rosapi.names("services", "services"), self.namespace)

    async def actions(self) -> list[str]:
        """Ask rosapi for this robot's actions. On ROS 2 it also lists those with only clients."""
        return own_names(await self._rosapi.names("action_servers", "action_servers"), self.namespace)

    async def endpoints(self, topic: str) -> Endpoints:
        """Ask rosapi for a topic's publishers and subscribers. It gives no type or QoS."""
        return await self._rosapi.endpoints(topic)

    async def publishers_of(self, topics: Sequence[str]) -> list[tuple[Endpoint, ...]]:
        """Ask rosapi for publishers only: one call for each topic instead of two."""
        return await asyncio.gather(*(self._rosapi.side(topic, "publishers") for topic in topics))

    async def node_details(self, node: str) -> NodeDetails:
        """Ask rosapi for a node's topics and services."""
        return await self._rosapi.node_details(node)

    async def service_type(self, service: str) -> str | None:
        """Ask rosapi for a service's type. None if it is unknown."""
        return await self._rosapi.service_type(service)

    async def action_type(self, action: str) -> str | None:
        """Find a ROS 2 action's type without rosapi, which that question can crash."""
        return await goals.action_type(self._address, action)

    async def parameter_names(self) -> list[str]:
        """Ask rosapi for the names on ROS 1's parameter server."""
        return await self._rosapi.names("get_param_names", "names")

    async def get_parameter(self, name: str) -> Any:
        """Ask rosapi for a value on ROS 1's parameter server. None if it is not set."""
        return await self._rosapi.get_parameter(name)

    async def definition(self, type_name: str) -> str | None:
        """Ask rosapi for a type's definition. On ROS 2 it has none for services or actions."""
        return await self._rosapi.definition(type_name)

    async def now(self) -> float:
        """Ask rosapi for the time in seconds."""
        return await self._rosapi.now()

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        """Subscribe on the feed socket, or for images, maps and clouds on the bulk socket."""
        await self._subscriptions.subscribe(topic, type_name, on_message)

    async def unsubscribe(self, topic: str) -> None:
        """Stop delivering a topic. A pinned topic stays subscribed in rosbridge."""
        await self._subscriptions.unsubscribe(topic)

    async def listen(self, listeners: Listeners) -> Callable[[], None]:
        """Subscribe on a new socket, and return the function that closes it."""
        return await self._subscriptions.listen(listeners)

    async def snapshot(
        self, topic: str, type_name: str, width_px: int, timeout_sec: float
    ) -> Snapshot | None:
        """One frame at its full size, since rosbridge cannot make it smaller."""
        return await self._subscriptions.snapshot(topic, type_name, timeout_sec, self.on_malformed)

    def receives_all_publishers(self, topic: str) -> bool:
        """False if rosbridge was publishing this ROS 2 velocity topic before Reins subscribed."""
        return self._is_heard.get(topic, True)

    async def advertise(self, topic: str, type_name: str) -> None:
        """Advertise on the control socket. A ROS 2 velocity topic is subscribed to first."""
        await self._listen_first(topic, type_name)
        await self._control.advertise(topic, type_name)

    async def publish(self, write: Publish, command: str) -> None:
        """Publish on the control socket, which also carries the stops."""
        await self._control.publish(write)

    async def flush(self) -> None:
        """Wait until rosbridge has handled all that was sent on the control socket."""
        await self._control.flush()

    async def call(self, request: Request, timeout_sec: float, command: str | None = None) -> Message:
        """Call a service on a new socket, so that a slow call blocks nothing else."""
        return await call_on_new_socket(self._address, request.name, request.message, timeout_sec)

    async def run_goal(self, goal_state: GoalState) -> Outcome:
        """Run a ROS 2 goal on a new socket. rosbridge chooses the goal's id."""
        return await goals.run_goal(self, self._address, goal_state)

    async def set_parameter(self, assignment: Assignment, command: str) -> None:
        """Set a value on ROS 1's parameter server, through rosapi."""
        await self._rosapi.set_parameter(assignment.name, assignment.message["value"])

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send the steps after all earlier publishes of the control socket."""
        await self._control.send_stop(steps)

    async def set_stop(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        """Advertise the stop's topics, then register the stop with the guard."""
        await asyncio.gather(*(self.advertise(s.name, s.type) for s in steps if isinstance(s, Publish)))
        self._patience_sec, self._control.lease_sec = max(_SILENCE_SEC, lease_sec), lease_sec
        await self._guard.set_stop(command, steps, lease_sec)

    def renew(self) -> None:
        """Renew the guard's lease. If rosbridge no longer answers pings, report the commands as lapsed."""
        self._guard.renew()
        if self._control.unanswered_sec() > self._patience_sec:
            self.on_lapse(list(self._guard.armed))

    def clear_stop(self, command: str) -> None:
        """Remove a command's stop from the guard."""
        self._guard.clear_stop(command)

    async def _listen_first(self, topic: str, type_name: str) -> None:
        """On ROS 2 rosbridge's publisher latches. A subscription that it makes afterwards asks for that too,
        and so is deaf to every other node that commands the base."""
        if self.ros_version == 2 and type_name in VELOCITY_TYPES:
            async with self._pinning:
                if topic not in self._is_heard:
                    await self._subscriptions.pin(topic, type_name)
                    self._is_heard[topic] = not await self._rosapi.bridge_publishes(topic)

    def _adopt(self, socket: Socket) -> None:
        socket.on_malformed = lambda reason: self.on_malformed(reason)
        socket.closed.add_done_callback(self._on_closed)

    def _on_closed(self, _: object) -> None:
        self.lose(f"The connection to {self._address.label} was lost.")


async def open_rosbridge(address: Address, master_uri: str | None = None) -> Session:
    """Connect to rosbridge and learn the ROS version. `master_uri` serves if ROS 1 lacks rosapi."""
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
