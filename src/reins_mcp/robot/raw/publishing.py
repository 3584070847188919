"""A message for any topic."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from reins_mcp.errors import InvalidArgumentError, NotReadyError, SafetyRejectedError
from reins_mcp.links.writes import Publish
from reins_mcp.messages.names import canonical_type, resolve_name
from reins_mcp.messages.velocity import VELOCITY_TYPES
from reins_mcp.robot.arm import raw as arm
from reins_mcp.robot.base.held import MAX_DURATION_SEC, HeldVelocity
from reins_mcp.robot.navigation import raw as navigation
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.gimbal_command import gimbal_job
from reins_mcp.robot.tuning.joints import refuse_beyond_limits
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.policy import UNLIMITED

DEFAULT_HOLD_SEC = 1
_REPEAT_SEC = 0.1


async def _velocity(robot: Robot, write: Publish, duration_sec: float | None) -> Job | None:
    return (
        HeldVelocity(robot, write, duration_sec or DEFAULT_HOLD_SEC) if write.type in VELOCITY_TYPES else None
    )


# Each gives the job for a message whose effect it knows, or None. It may also refuse.
SPECIALISTS: tuple[Callable[[Robot, Publish, float | None], Awaitable[Job | None]], ...] = (
    _velocity,
    gimbal_job,
    refuse_beyond_limits,
    navigation.message_job,
    arm.message_job,
)


async def resolve_publish(
    robot: Robot, topic: str, message: dict[str, Any], type_name: str | None
) -> Publish:
    """The conformed write, typed by the topic's subscribers. Raises if the message would reach nobody."""
    topic = resolve_name(topic)
    listed = await robot.link.topic_type(topic)
    await robot.link.settle()
    subscribers = (await (await robot.link.reader()).endpoints(topic)).subscribers
    if not subscribers and topic != robot.settings.base.cmd_vel_topic:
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


async def publish_job(robot: Robot, write: Publish, duration_sec: float | None) -> Job:
    for specialist in SPECIALISTS:
        if job := await specialist(robot, write, duration_sec):
            return job
    if write.type.endswith("ActionGoal"):
        raise SafetyRejectedError(
            f"A goal that is published on {write.name} would escape its action's rules, and no stop would "
            "cancel it.",
            "Call send_action_goal.",
            rule="type",
        )
    bound = robot.settings.safety.bounds.get(write.name)
    stop = None
    if bound and bound.stop is not None:
        stop = await (await robot.link.types()).conform(Publish(write.name, write.type, bound.stop))
        duration_sec = duration_sec or DEFAULT_HOLD_SEC
    return UnknownMessage(write, duration_sec, stop, is_bounded=bool(bound and bound.fields))


def quote(message: dict[str, Any]) -> str:
    """A message for a person to approve. If it is too long to show, the text says so."""
    text = json.dumps(message, ensure_ascii=False)
    return (
        text
        if len(text) <= 1000
        else f"{text[:1000]}… (and {len(text) - 1000} characters that are not shown)"
    )


def caveats(*, is_bounded: bool, has_stop: bool) -> list[str]:
    """What a person who approves a write must know that Reins cannot do about it."""
    if not is_bounded:
        return ["Reins cannot limit it." if has_stop else UNLIMITED]
    return [] if has_stop else ["It is within safety.bounds, but Reins cannot undo it."]


class UnknownMessage(Job):
    """A message whose effect Reins knows only from `safety.bounds`, if at all."""

    def __init__(self, write: Publish, duration_sec: float | None, stop: Publish | None, *, is_bounded: bool):
        require_at_most(
            "A duration", duration_sec or 0, MAX_DURATION_SEC, "s", "a raw message is a short command"
        )
        sentences = [f"Publish {quote(write.message)} on {write.name}"]
        sentences[0] += f" for {duration_sec:g} s." if duration_sec else " once."
        if stop:
            sentences.append(f"Then publish {quote(stop.message)}.")
        sentences += caveats(is_bounded=is_bounded, has_stop=bool(stop))
        self.intent = Intent(
            summary=" ".join(sentences),
            kind=f"messages on {write.name}",
            names=(write.name,),
            writes=(write,),
            actuators=frozenset({write.name}),
            limited=is_bounded,
        )
        self.stop = (stop,) if stop else ()
        self.timeout_sec = (duration_sec or 0) + 15
        self._write = write
        self._duration_sec = duration_sec or 0
        self._sent = 0

    async def run(self, handle: Handle) -> None:
        loop = asyncio.get_running_loop()
        await self._publish(handle)
        until = loop.time() + self._duration_sec
        while (left := until - loop.time()) > 0:
            handle.progress(1 - left / self._duration_sec)
            await asyncio.sleep(min(left, _REPEAT_SEC))
            if left > _REPEAT_SEC:
                await self._publish(handle)

    async def _publish(self, handle: Handle) -> None:
        await handle.publish(self._write)
        await handle.flush()
        self._sent += 1

    def report(self) -> dict[str, Any]:
        return {
            "published": self._sent > 0,
            "topic": self._write.name,
            "type": self._write.type,
            "messages_sent": self._sent,
            "note": "The topic has a subscriber. The message's effect is not measured.",
        }
