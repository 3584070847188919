"""Detecting other nodes that send velocity commands to the base."""

import asyncio
import itertools
import math
import time
from collections.abc import Sequence

from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import Robot

LISTEN_SEC = 0.5
_ECHO_SEC = 2
_WINDING_DOWN_SEC = 0.7
"""How long a cancelled navigation may go on sending velocities."""
# An Ackermann command comes back rounded to 32 bits.
_SAME = 1e-5
_REMEMBERED = 512


class OtherPublishers:
    """Tells other nodes' velocity commands from Reins' own.

    A message does not say who sent it, so any non-zero velocity that Reins did not send counts as another
    node's.
    """

    def __init__(self, robot: Robot) -> None:
        self._ours: dict[Velocity, float] = {}
        """When Reins last sent each velocity, oldest first."""
        self._judged: dict[str, float] = {}
        """For each topic, the arrival up to which its recent messages are known to be Reins' own."""
        # A delay that does not end the command must not make its own echo seem another's.
        safety = robot.settings.safety
        self._echo_sec = _ECHO_SEC + safety.lease_sec + safety.odom_stale_sec

    def note_ours(self, velocity: Velocity) -> None:
        """Remember a velocity that Reins sends, so that it is recognized when it is received back."""
        self._ours.pop(velocity, None)
        self._ours[velocity] = time.monotonic()
        if len(self._ours) > _REMEMBERED:
            del self._ours[next(iter(self._ours))]

    async def listen(self, feeds: Sequence[Feed]) -> None:
        """Wait until each feed has been open for long enough to have heard another node."""
        await asyncio.sleep(max(feed.opened for feed in feeds) + LISTEN_SEC - time.monotonic())

    def recent_command(self, base: MobileBase, feeds: Sequence[Feed]) -> str | None:
        """A sentence that describes another node's recent command on these topics, or None."""
        for feed in feeds:
            for velocity in self._commands(base, feed)[:1]:
                return (
                    f"Another node is commanding the base on {feed.topic} "
                    f"({velocity.linear:.2f} m/s, {velocity.angular:.2f} rad/s)."
                )
        return None

    async def until_overridden(self, base: MobileBase) -> str | None:
        """After a stop, wait until another node's commands go on without slowing, and describe them.

        It never returns if that does not happen, so the caller must cancel it.
        """
        feed = await base.robot.feeds.open(base.layout.end, base.layout.types[base.layout.end])
        await asyncio.sleep(_WINDING_DOWN_SEC)
        while True:
            sizes = [each.linear + each.angular for each in self._commands(base, feed, LISTEN_SEC / 2)]
            if len(sizes) > 1 and sizes[0] >= 0.99 * sizes[-1]:
                return self.recent_command(base, [feed])
            await asyncio.sleep(0.05)

    async def persisting_command(self, base: MobileBase) -> str | None:
        """After a stop, wait briefly for other nodes' commands to end. Describe them if they do not."""
        feed = await base.robot.feeds.open(base.layout.end, base.layout.types[base.layout.end])
        deadline = time.monotonic() + _WINDING_DOWN_SEC + LISTEN_SEC
        while (other_command := self.recent_command(base, [feed])) and time.monotonic() < deadline:
            await feed.next(0.05)
        return other_command

    def _commands(self, base: MobileBase, feed: Feed, within_sec: float = LISTEN_SEC) -> list[Velocity]:
        """The velocities that other nodes sent within the last `within_sec`, newest first."""
        now, judged = time.monotonic(), self._judged.get(feed.topic, -math.inf)
        newest_first = reversed(feed.recent if feed.latest else ())
        recent = itertools.takewhile(lambda reading: now - reading.received <= within_sec, newest_first)
        new = list(itertools.takewhile(lambda reading: reading.received >= judged, recent))
        velocities = (base.decode(feed.type, reading.message) for reading in new)
        others = [velocity for velocity in velocities if not self._is_ours(velocity, now)]
        if new and not others and within_sec == LISTEN_SEC:
            self._judged[feed.topic] = new[0].received
        return others

    def _is_ours(self, velocity: Velocity, now: float) -> bool:
        lately = itertools.takewhile(lambda own: now - self._ours[own] < self._echo_sec, reversed(self._ours))
        return any(math.dist(velocity, own) < _SAME for own in itertools.chain([Velocity()], lately))
