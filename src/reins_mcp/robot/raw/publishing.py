"""A message for any topic."""

import json
import time
from typing import Any

from reins_mcp.errors import InvalidArgumentError, NotReadyError
from reins_mcp.links.writes import Publish
from reins_mcp.messages.names import canonical_type, resolve_name
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.policy import UNLIMITED

DEFAULT_HOLD_SEC = 1
MAX_HOLD_SEC = 10


async def resolve_publish(
    robot: Robot, topic: str, message: dict[str, Any], type_name: str | None
) -> Publish:
    """Validate a message against the type that the topic's subscribers expect, and return the write.

    Raises NotReadyError if no node subscribes, unless the topic is `base.cmd_vel_topic` or belongs to a
    component whose subscribers the graph does not show.
    """
    topic = resolve_name(topic)
    listed = await robot.link.topic_type(topic)
    await robot.link.settle()
    subscribers = (await (await robot.link.reader()).endpoints(topic)).subscribers
    owner = robot.discovery.owner(Publish(topic, listed, {}))
    if (
        not subscribers
        and topic != robot.settings.base.cmd_vel_topic
        and (not owner or owner.has_listed_subscribers)
    ):
        raise NotReadyError(
            f"No node subscribes to {topic}, so the message would reach nobody.",
            "Start the node that should get it.",
        )
    wanted = [end.type for end in subscribers if end.type] or [listed]
    type_name = canonical_type(type_name) if type_name else wanted[0]
    if type_name not in wanted:
        raise InvalidArgumentError(
            f"{topic} takes {wanted[0]}, not {type_name}.",
            "Leave msg_type out, and shape the message as that type.",
        )
    return await (await robot.link.types()).conform(Publish(topic, type_name, message))


def quote(message: dict[str, Any]) -> str:
    """A message as JSON, for a summary that a person approves. If it has to be cut, the text says so."""
    text = json.dumps(message, ensure_ascii=False)
    return (
        text
        if len(text) <= 1000
        else f"{text[:1000]}… (and {len(text) - 1000} characters that are not shown)"
    )


def caveats(*, is_bounded: bool, has_stop: bool) -> list[str]:
    """The sentence that tells the approving person if Reins cannot limit or undo a write. Empty if it can."""
    if not is_bounded:
        return ["Reins cannot limit it." if has_stop else UNLIMITED]
    return [] if has_stop else ["It is within safety.bounds, but Reins cannot undo it."]


class HeldMessage(Job):
    """Publishes a message, and repeats it for `duration_sec`. A subclass or its maker sets `step`."""

    period_sec = 0.1

    def __init__(self, write: Publish, duration_sec: float) -> None:
        require_at_most("A duration", duration_sec, MAX_HOLD_SEC, "s", "a raw message is a short command")
        self.write, self.duration_sec = write, duration_sec
        self.timeout_sec = MAX_HOLD_SEC + 15
        self.sent = 0

    def message_at(self, elapsed_sec: float) -> Publish:
        """The message to send this long after the start. Always the same, unless a subclass varies it."""
        return self.write

    async def run(self, handle: Handle) -> None:
        """Publish once, and then every `period_sec` until `duration_sec` has passed."""
        await self.publish(handle, 0)
        began = time.monotonic()
        while (left := self.duration_sec - (time.monotonic() - began)) > 0:
            handle.progress(1 - left / self.duration_sec)
            await handle.sleep(min(left, self.period_sec))
            if left > self.period_sec:
                await self.publish(handle, time.monotonic() - began)

    async def publish(self, handle: Handle, elapsed_sec: float) -> None:
        """Send one message, wait until the robot's side has it, and count it."""
        await handle.publish(self.message_at(elapsed_sec))
        await handle.flush()
        self.sent += 1

    def report(self) -> dict[str, Any]:
        """The topic, its type, the number of messages sent, and whether rest was measured."""
        return {
            "published": self.sent > 0,
            "topic": self.write.name,
            "type": self.write.type,
            "messages_sent": self.sent,
            "stopped": self.stopped,
        }
