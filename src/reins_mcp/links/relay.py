"""The `ros1`, `ros2` and `ssh://` carriers: a session through the relay, which also holds the lease."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from reins_mcp.errors import RobotError, SafetyStopError, UnreachableError
from reins_mcp.links.actions import services
from reins_mcp.links.goal_state import GoalState, Outcome
from reins_mcp.links.relay_process import ANSWER_TIMEOUT_SEC
from reins_mcp.links.scope import own_names, own_topics
from reins_mcp.links.session import (
    BULKY_TYPES,
    Endpoint,
    Endpoints,
    Listeners,
    NodeDetails,
    OnMessage,
    Session,
    Snapshot,
)
from reins_mcp.links.shared_relay import SharedRelay
from reins_mcp.links.writes import Assignment, Message, Publish, Request, StopStep, step_frame
from reins_mcp.relay.frames import Frame
from reins_mcp.settings.sections import Target

logger = logging.getLogger(__name__)

_MESH_SEC = 25


async def open_relay(target: Target) -> Session:
    """Open a session through the target's relay, and return it once the relay has joined ROS.

    The relay is started, unless another robot of the fleet already uses it.
    """
    return RelaySession(await SharedRelay.join(target))


class RelaySession(Session):
    """One robot's session through a relay process, which other robots of a fleet may share."""

    takes_snapshots = True

    def __init__(self, shared: SharedRelay) -> None:
        super().__init__()
        self._shared, self._relay, self._client = shared, shared.process, next(shared.ids)
        hello = self._relay.hello
        self.ros_version, self.distro, self.own_node = hello["version"], hello["distro"], hello["node"]
        self.discovery_sec = hello["discovery"]
        self._streams: set[int] = set()
        self._subscribed: dict[str, int] = {}
        self._refused: dict[str, BaseException] = {}
        shared.sessions[self._client] = self
        if self._relay.ended:
            self.lose(self._relay.ended)

    async def close(self) -> None:
        """End this session's lease and streams. The last session to close ends the relay."""
        self.lose("The connection to the relay was closed.")
        if self._shared.sessions.pop(self._client, None):
            self._relay.tell("leave", client=self._client)
            for stream in list(self._streams):
                self._close_stream(stream)
            await self._shared.leave()

    async def topics(self) -> dict[str, str]:
        """Return the type of each of this robot's topics, from the relay's view of the graph."""
        return own_topics(await self._graph("topics"), self.namespace)

    async def all_nodes(self) -> list[str]:
        """Return the nodes of every namespace, except the relay's own."""
        return list(await self._graph("nodes"))

    async def services(self) -> list[str]:
        """Return this robot's services that have a server, without the hidden ones of actions."""
        return own_names(await self._graph("services"), self.namespace)

    async def actions(self) -> list[str]:
        """Return this robot's actions that have a server."""
        return own_names(await self._graph("actions"), self.namespace)

    async def endpoints(self, topic: str) -> Endpoints:
        """Return a topic's publishers and subscribers, on ROS 2 with their types and QoS."""
        return (await self.endpoints_of([topic]))[0]

    async def endpoints_of(self, topics: Sequence[str]) -> list[Endpoints]:
        """Return the endpoints of several topics in one request to the relay."""
        return [
            Endpoints(**{side: tuple(Endpoint(**end) for end in ends) for side, ends in sides.items()})
            for sides in await self._ask("endpoints", names=list(topics))
        ]

    async def node_details(self, node: str) -> NodeDetails:
        """Ask the relay for a node's topics and services."""
        details = await self._graph("node_details", node)
        return NodeDetails(**{role: tuple(names) for role, names in details.items()})

    async def service_type(self, service: str) -> str | None:
        """Ask the relay for a service's type. None if no node serves it."""
        return await self._graph("service_type", service) or None

    async def action_type(self, action: str) -> str | None:
        """Derive a ROS 2 action's type from that of its `send_goal` service."""
        return (await self.service_type(f"{action}/_action/send_goal") or "").removesuffix(
            "_SendGoal"
        ) or None

    async def parameter_names(self) -> list[str]:
        """Ask the ROS 1 master, through the relay, for all parameter names."""
        return list(await self._master("getParamNames"))

    async def get_parameter(self, name: str) -> Any:
        """Ask the ROS 1 master, through the relay, for a value. None if it is not set."""
        return await self._master("getParam", name)

    async def definition(self, type_name: str) -> str | None:
        """Read a type's definition where the relay runs. None if it does not know the type."""
        try:
            return str(await self._ask("definition", type=type_name))
        except RobotError as error:
            logger.info("%s", error)
            return None

    async def mesh(self, filename: str) -> bytes | None:
        """Fetch a mesh file from the relay's machine. None if it is missing or too large."""
        try:
            return bytes(await self._ask("mesh", _MESH_SEC, name=filename))
        except RobotError as error:
            logger.warning("%s", error)
            return None

    async def now(self) -> float:
        """Return the robot's time in seconds: /clock in a simulation, else the relay's wall clock."""
        return float(await self._ask("now"))

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        """Open a stream for the topic. Messages that the relay drops are counted in `dropped`."""
        self._close_stream(self._subscribed.pop(topic, None))
        stream = self._subscribed[topic] = next(self._shared.ids)

        def on_frame(frame: Frame) -> None:
            if frame["op"] == "message":
                on_message(frame["message"])
            else:
                self.dropped[topic] += frame["count"]

        await self._open_stream(stream, topic, type_name, on_frame, serialized=False)

    async def listen(self, listeners: Listeners) -> Callable[[], None]:
        """Open an extra stream for each topic, and return the function that closes them all."""
        with contextlib.ExitStack() as streams:
            for topic, (type_name, on_message) in listeners.items():
                stream = next(self._shared.ids)
                await self._open_stream(stream, topic, type_name, _messages_to(on_message), serialized=False)
                streams.callback(self._close_stream, stream)
            return streams.pop_all().close

    async def snapshot(
        self, topic: str, type_name: str, width_px: int, timeout_sec: float
    ) -> Snapshot | None:
        """Fetch one camera frame. The relay scales a large raw image down before sending it."""
        asked, fields = time.monotonic(), {"name": topic, "type": type_name, "width": width_px}
        taken = await self._ask("snapshot", timeout_sec + ANSWER_TIMEOUT_SEC, timeout=timeout_sec, **fields)
        return Snapshot(taken["message"], asked + taken["fresh_after_sec"], taken["size"]) if taken else None

    async def unsubscribe(self, topic: str) -> None:
        """Close the stream that `subscribe` opened for the topic, if any."""
        self._close_stream(self._subscribed.pop(topic, None))

    async def subscribe_serialized(
        self,
        topic: str,
        type_name: str,
        on_payload: Callable[[bytes, float], None],
        on_dropped: Callable[[int], None],
    ) -> Callable[[], None]:
        """Deliver a topic's messages undecoded, each with the robot's time of its arrival, as a bag has them.

        This is independent of `subscribe`. `on_dropped` is told how many were lost on the way. Returns the
        function that ends it.
        """

        def on_frame(frame: Frame) -> None:
            if frame["op"] == "message":
                on_payload(frame["message"], frame["time"])
            else:
                on_dropped(frame["count"])

        stream = next(self._shared.ids)
        await self._open_stream(stream, topic, type_name, on_frame, serialized=True)
        return functools.partial(self._close_stream, stream)

    async def advertise(self, topic: str, type_name: str) -> None:
        """Have the relay make a publisher. Raises RobotError if no subscriber connects to it."""
        await self._ask("advertise", name=topic, type=type_name)

    async def publish(self, write: Publish, command: str) -> None:
        """Publish without waiting for the answer, so that the network does not slow a control loop.

        If the relay refuses, the command's next `publish`, or `flush`, raises the error.
        """

        def note(answer: asyncio.Future[Any]) -> None:
            if not answer.cancelled() and (error := answer.exception()):
                self._refused[command] = error

        if command in self._refused:
            raise self._refused[command]
        self._relay.send("publish", **_fields(write), command=command, client=self._client).add_done_callback(
            note
        )

    async def flush(self) -> None:
        """Wait until the relay has handled every earlier publish, and raise if it refused one."""
        await self._ask("ping")
        for command, error in self._refused.items():
            if not isinstance(error, SafetyStopError):  # `on_lapse` has told the command concerned.
                raise self._refused.pop(command)

    async def call(self, request: Request, timeout_sec: float, command: str | None = None) -> Message:
        """Call a service. The relay refuses the call if the lease of `command` has lapsed."""
        fields = {**_fields(request), "timeout": timeout_sec, "command": command}
        return dict(await self._ask("call_service", timeout_sec, **fields))

    async def run_goal(self, goal_state: GoalState) -> Outcome:
        """Run a ROS 2 goal through the action's own services, under the id that Reins chose."""
        return await services.run_goal(self, goal_state)

    async def set_parameter(self, assignment: Assignment, command: str) -> None:
        """Set a value on the ROS 1 master, through the relay."""
        await self._master("setParam", assignment.name, assignment.message["value"])

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Have the relay send the steps. This works even after the lease has lapsed."""
        await self._ask("stop", steps=[step_frame(step) for step in steps])

    async def set_stop(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        """Have the relay connect to each step's topic or service, then register the stop with its lease."""
        frames = [step_frame(step) for step in steps]
        await asyncio.gather(*(self._ask("prepare", step=frame) for frame in frames))
        await self._ask("set_stop", command=command, steps=frames, lease_sec=lease_sec)

    def renew(self) -> None:
        """Renew this session's lease in the relay, without waiting."""
        self._relay.tell("renew", client=self._client)

    def clear_stop(self, command: str) -> None:
        """Remove a command's stop from the relay, and forget any refusal of its publishes."""
        self._refused.pop(command, None)
        self._relay.tell("clear_stop", command=command, client=self._client)

    async def _graph(self, query: str, name: str | None = None) -> Any:
        return await self._ask("graph", query=query, name=name)

    async def _master(self, method: str, *arguments: Any) -> Any:
        return await self._ask("master", method=method, arguments=arguments)

    async def _open_stream(
        self, stream: int, topic: str, type_name: str, on_frame: Callable[[Frame], None], serialized: bool
    ) -> None:
        self._shared.streams[stream] = on_frame
        self._streams.add(stream)
        try:
            fields = {"serialized": serialized, "bulk": type_name in BULKY_TYPES}
            await self._ask("subscribe", stream=stream, name=topic, type=type_name, **fields)
        except BaseException:
            self._close_stream(stream)
            raise

    def _close_stream(self, stream: int | None) -> None:
        if stream in self._streams:
            self._streams.remove(stream)
            del self._shared.streams[stream]
            self._relay.tell("unsubscribe", stream=stream)

    async def _ask(self, op: str, patience_sec: float = ANSWER_TIMEOUT_SEC, /, **fields: Any) -> Any:
        """The relay may outlive this session, which must then send nothing more."""
        if self.lost.done():
            raise UnreachableError(self.lost.result())
        return await self._relay.ask(op, patience_sec, client=self._client, **fields)


def _messages_to(on_message: OnMessage) -> Callable[[Frame], None]:
    return lambda frame: on_message(frame["message"]) if frame["op"] == "message" else None


def _fields(write: Publish | Request) -> Frame:
    return {"name": write.name, "type": write.type, "message": write.message}
