"""Other nodes that command the base."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import Robot

LISTEN_SEC = 0.5
_ECHO_SEC = 3


class Rivals:
    """A message does not say who sent it, so a rival's is any non-zero one that Reins did not send."""

    def __init__(self, robot: Robot) -> None:
        self._ours: deque[tuple[float, Velocity]] = deque(maxlen=128)

    def note_ours(self, velocity: Velocity) -> None:
        self._ours.append((time.monotonic(), velocity))

    async def listen(self, feeds: Sequence[Feed]) -> None:
        """Wait until each feed has been open for long enough to have heard a rival."""
        await asyncio.sleep(max(feed.opened for feed in feeds) + LISTEN_SEC - time.monotonic())

    def heard(self, feeds: Sequence[Feed]) -> str | None:
        """A sentence about a rival's recent command, if there is one."""
        ours = {velocity for sent, velocity in self._ours if time.monotonic() - sent < _ECHO_SEC}
        for feed in feeds:
            for reading in reversed(feed.recent if feed.latest else ()):
                if time.monotonic() - reading.received > LISTEN_SEC:
                    break
                velocity = Velocity.from_message(feed.type, reading.message)
                if any(velocity) and velocity not in ours:
                    return (
                        f"Another node is commanding the base on {feed.topic} "
                        f"({velocity.linear:.2f} m/s, {velocity.angular:.2f} rad/s)."
                    )
        return None
