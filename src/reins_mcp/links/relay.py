"""The `ros1`, `ros2` and `ssh://` carriers: a session through the relay, which also holds the lease."""

import asyncio
import contextlib
import functools
import itertools
import logging
from collections.abc import Callable, Sequence
from typing import Any

from reins_mcp.errors import DeadlineError, ReinsError, RobotError, SafetyStopError
from reins_mcp.links.actions import services
from reins_mcp.links.actions.track import Outcome, Track
from reins_mcp.links.relay_process import RelayProcess
from reins_mcp.links.session import Endpoint, Endpoints, Listeners, NodeDetails, OnMessage, Session
from reins_mcp.links.shell import Shell
from reins_mcp.links.writes import Assignment, Message, Publish, Request, StopStep, step_frame
from reins_mcp.relay.frames import Frame
from reins_mcp.settings.sections import Target

logger = logging.getLogger(__name__)

PING_SEC = 5.0


async def open_relay(target: Target) -> Session:
    """Start the relay where the target says, and return when it has joined ROS."""
    return RelaySession(await RelayProcess.start(Shell.of(target), target.python))


class RelaySession(Session):
    def __init__(self, relay: RelayProcess) -> None:
        super().__init__()
        self.ros_version = relay.hello["version"]
        self.distro = relay.hello["distro"]
        self.discovery_sec = relay.hello["discovery"]
        self._relay = relay
        self._stream_ids = itertools.count()
        self._streams: dict[int, Callable[[Frame], None]] = {}
        self._subscribed: dict[str, int] = {}
        self._refused: dict[str, BaseException] = {}
        self._tasks = [asyncio.create_task(self._serve()), asyncio.create_task(self._ping())]

    def lose(self, reason: str) -> None:
        super().lose(reason)
        self._relay.end(reason)

    async def close(self) -> None:
        self.lose("The connection to the relay was closed.")
        tasks, self._tasks = self._tasks, []
        if tasks:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await self._relay.close()

    async def topics(self) -> dict[str, str]:
        return dict(await self._graph("topics"))

    async def nodes(self) -> list[str]:
        return list(await self._graph("nodes"))

    async def services(self) -> list[str]:
        return list(await self._graph("services"))

    async def actions(self) -> list[str]:
        return list(await self._graph("actions"))

    async def endpoints(self, topic: str) -> Endpoints:
        return (await self.endpoints_of([topic]))[0]

    async def endpoints_of(self, topics: Sequence[str]) -> list[Endpoints]:
        return [
            Endpoints(**{side: tuple(Endpoint(**end) for end in ends) for side, ends in sides.items()})
            for sides in await self._relay.ask("endpoints", names=list(topics))
        ]

    async def node_details(self, node: str) -> NodeDetails:
        details = await self._graph("node_details", node)
        return NodeDetails(**{role: tuple(names) for role, names in details.items()})

    async def service_type(self, service: str) -> str | None:
        return await self._graph("service_type", service) or None

    async def action_type(self, action: str) -> str | None:
        return (await self.service_type(f"{action}/_action/send_goal") or "").removesuffix(
            "_SendGoal"
        ) or None

    async def parameter_names(self) -> list[str]:
        return list(await self._master("getParamNames"))

    async def get_parameter(self, name: str) -> Any:
        return await self._master("getParam", name)

    async def definition(self, type_name: str) -> str | None:
        try:
            return str(await self._relay.ask("definition", type=type_name))
        except RobotError as error:
            logger.info("%s", error)
            return None

    async def now(self) -> float:
        return float(await self._relay.ask("now"))

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        self._close_stream(self._subscribed.pop(topic, None))
        stream = self._subscribed[topic] = next(self._stream_ids)

        def on_frame(frame: Frame) -> None:
            if frame["op"] == "message":
                on_message(frame["message"])
            else:
                self.dropped[topic] += frame["count"]

        await self._open_stream(stream, topic, type_name, on_frame, serialized=False)

    async def listen(self, listeners: Listeners) -> Callable[[], None]:
        with contextlib.ExitStack() as streams:
            for topic, (type_name, on_message) in listeners.items():
                stream = next(self._stream_ids)
                await self._open_stream(stream, topic, type_name, _messages_to(on_message), serialized=False)
                streams.callback(self._close_stream, stream)
            return streams.pop_all().close

    async def unsubscribe(self, topic: str) -> None:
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

        stream = next(self._stream_ids)
        await self._open_stream(stream, topic, type_name, on_frame, serialized=True)
        return functools.partial(self._close_stream, stream)

    async def advertise(self, topic: str, type_name: str) -> None:
        await self._relay.ask("advertise", name=topic, type=type_name)

    async def publish(self, write: Publish, command: str) -> None:
        """The answer is not awaited, lest the network set a control loop's pace.

        A refusal is raised by the command's next `publish`, or by `flush`.
        """

        def note(answer: asyncio.Future[Any]) -> None:
            if not answer.cancelled() and (error := answer.exception()):
                self._refused[command] = error

        if command in self._refused:
            raise self._refused[command]
        self._relay.send("publish", **_fields(write), command=command).add_done_callback(note)

    async def flush(self) -> None:
        await self._relay.ask("ping")
        for command, error in self._refused.items():
            if not isinstance(error, SafetyStopError):  # `on_lapse` has told the command concerned.
                raise self._refused.pop(command)

    async def call(self, request: Request, timeout_sec: float, command: str | None = None) -> Message:
        fields = {**_fields(request), "timeout": timeout_sec, "command": command}
        return dict(await self._relay.ask("call_service", timeout_sec, **fields))

    async def pursue(self, track: Track) -> Outcome:
        return await services.pursue(self, track)

    async def set_parameter(self, assignment: Assignment, command: str) -> None:
        await self._master("setParam", assignment.name, assignment.message["value"])

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        await self._relay.ask("stop", steps=[step_frame(step) for step in steps])

    async def arm(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        frames = [step_frame(step) for step in steps]
        await asyncio.gather(*(self._relay.ask("prepare", step=frame) for frame in frames))
        await self._relay.ask("arm", command=command, steps=frames, lease_sec=lease_sec)

    def renew(self) -> None:
        self._relay.tell("renew")

    def disarm(self, command: str) -> None:
        self._refused.pop(command, None)
        self._relay.tell("disarm", command=command)

    async def _graph(self, query: str, name: str | None = None) -> Any:
        return await self._relay.ask("graph", query=query, name=name)

    async def _master(self, method: str, *arguments: Any) -> Any:
        return await self._relay.ask("master", method=method, arguments=arguments)

    async def _open_stream(
        self, stream: int, topic: str, type_name: str, on_frame: Callable[[Frame], None], serialized: bool
    ) -> None:
        self._streams[stream] = on_frame
        try:
            await self._relay.ask(
                "subscribe", stream=stream, name=topic, type=type_name, serialized=serialized
            )
        except BaseException:
            self._close_stream(stream)
            raise

    def _close_stream(self, stream: int | None) -> None:
        if stream in self._streams:
            del self._streams[stream]
            self._relay.tell("unsubscribe", stream=stream)

    def _on_frame(self, frame: Frame) -> None:
        try:
            if frame["op"] == "lapsed":
                self.on_lapse(frame["commands"])
            elif frame["op"] == "oversize":
                self.on_malformed(frame["reason"])
            elif on_frame := self._streams.get(frame["stream"]):
                on_frame(frame)
        except Exception:  # One listener's fault must not end the connection of all.
            logger.exception("A listener of the relay failed")

    async def _serve(self) -> None:
        self.lose(await self._relay.serve(self._on_frame))

    async def _ping(self) -> None:
        with contextlib.suppress(ReinsError):
            while True:
                await asyncio.sleep(PING_SEC)
                try:
                    await self._relay.ask("ping")
                except DeadlineError as error:
                    self.lose(str(error))


def _messages_to(on_message: OnMessage) -> Callable[[Frame], None]:
    return lambda frame: on_message(frame["message"]) if frame["op"] == "message" else None


def _fields(write: Publish | Request) -> Frame:
    return {"name": write.name, "type": write.type, "message": write.message}
