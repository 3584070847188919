"""Listing and sampling topics."""

import time
from collections import deque
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.errors import DeadlineError
from reins_mcp.links.session import BULKY_TYPES
from reins_mcp.messages.names import resolve_name, wire_type
from reins_mcp.messages.paths import AbsentItemError, absent_items, by_name, get_path
from reins_mcp.messages.summary import Series, abridge
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.toolsets.arguments import FreeText
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

_DEFAULT_TIMEOUT_SEC = 5
_MAX_BULKY_MESSAGES = 10
_CONTAINERS = (dict, list, tuple)


@tool("read")
async def list_topics(call: Call, filter: FreeText | None = None) -> dict[str, Any]:  # noqa: A002
    """The topics and their types.

    Args:
        filter: Only those whose name or type contains this.
    """
    link = call.robot.link
    await link.settle()
    version, wanted = (await link.reader()).ros_version, (filter or "").lower()
    topics = [
        {"name": name, "type": wire_type(kind, version)}
        for name, kind in sorted((await link.topics()).items())
    ]
    kept = [topic for topic in topics if any(wanted in text.lower() for text in topic.values())]
    return {"count": len(kept), "topics": kept, **(await link.reader()).provenance}


@tool("read", deadline_sec=80)
async def echo_topic(
    call: Call,
    topic: str,
    max_messages: Annotated[int, Field(ge=1, le=1000)] = 1,
    duration_sec: Annotated[float, Field(gt=0, le=60)] | None = None,
    fields: list[str] | None = None,
    timeout_sec: Annotated[float, Field(gt=0, le=60)] | None = None,
) -> dict[str, Any]:
    """Read a topic: its latest message, or a series with its rate and each field's statistics.

    Args:
        max_messages: How many messages to return.
        duration_sec: Listen this long; the statistics cover all of it.
        fields: Only these paths, such as twist.twist.linear.x.
        timeout_sec: Give up after this long (default 5, or duration_sec).
    """
    picked = by_name(fields or ())
    robot = call.robot
    total_sec = min(filter(None, (duration_sec, timeout_sec)), default=_DEFAULT_TIMEOUT_SEC)
    wants_one, topic = duration_sec is None and max_messages == 1 and not picked, resolve_name(topic)
    feed = await (robot.feeds.read_one(topic, total_sec) if wants_one else robot.feeds.open(topic))
    sample = _Sample(feed, max_messages, fields)
    if wants_one:
        if reading := feed.latest:
            sample.take(reading)
        timed_out = feed.is_overdue and bool(reading) and time.monotonic() - call.caller.began > total_sec
    else:
        await _listen(call, feed, sample, total_sec, to_the_end=duration_sec is not None)
        timed_out = sample.count < max_messages
    result = {
        "topic": feed.topic,
        "type": wire_type(feed.type, (await robot.link.reader()).ros_version),
        "received": sample.count,
        "timed_out": timed_out or not sample.count,
    }
    if not sample.count and sample.absent:
        raise sample.absent
    if not sample.count:
        raise DeadlineError(
            f"{feed.topic} gave no message in {total_sec:g} s.",
            "Call get_topic_info to see why it is silent.",
            **result,
            messages=[],
        )
    return result | sample.describe(robot.settings.safety.sensor_stale_sec)


class _Sample:
    """The last few messages of a series, and the statistics of all of it."""

    def __init__(self, feed: Feed, keep: int, fields: list[str] | None) -> None:
        self.count = 0
        self.keep = min(keep, _MAX_BULKY_MESSAGES) if feed.type in BULKY_TYPES else keep
        self.absent: AbsentItemError | None = None
        """Why the last message that was passed over is about other joints or frames."""
        self._fields, self._picked = fields, by_name(fields or ())
        self._kept: deque[Reading] = deque(maxlen=self.keep)
        self._series = Series(fields)
        self._first: Reading | None = None

    def take(self, reading: Reading) -> None:
        absent = absent_items(reading.message, self._picked)
        if absent and absent.keys() >= set(self._picked):
            self.absent = absent[self._picked[0]]
            return
        self.count += 1
        self._kept.append(reading)
        # A single message has no statistics, and most reads take only one.
        if self.count == 1:
            self._first = reading
            return
        for each in filter(None, (self._first, reading)):
            self._series.add(each.message, each.received)
        self._first = None

    def _chosen(self, message: dict[str, Any]) -> dict[str, Any]:
        if not self._fields:
            return message
        absent = absent_items(message, self._picked)
        return {path: get_path(message, path) for path in self._fields if path not in absent}

    def describe(self, stale_sec: float) -> dict[str, Any]:
        messages = [self._chosen(reading.message) for reading in self._kept]
        result: dict[str, Any] = {
            "messages": [abridge(message, whole_arrays=bool(self._fields)) for message in messages]
        }
        if _has_null(messages):
            result["warnings"] = ["null stands for inf, -inf or NaN: rosbridge's JSON does not say which."]
        return (
            result | self._kept[-1].freshness(stale_sec) | (self._series.describe() if self.count > 1 else {})
        )


def _has_null(value: Any) -> bool:
    """Whether a message or a list holds a null at any depth."""
    items = value.values() if isinstance(value, dict) else value
    return None in items or any(_has_null(item) for item in items if isinstance(item, _CONTAINERS))


async def _listen(call: Call, feed: Feed, sample: _Sample, total_sec: float, *, to_the_end: bool) -> None:
    """Collect for the whole time, or until there are enough messages."""
    until = time.monotonic() + total_sec
    if feed.period_sec is None:  # Latched messages do not come again.
        for reading in list(feed.recent):
            sample.take(reading)
    with feed.listening(sample.take):
        while (left := until - time.monotonic()) > 0 and (to_the_end or sample.count < sample.keep):
            await call.progress(round(1 - left / total_sec, 1))
            await (feed.next(min(left, 0.5)) if sample.count else call.robot.feeds.wait(feed, left))
