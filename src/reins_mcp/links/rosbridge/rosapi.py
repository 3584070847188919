"""The graph, as rosapi tells it. The calls that kill rosapi on ROS 2 are never made."""

import asyncio
import json
import time
from typing import Any

from reins_mcp.errors import DeadlineError, NotReadyError, RobotError
from reins_mcp.links.rosbridge.master import MasterApi, is_bridge
from reins_mcp.links.rosbridge.socket import Address, Socket
from reins_mcp.links.session import Endpoint, Endpoints, NodeDetails
from reins_mcp.links.writes import Message
from reins_mcp.messages.names import canonical_type, wire_type
from reins_mcp.messages.stamps import to_seconds

_TIMEOUT_SEC = 8
_RETRY_SEC = 2
# How rosbridge says that a service is not registered, or on ROS 1 that its node has died.
_MISSING = ("does not exist", "unable to communicate", "unable to connect")
_START_ROSAPI = "Start rosapi beside rosbridge; its stock launch file starts both."


class Rosapi:
    """A client of rosapi's services. It has its own socket, which is replaced if a call hangs."""

    def __init__(self, address: Address, master_uri: str | None) -> None:
        self.ros_version = 2
        self.master: MasterApi | None = None
        """The ROS 1 master, which answers while rosapi is missing."""
        self._master_uri = master_uri
        self._missed_at = 0.0
        self._address = address
        self._socket: Socket | None = None
        self._opening = asyncio.Lock()
        # A large graph takes many questions, and the time of one must not run while it waits behind the rest.
        self._turns = asyncio.Semaphore(16)

    def close(self) -> None:
        """Close the socket, if one is open."""
        if self._socket:
            self._socket.close()

    async def call(self, name: str, /, **args: Any) -> Message:
        """Call `/rosapi/<name>`. Without rosapi, ask the ROS 1 master or raise NotReadyError."""
        if self.master is None or time.monotonic() - self._missed_at > _RETRY_SEC:
            try:
                answer = await self._ask(name, args)
            except NotReadyError:
                if self.master is None and self.ros_version == 1:
                    self.master = await MasterApi.find(self._address, self._master_uri)
                if self.master is None:
                    raise
                self._missed_at = time.monotonic()
            else:
                self.master = None
                return answer
        return await self.master.call(name, args)

    async def _ask(self, name: str, args: Message) -> Message:
        async with self._opening:
            if self._socket is None or self._socket.closed.done():
                self._socket = await Socket.open(self._address, watched=False)
            socket = self._socket
        try:
            async with self._turns:
                return await socket.call(f"/rosapi/{name}", args, _TIMEOUT_SEC)
        except DeadlineError as error:
            socket.close()
            raise NotReadyError(f"rosbridge is up, but {error}", _START_ROSAPI) from error
        except RobotError as error:
            if any(sign in str(error).lower() for sign in _MISSING):
                raise NotReadyError(f"rosbridge is up, but {error}.", _START_ROSAPI) from error
            raise

    async def names(self, name: str, key: str, **args: Any) -> list[str]:
        """Call `/rosapi/<name>`, and return the list of names under `key` in its response."""
        return _strings(await self.call(name, **args), key)

    async def identify(self) -> str | None:
        """Set `ros_version`, and return the ROS distribution's name, or None if rosapi does not give it."""
        try:
            answer = await self.call("get_ros_version")
        except NotReadyError:
            # ROS 1 and early ROS 2 lack that service, but spell a time differently.
            self.ros_version = 1  # Only then is a master looked for.
            self.ros_version = 1 if "secs" in (await self.call("get_time")).get("time", {}) else 2
            return None
        self.ros_version = 1 if answer.get("version") == 1 else 2
        return answer.get("distro")

    async def topics(self) -> dict[str, str]:
        """Return each topic's type as `package/msg/Name`. Topics with no usable type are left out."""
        answer = await self.call("topics")
        return _typed(_strings(answer, "topics"), _strings(answer, "types"))

    async def endpoints(self, topic: str) -> Endpoints:
        """Return the nodes that publish and subscribe to a topic, except rosbridge."""
        return Endpoints(*await asyncio.gather(*(self.side(topic, s) for s in ("publishers", "subscribers"))))

    async def side(self, topic: str, side: str) -> tuple[Endpoint, ...]:
        """Return a topic's `publishers` or `subscribers`, as `side` says, except rosbridge."""
        nodes = await self.names(side, side, topic=topic)
        return tuple(Endpoint(node) for node in nodes if not is_bridge(node))

    async def bridge_publishes(self, topic: str) -> bool:
        """Whether a rosbridge node publishes the topic. False if rosapi cannot say."""
        try:
            return any(map(is_bridge, await self.names("publishers", "publishers", topic=topic)))
        except (NotReadyError, RobotError):
            return False

    async def node_details(self, node: str) -> NodeDetails:
        """Return a node's topics and services. On ROS 2, rosapi is not asked about an unlisted node."""
        if self.ros_version == 2 and node not in await self.names("nodes", "nodes"):
            return NodeDetails()
        answer = await self.call("node_details", node=node)
        return NodeDetails(*(tuple(_strings(answer, k)) for k in ("publishing", "subscribing", "services")))

    async def service_type(self, service: str) -> str | None:
        """Return a service's type as `package/srv/Name`, or None if it is unknown."""
        name = (await self.call("service_type", service=service)).get("type")
        return canonical_type(name, "srv") if name else None

    async def get_parameter(self, name: str) -> Any:
        """Return a value from ROS 1's parameter server, or None if it is not set."""
        return json.loads((await self.call("get_param", name=name, default="")).get("value") or "null")

    async def set_parameter(self, name: str, value: Any) -> None:
        """Set a value on ROS 1's parameter server."""
        await self.call("set_param", name=name, value=json.dumps(value))

    async def now(self) -> float:
        """Return rosapi's time in seconds."""
        return to_seconds((await self.call("get_time")).get("time", {}))

    async def definition(self, type_name: str) -> str | None:
        """Return a type's definition text, or None. On ROS 2 only the types of existing topics have one."""
        try:
            if "/msg/" in type_name and (text := await self._topic_definition(type_name)) is not None:
                return text
            return await self._ros1_definition(type_name) if self.ros_version == 1 else None
        except (RobotError, NotReadyError):
            return None

    async def _topic_definition(self, type_name: str) -> str | None:
        answer = await self.call("topics_and_raw_types")
        texts = dict(zip(_strings(answer, "types"), _strings(answer, "typedefs_full_text"), strict=False))
        return texts.get(wire_type(type_name, self.ros_version))

    async def _ros1_definition(self, type_name: str) -> str | None:
        name = wire_type(type_name, 1)
        questions = {
            "msg": [("message_details", name)],
            "srv": [("service_request_details", name), ("service_response_details", name)],
            "action": [("message_details", name + part) for part in ("Goal", "Result", "Feedback")],
        }[type_name.split("/")[1]]
        parts = [(await self.call(call, type=asked))["typedefs"] for call, asked in questions]
        if not all(parts):
            return None
        # rosapi lists the built-in `time` and `duration` among a type's dependencies.
        messages = (typedef for part in parts for typedef in part[1:] if "/" in typedef["type"])
        needed = (f"\n===\nMSG: {typedef['type']}\n{_msg_text(typedef)}" for typedef in messages)
        return "\n---\n".join(_msg_text(part[0]) for part in parts) + "".join(needed)


def _strings(answer: Message, key: str) -> list[str]:
    values = answer.get(key)
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise RobotError(f"rosapi's answer is malformed: {key} is not a list of names.")
    return values


def _typed(names: list[str], types: list[str]) -> dict[str, str]:
    """Hidden topics have an empty type, and ROS 1's wildcard subscriptions have `*`."""
    return {name: canonical_type(kind) for name, kind in zip(names, types, strict=False) if "/" in kind}


def _msg_text(typedef: Message) -> str:
    fields = zip(typedef["fieldtypes"], typedef["fieldarraylen"], typedef["fieldnames"], strict=True)
    brackets = {-1: "", 0: "[]"}
    return "\n".join(f"{kind}{brackets.get(size, f'[{size}]')} {name}" for kind, size, name in fields)
