"""The link to one robot: a session that is opened again whenever it is lost."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from reins_mcp.errors import (
    CapabilityUnavailableError,
    NotFoundError,
    PermissionDeniedError,
    ReinsError,
    UnreachableError,
    not_found,
)
from reins_mcp.links.carriers import Carrier
from reins_mcp.links.owed import OwedStops
from reins_mcp.links.reads import READ_SERVICES
from reins_mcp.links.session import OnMessage, Reader, Session
from reins_mcp.links.types import Types
from reins_mcp.links.writes import Message, Request
from reins_mcp.settings.addresses import is_within
from reins_mcp.settings.sections import Target

logger = logging.getLogger(__name__)

_BACK_OFF_SEC = (0.1, 0.2, 0.5, 1, 2, 5)
_LISTING_SEC = 2


class Link:
    """Keeps a robot connected, and reads from it. Writes go through `Writer`, which only the gate has.

    After a reconnection the subscriptions are restored. Commands are not resumed.
    """

    def __init__(self, target: Target, carrier: Carrier | None = None) -> None:
        self.target = target
        self.problem: ReinsError | None = None
        """Why there is no connection."""
        self.malformed_frames = 0
        self.last_malformed: str | None = None
        self.connected_since_unix: float | None = None
        self.on_lost: list[Callable[[str], None]] = []
        self.on_notice: OnMessage = lambda notice: None
        self._carrier = carrier or Carrier(target)
        self._session: Session | None = None
        self._types: Types | None = None
        self._settles_at = 0.0
        self._subscriptions: dict[str, tuple[str, OnMessage]] = {}
        self._owed = OwedStops()
        self._listing: tuple[float, dict[str, str]] = (0, {})
        self._keeper: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()
        self._attempted = asyncio.Event()

    @property
    def connected(self) -> bool:
        """Whether a session is open now."""
        return self._session is not None and not self._session.lost.done()

    @property
    def is_settled(self) -> bool:
        """Whether the session is old enough for discovery to have found the whole graph."""
        return self.connected and time.monotonic() >= self._settles_at

    @property
    def is_simulator(self) -> bool:
        """Whether the connected robot says that it is Reins' simulator."""
        return self._session is not None and self._session.is_simulator

    @property
    def own_node(self) -> str | None:
        """The name of the relay's ROS node, or None without a relay."""
        return self._session.own_node if self._session else None

    @property
    def owes_stop(self) -> bool:
        """Whether a stop could not be delivered, and is still being tried."""
        return bool(self._owed.names)

    @property
    def owed_names(self) -> list[str]:
        """The topics and services that a stop has yet to reach."""
        return self._owed.names

    @property
    def subscriptions(self) -> list[str]:
        """The subscribed topics, sorted."""
        return sorted(self._subscriptions)

    def start(self) -> None:
        """Connect in the background, and stay connected."""
        if self._keeper is None and self.target.url != "none":
            self._keeper = asyncio.create_task(self._keep())

    async def close(self) -> None:
        """Disconnect for good, and end the built-in simulator if this link started it."""
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])
        self.problem = UnreachableError(f"The link to {self.target.label} was closed.")
        self._attempted.set()
        self._carrier.close()

    async def reader(self) -> Reader:
        """Return the current session, for reading. If there is none, connect now or raise why that failed."""
        return await self._connect()

    async def types(self) -> Types:
        """Return the current session's type definitions, connecting first if need be."""
        await self._connect()
        assert self._types
        return self._types

    async def settle(self) -> None:
        """Wait for discovery to finish, after which a name that the graph lacks is really missing."""
        await self._connect()
        await asyncio.sleep(self._settles_at - time.monotonic())

    async def topics(self, max_age_sec: float = 0) -> dict[str, str]:
        """The type of each topic, from a listing no older than `max_age_sec`."""
        session = await self._connect()
        if time.monotonic() - self._listing[0] >= max_age_sec:
            self._listing = (time.monotonic(), await session.topics())
        return self._listing[1]

    async def topic_type(self, topic: str) -> str:
        """Return a topic's type. Once discovery is over, an unknown topic raises NotFoundError."""
        topics = await self.topics(_LISTING_SEC)
        while topic not in topics:
            is_final = self.is_settled
            topics = await self.topics()
            if topic not in topics:
                if not is_within(topic, namespace := self.target.namespace or "") and is_final:
                    raise NotFoundError(
                        f"{topic} is outside {namespace}, the namespace of this robot.",
                        "Give a name under that namespace, or name the robot whose topic it is.",
                    )
                if is_final:
                    raise not_found("topic", topic, topics, "Call list_topics to see the topics.")
                await asyncio.sleep(0.1)
        return topics[topic]

    async def require(self, kind: str, name: str, listing: Callable[[], Awaitable[Collection[str]]]) -> None:
        """Wait until `listing()` has the name. Once discovery is over, raise NotFoundError with similar
        names.
        """
        while True:
            is_final, known = self.is_settled, await listing()
            if name in known:
                return
            if is_final:
                tool = {"node": "list_nodes", "node with parameters": "get_param"}.get(kind, "list_services")
                raise not_found(kind, name, known, f"Call {tool} to see what there is.")
            await asyncio.sleep(0.1)

    async def query(self, request: Request, timeout_sec: float = 10) -> Message:
        """Call a service of one of `READ_SERVICES`, which change nothing and so need no gate."""
        if request.type not in READ_SERVICES:
            raise PermissionDeniedError(f"{request.type} is not known to be read-only.")
        session = await self._connect()
        return await session.call(await (await self.types()).conform(request), timeout_sec)

    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        """Deliver a topic's messages, also after a reconnection. It replaces the topic's earlier callback."""
        session = await self._connect()
        self._subscriptions[topic] = (type_name, on_message)
        await session.subscribe(topic, type_name, on_message)

    async def unsubscribe(self, topic: str) -> None:
        """End a subscription. A lost connection is not an error."""
        self._subscriptions.pop(topic, None)
        if self._session:
            with suppress(UnreachableError):
                await self._session.unsubscribe(topic)

    async def _connect(self) -> Session:
        if self.target.url == "none":
            raise CapabilityUnavailableError(
                "There is no robot: the target is none.", "Start Reins with --target, such as --target sim."
            )
        self.start()
        assert self._keeper
        if not self.connected and not self._keeper.done():
            self._hurry.set()
            await self._attempted.wait()
        if self._session is None or not self.connected:
            problem = self.problem or UnreachableError(f"The connection to {self.target.label} was lost.")
            raise type(problem)(str(problem), problem.remediation, **problem.data)
        return self._session

    async def _keep(self) -> None:
        failures = 0
        while True:
            began = time.monotonic()
            try:
                await self._hold(await self._carrier.open())
            except ReinsError as error:
                self._fail(error)
            except Exception as error:
                logger.exception("The link failed")
                self._fail(UnreachableError(f"The link to {self.target.label} failed: {error!r}."))
            failures = 0 if time.monotonic() - began > _BACK_OFF_SEC[-1] else failures + 1
            # Not by wait_for: in Python 3.11 it drops a cancellation that comes together with the event.
            with suppress(TimeoutError):
                async with asyncio.timeout(_BACK_OFF_SEC[min(failures, len(_BACK_OFF_SEC) - 1)]):
                    await self._hurry.wait()
            await asyncio.sleep(0)

    async def _hold(self, session: Session) -> None:
        retrying = None
        try:
            await self._restore(session)
            retrying = asyncio.create_task(self._owed.keep_trying(session))
            self._session, self._types, self.problem = session, Types(session), None
            self._listing = (0, {})
            self.connected_since_unix = time.time()
            self._end_attempt()
            logger.info("Connected to %s", self.target.label)
            reason = await asyncio.shield(session.lost)
            logger.warning("%s", reason)
            self.problem = UnreachableError(reason)
            for listener in self.on_lost:
                listener(reason)
        finally:
            if retrying:
                retrying.cancel()
            self._session = self.connected_since_unix = None
            await session.close()

    async def _restore(self, session: Session) -> None:
        self._settles_at = time.monotonic() + session.discovery_sec
        session.on_malformed, session.namespace = self._count_malformed, self.target.namespace
        session.on_notice = self.on_notice
        await self._owed.send_all(session)
        for topic, (type_name, on_message) in list(self._subscriptions.items()):
            try:
                await session.subscribe(topic, type_name, on_message)
            except UnreachableError:
                raise
            except ReinsError as error:
                logger.warning("%s was not subscribed again: %s", topic, error)

    def _fail(self, error: ReinsError) -> None:
        if str(error) != str(self.problem):
            logger.warning("%s", error)
        self.problem = error
        self._end_attempt()

    def _end_attempt(self) -> None:
        self._hurry.clear()
        self._attempted.set()
        self._attempted = asyncio.Event()

    def _count_malformed(self, reason: str) -> None:
        self.malformed_frames += 1
        self.last_malformed = reason
