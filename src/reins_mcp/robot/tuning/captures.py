"""Topics captured in memory, and the store from which analyses take them."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from reins_mcp.bags.capture import Capture, CapturedTopic
from reins_mcp.errors import NotFoundError, SensorStaleError
from reins_mcp.messages.paths import absent_items, by_name
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

MAX_NUMBERS = 4_000_000
"""The most numbers in one capture (32 MB). All captures together may hold twice as many."""
_MAX_KEPT = 32
_PREFIX = "capture-"


class Captures:
    """A robot's latest captures, kept in memory by id, within limits on their count and size."""

    def __init__(self, robot: Robot) -> None:
        self._captures: dict[str, Capture] = {}

    def add(self, capture: Capture) -> str:
        """Store a capture and return its id. The oldest ones are dropped if the store is over its limits."""
        name = _PREFIX + secrets.token_hex(4)
        self._captures[name] = capture
        while len(self._captures) > _MAX_KEPT or sum(map(size_of, self._captures.values())) > 2 * MAX_NUMBERS:
            del self._captures[next(iter(self._captures))]
        return name

    def source(self, bag_path: str) -> str | Capture:
        """The capture whose id is `bag_path`, or else the path itself. Raises NotFoundError for a lost id."""
        if bag_path in self._captures:
            return self._captures[bag_path]
        if bag_path.startswith(_PREFIX) and bag_path[len(_PREFIX) :].isalnum():
            raise NotFoundError(
                f"There is no {bag_path}: captures are kept in memory, and only the latest.",
                f"Capture again, or use record_bag. Kept now: {', '.join(self._captures) or 'none'}.",
            )
        return bag_path


def size_of(capture: Capture) -> int:
    """How many numbers a capture holds, over all its topics."""
    return sum(captured.size for captured in capture.values())


def stats_of(captured: CapturedTopic) -> dict[str, Any]:
    """The count, first, last, minimum, maximum and mean of each field's finite values."""
    stats: dict[str, dict[str, float]] = {}
    for path, column in captured.columns.items():
        values = column if math.isfinite(sum(column)) else [value for value in column if math.isfinite(value)]
        stats[path] = {"count": len(values)}
        if values:
            figures = (values[0], values[-1], min(values), max(values), sum(values) / len(values))
            stats[path] |= dict(zip(("first", "last", "min", "max", "mean"), figures, strict=True))
    return stats


class Listener:
    """Fills a capture from some topics. `paths` gives the fields of each, or none for all its numbers."""

    def __init__(
        self, robot: Robot, paths: Mapping[str, Sequence[str]], max_messages: int | None = None
    ) -> None:
        self.capture: Capture = {}
        self.truncated = False
        self.dropped: Counter[str] = Counter()
        """The messages of each topic that the link knows to be missing from the capture."""
        self.feeds: dict[str, Feed] = {}
        self._dropped_by_link: Counter[str] = Counter()
        self._robot = robot
        self._paths = paths
        self._picked = {topic: by_name(each) for topic, each in paths.items()}
        self._last_with: dict[tuple[str, str], Reading] = {}
        self._max_messages = max_messages or math.inf
        self._numbers = 0

    async def prepare(self) -> None:
        """Subscribe, and raise unless a new message comes on the first topic and has the fields."""
        for topic in self._paths:
            self.feeds[topic] = await self._robot.feeds.open(topic)
        self._dropped_by_link = (await self._robot.link.reader()).dropped
        first = next(iter(self.feeds.values()))
        if await self._robot.feeds.wait(first, FIRST_MESSAGE_SEC) is None:
            raise SensorStaleError(
                f"{first.topic} was silent for {FIRST_MESSAGE_SEC} s, so nothing was sent.",
                "Check that its controller runs. preflight looks for the usual causes.",
            )
        for topic, feed in self.feeds.items():
            if reading := feed.latest or await feed.next(1):
                CapturedTopic(feed.type, self._paths[topic]).add(0, reading.message)
                await self._find_picked(feed, reading)

    async def _find_picked(self, feed: Feed, reading: Reading) -> None:
        """Raise unless each joint or frame that is picked by name comes in some message."""
        absent = absent_items(reading.message, self._picked[feed.topic])
        until = time.monotonic() + FIRST_MESSAGE_SEC
        self._note_picked(feed.topic, reading)
        with feed.listening(partial(self._note_picked, feed.topic)):
            for path, error in absent.items():
                self._last_with.pop((feed.topic, path), None)
                while (feed.topic, path) not in self._last_with:
                    if (left := until - time.monotonic()) <= 0:
                        raise error
                    await feed.next(left)
                CapturedTopic(feed.type, [path]).add(0, self._last_with[feed.topic, path].message)

    def _note_picked(self, topic: str, reading: Reading) -> None:
        absent, stamp = absent_items(reading.message, self._picked[topic]), stamp_of(reading.message)
        for path in self._picked[topic]:
            before = self._last_with.get((topic, path))
            if path not in absent and not (before and stamp and stamp == stamp_of(before.message)):
                self._last_with[topic, path] = reading

    def latest(self, topic: str, path: str) -> Reading | None:
        """The last message that has the joint or frame that a path names."""
        return self._last_with.get((topic, path), self.feeds[topic].latest)

    @contextmanager
    def listening(self) -> Iterator[Capture]:
        """Start a new capture, which grows inside the block."""
        self.capture = {
            topic: CapturedTopic(feed.type, self._paths[topic]) for topic, feed in self.feeds.items()
        }
        self._numbers = 0
        with ExitStack() as stack:
            for topic, feed in self.feeds.items():
                stack.enter_context(feed.listening(partial(self._take, self.capture[topic])))
                if self._picked[topic]:
                    stack.enter_context(feed.listening(partial(self._note_picked, topic)))
            before = self._dropped_by_link.copy()
            try:
                yield self.capture
            finally:
                since = self._dropped_by_link - before
                self.dropped = Counter({topic: since[topic] for topic in self.feeds if since[topic]})

    def silence_sec(self, topic: str) -> float:
        """For how long the topic, or a joint that is picked from it by name, has had no new message."""
        readings = [self.feeds[topic].latest, *(self.latest(topic, path) for path in self._picked[topic])]
        return max(time.monotonic() - each.fresh_since if each else math.inf for each in readings)

    def _take(self, captured: CapturedTopic, reading: Reading) -> None:
        if len(captured.times) >= self._max_messages or self._numbers >= MAX_NUMBERS:
            self.truncated = True
        else:
            captured.add(reading.received, reading.message)
            self._numbers += len(captured.columns) + 2
