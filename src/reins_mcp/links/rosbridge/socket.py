"""One WebSocket to rosbridge."""

import asyncio
import ipaddress
import itertools
import logging
import socket
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import orjson
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.frames import CloseCode

from reins_mcp.errors import DeadlineError, RobotError, UnreachableError
from reins_mcp.links.fairness import LoopYielder
from reins_mcp.links.rosbridge.frames import decode_frame
from reins_mcp.links.writes import Message
from reins_mcp.relay.frames import MAX_FRAME_BYTES

logger = logging.getLogger(__name__)

OPEN_TIMEOUT_SEC = 5
_PING_SEC = 0.25
# Linux doubles this. It is 50 ms of a link of 5 MB/s, and allows 25 MB/s at a round trip of 10 ms.
_BULK_WINDOW_BYTES = 2**17
START_ROSBRIDGE = (
    "Check the address, and that rosbridge runs there: `ros2 launch rosbridge_server "
    "rosbridge_websocket_launch.xml`, or `roslaunch rosbridge_server rosbridge_websocket.launch`. "
    "The targets ros2, ros1 and ssh://USER@HOST need no rosbridge, and sim needs no robot."
)


@dataclass(frozen=True)
class Address:
    """Where a rosbridge listens, with the HTTP headers and certificate authority for connecting to it."""

    url: str
    label: str
    """The URL without its secrets, for messages."""
    headers: Mapping[str, str] = field(default_factory=dict)
    ca_file: str | None = None


class Socket:
    """Matches replies to calls, and hands every other frame to `on_frame`."""

    def __init__(self, connection: ClientConnection, label: str) -> None:
        self.on_frame: Callable[[Message], None] = lambda frame: None
        self.on_malformed: Callable[[str], None] = lambda reason: None
        self._connection = connection
        self._label = label
        self._ids = itertools.count(1)
        self._replies: dict[str, asyncio.Future[Message]] = {}
        self._ping: asyncio.Task[None] | None = None
        self._pinged = 0.0
        self.closed = asyncio.create_task(self._read())
        """Done when the connection has ended."""

    @classmethod
    async def open(cls, address: Address, *, watched: bool = True) -> Self:
        """Connect. A `watched` socket is pinged, so that a dead network closes it."""
        try:
            secure = address.url.startswith("wss:")
            connection = await connect(
                address.url,
                ssl=ssl.create_default_context(cafile=address.ca_file) if secure else None,
                additional_headers=address.headers,
                proxy=None,
                compression=None,
                max_size=MAX_FRAME_BYTES,
                open_timeout=OPEN_TIMEOUT_SEC,
                ping_interval=2 if watched else None,
                ping_timeout=5,
                close_timeout=0.5,
            )
        except (OSError, ValueError, WebSocketException) as error:
            reason = str(error).replace(address.url, address.label) or "no answer"
            raise UnreachableError(f"Cannot reach {address.label}: {reason}.", START_ROSBRIDGE) from error
        return cls(connection, address.label)

    @classmethod
    async def open_for_bulk(cls, address: Address) -> Self:
        """Connect with a small TCP window, for data that would otherwise fill the buffers of a slow network.

        Odometry and replies on the other sockets wait in those same buffers.
        """
        opened = await cls.open(address, watched=False)
        connection = opened._connection
        if not ipaddress.ip_address(connection.remote_address[0]).is_loopback:
            connection.transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_RCVBUF, _BULK_WINDOW_BYTES
            )
        return opened

    @property
    def is_simulator(self) -> bool:
        """Whether the server named itself as Reins' simulator in the WebSocket handshake."""
        response = self._connection.response
        return response is not None and "reins-sim" in response.headers.get_all("Server")

    async def send(self, frame: Message) -> None:
        """Send one frame as JSON. Raises UnreachableError if the connection has ended."""
        try:
            await self._connection.send(orjson.dumps(frame), text=True)
        except ConnectionClosed as error:
            raise self._gone() from error

    async def exchange(self, frame: Message, timeout_sec: float) -> Message:
        """Send a service call and return its whole reply.

        The timeout is enforced here, because rosbridge may ignore `timeout`. It raises DeadlineError.
        """
        call_id = f"reins:{next(self._ids)}"
        reply: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        self._replies[call_id] = reply
        try:
            async with asyncio.timeout(timeout_sec):
                await self.send({**frame, "id": call_id})
                await asyncio.wait((reply, self.closed), return_when=asyncio.FIRST_COMPLETED)
        except TimeoutError:
            raise DeadlineError(f"{frame['service']} gave no answer in {timeout_sec:g} s.") from None
        finally:
            del self._replies[call_id]
        if not reply.done():
            raise self._gone()
        return reply.result()

    async def call(self, service: str, args: Message, timeout_sec: float) -> Message:
        """Call a service and return its response. Raises RobotError if rosbridge reports a failure."""
        # From 2.2 on, rosbridge ends a call after 5 s unless it is told how long. Reins' own wait ends first.
        request = {"op": "call_service", "service": service, "args": args, "timeout": timeout_sec + 1.0}
        reply = await self.exchange(request, timeout_sec)
        values = reply.get("values", {})
        if reply.get("result") is False or not isinstance(values, dict):
            raise RobotError(f"{service} failed: {values!s:.500}")
        return values

    def unanswered_sec(self) -> float:
        """Return how long the current ping has been unanswered, or 0. Each call may send a new ping."""
        now = time.monotonic()
        if self._ping is None or (self._ping.done() and now - self._pinged > _PING_SEC):
            self._ping, self._pinged = asyncio.create_task(self._round_trip()), now
        return 0 if self._ping.done() else now - self._pinged

    def close(self) -> None:
        """Drop the connection without a handshake, which a blocked rosbridge would not answer."""
        self._connection.transport.abort()

    async def _round_trip(self) -> None:
        with suppress(ConnectionClosed):
            await (await self._connection.ping())

    def _gone(self) -> UnreachableError:
        return UnreachableError(f"The connection to {self._label} was lost.")

    async def _read(self) -> None:
        turns = LoopYielder()
        try:
            async for data in self._connection:
                try:
                    self._dispatch(decode_frame(data))
                except (ValueError, TypeError, KeyError, OverflowError) as error:
                    self._ignore(f"{error!s:.200}")
                await turns.after_frame()
        except ConnectionClosed as error:
            if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
                self._ignore(f"it is over the limit of {MAX_FRAME_BYTES} bytes, which ends the connection")
            logger.debug("%s closed: %s", self._label, error)
        finally:
            self.close()

    def _ignore(self, reason: str) -> None:
        logger.warning("A malformed frame from %s was ignored: %s", self._label, reason)
        self.on_malformed(reason)

    def _dispatch(self, frame: Message) -> None:
        reply = self._replies.get(frame.get("id", "")) if frame["op"] == "service_response" else None
        if reply is None:
            self.on_frame(frame)
        elif not reply.done():
            reply.set_result(frame)


async def call_on_new_socket(address: Address, service: str, args: Message, timeout_sec: float) -> Message:
    """Call a service on a socket of its own: on ROS 2 a call blocks everything else on its socket."""
    socket = await Socket.open(address, watched=False)
    try:
        return await socket.call(service, args, timeout_sec)
    finally:
        socket.close()
