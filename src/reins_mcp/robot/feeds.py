"""Shared subscriptions, called feeds. A topic has one for all its readers, which ends when it is idle."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from reins_mcp.links.link import Link
from reins_mcp.links.session import BULKY_TYPES
from reins_mcp.links.writes import Message
from reins_mcp.messages.stamps import stamp_of

logger = logging.getLogger(__name__)

IDLE_SEC = 30
_BULKY_IDLE_SEC = 10
_LARGE_STREAMS = ("sensor_msgs/msg/Image", "sensor_msgs/msg/PointCloud2")
_KEPT = 64
_RESUBSCRIBE_SEC = 1.5


@dataclass(frozen=True, slots=True)
class Reading:
    """A received message, with the times from which its age is measured."""

    message: Message
    received: float
    """When it arrived, by the monotonic clock."""
    fresh_since: float
    """When its stamp first arrived: a driver that repeats its last message gives nothing new."""

    @property
    def age_sec(self) -> float:
        """The seconds since this message's stamp first arrived, or since it arrived itself if it has none."""
        return time.monotonic() - self.fresh_since

    def freshness(self, stale_sec: float) -> dict[str, Any]:
        """The `data_age_sec` and `stale` keys that a tool's result has for a reading."""
        return {"data_age_sec": round(self.age_sec, 3), "stale": self.age_sec > stale_sec}


class Feed:
    """One shared subscription to a topic, with its latest messages."""

    def __init__(self, topic: str, type_name: str) -> None:
        self.topic = topic
        self.type = type_name
        self.recent: deque[Reading] = deque(maxlen=1 if type_name in BULKY_TYPES else _KEPT)
        self.opened = self.used = time.monotonic()
        self.listeners: list[Callable[[Reading], None]] = []
        self.tap: Callable[[Reading], None] | None = None
        """The flight recorder's listener. Unlike the others, it does not keep the feed open."""
        self.lag_sec = 0.0
        """How much longer the latest message took to come than the quickest one, by their stamps."""
        self._least_delay_sec = math.inf
        self._arrivals: deque[float] = deque(maxlen=16)
        self._arrived: asyncio.Future[None] | None = None

    @property
    def latest(self) -> Reading | None:
        """The newest reading, or None. Reading this counts as a use, and so keeps the feed open."""
        self.used = time.monotonic()
        return self.recent[-1] if self.recent else None

    @property
    def period_sec(self) -> float | None:
        """The mean time between the latest messages. None if the topic has not been seen to be periodic."""
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        # Several publishers' latched messages come in one burst, which is no rhythm.
        if len(self._arrivals) < 3 or (span < 0.1 and len(self._arrivals) != self._arrivals.maxlen):
            return None
        return span / (len(self._arrivals) - 1)

    @property
    def is_overdue(self) -> bool:
        """Whether there is no message, or the latest is over two periods old."""
        latest, period = self.latest, self.period_sec
        return latest is None or (period is not None and time.monotonic() - latest.received > 2 * period)

    @contextmanager
    def listening(self, listener: Callable[[Reading], None]) -> Iterator[None]:
        """Call `listener` with every new reading inside the block. The feed is not dropped meanwhile."""
        self.listeners.append(listener)
        try:
            yield
        finally:
            self.listeners.remove(listener)
            self.used = time.monotonic()

    async def next(self, timeout_sec: float) -> Reading | None:
        """Wait for a new message and return the latest reading, or None on a timeout."""
        # Not by asyncio.timeout: after one, Python 3.11 hides the caller's next lines from coverage.
        self._arrived = self._arrived or asyncio.get_running_loop().create_future()
        has_come, _ = await asyncio.wait([self._arrived], timeout=timeout_sec)
        return self.latest if has_come else None

    def deliver(self, message: Message) -> None:
        """Store a message from the link, pass it to the listeners, and wake those who wait in `next`."""
        now = time.monotonic()
        before = self.recent[-1] if self.recent else None
        stamp = stamp_of(message)
        repeated = before if before and stamp is not None and stamp == stamp_of(before.message) else None
        reading = Reading(message, now, repeated.fresh_since if repeated else now)
        self.recent.append(reading)
        self._arrivals.append(now)
        if stamp and not repeated:
            self._least_delay_sec = min(self._least_delay_sec, now - stamp)
            self.lag_sec = now - stamp - self._least_delay_sec
        for listener in [self.tap, *self.listeners] if self.tap else list(self.listeners):
            try:
                listener(reading)
            except Exception:  # One reader's fault must not end the link for all.
                logger.exception("A message on %s could not be used", self.topic)
        if arrived := self._arrived:
            self._arrived = None
            arrived.set_result(None)

    def forget(self) -> None:
        """Discard the stored messages and the measured period. The subscription stays."""
        self.recent.clear()
        self._arrivals.clear()
        self.lag_sec, self._least_delay_sec = 0.0, math.inf


class Feeds:
    """All of one robot's shared subscriptions, by topic. Their messages are discarded when the link
    is lost.
    """

    def __init__(self, link: Link) -> None:
        self.on_open: Callable[[Feed], None] = lambda feed: None
        self._link = link
        self._feeds: dict[str, Feed] = {}
        link.on_lost.append(self._forget)

    async def open(self, topic: str, type_name: str | None = None) -> Feed:
        """Return a topic's feed, subscribing if needed. Without a type, the topic must be in the graph."""
        await self._link.reader()
        if topic not in self._feeds:
            # Subscribing to a misspelt name would add it to the graph.
            type_name = type_name or await self._link.topic_type(topic)
            if topic not in self._feeds:
                await self._subscribe(Feed(topic, type_name))
        feed = self._feeds[topic]
        feed.used = time.monotonic()
        return feed

    def opened(self, topic: str) -> Feed | None:
        """A topic's feed, if it is open."""
        return self._feeds.get(topic)

    def all_opened(self) -> list[Feed]:
        """Every feed that is subscribed now."""
        return list(self._feeds.values())

    async def read(self, topic: str, timeout_sec: float, type_name: str | None = None) -> Reading | None:
        """Return a reading at most two periods old, waiting if needed. On a timeout, the last one or None."""
        return (await self._open_up_to_date(topic, timeout_sec, type_name)).latest

    async def read_one(self, topic: str, timeout_sec: float) -> Feed:
        """Like `read`, but return the feed, and fetch a raw image or a cloud without subscribing to it.

        The relay paces those streams. Over rosbridge they could fill the network until the feed is dropped.
        """
        reader = await self._link.reader()
        type_name = None if topic in self._feeds else await self._link.topic_type(topic)
        if type_name in _LARGE_STREAMS and not reader.takes_snapshots:
            feed = Feed(topic, type_name)
            if taken := await reader.snapshot(topic, type_name, 0, timeout_sec):
                feed.recent.append(Reading(taken.message, time.monotonic(), taken.fresh_since))
            return feed
        return await self._open_up_to_date(topic, timeout_sec, type_name)

    async def _open_up_to_date(self, topic: str, timeout_sec: float, type_name: str | None) -> Feed:
        feed = await self.open(topic, type_name)
        if feed.is_overdue:
            await self.wait(feed, timeout_sec)
        return feed

    async def wait(self, feed: Feed, timeout_sec: float) -> Reading | None:
        """Wait for a feed's next message. Returns None on a timeout.

        After a short silence it subscribes again, because rosbridge misses a late best-effort publisher until
        then.
        """
        reading = await feed.next(min(timeout_sec, _RESUBSCRIBE_SEC))
        if reading is None and timeout_sec > _RESUBSCRIBE_SEC:
            before = feed.latest
            await self._link.subscribe(feed.topic, feed.type, feed.deliver)
            reading = (
                feed.latest if feed.latest is not before else await feed.next(timeout_sec - _RESUBSCRIBE_SEC)
            )
        return reading

    async def drop_idle(self) -> None:
        """Unsubscribe from the topics that have no listener and have not been read for a while."""
        for feed in list(self._feeds.values()):
            idle_sec = _BULKY_IDLE_SEC if feed.type in BULKY_TYPES else IDLE_SEC
            if not feed.listeners and time.monotonic() - feed.used > idle_sec:
                del self._feeds[feed.topic]
                await self._link.unsubscribe(feed.topic)

    async def _subscribe(self, feed: Feed) -> None:
        self._feeds[feed.topic] = feed
        self.on_open(feed)
        try:
            await self._link.subscribe(feed.topic, feed.type, feed.deliver)
        except BaseException:
            del self._feeds[feed.topic]
            await self._link.unsubscribe(feed.topic)
            raise

    def _forget(self, reason: str) -> None:
        """What comes back may be a restarted robot, of which the old messages say nothing."""
        for feed in self._feeds.values():
            feed.forget()
