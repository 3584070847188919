"""What the guard needs from a carrier to stop a robot by itself."""

import asyncio
from collections.abc import Sequence
from typing import Any, Protocol

from reins_mcp.links.writes import StopStep


class Stopper(Protocol):
    """The guard's own connection to a robot, as a carrier's `open_stopper` returns it."""

    @property
    def closed(self) -> asyncio.Future[Any]:
        """A future that is done when the connection has ended."""

    def close(self) -> None:
        """Close the connection."""

    async def prepare(self, steps: Sequence[StopStep]) -> None:
        """Get ready to send these steps without delay, for example by advertising their topics."""

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send the steps in order, and return when the robot's side has them."""
