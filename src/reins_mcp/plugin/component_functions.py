"""Functions that most kinds of component need: choosing one, sending a raw write, and reading its sensors."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from reins_mcp.errors import CapabilityUnavailableError, SensorStaleError, as_safety_stop
from reins_mcp.links.writes import Goal, Message, Publish, Request, Write
from reins_mcp.robot.component import Component, choose
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.raw.calling import ServiceCall
from reins_mcp.robot.raw.goals import ActionGoal
from reins_mcp.robot.raw.publishing import DEFAULT_HOLD_SEC, HeldMessage
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

C = TypeVar("C", bound=Component)

_STAYS_SEC = 0.2


async def choose_component(robot: Robot, kind: type[C], name: str | None = None) -> C:
    """The component of this class that a tool acts on: the named one, or the only one."""
    found = await robot.discovery.current()
    if name is None and not found.of(kind):
        raise CapabilityUnavailableError(
            f"No {kind.kind} was found on this robot.",
            "Start its driver, or ask the person to name it under `components:`.",
            capability=kind.kind,
        )
    return choose(found, kind, kind.kind, name)


async def raw_job(component: Component, write: Write, duration_sec: float | None, summary: str) -> Job:
    """Return a job that sends a write under the component's limits and monitor, and then its stop.

    A message is repeated for `duration_sec` (1 s by default, at most 10). After a service call the stop waits
    that long, and a goal is followed to its end. `summary` is for the person who approves.
    """
    robot, seconds = component.robot, duration_sec or DEFAULT_HOLD_SEC
    write = await (await robot.link.types()).conform_if_defined(write)
    for topic in component.measured_by:
        await robot.feeds.read(topic, FIRST_MESSAGE_SEC)
    feeds = [await robot.feeds.open(topic) for topic in component.measured_by]
    lasting = "" if isinstance(write, Goal) else f" It is stopped after {seconds:g} s."
    step = Step(
        summary=summary + lasting,
        components=(component,),
        names=(write.name,),
        writes=(write,),
        duration_sec=seconds,
    )
    job: _Watched
    if isinstance(write, Publish):
        job = _Message(write, seconds)
    elif isinstance(write, Request):
        job = _Call(robot, step, write, seconds)
    else:
        assert isinstance(write, Goal)
        job = _Goal(step, write)
    job.step, job.feeds = step, feeds
    return job


class _Watched(Job):
    """Keeps the subscriptions of the component's sensors, and reports its rest."""

    feeds: list[Feed]

    @contextmanager
    def following(self) -> Iterator[None]:
        with super().following(), ExitStack() as stack:
            for feed in self.feeds:
                stack.enter_context(feed.listening(lambda _: None))
            yield

    def monitor(self) -> None:
        with as_safety_stop():
            super().monitor()


class _Message(_Watched, HeldMessage):
    pass


class _Call(_Watched, ServiceCall):
    def report(self) -> dict[str, object]:
        return {**super().report(), "stopped": self.stopped}


class _Goal(_Watched, ActionGoal):
    def report(self) -> dict[str, object]:
        return {**super().report(), "stopped": self.stopped}


def fresh_message(robot: Robot, topic: str) -> Message:
    """Return a sensor's latest message without waiting, for use in `monitor`.

    Raises SensorStaleError if the topic is not subscribed, or has nothing newer than
    `safety.sensor_stale_sec`.
    """
    feed, limit = robot.feeds.opened(topic), robot.settings.safety.sensor_stale_sec
    if not (feed and (reading := feed.latest)) or reading.age_sec > limit:
        raise SensorStaleError(f"{topic} has given nothing new for over {limit:g} s.")
    return reading.message


async def stays_true(
    robot: Robot, topic: str, condition: Callable[[Message], bool], timeout_sec: float = 5
) -> bool | None:
    """Wait until new messages on a topic meet a condition for 0.2 s, for use in `measure_rest`.

    Returns True if they do. At the timeout, returns False if the last new message failed the condition, and
    otherwise None.
    """
    feed, deadline = await robot.feeds.open(topic), time.monotonic() + timeout_sec
    asked, since, verdict = time.monotonic(), None, None
    while (left := deadline - time.monotonic()) > 0 and (reading := await feed.next(left)):
        if reading.fresh_since < asked:
            continue
        if not condition(reading.message):
            since, verdict = None, False
        elif since is None:
            since = reading.fresh_since
        elif reading.fresh_since - since >= _STAYS_SEC:
            return True
    return None if since else verdict
