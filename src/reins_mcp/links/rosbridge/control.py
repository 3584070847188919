"""The connection that is reserved for publishing and stopping.

Velocities and stops share it, so that no older command can overtake a stop. No call that might be slow is
ever made on it.
"""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from reins_mcp.errors import DeadlineError, RobotError, UnreachableError
from reins_mcp.links.guard.stopper import Stopper
from reins_mcp.links.rosbridge.socket import Address, Socket, call_on_new_socket
from reins_mcp.links.writes import Message, Publish, StopStep, is_cancel
from reins_mcp.messages.names import wire_type

# rosbridge acknowledges no publish, but handles a socket's frames in order, and refuses an unknown service
# at once and by itself, with no node that could hang.
_FLUSH = {"op": "call_service", "service": "/reins_flush_this_error_is_expected", "args": {}}
_FLUSH_TIMEOUT_SEC = 2
# A new publisher's first message is lost to subscribers that have not matched it yet.
_MATCH_SEC = {1: 0.3, 2: 0.1}
_LINGER_SEC = 10
_STOP_CALL_TIMEOUT_SEC = 3
_STOP_CALL_HEAD_START_SEC = 0.1


async def flush(socket: Socket, timeout_sec: float = _FLUSH_TIMEOUT_SEC) -> None:
    """Return when rosbridge has handled all that was sent on a socket."""
    await socket.exchange(_FLUSH, timeout_sec)


class Control:
    """Publishes and sends stops, in order, on one rosbridge socket."""

    def __init__(self, socket: Socket, address: Address, ros_version: int) -> None:
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done when nothing more can be sent."""
        socket.closed.add_done_callback(lambda _: self.close())
        self.unanswered_sec = socket.unanswered_sec
        self.lease_sec = 0.0
        """A lease that outlasts a stall must not be ended by a flush that waits less."""
        self._socket = socket
        self._address = address
        self._ros_version = ros_version
        self._matched_at: dict[str, float] = {}
        self._unacknowledged_stops = 0

    @classmethod
    async def open(cls, address: Address, ros_version: int) -> Self:
        """Connect a new socket for publishing. Raises UnreachableError if that fails."""
        return cls(await Socket.open(address), address, ros_version)

    def close(self) -> None:
        """Send nothing more. The socket stays open for a while if a stop may still be on its way there.

        rosbridge drops what is queued for a socket that closes, which could leave a velocity in force.
        """
        if self.closed.done():
            return
        self.closed.set_result(None)
        if self._unacknowledged_stops:
            asyncio.get_running_loop().call_later(_LINGER_SEC, self._socket.close)
        else:
            self._socket.close()

    async def advertise(self, topic: str, type_name: str) -> None:
        """Advertise a topic once, and wait briefly for its subscribers to match the new publisher."""
        loop = asyncio.get_running_loop()
        if topic not in self._matched_at:
            type_name = wire_type(type_name, self._ros_version)
            await self._send({"op": "advertise", "topic": topic, "type": type_name, "queue_size": 100})
            await self.flush()
            self._matched_at.setdefault(topic, loop.time() + _MATCH_SEC[self._ros_version])
        if (wait := self._matched_at[topic] - loop.time()) > 0:
            await asyncio.sleep(wait)

    async def prepare(self, steps: Sequence[StopStep]) -> None:
        """Advertise what a stop will publish."""
        await asyncio.gather(*(self.advertise(s.name, s.type) for s in steps if isinstance(s, Publish)))

    async def publish(self, write: Publish) -> None:
        """Send a message on an advertised topic. Only `flush` shows that rosbridge has it."""
        await self._send({"op": "publish", "topic": write.name, "msg": write.message})

    async def flush(self) -> None:
        """Wait until rosbridge has handled all that was sent. On a timeout, close and raise
        UnreachableError.
        """
        self._require_open()
        timeout_sec = max(_FLUSH_TIMEOUT_SEC, self.lease_sec)
        try:
            await flush(self._socket, timeout_sec)
        except DeadlineError:
            self.close()
            raise UnreachableError(
                f"{self._address.label} did not acknowledge a write in {timeout_sec:g} s."
            ) from None

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send the steps in order, and wait until rosbridge has them.

        Each service call gets its own socket and delays the next step by at most 0.1 s. Its error is raised
        at the end.
        """
        calls: list[asyncio.Task[None]] = []
        self._unacknowledged_stops += 1
        try:
            for step in steps:
                if isinstance(step, Publish):
                    await self.advertise(step.name, step.type)
                    await self.publish(step)
                else:
                    calls.append(asyncio.create_task(self._call(step)))
                    await asyncio.wait(calls[-1:], timeout=_STOP_CALL_HEAD_START_SEC)
            await self.flush()
        finally:
            self._unacknowledged_stops -= 1
            outcomes = await asyncio.gather(*calls, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    async def _send(self, frame: Message) -> None:
        self._require_open()
        await self._socket.send(frame)

    def _require_open(self) -> None:
        if self.closed.done():
            raise UnreachableError(f"The connection to {self._address.label} was lost.")

    async def _call(self, step: StopStep) -> None:
        try:
            await call_on_new_socket(self._address, step.name, step.message, _STOP_CALL_TIMEOUT_SEC)
        except RobotError as error:
            # On ROS 2, rosapi also lists an action that has only clients. That has no goal to cancel.
            if not (is_cancel(step) and str(error).endswith("does not exist")):
                raise


async def open_stopper(address: dict[str, Any], ros_version: int) -> Stopper:
    """Open the guard's own connection to rosbridge. `address` holds the fields of an `Address`."""
    return await Control.open(Address(**address), ros_version)
