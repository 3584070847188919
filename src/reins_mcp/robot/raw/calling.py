"""A call of any service."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from reins_mcp.errors import InvalidArgumentError, NotReadyError, RobotError
from reins_mcp.links.reads import ROSAPI_HAZARDS
from reins_mcp.links.writes import Message, Request
from reins_mcp.messages.names import resolve_name
from reins_mcp.messages.summary import abridge
from reins_mcp.robot.arm import raw as arm
from reins_mcp.robot.base.held import MAX_DURATION_SEC
from reins_mcp.robot.navigation.relocalization import single_out
from reins_mcp.robot.raw.publishing import DEFAULT_HOLD_SEC, caveats, quote
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import is_bounded, require_at_most, written_names

DEFAULT_TIMEOUT_SEC = 10
_LONGEST_SEC = 3600
# These write a parameter under a name that the rules would not see.
_BY_TOOL = ROSAPI_HAZARDS | dict.fromkeys(("rosapi/srv/SetParam", "rosapi/srv/DeleteParam"), "set_param")

# Each gives the job for a call whose effect it knows, or None. It may also refuse.
SPECIALISTS: tuple[Callable[[Robot, Request], Awaitable[Job | None]], ...] = (arm.request_job,)


async def resolve_request(robot: Robot, service: str, args: Message) -> Request:
    service, reader = resolve_name(service), await robot.link.reader()
    await robot.link.require("service", service, reader.services)
    type_name = await reader.service_type(service)
    if type_name is None:
        raise NotReadyError(f"{service} is listed, but its node does not say its type.", "It may have died.")
    if tool := _BY_TOOL.get(type_name):
        why = "can kill rosapi or hang on ROS 2" if type_name in ROSAPI_HAZARDS else "is not read back"
        raise InvalidArgumentError(f"{service} {why}, so Reins does not call it.", f"Call {tool} instead.")
    return await (await robot.link.types()).conform_if_defined(Request(service, type_name, args))


async def call_job(robot: Robot, request: Request, duration_sec: float | None) -> Job:
    for specialist in SPECIALISTS:
        if job := await specialist(robot, request):
            return job
    bound, stop = robot.settings.safety.bounds.get(request.name), None
    if bound and bound.stop is not None:
        stop = await (await robot.link.types()).conform(Request(request.name, request.type, bound.stop))
    elif duration_sec:
        raise InvalidArgumentError(f"duration_sec needs a stop for {request.name} in safety.bounds.")
    return _Call(request, stop, duration_sec or DEFAULT_HOLD_SEC, is_bounded(request, robot.settings.safety))


def describe_call(request: Request, values: Message | None) -> dict[str, Any]:
    return {"service": request.name, "type": request.type, "values": abridge(values)}


def require_success(request: Request, values: Message) -> None:
    """Raise if the answer says, in one of the usual fields, that the service failed."""
    nested = [values.get("result"), *(values["results"] if isinstance(values.get("results"), list) else ())]
    for part in (values, *(each for each in nested if isinstance(each, dict))):
        if any(part.get(flag) is False for flag in ("success", "successful", "ok")):
            reason = next((part[key] for key in ("message", "reason", "status_message") if part.get(key)), "")
            raise RobotError(
                f"{request.name} answered that it failed{f': {reason!s:.500}' if reason else '.'}",
                "`values` has its whole answer, and get_logs may have more.",
                **describe_call(request, values),
            )


class _Call(Job):
    def __init__(self, request: Request, stop: Request | None, hold_sec: float, bounded: bool) -> None:
        require_at_most("A duration", hold_sec, MAX_DURATION_SEC, "s", "a raw call is a short command")
        sentences = [f"Call {request.name} with {quote(request.message)}."]
        if stop:
            sentences.append(f"After {hold_sec:g} s, call it with {quote(stop.message)}.")
        sentences += caveats(is_bounded=bounded, has_stop=bool(stop))
        self.intent = Intent(
            summary=" ".join(sentences),
            kind=f"calls of {request.name}",
            names=written_names(request),
            writes=(request,),
            actuators=frozenset({request.name} if stop else ()),
            limited=bounded,
        )
        self.intent = single_out(self.intent, request)
        self.stop = (stop,) if stop else ()
        self._hold_sec = hold_sec if stop else 0
        self.timeout_sec = DEFAULT_TIMEOUT_SEC + self._hold_sec
        self._request = request
        self._values: Message | None = None

    async def run(self, handle: Handle) -> None:
        self._values = await handle.call(self._request, _LONGEST_SEC)
        require_success(self._request, self._values)
        await asyncio.sleep(self._hold_sec)

    def report(self) -> dict[str, Any]:
        unanswered = {"note": "There is no answer. A call cannot be recalled, so it may still take effect."}
        return describe_call(self._request, self._values) | (unanswered if self._values is None else {})
