"""The connection that carries every write, in order, so that no motion can overtake a stop."""

import logging
from collections.abc import Sequence

from reins_mcp.errors import RobotError, SafetyRejectedError
from reins_mcp.links.guard.stopper import Stopper
from reins_mcp.links.writes import Message, Publish, StopStep
from reins_mcp.links.yunji.api import CANCEL, HALT, JOY, SERVICES, STATUS
from reins_mcp.links.yunji.socket import Socket
from reins_mcp.messages.velocity import Velocity

logger = logging.getLogger(__name__)

# A stop may wait this long behind a write that gets no answer, and then goes out on a new connection.
ANSWER_SEC = 2


class Control:
    """Sends velocities, service calls and stops to a chassis, one at a time."""

    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self.closed = socket.closed

    def close(self) -> None:
        """Close the connection."""
        self.socket.close()

    async def send(self, write: StopStep) -> Message:
        """Send a write and return the chassis' reply. Only `JOY` and the `SERVICES` are allowed."""
        if write.name == JOY:
            velocity = Velocity.from_message(write.type, write.message)
            parameters: Message = {"linear_velocity": velocity.vx, "angular_velocity": velocity.wz}
        elif write.name in SERVICES:
            parameters = write.message
        else:
            raise SafetyRejectedError(
                f"Reins does not send {write.name} to a chassis.", rule="no_raw_command"
            )
        return await self.socket.ask(write.name, parameters, ANSWER_SEC)

    async def prepare(self, steps: Sequence[StopStep]) -> None:
        """Test the connection with a status request, since its first answer is also its slowest."""
        try:
            await self.socket.ask(STATUS, {}, ANSWER_SEC)
        except RobotError as error:
            logger.debug("%s", error)

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send every step, even if the chassis refuses one, and then raise the first refusal.

        A refused velocity is ignored, and so is a refused cancel while no task is running.
        """
        refusals = []
        for step in steps:
            try:
                await self.send(step)
            except RobotError as error:
                refusals.append((step, error))
        for step, refusal in refusals:
            # An emergency stop may refuse a zero, and a velocity lapses by itself in half a second.
            if not isinstance(step, Publish) and (step != CANCEL or await self._has_task()):
                raise refusal

    async def _has_task(self) -> bool:
        results = (await self.socket.ask(STATUS, {}, ANSWER_SEC)).get("results")
        return not isinstance(results, dict) or results.get("move_status", "running") == "running"


class _GuardControl(Control):
    """On a connection of its own, a cancel can overtake the goal. So it is repeated with the zero."""

    _cancels = False

    async def prepare(self, steps: Sequence[StopStep]) -> None:
        self._cancels = CANCEL in steps
        await super().prepare(steps)

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        await super().send_stop(HALT if self._cancels else steps)


async def open_stopper(url: str) -> Stopper:
    """Open the guard's own connection to the chassis."""
    return _GuardControl(await Socket.open(url))
