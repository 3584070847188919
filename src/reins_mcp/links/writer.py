"""The writing half of a link. Only the gate may import this."""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from reins_mcp.errors import ReinsError, UnreachableError
from reins_mcp.links.link import Link
from reins_mcp.links.owed import deliver
from reins_mcp.links.session import Session
from reins_mcp.links.types import Types
from reins_mcp.links.writes import StopStep

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Channel:
    """The session that one command writes to. It does not reconnect: once it is lost, nothing arrives."""

    session: Session
    types: Types

    async def set_stop(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        """Return when the lease's holder is able to send these steps. They replace any earlier ones."""
        await self.session.set_stop(command, steps, lease_sec)

    def clear_stop(self, command: str) -> None:
        """Remove the command's stop from the lease's holder, without sending it."""
        self.session.clear_stop(command)


class Writer:
    """Gives commands their `Channel`, and delivers stops over a link."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.on_stop: Callable[[Sequence[StopStep]], None] = lambda steps: None
        self.on_stop_failed: Callable[[ReinsError], None] = lambda error: None

    async def channel(self) -> Channel:
        """Return a channel on the current session, connecting first if need be."""
        return Channel(await self.link._connect(), await self.link.types())

    async def send_stop(self, steps: Sequence[StopStep], *, has_listed_subscribers: bool) -> None:
        """Deliver a stop. If that fails, raise; the link then retries it until it is delivered."""
        unlisted = [] if has_listed_subscribers else [step.name for step in steps]
        try:
            session = await self._session()
            self.on_stop(steps)
            await deliver(session, steps, unlisted)
        except ReinsError as error:
            logger.warning("A stop was not delivered, and is still pending: %s", error)
            self.link._owed.add(steps, unlisted)
            if not self.link.connected:
                self.link._hurry.set()
            self.on_stop_failed(error)
            raise
        self.link._owed.remove(steps)

    async def repeat_stop(self, steps: Sequence[StopStep]) -> None:
        """Send part of a stop once more. A failure is raised, and is not retried."""
        try:
            await (await self._session()).send_stop(steps)
        except ReinsError as error:
            logger.warning("A stop was not repeated: %s", error)
            raise

    def taking_over(self, names: Collection[str]) -> AbstractContextManager[None]:
        """Return a context that pauses the retries of older stops on these topics and services.

        A new command is writing there, and its own stop follows it.
        """
        return self.link._owed.held_back(names)

    async def _session(self) -> Session:
        if not self.link.connected:
            raise UnreachableError(f"There is no connection to {self.link.target.label}.")
        return await self.link._connect()
