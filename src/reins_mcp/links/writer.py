"""The writing half of a link. Only the gate may import this."""

from collections.abc import Sequence

from reins_mcp.errors import UnreachableError
from reins_mcp.links.link import Link
from reins_mcp.links.session import Session
from reins_mcp.links.writes import StopStep


class Writer:
    def __init__(self, link: Link) -> None:
        self.link = link

    async def session(self) -> Session:
        return await self.link._connect()

    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send a stop. One that cannot be delivered is owed, and sent first on the next session."""
        try:
            if not self.link.connected:
                raise UnreachableError(f"There is no connection to {self.link.target.label}.")
            await (await self.session()).send_stop(steps)
        except UnreachableError:
            owed = self.link._owed_stops
            owed.extend([step for step in steps if step not in owed])
            self.link._hurry.set()
            raise
