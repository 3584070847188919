"""Waiting for the robot."""

import time
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.errors import DeadlineError, InvalidArgumentError
from reins_mcp.messages.names import resolve_name
from reins_mcp.robot.condition import Condition, Watch
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

_POLL_SEC = 0.1
_RESUBSCRIBE_SEC = 3


@tool("read")
async def wait_for(
    call: Call,
    topic: str,
    field: str,
    above: float | None = None,
    below: float | None = None,
    equals: bool | float | str | None = None,
    for_sec: Annotated[float, Field(ge=0)] = 0,
    timeout_sec: Annotated[float, Field(gt=0, le=600)] = 30,
) -> dict[str, Any]:
    """Wait until a field of a topic is above, below or equal to a value.

    Args:
        field: A path, such as twist.twist.linear.x.
        for_sec: It must stay so for this long.
    """
    robot, condition = call.robot, Condition(field, above, below, equals)
    if for_sec >= timeout_sec:
        raise InvalidArgumentError(f"for_sec must be less than timeout_sec, which is {timeout_sec:g}.")
    feed, began = await robot.feeds.open(resolve_name(topic)), time.monotonic()
    watch = Watch(feed, condition, robot.settings.safety.sensor_stale_sec)
    if feed.latest and not feed.is_overdue:
        watch.take(feed.latest)
        for reading in reversed(feed.recent) if feed.period_sec is None else ():
            if watch.latest is None:  # Each publisher of a latched topic has its own frames.
                watch.take(reading)
    with feed.listening(watch.take), call.deadline_paused():
        while (
            not (has_held := watch.has_held(for_sec)) and (left := began + timeout_sec - time.monotonic()) > 0
        ):
            await call.progress(round(1 - left / timeout_sec, 1))
            if watch.latest:
                await feed.next(min(left, _POLL_SEC))
            else:
                await robot.feeds.wait(feed, min(left, _RESUBSCRIBE_SEC))
    result = {"topic": feed.topic, "field": field, "waited_sec": round(time.monotonic() - began, 2)}
    if watch.latest is None and watch.absent:
        raise DeadlineError(
            f"No message on {feed.topic} had {field} in {timeout_sec:g} s. {watch.absent}",
            watch.absent.remediation,
            **result,
            value=None,
        )
    if watch.latest is None:
        raise DeadlineError(
            f"{feed.topic} gave no message in {timeout_sec:g} s.",
            "Check what should publish it.",
            **result,
            value=None,
        )
    result |= {"data_age_sec": round(watch.latest.age_sec, 3), "stale": watch.is_stale}
    if has_held:
        return result | {"value": watch.met_by}
    lasting = f" for {for_sec:g} s" if for_sec else ""
    raise DeadlineError(
        f"{field} of {feed.topic} was not {condition}{lasting} within {timeout_sec:g} s. Its last value is "
        f"{watch.value!r:.60}{', and the topic has fallen silent' if watch.is_stale else ''}.",
        "Call again to wait longer.",
        **result,
        value=watch.value,
    )
